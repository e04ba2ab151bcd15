"""Super Mario Bros. for Gymnasium and Stable-Baselines3. `make.py` has the chain of wrappers."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

from wrappers import defaults
from wrappers.errors import InputError
from wrappers.extras import require_extra

if TYPE_CHECKING:
    from wrappers.make import make_vec
    from wrappers.sb3 import MarioVecEnv

__all__ = ["ENV_ID", "InputError", "make_sb3", "make_vec"]
_HOMES = {"make_vec": "wrappers.make"}

ENV_ID = "MarioAgent/SuperMarioBros-v0"
gymnasium.register(ENV_ID, "wrappers.single:MarioEnv", vector_entry_point="wrappers.batch:GymnasiumBatch")


def make_sb3(stage: str | Sequence[str] = defaults.STAGE, num_envs: int = 16, **options: Any) -> "MarioVecEnv":
    """A Stable-Baselines3 `VecEnv`, with the options of `make_vec`. Only this imports torch."""
    require_extra("sb3", "stable_baselines3")

    from wrappers.sb3 import MarioVecEnv

    return MarioVecEnv(stage, num_envs, **options)


def __getattr__(name: str) -> Any:
    """Numba and OpenCV are slow to import, and --help needs neither."""
    if name not in _HOMES:
        raise AttributeError(f"module 'wrappers' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)

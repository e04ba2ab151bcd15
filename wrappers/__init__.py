"""Super Mario Bros. as a Gymnasium vector environment."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wrappers.env import MarioVectorEnv


def make_vec(stage: str = "1-1", num_envs: int = 16, **options: Any) -> "MarioVectorEnv":
    """`num_envs` games of a stage, or of a mix such as "1-1,4-2" or "all". MarioVectorEnv lists the options."""
    from wrappers.env import MarioVectorEnv  # Numba and OpenCV are slow to import, and --help needs neither

    return MarioVectorEnv(stage, num_envs, **options)

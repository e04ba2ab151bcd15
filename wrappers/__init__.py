"""Super Mario Bros. as a Gymnasium vector environment. `make.py` has the chain of wrappers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wrappers.make import make_vec

__all__ = ["make_vec"]
_HOMES = {"make_vec": "wrappers.make"}


def __getattr__(name: str) -> Any:
    """Numba and OpenCV are slow to import, and --help needs neither."""
    if name not in _HOMES:
        raise AttributeError(f"module 'wrappers' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)

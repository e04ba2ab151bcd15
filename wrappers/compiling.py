"""Compiles the wrappers' loops with Numba, and keeps its cache honest."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba import njit

_FOLDER = Path(__file__).parent
_PATTERNS = ("game/*.py", "frames.py", "stack.py", "state.py", "engines/palette.py")
_SOURCES = sorted(path for pattern in _PATTERNS for path in _FOLDER.glob(pattern))
_VERSION = sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:8]


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Numba bakes in the constants that a function reads, but notices edits only to the function's own file.

    Its cache is filed by name, so the name carries the version of the files that constants come from.
    """
    function.__qualname__ += f"_{_VERSION}"
    return njit(function, cache=True, nogil=True, **options)

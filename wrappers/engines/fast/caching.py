"""Keeps Numba's cache honest."""

from hashlib import sha256
from pathlib import Path

from wrappers.engines import palette
from wrappers.game import ends, memory


def fingerprint(*extra: bytes) -> int:
    """A number that changes with the emulator's source.

    Numba notices edits only to the file of the function that it caches, not to those it calls. But
    its key includes a closure's variables, so the cached functions close over this.
    """
    sources = [
        *sorted(Path(__file__).parent.glob("*.py")),
        *(Path(str(module.__file__)) for module in (ends, memory, palette)),
    ]
    return int(sha256(b"".join([*map(Path.read_bytes, sources), *extra])).hexdigest()[:15], 16)

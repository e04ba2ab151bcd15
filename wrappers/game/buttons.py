"""The buttons of several episodes, as a short text that fits in JSON."""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Sequence

MOST_BYTES = 1 << 28  # a stranger's text could unpack to any size


def pack_buttons(episodes: Sequence[bytes]) -> str:
    """Together, because one agent's episodes are much alike."""
    return b64encode(zlib.compress(",".join(buttons.hex() for buttons in episodes).encode())).decode()


def unpack_buttons(text: str) -> list[bytes]:
    try:
        unpacked = zlib.decompressobj().decompress(b64decode(text), MOST_BYTES)
    except zlib.error as error:
        raise ValueError(f"its buttons do not unpack: {error}") from None
    return [bytes.fromhex(buttons) for buttons in unpacked.decode().split(",")]

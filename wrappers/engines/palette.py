"""The console's 64 colors. Pictures travel as indices into them, a third the size of RGB."""

import numpy as np
from numba import njit

HEIGHT, WIDTH = 240, 256

COLORS = np.frombuffer(
    bytes.fromhex(
        "7C7C7C 0000FC 0000BC 4428BC 940084 A80020 A81000 881400 503000 007800 006800 005800 004058 000000"
        "000000 000000 BCBCBC 0078F8 0058F8 6844FC D800CC E40058 F83800 E45C10 AC7C00 00B800 00A800 00A844"
        "008888 000000 000000 000000 F8F8F8 3CBCFC 6888FC 9878F8 F878F8 F85898 F87858 FCA044 F8B800 B8F818"
        "58D854 58F898 00E8D8 787878 000000 000000 FCFCFC A4E4FC B8B8F8 D8B8F8 F8B8F8 F8A4C0 F0D0B0 FCE0A8"
        "F8D878 D8F878 B8F8B8 B8F8D8 00FCFC F8D8F8 000000 000000"
    ),
    np.uint8,
).reshape(64, 3)

# Six bits a channel tell all the colors apart.
INDEX_OF = np.zeros((64, 64, 64), np.uint8)
INDEX_OF[tuple((COLORS >> 2).T)] = np.arange(64)


def to_rgb(pictures: np.ndarray) -> np.ndarray:
    return COLORS.take(pictures, axis=0)


def from_rgb(screen: np.ndarray) -> np.ndarray:
    """Color indices for one (240, 256, 3) screen from nes-py."""
    if screen.shape != (HEIGHT, WIDTH, 3) or screen.dtype != np.uint8:
        raise ValueError(f"Expected a uint8 screen of shape (240, 256, 3), not {screen.dtype} {screen.shape}.")
    return _look_up(screen, INDEX_OF)


@njit(cache=True, nogil=True)
def _look_up(screen: np.ndarray, index_of: np.ndarray) -> np.ndarray:
    picture = np.empty((HEIGHT, WIDTH), np.uint8)
    for y in range(HEIGHT):
        for x in range(WIDTH):
            picture[y, x] = index_of[screen[y, x, 0] >> 2, screen[y, x, 1] >> 2, screen[y, x, 2] >> 2]
    return picture

"""The tiles view: a window that moves by whole tiles, so that each 6x6 cell of the frame is one tile of the stage.

A network can then learn to read one cell, and so read them all. It is the view of a student (`--algo distill`).
"""

import numpy as np
from numba import njit, uint64

from wrappers.compiling import kernel
from wrappers.engines.palette import HEIGHT, WIDTH
from wrappers.frames import SHADES, coverage, shrink
from wrappers.game import memory
from wrappers.game.memory import FIRST_TILE_Y, TILE
from wrappers.stack import SIZE
from wrappers.state import BEHIND

CELL = 6  # a tile's side in the frame
GRID = memory.TILE_ROWS  # cells each way that a network reads. One more column keeps older frames whole for longer
SIDE = SIZE // CELL * TILE  # the window's, in the game's pixels
BEYOND = 40  # the shade of what lies outside the screen, which is not the sky's

_COVERAGE = coverage(SIDE)
_x_position = njit(memory.x_position)


def tiles(pictures: np.ndarray, ram: np.ndarray, games: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The frames, and where their cameras are."""
    frames = _frames(pictures, ram, games, SHADES, *_COVERAGE)
    cameras = np.zeros((len(games), 2), np.uint8)
    cameras[:, 0] = memory.x_position(ram)[games] // TILE * CELL % 256
    return frames, cameras


def focus(ram: np.ndarray) -> np.ndarray:
    """The point that the camera follows, which is Mario's position, in the game's pixels from the window's corner."""
    return np.stack([BEHIND + memory.x_position(ram) % TILE, memory.y_position(ram) - FIRST_TILE_Y], axis=1)


@kernel
def _frames(
    pictures: np.ndarray, ram: np.ndarray, games: np.ndarray, shades: np.ndarray, first: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    frames = np.empty((len(games), SIZE, SIZE), np.uint8)
    for slot, index in enumerate(games):
        frames[slot] = shrink(_cut_window(pictures[index], ram[index], shades), first, weights, first, weights)
    return frames


@kernel
def _cut_window(picture: np.ndarray, ram: np.ndarray, shades: np.ndarray) -> np.ndarray:
    window = np.full((SIDE, SIDE), BEYOND, np.uint8)
    scroll = np.int64(ram[memory.SCROLL_PAGE]) * 256 + ram[memory.SCROLL_PIXEL]
    left = (_x_position(ram) - BEHIND) // TILE * TILE - scroll + ram[memory.SCROLLED]  # the picture is a frame old
    shade = shades[picture[4, 4] & 63]  # the score bar's corner always shows the backdrop
    for row in range(HEIGHT - FIRST_TILE_Y):
        source, target = picture[FIRST_TILE_Y + row], window[row]
        for x in range(max(left, 0), min(left + SIDE, WIDTH)):
            target[uint64(x - left)] = shade[source[uint64(x)] & 63]
    return window

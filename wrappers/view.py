"""Views turn the console's picture into the 84x84 gray frame that an agent sees."""

from collections.abc import Callable

import cv2
import numpy as np
from numba import njit, uint64

from wrappers import game
from wrappers.engines.palette import COLORS, HEIGHT, WIDTH

SIZE = 84
SCORE_BAR = 32  # rows
# The follow view's window, in the game's pixels. Tall enough to keep the ground in sight during a high jump.
BEHIND, ABOVE, COLUMNS_PER_PIXEL, ROWS_PER_PIXEL = 40, 96, 2, 3

cv2.setNumThreads(0)  # the environment has threads of its own

View = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # pictures, RAM, games -> frames


def _contrast_shades() -> np.ndarray:
    """shades[backdrop, color]. In ordinary gray Mario matches the sky; here the sky is 0, and blue is dark."""
    warmth = COLORS @ np.array([0.55, 0.45, -0.15])
    shade = np.interp(warmth, (warmth.min(), warmth.max()), (24, 255)).round().astype(np.uint8)
    is_backdrop = (COLORS[:, None] == COLORS).all(axis=-1)
    return np.where(is_backdrop, np.uint8(0), shade)


_x_position, _y_position = njit(game.x_position), njit(game.y_position)
_SHADES = _contrast_shades()
_GRAYS = np.resize(cv2.cvtColor(COLORS[None], cv2.COLOR_RGB2GRAY), 256)


@njit(cache=True, nogil=True)
def _cut_windows(
    pictures: np.ndarray, ram: np.ndarray, games: np.ndarray, shades: np.ndarray, on_grid: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The windows, and where each lies in the world, in a frame's pixels and modulo 256."""
    windows = np.zeros((len(games), SIZE, SIZE * COLUMNS_PER_PIXEL), np.uint8)
    cameras = np.zeros((len(games), 2), np.uint8)
    for slot, index in enumerate(games):
        world_x, y = _x_position(ram[index]), _y_position(ram[index])
        cameras[slot, 0], cameras[slot, 1] = world_x // COLUMNS_PER_PIXEL % 256, y // ROWS_PER_PIXEL % 256
        left, top = int(np.int64(ram[index, game.SCREEN_X]) - BEHIND), y - ABOVE
        if on_grid:
            left, top = left - world_x % COLUMNS_PER_PIXEL, top - y % ROWS_PER_PIXEL
        shade = shades[pictures[index, 4, 4] & 63]  # the score bar's corner always shows the backdrop
        for row in range(SIZE):
            line = top + row * ROWS_PER_PIXEL
            if SCORE_BAR <= line < HEIGHT:
                source, target = pictures[index, line], windows[slot, row]
                for x in range(max(left, 0), min(left + len(target), WIDTH)):
                    target[uint64(x - left)] = shade[source[uint64(x)] & 63]
    return windows, cameras


def _narrow(windows: np.ndarray) -> np.ndarray:
    rows = windows.reshape(len(windows) * SIZE, -1)
    return cv2.resize(rows, (SIZE, len(rows)), interpolation=cv2.INTER_LINEAR).reshape(-1, SIZE, SIZE)


def follow(pictures: np.ndarray, ram: np.ndarray, games: np.ndarray) -> np.ndarray:
    """A window that moves with Mario. The backdrop, the score bar and all beyond the screen are 0."""
    return _narrow(_cut_windows(pictures, ram, games, _SHADES, False)[0])


def steady(pictures: np.ndarray, ram: np.ndarray, games: np.ndarray) -> np.ndarray:
    """As `follow`, but it moves by whole pixels of the frame, and the first two pixels say where it is.

    So a stack's frames can be laid exactly over each other, as a network does before it looks at them.
    """
    windows, cameras = _cut_windows(pictures, ram, games, _SHADES, True)
    frames = _narrow(windows)
    frames[:, 0, :2] = cameras
    return frames


def _coverage(length: int) -> tuple[np.ndarray, np.ndarray]:
    """For each of SIZE equal spans of `length` pixels: the first of five pixels that hold it, and their weights."""
    edges = np.linspace(0, length, SIZE + 1)[:, None]
    first = np.minimum(edges[:-1].astype(np.uint64), length - 5)
    pixels = first + np.arange(5)
    overlap = np.minimum(pixels + 1, edges[1:]) - np.maximum(pixels, edges[:-1])
    return first[:, 0], (overlap.clip(0) * SIZE / length).astype(np.float32)


_COVERAGE = (*_coverage(HEIGHT), *_coverage(WIDTH))


@njit(cache=True, nogil=True, fastmath=True)
def _shrink(gray: np.ndarray, tops: np.ndarray, down: np.ndarray, lefts: np.ndarray, across: np.ndarray) -> np.ndarray:
    """OpenCV's area resize, which at these ratios would take longer than the emulation."""
    frame, line = np.empty((SIZE, SIZE), np.uint8), np.empty(WIDTH, np.float32)
    for row in range(SIZE):
        line[:] = 0
        for tap in range(5):
            source, weight = gray[tops[row] + uint64(tap)], down[row, tap]
            for x in range(WIDTH):
                line[x] += weight * np.float32(source[x])
        for column in range(SIZE):
            total = np.float32(0.5)
            for tap in range(5):
                total += across[column, tap] * line[lefts[column] + uint64(tap)]
            frame[row, column] = np.int32(total)
    return frame


def full(pictures: np.ndarray, ram: np.ndarray, games: np.ndarray) -> np.ndarray:
    """The whole screen in ordinary gray, as the textbooks have it."""
    return np.stack([_shrink(cv2.LUT(pictures[index], _GRAYS), *_COVERAGE) for index in games])


VIEWS: dict[str, View] = {"steady": steady, "follow": follow, "full": full}

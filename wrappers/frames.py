"""Views turn the console's picture into the 84x84 gray frame that an agent sees."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from numba import njit, uint64

from wrappers.compiling import kernel
from wrappers.engines.palette import COLORS, HEIGHT, WIDTH
from wrappers.game import memory
from wrappers.stack import SIZE

SCORE_BAR = 32  # rows
# The follow view's window, in the game's pixels. Tall enough to keep the ground in sight during a high jump.
BEHIND, ABOVE, COLUMNS_PER_PIXEL, ROWS_PER_PIXEL = 40, 96, 2, 3

cv2.setNumThreads(0)  # the environment has threads of its own

# From pictures, RAM and the games wanted, to a frame for each, and where its camera was if the view says.
View = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray | None]]


def _contrast_shades() -> np.ndarray:
    """shades[backdrop, color]. In ordinary gray Mario matches the sky; here the sky is 0, and blue is dark."""
    warmth = COLORS @ np.array([0.55, 0.45, -0.15])
    shade = np.interp(warmth, (warmth.min(), warmth.max()), (24, 255)).round().astype(np.uint8)
    is_backdrop = (COLORS[:, None] == COLORS).all(axis=-1)
    return np.where(is_backdrop, np.uint8(0), shade)


_x_position, _y_position = njit(memory.x_position), njit(memory.y_position)
SHADES = _contrast_shades()
GRAYS = np.resize(cv2.cvtColor(COLORS[None], cv2.COLOR_RGB2GRAY), 256)


@kernel
def _cut_windows(
    pictures: np.ndarray, ram: np.ndarray, games: np.ndarray, shades: np.ndarray, on_grid: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The windows, and where each lies in the world, in a frame's pixels and modulo 256."""
    windows = np.zeros((len(games), SIZE, SIZE * COLUMNS_PER_PIXEL), np.uint8)
    cameras = np.zeros((len(games), 2), np.uint8)
    for slot, index in enumerate(games):
        world_x, y = _x_position(ram[index]), _y_position(ram[index])
        cameras[slot, 0], cameras[slot, 1] = world_x // COLUMNS_PER_PIXEL % 256, y // ROWS_PER_PIXEL % 256
        left, top = int(np.int64(ram[index, memory.SCREEN_X]) - BEHIND), y - ABOVE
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


def follow(pictures: np.ndarray, ram: np.ndarray, games: np.ndarray) -> tuple[np.ndarray, None]:
    """A window that moves with Mario. The backdrop, the score bar and all beyond the screen are 0."""
    windows, _ = _cut_windows(pictures, ram, games, SHADES, False)
    return _narrow(windows), None


def steady(pictures: np.ndarray, ram: np.ndarray, games: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `follow`, but it moves by whole pixels of the frame, so that `line_up` can lay frames over each other."""
    windows, cameras = _cut_windows(pictures, ram, games, SHADES, True)
    windows[:, 0] = 0  # stored weights were trained with this row blank
    return _narrow(windows), cameras


def coverage(length: int) -> tuple[np.ndarray, np.ndarray]:
    """For each of SIZE equal spans of `length` pixels: the first of five pixels that hold it, and their weights."""
    edges = np.linspace(0, length, SIZE + 1)[:, None]
    first = np.minimum(edges[:-1].astype(np.uint64), length - 5)
    pixels = first + np.arange(5)
    overlap = np.minimum(pixels + 1, edges[1:]) - np.maximum(pixels, edges[:-1])
    return first[:, 0], (overlap.clip(0) * SIZE / length).astype(np.float32)


_COVERAGE = (*coverage(HEIGHT), *coverage(WIDTH))


@partial(kernel, fastmath=True)
def shrink(gray: np.ndarray, tops: np.ndarray, down: np.ndarray, lefts: np.ndarray, across: np.ndarray) -> np.ndarray:
    """OpenCV's area resize, which at these ratios would take longer than the emulation."""
    frame, line = np.empty((SIZE, SIZE), np.uint8), np.empty(gray.shape[1], np.float32)
    for row in range(SIZE):
        line[:] = 0
        for tap in range(5):
            source, weight = gray[tops[row] + uint64(tap)], down[row, tap]
            for x in range(len(line)):
                line[x] += weight * np.float32(source[x])
        for column in range(SIZE):
            total = np.float32(0.5)
            for tap in range(5):
                total += across[column, tap] * line[lefts[column] + uint64(tap)]
            frame[row, column] = np.int32(total)
    return frame


def full(pictures: np.ndarray, ram: np.ndarray, games: np.ndarray) -> tuple[np.ndarray, None]:
    """The whole screen in ordinary gray, as the textbooks have it."""
    return np.stack([shrink(cv2.LUT(pictures[index], GRAYS), *_COVERAGE) for index in games]), None

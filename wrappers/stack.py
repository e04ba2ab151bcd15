"""The last four frames of each game."""

import numpy as np
from numba import njit

from wrappers.view import SIZE

DEPTH = 4


class FrameStack:
    """A pixel's four bytes share one word: a push is a shift, and the layout is what convolutions run fastest on."""

    def __init__(self, games: int) -> None:
        self.state = np.zeros((games, SIZE, SIZE), np.uint32)
        # (games, 4, 84, 84), oldest frame first. A live view.
        self.frames = self.state.view(np.uint8).reshape(games, SIZE, SIZE, DEPTH).transpose(0, 3, 1, 2)
        self.newest = np.zeros((games, SIZE, SIZE), np.uint8)  # each game's last push

    def fill(self, games: np.ndarray, frames: np.ndarray) -> None:
        """Begin an episode, with its first frame repeated."""
        self.frames[games] = frames[:, None]

    def push(self, games: np.ndarray, frames: np.ndarray) -> None:
        _push(self.state, self.newest, games, frames)


@njit(cache=True, nogil=True)
def _push(stacks: np.ndarray, newest: np.ndarray, games: np.ndarray, frames: np.ndarray) -> None:
    for slot, index in enumerate(games):
        stack, copy, frame = stacks[index].ravel(), newest[index].ravel(), frames[slot].ravel()
        for pixel in range(SIZE * SIZE):
            stack[pixel] = stack[pixel] >> 8 | np.uint32(frame[pixel]) << 24
            copy[pixel] = frame[pixel]

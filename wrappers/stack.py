"""The last four frames of each game, which together show motion."""

import numpy as np

from wrappers.compiling import kernel

DEPTH, SIZE = 4, 84


class FrameStack:
    """A pixel's four bytes share one word: a push is a shift, and the layout is what convolutions run fastest on."""

    def __init__(self, games: int) -> None:
        self.words = np.zeros((games, SIZE, SIZE), np.uint32)
        self.cameras = np.zeros((games, DEPTH, 2), np.uint8)  # x and y in a frame's pixels, modulo 256

    @property
    def frames(self) -> np.ndarray:
        """(games, 4, 84, 84), oldest frame first. A live view."""
        return as_frames(self.words)

    def fill(self, games: np.ndarray, frames: np.ndarray, cameras: np.ndarray | None) -> None:
        """Begin an episode, with its first frame repeated."""
        self.frames[games] = frames[:, None]
        if cameras is not None:
            self.cameras[games] = cameras[:, None]

    def push(self, games: np.ndarray, frames: np.ndarray, cameras: np.ndarray | None) -> None:
        _push(self.words, games, frames)
        if cameras is not None:
            self.cameras[games] = np.concatenate([self.cameras[games, 1:], cameras[:, None]], axis=1)


def as_frames(words: np.ndarray) -> np.ndarray:
    return words[..., None].view(np.uint8).transpose(0, 3, 1, 2)


def as_words(frames: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(frames.transpose(0, 2, 3, 1)).view(np.uint32)[..., 0]


def shifts_of(cameras: np.ndarray) -> np.ndarray:
    """How far to the right, and how far down, the camera has moved since each frame: (batch, 4, 2)."""
    return (cameras[:, -1:] - cameras).view(np.int8).astype(np.int64)  # a position wraps at 256, and so does this


def line_up(frames: np.ndarray, cameras: np.ndarray) -> np.ndarray:
    """Shift the older frames of each stack to where the camera is now, as a video stabilizer does.

    The scenery then stands still, whatever differs between the frames is moving, and Mario leaves a trail
    that shows his speed. What an older frame did not see becomes 0.
    """
    return as_frames(_shift(as_words(frames), shifts_of(cameras)))


@kernel
def _push(stacks: np.ndarray, games: np.ndarray, frames: np.ndarray) -> None:
    for slot, index in enumerate(games):
        stack, frame = stacks[index].ravel(), frames[slot].ravel()
        for pixel in range(SIZE * SIZE):
            stack[pixel] = stack[pixel] >> 8 | np.uint32(frame[pixel]) << 24


@kernel
def _shift(words: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    shifted, side = np.zeros_like(words), words.shape[-1]
    for index in range(len(words)):
        for frame in range(DEPTH):
            right, down = shifts[index, frame]
            left, width, byte = max(-right, 0), side - abs(right), np.uint32(255 << 8 * frame)
            for row in range(max(-down, 0), min(side - down, side)):
                target, source = shifted[index, row, left:], words[index, row + down, left + right :]
                for column in range(width):
                    target[column] |= source[column] & byte
    return shifted

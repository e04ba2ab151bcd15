"""Experience, with each frame stored once. DQN samples all of it; PPO reads the latest round."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

SPARE_FRAMES = 0.08  # beyond one a transition: an episode's first stack needs frames of its own


class Window(NamedTuple):
    """The rows, and their frames, that will not be overwritten while the next round is played."""

    first_row: int
    end_row: int
    first_frame: int
    end_frame: int

    @property
    def rows(self) -> int:
        return self.end_row - self.first_row


class Replay:
    """Two rings: rows, which hold one step of every game, and the frames that rows refer to by number.

    Rows and frames are numbered from the start of the run. The writer may add a round while
    another thread reads a `window()` taken before it.
    """

    def __init__(self, size: int, envs: int, rollout: int, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self.envs, self._rollout, self._depth = envs, rollout, shape[0]
        self._round_frames = (rollout + 1) * envs * (self._depth + 1)  # if every step ended an episode
        rows = math.ceil(size / envs) + rollout
        frames = max(int(rows * envs * (1 + SPARE_FRAMES)), 2 * self._round_frames)
        if self._depth == 1:  # small observations: room for the worst case is cheap
            frames = 2 * rows * envs + self._round_frames
        self.frames = np.zeros((frames, *shape[1:]), dtype)
        fields = [
            ("observation", np.int64, (self._depth,)),
            ("next_observation", np.int64, (self._depth,)),
            ("previous_action", np.int64),
            ("action", np.int64),
            ("reward", np.float32),
            ("log_probability", np.float32),
            ("value", np.float32),
            ("terminated", np.bool_),
            ("done", np.bool_),
        ]
        self.steps = np.zeros((rows, envs), np.dtype(fields, align=True))
        self.current = np.zeros((envs, self._depth), np.int64)  # the frames of each game's observation
        self.rows_written = self.frames_written = self.first_row = 0

    def begin(self, observations: np.ndarray) -> None:
        """All games start afresh. Any episodes under way count as cut off by a time limit."""
        self.steps["done"][(self.rows_written - 1) % len(self.steps)] = True
        for env, stack in enumerate(observations):
            self._begin_episode(env, stack)

    def add(self, newest: np.ndarray, observations: np.ndarray, **fields: np.ndarray) -> None:
        """One step of every game, and the frame that it led to. Where it is `done`, `observations` begin anew."""
        row = self.steps[self.rows_written % len(self.steps)]
        for name, values in fields.items():
            row[name] = values
        row["observation"] = self.current
        numbers = self.frames_written + np.arange(self.envs)
        self.frames_written += self.envs
        self.current[:, :-1], self.current[:, -1] = self.current[:, 1:], numbers
        row["next_observation"] = self.current
        self.frames[numbers % len(self.frames)] = newest
        for env in fields["done"].nonzero()[0]:
            self._begin_episode(env, observations[env])
        self.rows_written += 1

    def window(self) -> Window:
        """Call between rounds."""
        self.first_row = max(self.first_row, self.rows_written + self._rollout - len(self.steps))
        safe_from = self.frames_written + self._round_frames - len(self.frames)
        while self.first_row < self.rows_written and self._oldest_frame() < safe_from:
            self.first_row += 1
        return Window(self.first_row, self.rows_written, self._oldest_frame(), self.frames_written)

    def read(self, rows: np.ndarray, envs: np.ndarray) -> np.ndarray:
        return self.steps[rows % len(self.steps), envs]

    def stacks(self, numbers: np.ndarray) -> np.ndarray:
        """The observations whose frames have these numbers, (batch, depth)."""
        if self._depth != 4:
            return self.frames[numbers % len(self.frames)]
        words = _interleave(self.frames, numbers % len(self.frames))
        return words.view(np.uint8).reshape(*words.shape, 4).transpose(0, 3, 1, 2)

    def _oldest_frame(self) -> int:
        empty = self.first_row == self.rows_written
        return int((self.current if empty else self.steps["observation"][self.first_row % len(self.steps)]).min())

    def _begin_episode(self, env: int, stack: np.ndarray) -> None:
        stack = np.ascontiguousarray(stack)
        for place, frame in enumerate(stack):
            if place == 0 or frame.tobytes() != stack[place - 1].tobytes():
                self.frames[self.frames_written % len(self.frames)] = frame
                self.frames_written += 1
            self.current[env, place] = self.frames_written - 1


@njit(cache=True, nogil=True)
def _interleave(frames: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Stacks of four pictures travel with each pixel's four bytes in one word, as convolutions like them."""
    words = np.empty((len(slots), *frames.shape[1:]), np.uint32)
    flat = frames.reshape(len(frames), -1)
    for sample in range(len(slots)):
        target = words[sample].ravel()
        a, b, c, d = (
            flat[slots[sample, 0]],
            flat[slots[sample, 1]],
            flat[slots[sample, 2]],
            flat[slots[sample, 3]],
        )
        for pixel in range(len(target)):
            target[pixel] = a[pixel] | np.uint32(b[pixel]) << 8 | np.uint32(c[pixel]) << 16 | np.uint32(d[pixel]) << 24
    return words

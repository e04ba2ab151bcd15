"""Which transitions DQN replays: all alike, or in proportion to their TD error (Schaul et al., 2016)."""

from typing import Any

import numpy as np

from mario_agent.learning.replay import Window

CORRECTION = 0.5  # the exponent of the importance weights
SMALLEST_ERROR = 1e-3


class Priorities:
    def __init__(self, shape: tuple[int, ...], exponent: float) -> None:
        self._values = np.ones(shape, np.float32)  # laid out as the replay's rows are
        self._exponent = exponent
        self._rows_seen = 0

    def sample(
        self, window: Window, count: int, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows, games, and the weights that make up for sampling unevenly."""
        capacity, envs = self._values.shape
        if self._exponent:
            rows = np.arange(window.first_row, window.end_row)
            self._values[rows[rows >= self._rows_seen] % capacity] = self._values.max()  # new ones go first
            self._rows_seen = window.end_row
            chances = self._values[rows % capacity].ravel().astype(np.float64)
            picks = random.choice(len(chances), count, p=chances / chances.sum())
            weights = chances[picks] ** -CORRECTION
        else:
            picks, weights = random.integers(window.rows * envs, size=count), np.ones(count)
        return window.first_row + picks // envs, picks % envs, (weights / weights.mean()).astype(np.float32)

    def update(self, rows: np.ndarray, envs: np.ndarray, errors: np.ndarray) -> None:
        self._values[rows % len(self._values), envs] = (np.abs(errors) + SMALLEST_ERROR) ** self._exponent

    def state(self) -> dict[str, Any]:
        return {"values": self._values, "rows_seen": self._rows_seen}

    def restore(self, state: dict[str, Any]) -> None:
        if state["values"].shape == self._values.shape:  # a replay of another size starts them afresh
            self._values[:], self._rows_seen = state["values"], state["rows_seen"]

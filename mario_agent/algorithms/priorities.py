"""Prioritized replay: transitions are sampled in proportion to their TD error (Schaul et al., 2016)."""

from typing import Any

import numpy as np

from mario_agent.replay import Batch, Replay

CORRECTION = 0.5  # the exponent of the importance weights
SMALLEST_ERROR = 1e-3


class Priorities:
    def __init__(self, replay: Replay, exponent: float) -> None:
        self._replay, self._exponent = replay, exponent
        self._values = np.ones(replay.steps.shape, np.float32)  # laid out as the replay's rows are
        self._rows_seen = 0

    def sample(self, count: int, random: np.random.Generator, gamma: float, n_step: int = 1) -> Batch:
        span, capacity, envs = self._replay.span, len(self._values), self._replay.envs
        rows = np.arange(span.first_row, span.end_row)
        self._values[rows[rows >= self._rows_seen] % capacity] = self._values.max()  # new ones go first
        self._rows_seen = span.end_row
        priorities = self._values[rows % capacity].ravel().astype(np.float64)
        indices = random.choice(len(priorities), count, p=priorities / priorities.sum())
        self._sampled = rows[indices // envs] % capacity, indices % envs
        weights = priorities[indices] ** -CORRECTION  # these make up for sampling unevenly
        return self._replay.batch(indices, gamma, n_step)._replace(weight=(weights / weights.mean()).astype(np.float32))

    def update(self, td_errors: np.ndarray) -> None:
        """For the batch that was sampled last."""
        self._values[self._sampled] = (np.abs(td_errors) + SMALLEST_ERROR) ** self._exponent

    def state(self) -> dict[str, Any]:
        return {"values": self._values, "rows_seen": self._rows_seen}

    def restore(self, state: dict[str, Any]) -> None:
        if state["values"].shape == self._values.shape:  # a replay of another size starts them afresh
            self._values[:], self._rows_seen = state["values"], state["rows_seen"]

"""Starts from shortly before recent failures.

A place's need for practice rises with each failure and fades with each visit. So it follows the
probability of failing there, and the hardest place, whose retries fail again, cannot crowd out the rest.
"""

from typing import Any

import numpy as np

from wrappers.simulator import Simulator, Snapshot

MARK_EVERY = 8  # steps between snapshots of a game
MARKS = 5  # how many are kept
RUN_UP = 16  # a retry begins at least this many steps before the failure
PLACE, PLACES = 128, 48  # a stage remembers its latest failure in each stretch of so many pixels
FADING, LEAST_NEED = 0.85, 1e-3  # what each visit leaves of a place's need for practice


def _rows_like(snapshot: Snapshot, *shape: int) -> Snapshot:
    return {name: np.zeros((*shape, *rows.shape[1:]), rows.dtype) for name, rows in snapshot.items()}


class Marks:
    """The last few snapshots of each game."""

    def __init__(self, simulator: Simulator) -> None:
        self.snapshots = _rows_like(simulator.state, MARKS, simulator.games)
        self.taken_at = np.zeros((MARKS, simulator.games), np.int64)

    def update(self, simulator: Simulator, now: int) -> None:
        """Only while a game gets on: after a wrong turn, or in a dead end, a retry would be hopeless."""
        due = now - self.taken_at.max(axis=0) >= MARK_EVERY
        games = (due & (simulator.stuck.state == 0)).nonzero()[0]
        oldest = self.taken_at[:, games].argmin(axis=0)
        self.taken_at[oldest, games] = now
        for name, rows in simulator.state.items():
            self.snapshots[name][oldest, games] = rows[games]

    def before_failure(self, index: int, now: int, steps: int, random: np.random.Generator) -> Snapshot | None:
        """One from the episode that game `index` has just lost after `steps`, if it was long enough."""
        ages = now - self.taken_at[:, index]
        usable = ((ages >= RUN_UP) & (ages < steps - 1)).nonzero()[0]
        if not len(usable):
            return None
        mark = usable[random.integers(len(usable))]
        return {name: rows[mark, index] for name, rows in self.snapshots.items()}

    def state(self) -> dict[str, Any]:
        return {"snapshots": self.snapshots, "taken_at": self.taken_at}


class Retries:
    """For each place of each stage, a snapshot from before its latest failure."""

    def __init__(self, simulator: Simulator) -> None:
        self.need = np.zeros((len(simulator.setup.stages), PLACES))
        self.snapshots = _rows_like(simulator.state, *self.need.shape)

    def add(self, stage: int, distance: int, snapshot: Snapshot) -> None:
        place = distance // PLACE % PLACES
        for name, rows in self.snapshots.items():
            rows[stage, place, ...] = snapshot[name]
        self.need[stage, place] += 1

    def visit(self, stage: int, place: int) -> Snapshot:
        self.need[stage, place] = max(FADING * self.need[stage, place], LEAST_NEED)
        return {name: rows[stage, place, ...] for name, rows in self.snapshots.items()}

    def state(self) -> dict[str, Any]:
        return {"snapshots": self.snapshots, "need": self.need}

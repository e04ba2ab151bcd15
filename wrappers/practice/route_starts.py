"""Starts along a route, drawn by how often the agent soon fails from there.

A hard passage is then learned from its end backwards: the starts nearest its exit succeed first, and
give way to those before them.
"""

from collections.abc import Mapping

import numpy as np

from wrappers.game.ends import End
from wrappers.game.progress import distance_in
from wrappers.simulator import Snapshot

STRETCH, STRETCHES = 24, 288  # a stage's distance is counted in stretches of so many pixels
SOON = 8  # stretches
MEMORY = 0.1  # how much one episode moves a stretch's risk
LEAST_WEIGHT = 0.02


def _stretch(distance: int) -> int:
    return min(distance // STRETCH, STRETCHES - 1)


class RouteStarts:
    def __init__(self, stages: int, starts: Mapping[int, list[Snapshot]]) -> None:
        self.starts = starts
        self._stretches = {
            stage: np.array([_stretch(distance_in(start["progress"])) for start in along], np.int64)
            for stage, along in starts.items()
        }
        self.risk = np.full((stages, STRETCHES), 0.5)  # the probability that an episode which gets here fails soon

    def observe(self, stage: int, began_at: int, ended_at: int, end: int) -> None:
        """Any episode tells of the stretches that it crossed, wherever it began."""
        first, last = _stretch(began_at), _stretch(ended_at)
        risk = self.risk[stage, first : last + 1]
        passed = len(risk) if end == End.FLAG else max(len(risk) - SOON, 0)
        risk[:passed] -= MEMORY * risk[:passed]
        if end != End.LIMIT:
            risk[passed:] += MEMORY * (1 - risk[passed:])

    def weights(self, stage: int) -> np.ndarray:
        return LEAST_WEIGHT + self.risk[stage, self._stretches[stage]]

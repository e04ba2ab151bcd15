"""Starts along a route, drawn by how often the agent soon fails from there.

A hard passage is then learned from its end backwards: the starts nearest its exit succeed first, and
give way to those before them.
"""

from collections.abc import Mapping

import numpy as np

from mario_agent.stepping import Episode
from wrappers.env import Snapshot
from wrappers.game import End
from wrappers.progress import distance_in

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
        self.risk = np.full((stages, STRETCHES), 0.5)  # the chance that an episode which gets here fails soon

    def observe(self, stage: int, began_at: int, episode: Episode) -> None:
        """Any episode tells of the stretches that it crossed, wherever it began."""
        first, last = _stretch(began_at), _stretch(episode.distance)
        risk = self.risk[stage, first : last + 1]
        passed = len(risk) if episode.end == End.FLAG else max(len(risk) - SOON, 0)
        risk[:passed] -= MEMORY * risk[:passed]
        if episode.end != End.LIMIT:
            risk[passed:] += MEMORY * (1 - risk[passed:])

    def weights(self, stage: int) -> np.ndarray:
        return LEAST_WEIGHT + self.risk[stage, self._stretches[stage]]

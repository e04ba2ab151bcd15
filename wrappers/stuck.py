"""Notices an episode that has stopped getting anywhere."""

import numpy as np

from wrappers.compiling import kernel
from wrappers.game import memory


class StuckDetector:
    def __init__(self, games: int, patience: int | None) -> None:
        self.state = np.zeros(games, np.float32)  # patience used up since the last progress
        self._patience = np.inf if patience is None else patience

    def update(self, ram: np.ndarray, gained: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The patience that each game used up in this step, and whether it has run out."""
        return _wait(self.state, ram, gained), self.state > self._patience


@kernel
def _wait(waited: np.ndarray, ram: np.ndarray, gained: np.ndarray) -> np.ndarray:
    used = np.zeros_like(waited)
    for index in range(len(waited)):
        if gained[index] > 0:
            waited[index] = 0
        else:
            used[index] = _impatience(ram[index])
    waited += used
    return used


@kernel
def _impatience(ram: np.ndarray) -> float:
    """What a step without progress costs. It is less where good play has to wait."""
    if ram[memory.PLAYER_STATE] != memory.IN_CONTROL:
        return 0.0
    for slot in range(memory.ENEMY_SLOTS + 1):  # the shaft lifts have a slot of their own
        if ram[memory.ENEMY_ALIVE + slot] and memory.FIRST_LIFT <= ram[memory.ENEMY_KIND + slot] <= memory.LAST_LIFT:
            return 0.25
    return 0.5 if ram[memory.SWIMMING] else 1.0

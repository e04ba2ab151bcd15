"""Notices an episode that has stopped getting anywhere."""

import numpy as np
from numba import njit

from wrappers import game

PATIENCE = 50  # steps


class StuckDetector:
    def __init__(self, games: int, patience: int | None) -> None:
        self.state = np.zeros(games, np.float32)  # patience used up since the last progress
        self._patience = np.inf if patience is None else patience

    def update(self, ram: np.ndarray, gained: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The patience that each game used up in this step, and whether it has run out."""
        return _wait(self.state, ram, gained), self.state > self._patience


@njit(cache=True)
def _wait(waited: np.ndarray, ram: np.ndarray, gained: np.ndarray) -> np.ndarray:
    used = np.zeros_like(waited)
    for index in range(len(waited)):
        if gained[index] > 0:
            waited[index] = 0
        else:
            used[index] = _impatience(ram[index])
    waited += used
    return used


@njit(cache=True)
def _impatience(ram: np.ndarray) -> float:
    """What a step without progress costs. It is less where good play has to wait."""
    if ram[game.PLAYER_STATE] != game.IN_CONTROL:
        return 0.0
    for slot in range(game.ENEMY_SLOTS + 1):  # the shaft lifts have a slot of their own
        if ram[game.ENEMY_ALIVE + slot] and game.FIRST_LIFT <= ram[game.ENEMY_KIND + slot] <= game.LAST_LIFT:
            return 0.25
    return 0.5 if ram[game.SWIMMING] else 1.0

"""Without noise the game is deterministic, and an agent can memorize one run instead of learning to play."""

import numpy as np

STICKY = 0.25
MAX_IDLE_FRAMES = 30


class StickyButtons:
    """On every frame, the previous frame's buttons may stay pressed (Machado et al., 2018)."""

    def __init__(self, games: int, chance: float, frames: int) -> None:
        self.state = np.zeros(games, np.uint8)  # the buttons that are down
        self._chance, self._frames = chance, frames

    def press(self, wanted: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The buttons that reach each console, of shape (games, frames)."""
        sticks = random.random((len(wanted), self._frames)) < self._chance
        buttons = np.where(np.logical_and.accumulate(sticks, axis=1), self.state[:, None], wanted[:, None])
        self.state[:] = buttons[:, -1]
        return buttons

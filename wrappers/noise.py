"""Without noise the game is deterministic, and an agent can memorize one run instead of learning to play."""

import numpy as np

STICKY = 0.25
MAX_IDLE_FRAMES = 30

# The game's only sources of chance. They run on from power-on.
FRAME_COUNTER, INTERVAL_TIMER, RANDOM_BITS = 0x0009, 0x077F, slice(0x07A7, 0x07AE)
INTERVAL = 21  # frames


def reshuffle(ram: np.ndarray, random: np.random.Generator) -> None:
    """As if one console had been on for another length of time.

    Idle frames move the timing of fireballs and hammers so little that an agent can learn it by heart.
    In a whole game it is different each time.
    """
    ram[FRAME_COUNTER], ram[INTERVAL_TIMER] = random.integers(256), random.integers(INTERVAL)
    ram[RANDOM_BITS] = random.integers(1, 256, len(ram[RANDOM_BITS]))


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

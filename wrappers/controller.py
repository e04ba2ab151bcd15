"""From an agent's actions to the buttons that reach the consoles."""

from typing import Any

import numpy as np

from wrappers.actions import Actions, buttons_of
from wrappers.errors import InputError
from wrappers.noise import sticky_buttons
from wrappers.skip import hold


class Controller:
    def __init__(self, actions: Actions, frame_skip: int, sticky: float) -> None:
        self.buttons = np.array(buttons_of(actions), np.uint8)
        self.frame_skip, self._sticky = frame_skip, sticky

    def check(self, actions: Any, games: int) -> np.ndarray:
        actions = np.asarray(actions)
        if actions.dtype.kind not in "iu":
            raise InputError(f"Actions are whole numbers, not {actions.dtype}: {actions}")
        if actions.shape != (games,) or actions.min() < 0 or actions.max() >= len(self.buttons):
            raise InputError(f"Expected {games} actions from 0 to {len(self.buttons) - 1}: {actions}")
        return actions

    def press(self, actions: np.ndarray, held: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """A byte for each game and each frame of the step. `draws` has a uniform number for each of them."""
        return sticky_buttons(hold(self.buttons[actions], self.frame_skip), held, draws, self._sticky)

    def draws_for(self, luck: np.ndarray) -> np.ndarray:
        """Draws for a whole step from one uniform number. The lower it is, the longer the old buttons stick."""
        return np.where(luck[..., None] < self._sticky ** np.arange(1, self.frame_skip + 1), 0.0, 1.0)

"""Exploring starts (Sutton and Barto, chapter 5): an episode begins where a few random actions have led.

An agent that has learned to run never happens to stand still for a second, so it cannot find out that waiting
for a lift is safer than leaping at it. These starts show it what such states are worth.
"""

import numpy as np

from wrappers.controller import Controller
from wrappers.simulator import Setup, Simulator, Snapshot
from wrappers.skip import hold

ACTIONS = 3
LONGEST_HOLD = 8  # steps
_THE_GAME = np.array([0])


class ExploringStarts:
    def __init__(self, setup: Setup, controller: Controller) -> None:
        self._simulator, self._controller = Simulator(setup, 1), controller

    def near(self, start: Snapshot, random: np.random.Generator) -> Snapshot:
        """Where random actions lead from `start`, or `start` itself if they end the episode."""
        simulator, controller = self._simulator, self._controller
        simulator.restore(0, start)
        simulator.step_limit[0] = 0
        actions = random.integers(len(controller.buttons), size=ACTIONS)
        for action in actions.repeat(random.integers(1, LONGEST_HOLD + 1, size=ACTIONS)):
            simulator.previous_action[0] = action
            buttons = hold(controller.buttons[simulator.previous_action], controller.frame_skip)
            if simulator.play(_THE_GAME, buttons).end[0]:
                return start
        return simulator.snapshot(0)

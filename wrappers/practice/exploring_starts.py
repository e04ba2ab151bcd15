"""Exploring starts (Sutton and Barto, chapter 5): an episode begins after two random actions and a pause.

An agent that has learned to run never happens to stand still for a second, so it cannot find out that waiting
for a lift is safer than leaping at it. These starts show it what such states are worth.
"""

import numpy as np

from wrappers.controller import Controller
from wrappers.simulator import Setup, Simulator, Snapshot
from wrappers.skip import hold

STAND = 0  # the first action of every named set
LONGEST_HOLDS = (7, 5, 11)  # steps, for each random action and for the pause
_THE_GAME = np.array([0])


class ExploringStarts:
    def __init__(self, setup: Setup, controller: Controller) -> None:
        self._simulator, self._controller = Simulator(setup, 1), controller

    def near(self, start: Snapshot, random: np.random.Generator) -> Snapshot:
        """Where those lead from `start`, or `start` itself if they end the episode."""
        simulator, controller = self._simulator, self._controller
        simulator.restore(0, start)
        simulator.step_limit[0] = 0
        actions = [*random.integers(len(controller.buttons), size=2), STAND]
        for action in np.repeat(actions, random.integers(LONGEST_HOLDS, endpoint=True)):
            simulator.previous_action[0] = action
            buttons = hold(controller.buttons[simulator.previous_action], controller.frame_skip)
            if simulator.play(_THE_GAME, buttons).end[0]:
                return start
        return simulator.snapshot(0)

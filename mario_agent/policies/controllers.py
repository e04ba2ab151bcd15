"""Policies for one game that is played a frame at a time. Their actions are controller bytes."""

import numpy as np

from mario_agent.agent import Agent
from mario_agent.policies import Decision
from wrappers.noise import STICKY, sticky_buttons
from wrappers.observations import Observation
from wrappers.simulator import Simulator


def _press(buttons: int) -> Decision:
    return {"action": np.array([buttons])}


class Person:
    def __init__(self) -> None:
        self.buttons = 0  # whoever reads the keyboard sets this

    def __call__(self, observation: Observation) -> Decision:
        return _press(self.buttons)


class Recording:
    def __init__(self, buttons: bytes) -> None:
        self._buttons = iter(buttons)

    def __call__(self, observation: Observation) -> Decision:
        return _press(next(self._buttons, 0))


class AgentAtTheController:
    """Decides once in `frame_skip` frames, and its buttons stick as they do in the standard test."""

    def __init__(self, agent: Agent, simulator: Simulator, random: np.random.Generator) -> None:
        self._agent, self._simulator, self._random = agent, simulator, random
        self._wanted = 0
        agent.reset()

    def __call__(self, observation: Observation) -> Decision:
        simulator = self._simulator
        if simulator.steps[0] % self._agent.frame_skip == 0:
            self._wanted = self._agent.act_on_picture(observation["picture"][0], simulator.ram[0])
        buttons = sticky_buttons(np.array([[self._wanted]]), simulator.held, self._random.random((1, 1)), STICKY)
        return _press(buttons.item())

    def look_on(self, observation: Observation) -> None:
        """While a person plays, so that it is ready to take over."""
        held = int(self._simulator.held[0])
        if held in self._agent.buttons:
            self._agent.action = self._agent.buttons.index(held)
        self(observation)

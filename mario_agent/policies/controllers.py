"""Policies for one game that is played a frame at a time. Their actions are controller bytes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mario_agent.agent import Agent
from mario_agent.policies import Decision
from mario_agent.policies.look_ahead.futures import Future
from wrappers.noise import STICKY, sticky_buttons
from wrappers.observations import Observation
from wrappers.simulator import Simulator

REMEMBERED_VALUES = 125  # decisions: ten seconds, at the usual frame skip


def press(buttons: int) -> Decision:
    return {"action": np.array([buttons])}


class Person:
    def __init__(self) -> None:
        self.buttons = 0  # whoever reads the keyboard sets this

    def __call__(self, observation: Observation) -> Decision:
        return press(self.buttons)


class Recording:
    """Goes by the game's own count of frames, so it keeps its place when the game is rewound."""

    def __init__(self, buttons: bytes, simulator: Simulator) -> None:
        self._buttons, self._simulator = buttons, simulator

    @property
    def frames_left(self) -> int:
        return len(self._buttons) - int(self._simulator.idle_frames[0] + self._simulator.steps[0])

    def __call__(self, observation: Observation) -> Decision:
        return press(self._buttons[-self.frames_left])


class Thought(NamedTuple):
    """What an agent saw at a decision, and what it made of it."""

    observation: Observation
    scores: np.ndarray
    values: tuple[float, ...]  # of its latest states, ending with this one
    action: int  # the best by its scores, unless look-ahead chose another
    futures: Sequence[Future] = ()  # that look-ahead tried


class AgentAtTheController:
    """Decides once in `frame_skip` frames, and its buttons stick as they do in the standard test."""

    def __init__(self, agent: Agent, simulator: Simulator, random: np.random.Generator) -> None:
        self._agent, self._simulator, self._random = agent, simulator, random
        self._wanted = 0
        self.thought: Thought | None = None
        agent.reset()

    def __call__(self, observation: Observation) -> Decision:
        self._think(observation)
        buttons = sticky_buttons(np.array([[self._wanted]]), self._simulator.held, self._random.random((1, 1)), STICKY)
        return press(buttons.item())

    def look_on(self, observation: Observation) -> None:
        """While a person or a recording plays, so that it has a view of its own and is ready to take over."""
        held = int(self._simulator.held[0])
        if held in self._agent.buttons:
            self._agent.action = self._agent.buttons.index(held)
        self._think(observation)

    def snapshot(self) -> tuple[Any, ...]:
        return self._agent.snapshot(), self._wanted, self.thought

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        remembered, self._wanted, self.thought = snapshot
        self._agent.restore(remembered)

    def _think(self, observation: Observation) -> None:
        if self._simulator.steps[0] % self._agent.frame_skip:
            return
        agent, previous_action = self._agent, np.array([self._agent.action])
        self._wanted = agent.act_on_picture(observation["picture"][0], self._simulator.ram[0])
        seen = {name: array.copy("K") for name, array in agent.observation.items()}
        values = (*(self.thought.values if self.thought else ()), float(agent.value))
        seen["previous_action"] = previous_action
        self.thought = Thought(seen, agent.scores, values[-REMEMBERED_VALUES:], agent.action)

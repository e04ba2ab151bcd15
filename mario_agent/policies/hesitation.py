"""Temporally extended exploration (Dabney et al., 2021): on bad news, brake and stand still for a while.

To wait for an opening takes twenty right actions in a row, which a fresh draw at each step never finds. An agent that
gets past Bowser half of the time by running at him would keep to that for good.
"""

import numpy as np

from mario_agent.policies import Decision
from wrappers.actions import LEFT, RIGHT, A
from wrappers.vector import MarioVectorEnv

LONGEST_BRAKING, LONGEST_STANDING = 7, 14  # steps
MEMORY = 0.15  # how much one step moves a game's recent value


def _action_for(buttons: np.ndarray, direction: int) -> int:
    """The first that presses only that way, and does not jump. If the set has none, its first action."""
    return int(np.argmax(buttons & (LEFT | RIGHT | A) == direction))


class Hesitation:
    """At most once in an episode, and only in practice, so that it counts towards no clear rate."""

    def __init__(self, envs: MarioVectorEnv, random: np.random.Generator) -> None:
        self._simulator, self._random = envs.simulator, random
        self._brake, self._stand = (_action_for(envs.controller.buttons, direction) for direction in (LEFT, 0))
        # For each game, the steps of its episode at which the braking and the standing end. 0 until it hesitates.
        self.ends = np.zeros((2, envs.num_envs), np.int64)
        self.recent = np.zeros(envs.num_envs, np.float32)  # a moving average of each game's value

    def overrule(self, decision: Decision, rate: float) -> np.ndarray:
        """Changes the actions of games that hesitate, and returns which of them begin to now."""
        now, values, random = self._simulator.steps, decision["value"], self._random
        self.ends[:, now == 0] = 0
        self.recent[now == 0] = values[now == 0]
        # The share of its value that a game has just lost. The square leaves out the small falls of every step.
        fall = np.maximum(self.recent - values, 0) / (self.recent + 1e-6)
        self.recent += MEMORY * (values - self.recent)
        begins = random.random(len(values)) < rate * fall**2
        begins &= self._simulator.practice & ~self.ends.any(axis=0)
        for index in begins.nonzero()[0]:
            lengths = random.integers((1, 0), (LONGEST_BRAKING, LONGEST_STANDING), endpoint=True)
            self.ends[:, index] = now[index] + lengths.cumsum()
        decision["action"] = np.select(now < self.ends, (self._brake, self._stand), decision["action"])
        return begins

    def state(self) -> dict[str, np.ndarray]:
        return {"ends": self.ends, "recent": self.recent}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self.ends[:], self.recent[:] = state["ends"], state["recent"]

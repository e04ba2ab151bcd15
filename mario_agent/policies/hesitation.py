"""Temporally extended exploration (Dabney et al., 2021): where things look bad, brake and stand still for a while.

To wait for an opening takes twenty right actions in a row, which a fresh draw at each step never finds. An agent that
gets past Bowser half of the time by running at him would keep to that for good.
"""

import numpy as np

from mario_agent.policies import Decision
from wrappers.actions import LEFT, RIGHT, A
from wrappers.vector import MarioVectorEnv

LONGEST_BRAKING, LONGEST_STANDING = 7, 14  # steps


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

    def overrule(self, decision: Decision, rate: float) -> np.ndarray:
        """Changes the actions of games that hesitate, and returns which of them begin to now."""
        now, values, random = self._simulator.steps, decision["value"], self._random
        self.ends[:, now == 0] = 0
        # The probability is `rate`, times the share by which a game's value falls short of the usual one.
        usual = np.median(values)
        begins = random.random(len(values)) * usual < rate * (usual - values)
        begins &= self._simulator.practice & ~self.ends.any(axis=0)
        for index in begins.nonzero()[0]:
            lengths = random.integers((1, 0), (LONGEST_BRAKING, LONGEST_STANDING), endpoint=True)
            self.ends[:, index] = now[index] + lengths.cumsum()
        decision["action"] = np.select(now < self.ends, (self._brake, self._stand), decision["action"])
        return begins

"""The one loop in which a policy meets its games: in training, in evaluation and in the window."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from mario_agent.policies import Decision, Policy
from wrappers.interface import Envs
from wrappers.observations import Observation

See = Callable[[Observation], Observation]


def as_it_is(observation: Observation) -> Observation:
    return observation


class Purpose(IntEnum):
    TRAINING = 0
    CHECK = 1
    TEST = 2


def seed_for(purpose: Purpose, *numbers: int) -> int:
    """No seed serves two purposes, so the test never meets an episode that chose or trained an agent."""
    return int(np.random.SeedSequence(numbers).generate_state(1, np.uint64)[0] >> 2) * len(Purpose) + purpose


@dataclass
class Episode:
    stage: str
    end: int  # a wrappers.game.ends.End
    steps: int
    reward: float
    facts: dict[str, Any] = field(default_factory=dict)  # its entries in `info` at its last step
    buttons: bytes = b""  # one for each frame, if they were recorded

    @property
    def distance(self) -> int:
        return self.facts.get("distance", 0)


class Step(NamedTuple):
    decision: Decision
    # What `envs.step` returned.
    observation: Observation
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    info: dict[str, Any]
    ended: dict[int, Episode]  # by game


class Stepper:
    def __init__(self, envs: Envs, see: See = as_it_is) -> None:
        """`envs` have been reset. Their observations go through `see`."""
        self.envs, self._see = envs, see
        self.totals = np.zeros((2, envs.num_envs))  # steps and reward of the episodes under way

    def observe(self) -> Observation:
        return self._see(self.envs.observe())

    def play(self, policy: Policy) -> Iterator[Step]:
        """Steps, for as long as any game is being played."""
        observation = self.observe()
        while self.envs.playing.any():
            decision = policy(observation)
            observation, reward, terminated, truncated, info = self.envs.step(decision["action"])
            observation = self._see(observation)
            if "final_obs" in info and self._see is not as_it_is:
                self._see_each(info["final_obs"], info["end"].nonzero()[0])
            self.totals[0] += 1
            self.totals[1] += reward
            ended = {int(index): self._finish(index, info) for index in info["end"].nonzero()[0]}
            yield Step(decision, observation, reward, terminated, truncated, info, ended)

    def _see_each(self, observations: np.ndarray, games: np.ndarray) -> None:
        """In place, and in one batch."""
        ended = observations[games]
        seen = self._see({name: np.stack([each[name] for each in ended]) for name in ended[0]})
        observations[games] = [{name: array[row] for name, array in seen.items()} for row in range(len(games))]

    def _finish(self, index: int, info: dict[str, Any]) -> Episode:
        steps, reward = self.totals[:, index]
        self.totals[:, index] = 0
        facts = {name: values.item(index) for name, values in info.items() if _is_fact(values)}
        return Episode(str(self.envs.stages[facts["stage"]]), facts["end"], int(steps), float(reward), facts)


def _is_fact(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.ndim == 1 and not values.dtype.hasobject

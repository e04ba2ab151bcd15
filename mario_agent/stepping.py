"""The one loop in which a policy meets its games, for training and for evaluation alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from mario_agent.agent import Envs

# From observations and previous actions to an "action" for each game, and whatever else is worth keeping.
Policy = Callable[[np.ndarray, np.ndarray], dict[str, np.ndarray]]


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
    end: int  # a wrappers.game.End
    steps: int
    reward: float
    distance: int
    area: int  # where it ended
    x: int
    y: int
    stages_cleared: int  # in a whole game
    buttons: bytes = b""  # one for each frame, if they were recorded


class Step(NamedTuple):
    observations: np.ndarray  # after the step
    transition: dict[str, np.ndarray]
    info: dict[str, Any]
    ended: dict[int, Episode]  # by game


class Stepper:
    def __init__(self, envs: Envs, observations: np.ndarray) -> None:
        self.envs, self.observations = envs, observations
        self.totals = np.zeros((2, envs.num_envs))  # steps and reward of the episodes under way

    def play(self, policy: Policy) -> Iterator[Step]:
        """Steps, for as long as any game is being played."""
        envs = self.envs
        while envs.playing.any():
            previous = envs.previous_action.copy()
            decision = policy(self.observations, previous)
            self.observations, reward, terminated, truncated, info = envs.step(decision["action"])
            self.totals[0] += 1
            self.totals[1] += reward
            ended = {int(index): self._finish(index, info) for index in info["end"].nonzero()[0]}
            outcome = {"reward": reward, "terminated": terminated, "done": terminated | truncated}
            yield Step(self.observations, {"previous_action": previous, **decision, **outcome}, info, ended)

    def _finish(self, index: int, info: dict[str, Any]) -> Episode:
        steps, reward = self.totals[:, index]
        self.totals[:, index] = 0
        facts = {key: int(info[key][index]) for key in ("end", "distance", "area", "x", "y", "stages_cleared")}
        stage = str(self.envs.stages[info["stage"][index]])
        return Episode(stage, steps=int(steps), reward=float(reward), **facts)  # type: ignore[arg-type]

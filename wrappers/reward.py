"""What a step earns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from wrappers.errors import PartError, blaming
from wrappers.game.danger import closeness
from wrappers.simulator import Outcome

PIXELS_PER_REWARD = 40
REACH = 300  # pixels

Facts = Mapping[str, np.ndarray]
UserReward = Callable[[Facts, Facts], Any]  # from the facts before and after a step, to an entry for each game


class Objective(Protocol):
    def reward(self, outcome: Outcome, ram: np.ndarray) -> np.ndarray: ...

    def discount(self, outcome: Outcome, ram: np.ndarray) -> np.ndarray:
        """What is left of the future's worth after this step, before a learner's own gamma."""


@dataclass(frozen=True)
class DistanceReward:
    """Pays for new ground and the flag. Charges for waiting, for near misses, and for a death or being stuck."""

    distance_reward: float
    waiting_cost: float
    near_miss_cost: float
    end_reward: float

    def reward(self, outcome: Outcome, ram: np.ndarray) -> np.ndarray:
        reward = self.distance_reward * outcome.gained.astype(np.float32) / PIXELS_PER_REWARD
        reward -= self.waiting_cost * outcome.waited
        if self.near_miss_cost:
            reward -= self.near_miss_cost * closeness(ram)
        return reward + self.end_reward * (outcome.won.astype(np.float32) - outcome.lost)

    def discount(self, outcome: Outcome, ram: np.ndarray) -> np.ndarray:
        return np.ones(len(outcome.end), np.float32)


@dataclass(frozen=True)
class SurvivalReward:
    """A state is worth the probability of getting through the next few hundred pixels, from 0 to 1.

    It is as if a finish line lay at a random distance ahead, REACH pixels on average. A step earns the
    probability that it crossed that line, and the future counts only if it did not. A death earns nothing,
    so trying is never worse than standing, and 1 - gamma is the risk of death that a step of waiting is worth.
    A step that all but touches an enemy counts as a further `near_miss_risk` of one.
    """

    near_miss_risk: float

    def reward(self, outcome: Outcome, ram: np.ndarray) -> np.ndarray:
        return np.where(outcome.won, np.float32(1), 1 - self._line_still_ahead(outcome))

    def discount(self, outcome: Outcome, ram: np.ndarray) -> np.ndarray:
        discount = self._line_still_ahead(outcome)
        if self.near_miss_risk:
            discount *= 1 - self.near_miss_risk * closeness(ram)
        return discount

    def _line_still_ahead(self, outcome: Outcome) -> np.ndarray:
        return np.exp(-outcome.gained / REACH, dtype=np.float32)


def ask_user(reward: UserReward, before: Facts, after: Facts) -> np.ndarray:
    with blaming("reward", reward):
        rewards = np.array(reward(before, after), np.float32)
    if rewards.shape != after["reward"].shape:
        expected = after["reward"].shape
        raise PartError("reward", reward, f"returned shape {rewards.shape}, not {expected}: one for each game.")
    if not np.isfinite(rewards).all():
        raise PartError("reward", reward, "returned NaN or infinity.")
    return rewards

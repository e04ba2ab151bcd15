"""Schedules depend on the run's horizon and on how far it has come, never on when it is told to stop."""

import math
from dataclasses import dataclass

import numpy as np

from mario_agent.algorithms.settings import DQNSettings, Learning, ReplaySettings


@dataclass(frozen=True)
class Clock:
    steps: int = 0
    episodes: int = 0


def is_early(settings: Learning, steps: int) -> bool:
    """Whether this step lies in the short cycle with which the first one may begin."""
    return settings.early_anneal < settings.horizon and not is_late(settings, Clock(steps))


def is_late(settings: Learning, clock: Clock) -> bool:
    """Whether the run has outlasted `early_anneal`, as only one on a hard stage does."""
    return clock.steps + settings.schedule_start >= settings.early_anneal


def cycle_length(settings: Learning, steps: int) -> int:
    return settings.early_anneal if is_early(settings, steps) else settings.horizon


def minibatches(settings: Learning, clock: Clock) -> int:
    """In each of PPO's epochs. Small ones learn sooner, and large ones end better (McCandlish et al., 2018)."""
    count = max(settings.round_size // settings.batch_size, 1)
    return min(2 * count, settings.round_size) if is_early(settings, clock.steps) else count


def gradient_steps(settings: ReplaySettings, clock: Clock) -> tuple[int, float]:
    """For a replay: the size of a batch, and the agent steps for each. Here too, large ones end better."""
    if not is_late(settings, clock):
        return settings.batch_size, settings.learn_every
    return settings.late_batch_size or settings.batch_size, settings.late_learn_every or settings.learn_every


def cycle_end(settings: Learning, steps: int) -> int:
    """The step at which the cycle that holds this one ends."""
    length = cycle_length(settings, steps)
    return steps + length - (steps + settings.schedule_start) % length


def annealing(settings: Learning, clock: Clock) -> float:
    """1 early in a cycle, then falling to `anneal_to`. The agent is at its steadiest as a cycle ends."""
    left = (cycle_end(settings, clock.steps) - clock.steps) / cycle_length(settings, clock.steps)
    return float(np.interp(left, (0.1, 0.6), (settings.anneal_to, 1)))


def gamma(settings: Learning, clock: Clock) -> float:
    """A hurried agent learns quickly, and a patient one ends up safer. So 1 - gamma may shrink by a steady factor."""
    if settings.gamma_final is None:
        return settings.gamma
    done = min((clock.steps + settings.schedule_start) / settings.horizon, 1)
    return 1 - (1 - settings.gamma) ** (1 - done) * (1 - settings.gamma_final) ** done


def fading(settings: Learning, clock: Clock) -> float:
    """The share of 1 - gamma that is left. A near miss's risk fades alike, or waiting beside danger would never pay."""
    at_first, now = 1 - settings.gamma, 1 - gamma(settings, clock)
    return now / at_first if now < at_first else 1.0


def epsilon(settings: DQNSettings, clock: Clock) -> float:
    """The probability of a random action."""
    match settings.epsilon_schedule:
        case "linear":
            left = max(0.0, 1 - (clock.steps + settings.schedule_start) / cycle_length(settings, 0))
        case "exponential":
            left = math.exp(-clock.episodes / settings.epsilon_episodes)
        case "inverse":
            left = 1 / (clock.episodes + 1)
    return settings.epsilon_final + (settings.epsilon - settings.epsilon_final) * left

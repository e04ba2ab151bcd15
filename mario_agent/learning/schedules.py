"""Schedules depend on the run's horizon and on how far it has come, never on when it is told to stop."""

import math
from dataclasses import dataclass

import numpy as np

from mario_agent.config import Settings


@dataclass(frozen=True)
class Clock:
    steps: int = 0
    episodes: int = 0


def cycle(settings: Settings, clock: Clock) -> tuple[int, int]:
    """The length of the current cycle, and the steps left in it. Each is twice as long as the one before."""
    steps, length = clock.steps + settings.schedule_start, settings.horizon
    while steps >= length:
        steps, length = steps - length, 2 * length
    return length, length - steps


def annealing(settings: Settings, clock: Clock) -> float:
    """1 for the first quarter of a cycle, then falling to `anneal_to`, where it stays for the last third."""
    length, left = cycle(settings, clock)
    return float(np.interp(1 - left / length, (1 / 4, 2 / 3), (1, settings.anneal_to)))


def epsilon(settings: Settings, clock: Clock) -> float:
    """The chance of a random action."""
    match settings.epsilon_schedule:
        case "linear":
            left = max(0.0, 1 - (clock.steps + settings.schedule_start) / settings.horizon)
        case "exponential":
            left = math.exp(-clock.episodes / settings.epsilon_episodes)
        case "inverse":
            left = 1 / (clock.episodes + 1)
    return settings.epsilon_final + (settings.epsilon - settings.epsilon_final) * left

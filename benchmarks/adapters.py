"""The adapters' speed beside the stock stack's and `make_vec`'s: steps for each second of processor time.

The contenders take short turns, so that whatever else the machine does slows them alike.
"""

import time
from collections.abc import Callable, Iterator
from statistics import harmonic_mean
from typing import Any

import gymnasium as gym
import numpy as np
from common import table
from stock import TYPICAL_STAGES, lively_actions, stock_stack

import wrappers

TURNS = 10
Contender = tuple[Callable[[Any], object], np.ndarray]  # takes a step; and the actions for all of its steps


def race(*contenders: Contender) -> list[float]:
    seconds = np.zeros(len(contenders))
    for turn in range(TURNS):
        for index, (step, plan) in enumerate(contenders):
            actions = np.array_split(plan, TURNS)[turn]
            began = time.process_time()
            for action in actions:
                step(action)
            seconds[index] += time.process_time() - began
    return [plan.size / spent for (_, plan), spent in zip(contenders, seconds, strict=True)]


def single(env: gym.Env, steps: int) -> Contender:
    def step(action: np.integer) -> None:
        _, _, terminated, truncated, _ = env.step(int(action))
        if terminated or truncated:
            env.reset()

    env.reset(seed=0)
    step(np.int64(0))  # this loads the compiled code
    return step, lively_actions(steps)


def single_speeds() -> Iterator[list[str]]:
    def row(name: str, stock: float, ours: float) -> list[str]:
        return [name, f"{stock:.0f}", f"{ours:,.0f}", f"{ours / stock:.1f}x"]

    measured = []
    for stage in TYPICAL_STAGES:
        measured.append(race(single(stock_stack(stage), 500), single(gym.make(wrappers.ENV_ID, stage=stage), 15_000)))
        yield row(stage, *measured[-1])
    yield row("all four", *map(harmonic_mean, zip(*measured, strict=True)))


def batch_speeds() -> Iterator[list[object]]:
    for games in (8, 16, 64, 256):
        native, batch = wrappers.make_vec("1-1", games), gym.make_vec(wrappers.ENV_ID, games)
        sb3 = wrappers.make_sb3("1-1", games)
        native.reset(seed=0)
        batch.reset(seed=0)
        sb3.seed(0)
        sb3.reset()
        plan = lively_actions(max(32_000 // games, 200), games)
        ours, *others = race(*((envs.step, plan) for envs in (native, batch, sb3)))
        yield [games, f"{ours:,.0f}", *(f"{speed:,.0f} ({speed / ours:.0%})" for speed in others)]


if __name__ == "__main__":
    table(["Stage", "Stock stack", "`gymnasium.make`", "Ratio"], single_speeds())
    table(["Games", "`wrappers.make_vec`", "`gymnasium.make_vec`", "`wrappers.make_sb3`"], batch_speeds())

"""examples/sb3_ppo.py on 1-1 until its check passes, then the same model on the stock stack for the same time.

Both curves show training episodes from the stage's start, so they compare like with like.
"""

import sys
import time
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from common import ROOT, table
from matplotlib.figure import Figure
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv, VecEnvWrapper
from stock import stock_stack

from mario_agent.viewing.report.groups import COLORS

sys.path.append(str(ROOT / "examples"))
import sb3_ppo

STAGE, EPISODES, MOST_SECONDS, SEED = "1-1", 100, 600, 0
WINDOW = 30  # episodes in a point of a curve


class PreviousAction(gym.Wrapper):
    """The observation that the example's model takes."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.observation_space = gym.spaces.Dict(observation=env.observation_space, previous_action=env.action_space)

    def reset(self, **options: Any) -> Any:
        frames, info = self.env.reset(**options)
        return {"observation": frames, "previous_action": 0}, info

    def step(self, action: Any) -> Any:
        frames, *rest = self.env.step(int(action))
        return {"observation": frames, "previous_action": action}, *rest


class Logged(VecEnvWrapper):
    def __init__(self, games: VecEnv, began: float) -> None:
        super().__init__(games)
        self.began, self.ends = began, []

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        *_, dones, infos = step = self.venv.step_wait()
        for done, info in zip(dones, infos, strict=True):
            if done and not info.get("practice"):
                self.ends.append((time.monotonic() - self.began, info["x_pos"], 100 * info["flag_get"]))
        return step

    def curve(self) -> np.ndarray:
        """Seconds, x and clear rate: at the end of each episode, the mean of the last few."""
        ends = np.array(self.ends, float)
        means = np.array([ends[max(last + 1 - WINDOW, 0) : last + 1, 1:].mean(axis=0) for last in range(len(ends))])
        return np.column_stack([ends[:, 0], means])


def compare() -> Iterator[list[object]]:
    def row(name: str, games: Logged, steps: int, test: str) -> list[object]:
        when, x, clears = games.curve().T
        left.plot(when, x, label=name)
        right.plot(when, clears)
        return [name, f"{seconds:.0f}", f"{steps:,}", f"{x[-1]:,.0f}", f"{clears[-1]:.0f}%", test]

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    for axes in (left, right):
        axes.set_prop_cycle(color=COLORS)

    torch.set_num_threads(sb3_ppo.THREADS)
    began = time.monotonic()
    games = Logged(sb3_ppo.make_games(STAGE), began)
    model = sb3_ppo.make_model(games, SEED)
    sb3_ppo.train(model, STAGE, EPISODES, deadline=began + MOST_SECONDS)
    seconds = time.monotonic() - began
    rate = sb3_ppo.clear_rate(model, STAGE, EPISODES, sb3_ppo.TEST_SEED)
    yield row("make_sb3", games, model.num_timesteps, f"{rate:.0%}")

    # A process for each core. Their start-up is not counted, though ours is.
    games = Logged(SubprocVecEnv([lambda: PreviousAction(stock_stack(STAGE))] * 2), time.monotonic())
    model = sb3_ppo.make_model(games, SEED)
    model.learn(10**9, callback=lambda *_: time.monotonic() < games.began + seconds)
    games.close()
    yield row("stock stack", games, model.num_timesteps, "")

    left.set(xlabel="seconds", title="x at the end of training episodes (the flag is at 3,161)")
    right.set(xlabel="seconds", title="Clear rate in training episodes, %", ylim=(-3, 103))
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(ROOT / "docs" / "sb3.png", dpi=90)


if __name__ == "__main__":
    table(["", "Seconds", "Steps", f"x, last {WINDOW} episodes", "Their clears", "Standard test"], compare())

"""The stock stack, which is the yardstick for speed."""

import time
from typing import Any

import gym_super_mario_bros
import gymnasium as gym
import numpy as np
from gymnasium import wrappers
from nes_py.wrappers import JoypadSpace

from wrappers.actions import ACTION_SETS, describe

TYPICAL_STAGES = ("1-1", "1-2", "2-2", "1-4")  # overworld, underground, water, castle


class Skip(gym.Wrapper):
    def step(self, action: Any) -> Any:
        total = 0.0
        for _ in range(4):
            screen, reward, terminated, truncated, info = self.env.step(action)
            total += float(reward)
            if terminated or truncated:
                break
        return screen, total, terminated, truncated, info


def stock_stack(stage: str) -> gym.Env:
    """The usual wrappers of the tutorials, with this project's six actions."""
    env = gym_super_mario_bros.make(f"SuperMarioBros-{stage}-v0")
    env = Skip(JoypadSpace(env, [describe(buttons).split("+") for buttons in ACTION_SETS["run"]]))
    return wrappers.FrameStackObservation(wrappers.ResizeObservation(wrappers.GrayscaleObservation(env), (84, 84)), 4)


def lively_actions(*shape: int) -> np.ndarray:
    """Mostly to the right, so that the screen scrolls and enemies appear."""
    return np.random.default_rng(0).choice(6, shape, p=[0.05, 0.05, 0.35, 0.05, 0.05, 0.45])


def stock_speed(stage: str = "1-1", steps: int = 1000) -> float:
    """Agent steps a second on one core."""
    env = stock_stack(stage)
    env.reset()
    began = time.perf_counter()
    for action in lively_actions(steps):
        if env.step(int(action))[2]:
            env.reset()
    return steps / (time.perf_counter() - began)

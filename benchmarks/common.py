"""What the benchmarks share: the stock stack, running the commands as a user would, and tables."""

import json
import platform
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gym_super_mario_bros
import gymnasium as gym
import numpy as np
from gymnasium import wrappers
from nes_py.wrappers import JoypadSpace

from mario_agent.hardware import available_cores
from wrappers.actions import ACTION_SETS, describe

ROOT = Path(__file__).parent.parent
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


def command(*arguments: object, launcher: Sequence[str] = ()) -> dict[str, Any]:
    """Run `mario-agent ARGUMENTS --json` in a process of its own. Adds `wall`, the seconds from start to exit."""
    began = time.perf_counter()
    line = [sys.executable, *launcher, "-m", "mario_agent", *map(str, arguments), "--json"]
    done = subprocess.run(line, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return json.loads(done.stdout.splitlines()[-1]) | {"wall": time.perf_counter() - began}


def train_and_test(*flags: object, episodes: int = 100) -> dict[str, Any]:
    """Train in a scratch folder, then give the run's best agent the standard test."""
    with TemporaryDirectory() as folder:
        result = command("train", *flags, "--out", folder)
        [tested] = command("evaluate", folder, "--episodes", episodes)["stages"].values()
    print(
        *flags,
        f"took {result['wall']:.0f} s and {result['steps']:,} steps: {tested['clear_rate']:.0%}",
        file=sys.stderr,
    )
    return result | {"tested": tested["clear_rate"], "distance": tested["distance"]}


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row as soon as it is measured."""
    print(f"\n{platform.processor() or platform.machine()}, {available_cores()} cores\n")
    print("| " + " | ".join(heads) + " |\n|" + "---|" * len(heads), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)

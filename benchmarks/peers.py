"""Learning curves on 1-1 against wall time, beside Stable-Baselines3 on the stock stack, given the same time.

Run it with `uv run --group benchmarks`. Every curve shows training episodes, so they compare like with like.
"""

import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import ROOT, command, table, warm_up
from matplotlib.figure import Figure
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import SubprocVecEnv
from stock import stock_stack

from mario_agent.formats.metrics import read_metrics
from mario_agent.viewing.report.groups import COLORS

OURS = {
    "Double DQN": ["--algo", "ddqn"],
    "DQN": ["--algo", "dqn"],
    "PPO": ["--algo", "ppo"],
    "classic": ["--preset", "classic"],
}
THEIRS = {  # the library's Atari settings, with a replay and a warm-up that suit a short run
    "SB3 DQN": partial(DQN, buffer_size=20_000, learning_starts=1_000, target_update_interval=1_000),
    "SB3 PPO": partial(
        PPO, n_steps=512, batch_size=256, n_epochs=4, learning_rate=2.5e-4, clip_range=0.1, ent_coef=0.01
    ),
}
START_X = 40
SLICES = 12
Curve = tuple[int, list[tuple[float, float, float]]]  # steps; then seconds, distance and clear rate


def ours(flags: list[str], seconds: float) -> Curve:
    with TemporaryDirectory() as run:
        limits = ["--minutes", seconds / 60, "--target-clear-rate", None, "--no-report"]
        steps = command("train", *flags, *limits, "--out", run)["steps"]
        rows = read_metrics(Path(run) / "metrics.jsonl")
    return steps, [(row["seconds"], row["distance"], row["clear_rate"]) for row in rows if "distance" in row]


def theirs(algorithm: partial, seconds: float) -> Curve:
    envs, points = SubprocVecEnv([partial(stock_stack, "1-1")] * 2), []
    model = algorithm("CnnPolicy", envs, seed=0)
    began = time.perf_counter()  # after their start-up, though ours is counted

    def watch(names: dict, _: dict) -> bool:
        now = time.perf_counter() - began
        ended = [info for done, info in zip(names["dones"], names["infos"], strict=True) if done]
        points.extend((now, info["x_pos"] - START_X, info["flag_get"]) for info in ended)
        return now < seconds

    model.learn(100_000, callback=watch)
    envs.close()
    return model.num_timesteps, points


def compare(seconds: float) -> Iterator[list[object]]:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    entries = {name: partial(ours, flags) for name, flags in OURS.items()}
    entries |= {name: partial(theirs, algorithm) for name, algorithm in THEIRS.items()}
    for (name, run), color in zip(entries.items(), COLORS, strict=False):
        steps, points = run(seconds)
        points = np.array(points, float)
        slices = np.minimum(points[:, 0] * SLICES // seconds, SLICES - 1)
        when, distance, clears = np.array([points[slices == each].mean(axis=0) for each in np.unique(slices)]).T
        left.plot(when, distance, color=color, label=name)
        right.plot(when, 100 * clears, color=color)
        late = points[points[:, 0] > 0.75 * min(seconds, points[-1, 0])].mean(axis=0)
        yield [name, f"{steps:,}", f"{steps / seconds:,.0f}", f"{late[1]:,.0f}", f"{late[2]:.0%}"]
    left.set(xlabel="seconds", title="Distance in training episodes (the flag is at 3,120)")
    right.set(xlabel="seconds", title="Clear rate in training episodes, %")
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(ROOT / "docs" / "curves.png", dpi=90)


if __name__ == "__main__":
    warm_up()
    heads = ["", "Steps", "Steps a second", "Distance, last quarter", "Clears, last quarter"]
    table(heads, compare(float(sys.argv[1]) if sys.argv[1:] else 60))

"""Times every feature through the interface that users call, small and large. Give parts by name, or none for all."""

import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import gym_super_mario_bros
import psutil
from common import UNTUNED_STAGE as STAGE
from common import command, table, training_speed
from engine import vector_speed

import mario_agent
from mario_agent.formats.metrics import read_metrics

Rows = Iterator[tuple[str, str]]
UNENDING = ["--stage", STAGE, "--target-clear-rate", None, "--no-report"]


def start_up(folder: Path) -> Rows:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "mario_agent", "train", "--help"], capture_output=True, check=True)
    yield "`train --help`", f"{time.perf_counter() - began:.2f} s"
    yield (
        "`train --steps 1`",
        f"{command('train', *UNENDING, '--steps', 1, '--out', folder / 'a')['wall']:.1f} s",
    )


def games(folder: Path) -> Rows:
    sizes = (1, 16, 128, 1024)
    for view, steps in (("follow", 16_000), ("full", 6_000)):
        speeds = " / ".join(f"{vector_speed(STAGE, size, steps, view=view):,.0f}" for size in sizes)
        yield f"`make_vec`, {view} view, {' / '.join(map(str, sizes))} games, one core", f"{speeds} steps/s"


def act(folder: Path) -> Rows:
    agent, env = mario_agent.load("pretrained"), gym_super_mario_bros.make(f"SuperMarioBros-{STAGE}-v0")
    screen, times = env.reset()[0], []
    for _ in range(300):
        began = time.perf_counter()
        buttons = agent.act(screen, env.unwrapped.ram)
        times.append(time.perf_counter() - began)
        if any(env.step(buttons)[2] for _ in range(agent.frame_skip)):
            env.reset()
    yield "`agent.act`, shipped network, median", f"{1000 * sorted(times)[len(times) // 2]:.2f} ms"


def training(folder: Path) -> Rows:
    for flags in ("--algo dqn", "--algo ddqn", "--algo ppo", "--view full", "--preset all-stages"):
        yield f"`train {flags}`", f"{training_speed(*flags.split(), steps=25_000):,.0f} steps/s"


def saving(folder: Path) -> Rows:
    for size in (16_000, 160_000):
        run = folder / f"saving-{size}"
        result = command("train", *UNENDING, "--replay-size", size, "--minutes", 1, "--out", run)
        reopened = command("train", "--resume", run, "--steps", 1)
        yield (
            f"Saving, replay of {size:,}",
            f"{result['seconds_saving'] / result['seconds']:.1%} of a minute's training",
        )
        yield f"`train --resume`, replay of {size:,}", f"{reopened['wall']:.1f} s"


def flatness(folder: Path) -> Rows:
    """Memory and disk over ten times a usual run on 1-1."""
    run, usual, seen = folder / "long", 200_000, {}
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(command, "train", "--target-clear-rate", None, "--steps", 10 * usual, "--out", run)
        while not job.done():
            time.sleep(1)
            if (rows := read_metrics(run / "metrics.jsonl")) and (trainers := psutil.Process().children()):
                seen[rows[-1]["steps"]] = trainers[0].memory_info().rss, _size(run)
    for part in (2, 5, 10):
        memory, disk = map(max, zip(*(sizes for steps, sizes in seen.items() if steps <= part * usual), strict=True))
        yield (
            f"Peak memory and disk by {part * usual:,} steps",
            f"{memory / 1e6:,.0f} MB, {disk / 1e6:,.0f} MB",
        )


def _size(run: Path) -> int:
    try:
        return sum(path.stat().st_size for path in run.rglob("*"))
    except FileNotFoundError:  # pruned meanwhile
        return 0


def commands(folder: Path) -> Rows:
    def pair(name: str, small: list[object], large: list[object]) -> tuple[str, str]:
        return name, " / ".join(f"{command(*arguments)['wall']:.1f}" for arguments in (small, large)) + " s"

    test = ["evaluate", "pretrained", "--stage", STAGE, "--episodes"]
    yield pair("`evaluate`, 100 / 1,000 episodes", [*test, 100], [*test, 1000])
    solve = ["solve", "--out", folder / "routes.json", "--stage"]
    yield pair("`solve`, 1 / 10 stages", [*solve, STAGE], [*solve, "2-1,2-3,3-1,3-2,4-1,5-1,5-2,6-1,7-1,8-3"])
    for kind in ("mp4", "gif"):
        play = ["play", "pretrained", "--stage", STAGE, "--video", folder / f"clip.{kind}", "--episodes"]
        yield pair(f"`play --video` {kind}, 1 / 10 episodes", [*play, 1], [*play, 10])
    ahead = ["evaluate", "teacher", "--look-ahead", "--stage", STAGE, "--episodes"]
    yield pair("`evaluate --look-ahead`, 2 / 20 episodes", [*ahead, 2], [*ahead, 20])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start_up, games, act, training, saving, flatness, commands)}
    with TemporaryDirectory() as scratch:
        table(
            ["What", "Measured"],
            (row for name in sys.argv[1:] or parts for row in parts[name](Path(scratch))),
        )

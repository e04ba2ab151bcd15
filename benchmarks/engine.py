"""`make_vec` against the stock stack, side by side, and the time to compile."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from statistics import harmonic_mean
from tempfile import TemporaryDirectory

from common import table
from stock import TYPICAL_STAGES, lively_actions, stock_speed

from wrappers import make_vec


def vector_speed(stage: str, games: int, steps: int = 32_000, **options: object) -> float:
    envs = make_vec(stage, games, **options)
    envs.reset(seed=0)
    envs.step(lively_actions(games))
    plan = lively_actions(max(steps // games, 20), games)
    began = time.perf_counter()
    for actions in plan:
        envs.step(actions)
    return plan.size / (time.perf_counter() - began)


def speeds() -> Iterator[list[str]]:
    def row(name: str, stock: float, one: float, two: float) -> list[str]:
        return [
            name,
            f"{stock:.0f}",
            f"{one:,.0f}",
            f"{one / stock:.0f}x",
            f"{two:,.0f}",
            f"{two / one:.2f}x",
        ]

    measured = []
    for stage in TYPICAL_STAGES:
        measured.append((stock_speed(stage), vector_speed(stage, 64), vector_speed(stage, 64, threads=2)))
        yield row(stage, *measured[-1])
    yield row("all four", *map(harmonic_mean, zip(*measured, strict=True)))


def start_ups() -> Iterator[list[str]]:
    script = "import wrappers; envs = wrappers.make_vec(); envs.reset(); envs.step([0] * 16)"
    with TemporaryDirectory() as cache:
        for name in ("first", "later"):
            began = time.perf_counter()
            subprocess.run([sys.executable, "-c", script], env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
            yield [name, f"{time.perf_counter() - began:.1f}"]


if __name__ == "__main__":
    table(["Stage", "Stock", "One core", "Against stock", "Two cores", "Against one"], speeds())
    table(["Start", "Seconds to the first step"], start_ups())

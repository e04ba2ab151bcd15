"""Wall time to a reliable agent, with the default settings, on an ordinary processor unless `--native` is given.

Give any of: first, mastery, unseen, hard, distill, distill_hard, all_stages.
"""

import sys
from collections.abc import Iterator
from statistics import median
from typing import Any

from common import ordinary_processor, table, train_and_test
from stock import stock_speed

ALGORITHMS = ("ddqn", "ppo")
SEEDS = (50, 51, 52, 53, 54)  # no default was tuned on these
DISTILL_SEEDS = (30, 31, 32, 33, 34)  # likewise, for its defaults
UNSEEN = ("2-1", "3-4", "4-1", "5-1", "6-1")  # likewise
HARD = ("2-2", "5-3", "7-2", "8-1", "8-3", "8-4")
UNSEEN_HARD = ("3-1", "4-3", "6-3")  # no default of distillation was tuned on these
LAST_CHECK = 30  # seconds that a run with a budget keeps for that, and for its report

Rows = Iterator[list[object]]


def row(name: str, runs: list[dict[str, Any]], stock: float) -> list[object]:
    """Medians, and each run's own figures if there are several."""
    seconds = median(run["wall"] for run in runs)
    each = f" ({', '.join(f'{run["wall"]:.0f}' for run in runs)})" if len(runs) > 1 else ""
    steps, tested = median(run["steps"] for run in runs), ", ".join(f"{run['tested']:.0%}" for run in runs)
    return [name, f"{seconds:.0f}{each}", f"{seconds * stock:,.0f}", f"{steps:,.0f}", tested]


def on_a_budget(stages: tuple[str, ...], stock_steps: int, stock: float, flags: list[object]) -> Rows:
    minutes = (stock_steps / stock - LAST_CHECK) / 60
    for stage in stages:
        yield row(stage, [train_and_test(*flags, "--stage", stage, "--minutes", minutes)], stock)


def first(stock: float, flags: list[str]) -> Rows:
    """The whole of a plain `train`, which stops by itself."""
    for algo in ALGORITHMS:
        yield row(algo, [train_and_test(*flags, "--algo", algo, "--seed", seed) for seed in SEEDS], stock)


def mastery(stock: float, flags: list[str]) -> Rows:
    for algo in ALGORITHMS:
        run = train_and_test(*flags, "--algo", algo, "--target-clear-rate", None, "--steps", 576_000, episodes=300)
        yield row(algo, [run], stock)


def unseen(stock: float, flags: list[str]) -> Rows:
    return on_a_budget(UNSEEN, 80_000, stock, [*flags, "--target-clear-rate", 0.8])


def hard(stock: float, flags: list[str]) -> Rows:
    return on_a_budget(("7-2", "8-4"), 160_000, stock, [*flags])


def distill(stock: float, flags: list[str]) -> Rows:
    """The whole command for a teacher and its student."""
    yield row("1-1", [train_and_test(*flags, "--algo", "distill", "--seed", seed) for seed in DISTILL_SEEDS], stock)


def distill_hard(stock: float, flags: list[str]) -> Rows:
    own = [*flags, "--algo", "distill", "--target-clear-rate", 0.9]
    return on_a_budget((*HARD, *UNSEEN_HARD), 100_000, stock, own)


def all_stages(stock: float, flags: list[str]) -> Rows:
    """From nothing to the end of the student's first cycle."""
    yield row("all", [train_and_test(*flags, "--stage", "all", "--steps", 36_000_000)], stock)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (first, mastery, unseen, hard, distill, distill_hard, all_stages)}
    processor = ordinary_processor()
    for name in sys.argv[1:] or parts:
        speed = max(stock_speed() for _ in range(3))  # a slow moment would flatter every figure
        print(f"\n{name}: the stock stack takes {speed:.0f} steps a second")
        table(["", "Seconds", "In stock steps", "Agent steps", "Standard test"], parts[name](speed, processor))

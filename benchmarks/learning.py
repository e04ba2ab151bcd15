"""Wall time to a reliable agent, with the default settings. Give any of: first, mastery, unseen, distill."""

import sys
from collections.abc import Iterator
from statistics import median

from common import table, train_and_test
from stock import stock_speed

ALGORITHMS = ("ddqn", "ppo")
SEEDS = (0, 1, 2, 3, 4)
UNSEEN = ("2-1", "3-4", "4-1", "5-1", "6-1", "7-2")  # no default was tuned on these
BUDGET = 80_000  # stock steps for each of them


def first(stock: float) -> Iterator[list[object]]:
    """The whole of a plain `train`, which stops by itself."""
    for algo in ALGORITHMS:
        runs = [train_and_test("--algo", algo, "--seed", seed, "--minutes", 5) for seed in SEEDS]
        seconds = median(run["wall"] for run in runs)
        yield [
            algo,
            f"{seconds:.0f} ({', '.join(f'{run["wall"]:.0f}' for run in runs)})",
            f"{seconds * stock:,.0f}",
            f"{median(run['steps'] for run in runs):,} (at most {max(run['steps'] for run in runs):,})",
            ", ".join(f"{run['tested']:.0%}" for run in runs),
        ]


def mastery(stock: float) -> Iterator[list[object]]:
    for algo in ALGORITHMS:
        run = train_and_test("--algo", algo, "--target-clear-rate", None, "--steps", 576_000, episodes=300)
        yield [
            algo,
            f"{run['wall']:.0f}",
            f"{run['wall'] * stock:,.0f}",
            f"{run['steps']:,}",
            f"{run['tested']:.1%}",
        ]


def unseen(stock: float) -> Iterator[list[object]]:
    minutes = (BUDGET / stock - 10) / 60  # the rest is for the last check and the report
    for stage in UNSEEN:
        run = train_and_test("--stage", stage, "--minutes", minutes, "--target-clear-rate", 0.8)
        yield [
            stage,
            f"{run['wall']:.0f}",
            f"{run['wall'] * stock:,.0f}",
            f"{run['steps']:,}",
            f"{run['tested']:.0%}",
        ]


def distill(stock: float) -> Iterator[list[object]]:
    """The whole command for a teacher and its student, in float32."""
    for seed in SEEDS:
        run = train_and_test("--algo", "distill", "--no-mixed-precision", "--seed", seed, "--minutes", 5)
        steps = f"{run['teacher_steps']:,} and {run['steps'] - run['teacher_steps']:,}"
        yield [f"seed {seed}", f"{run['wall']:.0f}", f"{run['wall'] * stock:,.0f}", steps, f"{run['tested']:.0%}"]


if __name__ == "__main__":
    parts = {"first": first, "mastery": mastery, "unseen": unseen, "distill": distill}
    for name in sys.argv[1:] or parts:
        speed = stock_speed()
        print(f"\n{name}: the stock stack takes {speed:.0f} steps a second")
        table(["", "Seconds", "In stock steps", "Agent steps", "Standard test"], parts[name](speed))

"""What each ingredient is worth. Give any of: ddqn, ppo, water, cartpole."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean, median
from tempfile import TemporaryDirectory

from common import command, table, train_and_test

from mario_agent.hardware import available_cores

SEEDS = (0, 1, 2, 3)
SETUPS = {"ddqn": ("ddqn", "1-1", 64_000), "ppo": ("ppo", "1-1", 64_000), "water": ("ddqn", "2-2", 192_000)}
CHANGES = {
    "ddqn": [
        "",
        "--view follow",
        "--view full",
        "--near-miss-cost 0",
        "--hidden [256]",
        "--action-gap 0",
        "--n-step 1",
        "--temperature 0 --epsilon 0.2 --epsilon-final 0.02",
        "--retry-starts 0",
        "--route-starts 0",
        "--dueling",
        "--priority 0.6",
        "--no-previous-action",
        "--no-layer-norm",
        "--anneal-to 1",
        "--optimizer adam",
        "--averaging 0",
        "--waiting-cost 0",
    ],
    "ppo": [f"--gae-lambda {value}" for value in (0, 0.5, 0.9, 0.95, 1)],
    "water": ["", "--near-miss-cost 0", "--view follow"],
}


def change(name: str) -> Iterator[list[object]]:
    """A fixed, short budget, one core to a run, so that differences show before every run saturates."""
    algo, stage, steps = SETUPS[name]
    budget = f"--steps {steps} --horizon {steps} --check-every {steps}"
    fixed = f"--algo {algo} --objective distance --stage {stage} {budget} --cores 1 --no-report".split()
    with ThreadPoolExecutor(available_cores()) as pool:
        for flags in CHANGES[name]:
            jobs = [pool.submit(train_and_test, *fixed, *flags.split(), "--seed", seed) for seed in SEEDS]
            runs = [job.result() for job in jobs]
            rates = ", ".join(f"{run['tested']:.0%}" for run in runs)
            yield [f"`{flags}`" if flags else "defaults", rates, f"{fmean(run['distance'] for run in runs):,.0f}"]


def cartpole() -> Iterator[list[object]]:
    def solve(algo: str, seed: int) -> dict:
        with TemporaryDirectory() as run:
            flags = f"--algo {algo} --seed {seed} --steps 60000 --check-every 60000 --no-report".split()
            return command("train", "--preset", "cartpole", *flags, "--out", run)

    with ThreadPoolExecutor(available_cores()) as pool:
        for algo in ("dqn", "ddqn"):
            runs = list(pool.map(solve, [algo] * 10, range(10)))
            episodes = sorted(run["episodes"] if run["solved"] else float("inf") for run in runs)
            yield [algo, sum(run["solved"] for run in runs), median(episodes), ", ".join(map(str, episodes))]


if __name__ == "__main__":
    for name in sys.argv[1:] or (*CHANGES, "cartpole"):
        if name == "cartpole":
            table(["", "Solved, of 10", "Median episodes", "Each seed"], cartpole())
        else:
            table([name, "Standard test, each seed", "Mean distance"], change(name))

"""What each ingredient is worth. Give any of: ddqn, ppo, cartpole."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean, median
from tempfile import TemporaryDirectory

from common import command, table, train_and_test

from mario_agent.hardware import available_cores

SEEDS = (0, 1, 2)
STEPS = 64_000
CHANGES = {
    "ddqn": [
        "",
        "--view full",
        "--no-previous-action",
        "--objective distance",
        "--motion-weight 0",
        "--n-step 1",
        "--action-gap 0",
        "--temperature 0 --epsilon 0.2 --epsilon-final 0.02",
        "--target-sync 250",
        "--route-starts 0 --retry-starts 0",
        "--optimizer adam --no-layer-norm",
        "--averaging 0",
    ],
    "ppo": [f"--gae-lambda {value}" for value in (0, 0.9, 1)],
}


def change(algo: str) -> Iterator[list[object]]:
    """One short cycle on 1-1, one core to a run, so that differences show before every run saturates."""
    fixed = f"--algo {algo} --steps {STEPS} --early-anneal {STEPS} --check-every {STEPS} --cores 1 --no-report".split()
    with ThreadPoolExecutor(available_cores()) as pool:
        for flags in CHANGES[algo]:
            jobs = [pool.submit(train_and_test, *fixed, *flags.split(), "--seed", seed) for seed in SEEDS]
            runs = [job.result() for job in jobs]
            rates, distance = [run["tested"] for run in runs], fmean(run["distance"] for run in runs)
            each = ", ".join(f"{rate:.0%}" for rate in rates)
            yield [f"`{flags}`" if flags else "defaults", f"{fmean(rates):.0%}", each, f"{distance:,.0f}"]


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
            table([name, "Standard test, mean", "Each seed", "Mean distance"], change(name))

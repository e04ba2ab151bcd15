"""Two ranks of one core against one rank, and against two runs that exchange nothing."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import fmean

from common import table, training_speed

CASES = ("--algo ddqn", "--algo ppo")
STEPS = 30_000


def speed(flags: str, ranks: int) -> float:
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={ranks}"]
    return training_speed(*flags.split(), "--cores", 1, steps=STEPS * ranks, launcher=torchrun)


def compare() -> Iterator[list[object]]:
    for flags in CASES:
        one, two = speed(flags, 1), speed(flags, 2)
        with ThreadPoolExecutor(2) as pool:
            apart = 2 * fmean(pool.map(partial(speed, flags), (1, 1)))
        yield [f"`{flags}`", f"{one:,.0f}", *(f"{each:,.0f}, {each / one:.2f}x" for each in (two, apart))]


if __name__ == "__main__":
    table(["Steps a second", "One rank", "Two ranks", "Two separate runs"], compare())

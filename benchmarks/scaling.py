"""Two ranks of one core against one, and from their costs, estimates for more machines."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean, median

import torch
from common import table, training_speed

from mario_agent.networks.network import Network
from mario_agent.training.defaults import resolve
from mario_agent.training.distributed import Ranks

CASES = {"--algo ddqn": ({}, None), "--algo ppo": ({"algo": "ppo"}, None), "--preset all-stages": ({}, "all-stages")}
STEPS = 30_000
LINK = 10e9 / 8  # bytes a second, assumed for the estimates


def torchrun(ranks: int) -> list[str]:
    return ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={ranks}"]


def time_exchanges() -> None:
    """Runs under torchrun. Prints the seconds to average one number, and each case's gradients with their bytes."""
    ranks = Ranks()

    def seconds(parameters: list[torch.Tensor]) -> float:
        for each in parameters:
            each.grad = torch.ones_like(each)
        times = []
        for _ in range(60):
            began = time.perf_counter()
            ranks.average_gradients(parameters)
            times.append(time.perf_counter() - began)
        return median(times)

    costs: dict[str, object] = {"latency": seconds([torch.zeros(1)])}
    for flags, (given, preset) in CASES.items():
        parameters = list(Network(resolve(given | {"device": "cpu"}, preset), (4, 84, 84), 6).parameters())
        costs[flags] = seconds(parameters), sum(each.nbytes for each in parameters)
    if ranks.rank == 0:
        print(json.dumps(costs))
    ranks.close()


def compare() -> Iterator[list[object]]:
    timed = subprocess.run([sys.executable, *torchrun(2), __file__], capture_output=True, text=True, check=True)
    costs = json.loads(timed.stdout.splitlines()[-1])
    for flags, (given, preset) in CASES.items():

        def speed(ranks: int, flags: str = flags) -> float:
            return training_speed(*flags.split(), "--cores", 1, steps=STEPS * ranks, launcher=torchrun(ranks))

        one, two = speed(1), speed(2)
        with ThreadPoolExecutor(2) as pool:
            apart = 2 * fmean(pool.map(speed, (1, 1)))
        settings = resolve(given | {"cores": 1, "device": "cpu"}, preset)
        steps = settings.batch_size / settings.epochs if settings.algo == "ppo" else settings.learn_every
        exchange, size = costs[flags]
        work = 2 * steps / two - exchange  # for each update, waiting for the slower rank included
        # A ring of n ranks makes 2 (n - 1) hops, each with 1 / n of the gradients. For two, that is `exchange`.
        sending = max(exchange - costs["latency"], size / LINK)
        estimates = [n * steps / (work + (n - 1) * (costs["latency"] + 2 * sending / n)) for n in (8, 64)]
        gains = [f"{each:,.0f}, {each / one:.{2 if each < 3 * one else 0}f}x" for each in (two, apart, *estimates)]
        yield [f"`{flags}`", f"{one:,.0f}", *gains[:2], f"{1000 * exchange:.1f} ms", *gains[2:]]


if __name__ == "__main__":
    if "RANK" in os.environ:
        time_exchanges()
    else:
        heads = ["Steps a second", "One rank", "Two ranks", "Two separate runs", "Exchange"]
        table([*heads, "8 machines, estimate", "64 machines, estimate"], compare())

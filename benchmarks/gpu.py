"""Training on a GPU, through `train`. Any arguments, such as --rom FILE, are passed on."""

import sys
from collections.abc import Iterator

import torch
from common import table, training_speed

CASES = {"--stage all": 1_500_000, "--stage all --algo ddqn": 500_000, "--stage 1-1": 100_000}


def speeds() -> Iterator[list[object]]:
    for flags, steps in CASES.items():
        yield [f"`{flags}`", f"{training_speed(*flags.split(), '--device', 'cuda', *sys.argv[1:], steps=steps):,.0f}"]


if __name__ == "__main__":
    table([torch.cuda.get_device_name(), "Steps a second"], speeds())

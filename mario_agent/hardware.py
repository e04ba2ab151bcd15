"""The cores and memory that this process may really use, within the limits of a container or a cluster's job."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

CGROUP, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def _cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's cgroup and of all above it, since a limit on any of them holds."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.is_file() else ():
        _, controllers, place = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # version 2 has one tree for all
            own = Path(place.lstrip("/"))
            yield from (CGROUP / controllers / folder for folder in (own, *own.parents))


def _limits(controller: str, *names: str) -> Iterator[list[int]]:
    """For each cgroup that sets a limit, the numbers in those of these files that it has."""
    for folder in _cgroups(controller):
        words = [word for name in names if (folder / name).is_file() for word in (folder / name).read_text().split()]
        if words and all(word.isdigit() for word in words):
            yield [int(word) for word in words]


def _share(amount: int) -> int:
    """This process's, when torchrun has started several on this machine."""
    return amount // int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for quota, period in _limits("cpu", "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
        cores = min(cores, math.ceil(quota / period))
    return max(_share(cores), 1)


def available_memory() -> int:
    """In bytes."""
    limits = [limit for [limit] in _limits("memory", "memory.max", "memory.limit_in_bytes")]
    return _share(min([psutil.virtual_memory().available, *limits]))

"""What this process may really use: cores and memory, within a container's limits, and a device."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from wrappers.errors import InputError

if TYPE_CHECKING:
    import torch

CGROUP = Path("/sys/fs/cgroup")


def _cgroup_numbers(*names: str) -> list[int]:
    """The numbers in those of these files that exist, or none where they say that there is no limit."""
    words = [word for name in names if (CGROUP / name).is_file() for word in (CGROUP / name).read_text().split()]
    return [int(word) for word in words] if all(word.isdigit() for word in words) else []


def available_cores() -> int:
    """This process's share of them, when torchrun has started several on this machine."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if quota := _cgroup_numbers("cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"):
        cores = min(cores, math.ceil(quota[0] / quota[1]))
    return max(cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)


def available_memory() -> int:
    """In bytes, shared likewise."""
    limits = [
        psutil.virtual_memory().available,
        *_cgroup_numbers("memory.max", "memory/memory.limit_in_bytes"),
    ]
    return min(limits) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def choose_device(name: str) -> "torch.device":
    import torch

    present: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
        "cpu": lambda: True,
    }
    if name == "auto":
        name = next(name for name, is_there in present.items() if is_there())
    elif name not in present or not present[name]():
        raise InputError(f"This machine has no {name} device that torch can use. Try --device auto.")
    if name == "cuda":
        return torch.device(name, int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    return torch.device(name)


def make_current(device: "torch.device") -> None:
    """Each thread has a GPU of its own choosing, on which its streams and graphs are made."""
    import torch

    if device.type == "cuda":
        torch.cuda.set_device(device)


def has_fast_bfloat16(device: "torch.device") -> bool:
    import torch

    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()

"""The processes that torchrun started. Alone, every method here does nothing."""

import os
from contextlib import suppress
from typing import Any

import torch
from torch import distributed


class Ranks:
    """Rank 0 leads: only it reads and writes the run folder, so the machines need share no disk."""

    def __init__(self) -> None:
        self.rank, self.size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        self.leads = self.rank == 0
        self._gpu_group: Any = None
        if self.size > 1:
            # Woken in the ordinary way, gloo's polling thread takes the core from the thread whose lock it then
            # spins on, which makes an exchange five times as slow. Only Linux has this policy.
            with suppress(AttributeError, OSError):
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            # torchrun's store outlives a restart, and still holds the addresses of the ranks that died.
            store, _, _ = next(distributed.rendezvous("env://"))
            attempt = distributed.PrefixStore(os.environ.get("TORCHELASTIC_RESTART_COUNT", "0"), store)
            distributed.init_process_group("gloo", store=attempt, rank=self.rank, world_size=self.size)

    def use(self, device: torch.device) -> None:
        """Gradients go over NCCL where each rank has a GPU to itself."""
        neighbors = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        if self.size > 1 and device.type == "cuda" and torch.cuda.device_count() >= neighbors:
            self._gpu_group = distributed.new_group(backend="nccl")

    def from_leader[T](self, value: T) -> T:
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values)
        return values[0]

    def total(self, *counts: int) -> list[int]:
        if self.size == 1:
            return list(counts)
        sums = torch.tensor(counts, dtype=torch.int64)
        distributed.all_reduce(sums)
        return sums.tolist()

    def average_gradients(self, parameters: list[Any]) -> None:
        """All in one message. A gradient is laid out as its weights are, so it travels in the order of its memory."""
        sizes = [parameter.numel() for parameter in parameters]
        flat = torch.cat([each.grad.as_strided([size], [1]) for each, size in zip(parameters, sizes, strict=True)])
        distributed.all_reduce(flat, group=self._gpu_group)
        for parameter, part in zip(parameters, flat.div_(self.size).split(sizes), strict=True):
            parameter.grad = part.as_strided(parameter.shape, parameter.stride())

    def close(self) -> None:
        if self.size > 1:
            distributed.destroy_process_group()

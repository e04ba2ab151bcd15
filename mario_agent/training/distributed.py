"""The processes that torchrun started. Alone, every method here does nothing."""

import os
import secrets
import time
from contextlib import suppress
from typing import Any

import torch
from torch import distributed


class Ranks:
    """Only rank 0 reads and writes the run folder, so the machines need share no disk."""

    def __init__(self) -> None:
        self.rank, self.size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        self._gpu_group: Any = None
        if self.size > 1:
            # Woken in the ordinary way, gloo's polling thread takes the core from the thread whose lock it then
            # spins on, which makes an exchange five times as slow. Only Linux has this policy.
            with suppress(AttributeError, OSError):
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            store, _, _ = next(distributed.rendezvous("env://"))
            attempt = distributed.PrefixStore(agree_on_a_name(store, self.rank, self.size), store)
            distributed.init_process_group("gloo", store=attempt, rank=self.rank, world_size=self.size)
        # Each machine counts only the restarts that its own failures caused.
        self.restarted = self.total(int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0)))[0] > 0

    def use(self, device: torch.device) -> None:
        """Gradients go over NCCL where each rank has a GPU to itself. Every rank must call this at the same point."""
        neighbors = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        if self.size > 1 and device.type == "cuda" and torch.cuda.device_count() >= neighbors:
            self._gpu_group = distributed.new_group(backend="nccl")

    def broadcast[T](self, value: T) -> T:
        """Rank 0's value."""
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
        parameters = [each for each in parameters if each.grad is not None]
        sizes = [parameter.numel() for parameter in parameters]
        flat = torch.cat([each.grad.as_strided([size], [1]) for each, size in zip(parameters, sizes, strict=True)])
        distributed.all_reduce(flat, group=self._gpu_group)
        for parameter, part in zip(parameters, flat.div_(self.size).split(sizes), strict=True):
            parameter.grad = part.as_strided(parameter.shape, parameter.stride())

    def close(self) -> None:
        if self.size > 1:
            distributed.destroy_process_group()


def agree_on_a_name(store: Any, rank: int, size: int) -> str:
    """A new prefix for this attempt's keys. torchrun's store outlives a restart, and holds those of dead ranks.

    So rank 0 picks one, and answers each rank under a token that only the living process knows.
    """
    token = secrets.token_hex(8)
    if rank:
        store.set(f"asking/{rank}", token)
        name = store.get(f"answer/{token}").decode()
        store.add(f"told/{name}", 1)
        return name
    deadline = time.monotonic() + store.timeout.total_seconds()
    while store.add(f"told/{token}", 0) < size - 1:
        if time.monotonic() > deadline:
            raise TimeoutError("Not all the ranks have started.")
        for other in range(1, size):
            store.set(f"answer/{store.get(f'asking/{other}').decode()}", token)
        time.sleep(0.02)
    return token

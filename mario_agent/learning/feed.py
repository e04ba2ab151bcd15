"""Brings observations from the replay to the network's device."""

import numpy as np
import torch
from torch import Tensor

from mario_agent.learning.replay import Replay


class Feed:
    """Stacks the frames on the host, and sends each batch."""

    def __init__(self, replay: Replay, device: torch.device) -> None:
        self._replay, self._device = replay, device

    def sync(self) -> None:
        """Call after frames are written to the replay."""

    def stacks(self, numbers: np.ndarray) -> Tensor:
        """The observations whose frames have these numbers, (batch, depth)."""
        return torch.from_numpy(self._replay.stacks(numbers)).to(self._device)


class MirroredFeed(Feed):
    """Keeps a copy of the frames on the device. Each crosses once, not four times in every batch that uses it."""

    def __init__(self, replay: Replay, device: torch.device) -> None:
        super().__init__(replay, device)
        self._frames = torch.empty_like(torch.from_numpy(replay.frames), device=device)
        self._sent = 0

    def sync(self) -> None:
        ring, end = self._replay.frames, self._replay.frames_written
        self._sent = max(self._sent, end - len(ring))
        while self._sent < end:
            first = self._sent % len(ring)
            slots = slice(first, min(first + end - self._sent, len(ring)))
            self._frames[slots] = torch.from_numpy(ring[slots])
            self._sent += slots.stop - first

    def stacks(self, numbers: np.ndarray) -> Tensor:
        return self._frames[torch.from_numpy(numbers % len(self._frames)).to(self._device, non_blocking=True)]


def make_feed(replay: Replay, device: torch.device) -> Feed:
    fits = device.type == "cuda" and replay.frames.nbytes < torch.cuda.mem_get_info(device)[0] / 2
    return (MirroredFeed if fits else Feed)(replay, device)

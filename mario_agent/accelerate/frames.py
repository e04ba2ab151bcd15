"""Brings stacks of frames to the network's device, in the layout that convolutions run fastest on."""

import numpy as np
import torch
from numba import njit
from torch import Tensor

from wrappers.stack import as_frames, as_words, line_up, shifts_of


class HostFrames:
    """Gathers stacks from a ring of frames: `ring[slots]`, with each pixel's four bytes side by side."""

    def __init__(self, ring: np.ndarray) -> None:
        self._ring = ring

    def store_newest(self, slots: np.ndarray, stacks: np.ndarray) -> None:
        """`ring[slots] = stacks[:, -1]`, which NumPy would copy a byte at a time."""
        _store_newest(self._ring, slots, as_words(stacks))

    def sync(self, written: int) -> None:
        """Hears how many frames have been written to the ring in all."""

    def stacks(self, slots: np.ndarray) -> np.ndarray | Tensor:
        return as_frames(_interleave(self._ring, slots))


class DeviceFrames(HostFrames):
    """Keeps a copy of the ring on the device. A frame crosses once, not four times in every batch that uses it."""

    def __init__(self, ring: np.ndarray, device: torch.device) -> None:
        super().__init__(ring)
        self._copy = torch.empty_like(torch.from_numpy(ring), device=device)
        self._sent = 0

    def sync(self, written: int) -> None:
        size = len(self._ring)
        self._sent = max(self._sent, written - size)
        while self._sent < written:
            first = self._sent % size
            slots = slice(first, min(first + written - self._sent, size))
            self._copy[slots] = torch.from_numpy(self._ring[slots])
            self._sent += slots.stop - first

    def stacks(self, slots: np.ndarray) -> Tensor:
        return self._copy[torch.from_numpy(slots).to(self._copy.device, non_blocking=True)]


def frame_reader(ring: np.ndarray, device: torch.device | None) -> HostFrames:
    if device and device.type == "cuda" and ring.nbytes < torch.cuda.mem_get_info(device)[0] / 2:
        return DeviceFrames(ring, device)
    return HostFrames(ring)


def lined_up(frames: np.ndarray | Tensor, cameras: np.ndarray, device: torch.device) -> Tensor:
    """`wrappers.stack.line_up`, computed where the network is."""
    if device.type == "cpu":
        return torch.from_numpy(line_up(np.asarray(frames), cameras))
    return shift_with_torch(torch.as_tensor(frames).to(device), torch.from_numpy(shifts_of(cameras)).to(device))


def shift_with_torch(stacks: Tensor, shifts: Tensor) -> Tensor:
    """`shifts` is (batch, 4, 2): how far to the right, and how far down, each frame is read."""
    side = stacks.shape[-1]
    places = shifts[..., None] + torch.arange(side, device=stacks.device)
    columns, rows = places[:, :, 0, None, :], places[:, :, 1, :, None]
    seen = ((rows >= 0) & (rows < side)) & ((columns >= 0) & (columns < side))
    for axis, index in ((2, rows), (3, columns)):
        stacks = stacks.gather(axis, index.clamp(0, side - 1).expand_as(stacks))
    return stacks * seen


@njit(cache=True, nogil=True)
def _store_newest(frames: np.ndarray, slots: np.ndarray, words: np.ndarray) -> None:
    for game, slot in enumerate(slots):
        target, source = frames[slot].ravel(), words[game].ravel()
        for pixel in range(len(target)):
            target[pixel] = source[pixel] >> 24


@njit(cache=True, nogil=True)
def _interleave(frames: np.ndarray, slots: np.ndarray) -> np.ndarray:
    words = np.empty((len(slots), *frames.shape[1:]), np.uint32)
    flat = frames.reshape(len(frames), -1)
    for sample in range(len(slots)):
        target, stack = words[sample].ravel(), slots[sample]
        a, b, c, d = flat[stack[0]], flat[stack[1]], flat[stack[2]], flat[stack[3]]
        for pixel in range(len(target)):
            target[pixel] = a[pixel] | np.uint32(b[pixel]) << 8 | np.uint32(c[pixel]) << 16 | np.uint32(d[pixel]) << 24
    return words

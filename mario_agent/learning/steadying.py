"""Shifts the older frames of a stack to where the camera is now, as a video stabilizer does.

The scenery then stands still, whatever differs between the frames is moving, and Mario leaves a trail
that shows his speed. Each frame of the `steady` view has its camera's position in its top row.
"""

import numpy as np
import torch
from numba import njit
from torch import Tensor


def steadied(stacks: Tensor) -> Tensor:
    """For bytes of shape (batch, 4, side, side). The top rows, and all that an older frame did not see, become 0."""
    cameras = stacks[:, :, 0, :2]
    shifts = (cameras[:, -1:] - cameras).view(torch.int8).long()  # a position wraps at 256, and so does this
    if not stacks.is_cpu:
        return shift_with_torch(stacks, shifts)
    words = stacks.permute(0, 2, 3, 1).contiguous().view(torch.uint32)[..., 0]
    shifted = _shift_words(words.numpy(), shifts.contiguous().numpy())
    return torch.from_numpy(shifted)[..., None].view(torch.uint8).permute(0, 3, 1, 2)


def shift_with_torch(stacks: Tensor, shifts: Tensor) -> Tensor:
    """`shifts` is (batch, 4, 2): how far to the right, and how far down, each frame is read."""
    side = stacks.shape[-1]
    places = shifts[..., None] + torch.arange(side, device=stacks.device)
    columns, rows = places[:, :, 0, None, :], places[:, :, 1, :, None]
    seen = ((rows >= 1) & (rows < side)) & ((columns >= 0) & (columns < side))
    for axis, index in ((2, rows), (3, columns)):
        stacks = stacks.gather(axis, index.clamp(0, side - 1).expand_as(stacks))
    return stacks * seen


@njit(cache=True, nogil=True)
def _shift_words(words: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The same for a processor, where gathering single bytes would take longer than the network."""
    shifted, side = np.zeros_like(words), words.shape[-1]
    for index in range(len(words)):
        for frame in range(4):
            right, down = shifts[index, frame]
            left, width, byte = max(-right, 0), side - abs(right), np.uint32(255 << 8 * frame)
            for row in range(max(1 - down, 0), min(side - down, side)):
                target, source = shifted[index, row, left:], words[index, row + down, left + right :]
                for column in range(width):
                    target[column] |= source[column] & byte
    return shifted

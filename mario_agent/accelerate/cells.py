"""Cut a batch of frames into square cells, and most are sky, or ground like the next one.

So a processor reads each distinct cell only once, and looks the results up.
"""

import numpy as np
import torch
from numba import uint64
from torch import Tensor

from wrappers.compiling import kernel
from wrappers.stack import DEPTH

MULTIPLE = 64  # oneDNN plans afresh for each size, so keep to a few
SCRAMBLE = 0x9E3779B1  # Knuth's multiplier for hashes


def can_share_cells(pixels: Tensor) -> bool:
    """On a GPU, a CUDA graph needs shapes that never vary."""
    stacked_bytes = pixels.dtype == torch.uint8 and pixels.shape[3] == DEPTH
    return stacked_bytes and pixels.is_cpu and not torch.compiler.is_compiling()


def cut_into_cells(pixels: Tensor, size: int, rows: int, columns: int) -> tuple[Tensor, Tensor]:
    """From (batch, height, width, 4) to cells, (n, size, size, 4), and which lies where, (batch, rows, columns)."""
    if can_share_cells(pixels):
        words = pixels.contiguous().numpy().view(np.uint32).squeeze(3)
        cells, places = _distinct_cells(words, _hashes(words, size, rows, columns), size)
        return torch.from_numpy(cells[..., None].view(np.uint8)), torch.from_numpy(places)
    every = squares(pixels[:, : rows * size, : columns * size], size).flatten(0, 2)
    return every, torch.arange(len(every), device=pixels.device).view(-1, rows, columns)


def squares(x: Tensor, size: int) -> Tensor:
    """From (batch, height, width, channels) to (batch, rows, columns, size, size, channels), less any ragged edge."""
    rows, columns = x.shape[1] // size, x.shape[2] // size
    if x.shape[1] % size or x.shape[2] % size:
        x = x[:, : rows * size, : columns * size]
    return x.unflatten(2, (columns, size)).unflatten(1, (rows, size)).transpose(2, 3)


def look_up(results: Tensor, places: Tensor) -> Tensor:
    """`results[places]`, whose gradient would take far longer."""
    return results.index_select(0, places.flatten()).unflatten(0, places.shape)


@kernel
def _distinct_cells(images: np.ndarray, hashes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """A hash table with open addressing. Cell 0 is the blank one, and so are those that only fill up the count."""
    places = np.zeros_like(hashes)
    cells, count = np.empty((places.size + MULTIPLE, size, size), np.uint32), 1
    mask = (4 << int(np.log2(places.size + 1))) - 1
    table = np.zeros(mask + 1, np.int32)
    for (game, row, column), key in np.ndenumerate(hashes):
        if not key:
            continue
        image, top, left = images[game], uint64(row * size), uint64(column * size)
        slot = key & mask
        while table[slot] and not _holds(image, top, left, cells[table[slot]]):
            slot = (slot + 1) & mask
        if not table[slot]:
            _copy(image, top, left, cells[count])
            table[slot] = count
            count += 1
        places[game, row, column] = table[slot]
    padded = count + -count % MULTIPLE
    cells[0], cells[count:padded] = 0, 0
    return cells[:padded], places


@kernel
def _hashes(images: np.ndarray, size: int, rows: int, columns: int) -> np.ndarray:
    """One for each cell, and 0 for a blank one alone. It works down whole rows, which the processor does at once."""
    hashes, width = np.zeros((len(images), rows, columns), np.int64), columns * size
    mixed, anything = np.empty(width, np.uint32), np.empty(width, np.uint32)
    for game, row in np.ndindex(len(images), rows):
        mixed[:], anything[:] = 0, 0
        for y in range(row * size, (row + 1) * size):
            line = images[game, y]
            for x in range(width):
                mixed[x] = np.uint32(mixed[x] * SCRAMBLE) + line[x]
                anything[x] |= line[x]
        for column in range(columns):
            key = seen = 0
            for x in range(column * size, (column + 1) * size):
                key, seen = (key + mixed[uint64(x)]) * SCRAMBLE, seen | anything[uint64(x)]
            hashes[game, row, column] = 1 + (key >> 32 & 0xFFFFFFFF) if seen else 0
    return hashes


@kernel
def _holds(image: np.ndarray, top: int, left: int, cell: np.ndarray) -> bool:
    differences = 0
    for y in range(uint64(len(cell))):
        for x in range(uint64(len(cell))):
            differences |= image[top + y, left + x] ^ cell[y, x]
    return differences == 0


@kernel
def _copy(image: np.ndarray, top: int, left: int, cell: np.ndarray) -> None:
    for y in range(uint64(len(cell))):
        for x in range(uint64(len(cell))):
            cell[y, x] = image[top + y, left + x]

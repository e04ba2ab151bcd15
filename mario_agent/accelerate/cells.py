"""Most cells of the tiles view are sky, or ground like the next one. A processor reads each distinct cell only once."""

import numpy as np
import torch
from numba import njit
from torch import Tensor

from wrappers.tiles import CELL, GRID

MULTIPLE = 256  # oneDNN plans afresh for each size, so keep to a few
kernel = njit(cache=True, nogil=True)


def cut_into_cells(pixels: Tensor) -> tuple[Tensor, Tensor]:
    """From (batch, rows, columns, 4) to cells, (n, CELL, CELL, 4), and which lies where, (batch, GRID, GRID)."""
    if pixels.is_cpu and pixels.dtype == torch.uint8 and not torch.compiler.is_compiling():
        cells, places = _distinct_cells(pixels.contiguous().numpy().view(np.uint32).squeeze(3))
        return torch.from_numpy(cells.view(np.uint8)).unflatten(1, (CELL, CELL, -1)), torch.from_numpy(places)
    side = GRID * CELL
    cells = pixels[:, :side, :side].unflatten(2, (GRID, CELL)).unflatten(1, (GRID, CELL)).transpose(2, 3).flatten(0, 2)
    return cells, torch.arange(len(cells), device=pixels.device).view(-1, GRID, GRID)


@kernel
def _distinct_cells(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A hash table with open addressing. Cell 0 is the blank one, and so are those that only fill up the count."""
    places = np.zeros((len(words), GRID, GRID), np.int64)
    cells, count = np.empty((places.size + MULTIPLE, CELL * CELL), np.uint32), 1
    slots = 1 << int(np.log2(places.size) + 2)
    table = np.zeros(slots, np.int32)
    for game in range(len(words)):
        for row in range(GRID):
            for column in range(GRID):
                key = _copy_cell(words[game], row * CELL, column * CELL, cells[count])
                if not key:
                    continue
                slot = key % slots
                while table[slot] and not _same(cells[table[slot]], cells[count]):
                    slot = (slot + 1) % slots
                if not table[slot]:
                    table[slot] = count
                    count += 1
                places[game, row, column] = table[slot]
    padded = count + -count % MULTIPLE
    cells[0], cells[count:padded] = 0, 0
    return cells[:padded], places


@kernel
def _copy_cell(words: np.ndarray, top: int, left: int, cell: np.ndarray) -> np.int64:
    """Returns a hash, which is 0 for a blank cell alone."""
    total = np.int64(0)
    for y in range(CELL):
        line = words[top + y, left:]
        for x in range(CELL):
            cell[y * CELL + x] = line[x]
            total += np.int64(line[x]) * (2 * (y * CELL + x) ** 3 + 1)
    return (total > 0) + (total * 0x2545F4914F6CDD1D >> 24 & 0xFFFFFFFF)


@kernel
def _same(first: np.ndarray, second: np.ndarray) -> bool:
    differences = 0
    for index in range(CELL * CELL):
        differences |= first[index] ^ second[index]
    return differences == 0

"""The first convolution and its ReLU in one pass, for the CPU. It is only a faster way to the same numbers.

In torch this layer takes half of all training time, mostly in turning bytes into floats and moving
them through memory. Here each image stays in the cache, and its blank patches are skipped.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils, config
from numba.extending import intrinsic
from torch import Tensor

SIZE, DEPTH, FILTERS = 4, 4, 32  # the layer that this file serves: 4x4 patches, a stride of 4, four frames
RUN, PATCH = SIZE * DEPTH, SIZE * SIZE * DEPTH  # bytes in one row of a patch, and in all of it
# Rows of a product that are computed together, in registers. With only 16 of 8 floats each, four would not fit.
ROWS = 4 if "+avx512f" in (config.CPU_FEATURES or binding.get_host_cpu_features().flatten()) else 2
kernel = njit(cache=True, nogil=True, fastmath=True)


@intrinsic
def _multiply(typing: Any, c: Any, a: Any, row_step: Any, step: Any, b: Any, count: Any) -> Any:
    """c[r] += sum(a[r * row_step + i * step] * b[i] for i in range(count)), for ROWS rows of FILTERS floats.

    Numba has no vector type, and would keep these sums in memory.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        c, a, b = (context.make_array(signature.args[n])(context, builder, arguments[n]).data for n in (0, 1, 4))
        vector, index = ir.VectorType(ir.FloatType(), FILTERS), arguments[5].type
        c, b = builder.bitcast(c, vector.as_pointer()), builder.bitcast(b, vector.as_pointer())
        rows = [builder.gep(c, [index(row)]) for row in range(ROWS)]
        sums = [cgutils.alloca_once_value(builder, builder.load(row, align=4)) for row in rows]
        with cgutils.for_range(builder, arguments[5]) as loop:
            weights = builder.load(builder.gep(b, [loop.index]), align=4)
            for row, total in enumerate(sums):
                at = builder.add(builder.mul(index(row), arguments[2]), builder.mul(loop.index, arguments[3]))
                one = builder.insert_element(vector(ir.Undefined), builder.load(builder.gep(a, [at])), index(0))
                spread = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), FILTERS)(None))
                product = builder.fmul(spread, weights, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for row, total in zip(rows, sums, strict=True):
            builder.store(builder.load(total), row, align=4)

    return types.none(c, a, types.int64, types.int64, b, types.int64), generate


@kernel
def _gather(image: np.ndarray, order: np.ndarray, packed: np.ndarray, patches: np.ndarray, places: np.ndarray) -> int:
    """List the patches that are not blank. `image` is (side, SIZE, side, 2) words of eight bytes."""
    side, count = len(image), 0
    for y in range(side):
        for x in range(side):
            anything = 0
            for row in range(SIZE):
                for half in range(2):
                    packed[count, 2 * row + half] = word = image[y, row, x, half]
                    anything |= word
            places[count] = order[y, x]
            count += anything != 0
    source, target = packed.reshape(-1).view(np.uint8), patches.reshape(-1)
    for index in range(count * PATCH):
        target[index] = source[index]
    return count


@kernel
def _scratch(area: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    patches, sums = np.zeros((area + ROWS, PATCH), np.float32), np.zeros((area + ROWS, FILTERS), np.float32)
    return np.zeros((area, PATCH // 8), np.int64), patches, np.zeros(area, np.uint64), sums


# Activations are passed as unsigned integers: a float32's bits, or the top half of them for bfloat16.


@kernel
def _forward(images: np.ndarray, order: np.ndarray, weights: np.ndarray, bias: np.ndarray, out: np.ndarray) -> None:
    area, shift = out.shape[1], np.uint32(32 - 8 * out.itemsize)
    packed, patches, places, sums = _scratch(area)
    bits, half = sums.view(np.int32), np.int32((1 << shift) >> 1)
    blank = np.empty((area, FILTERS), out.dtype)
    blank[:] = (np.maximum(bias.view(np.int32), 0) + half) >> shift
    for index, image in enumerate(images):
        count, result = _gather(image, order, packed, patches, places), out[index]
        for patch in range(count):
            for channel in range(FILTERS):
                sums[patch, channel] = bias[channel]
        for patch in range(0, count, ROWS):
            _multiply(sums[patch], patches[patch], PATCH, 1, weights, PATCH)
        source, target = blank.reshape(-1), result.reshape(-1)
        for at in range(len(target)):
            target[at] = source[at]
        for patch in range(count):
            row = result[places[patch]]
            for channel in range(FILTERS):
                row[channel] = np.uint32(max(bits[patch, channel], np.int32(0)) + half) >> shift


@kernel
def _backward(
    images: np.ndarray, order: np.ndarray, out: np.ndarray, gradient: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    area, shift = out.shape[1], np.uint32(32 - 8 * out.itemsize)
    packed, patches, places, listed = _scratch(area)
    passed, totals = np.empty((area, FILTERS), np.float32), np.zeros((area, FILTERS), np.float32)
    flat, bits, flat_totals = passed.reshape(-1), passed.reshape(-1).view(np.uint32), totals.reshape(-1)
    weights = np.zeros((PATCH, FILTERS), np.float32)
    for index, image in enumerate(images):
        active, arriving = out[index].reshape(-1), gradient[index].reshape(-1)
        for at in range(len(bits)):
            bits[at] = (np.uint32(arriving[at]) << shift) * (active[at] != 0)
        for at in range(len(flat)):
            flat_totals[at] += flat[at]
        count = _gather(image, order, packed, patches, places)
        for patch in range(count):
            row = passed[places[patch]]
            for channel in range(FILTERS):
                listed[patch, channel] = row[channel]
        for entry in range(0, PATCH, ROWS):
            _multiply(weights[entry], patches[0, entry:], 1, PATCH, listed, count)
    return weights, totals.sum(axis=0)


def _bits(activations: Tensor) -> np.ndarray:
    unsigned = torch.uint16 if activations.dtype == torch.bfloat16 else torch.uint32
    return activations.detach().contiguous().view(unsigned).view(len(activations), -1, FILTERS).numpy()


@cache
def _order(side: int, tile: int) -> np.ndarray:
    """Where each patch's result goes, when the results are laid out tile by tile."""
    return np.arange(side * side).reshape(side // tile, -1, tile, tile).swapaxes(1, 2).reshape(side, side)


class Stem(torch.autograd.Function):
    """From (batch, height, width, DEPTH) bytes and (PATCH, FILTERS) weights to (batch, side, side, FILTERS).

    With a `tile` above 1, each square of so many results is joined into one longer row.
    """

    @staticmethod
    def forward(context: Any, pixels: Tensor, weights: Tensor, bias: Tensor, dtype: torch.dtype, tile: int) -> Tensor:
        batch, side = len(pixels), pixels.shape[1] // SIZE
        context.images = pixels.contiguous().numpy().reshape(batch, side, SIZE, side, RUN).view(np.int64)
        context.order = _order(side, tile)
        out = torch.empty((batch, side // tile, side // tile, tile * tile * FILTERS), dtype=dtype)
        _forward(
            context.images, context.order, weights.detach().contiguous().numpy(), bias.detach().numpy(), _bits(out)
        )
        context.save_for_backward(out)
        return out

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, Tensor, Tensor, None, None]:
        weights, bias = _backward(context.images, context.order, _bits(context.saved_tensors[0]), _bits(gradients[0]))
        return None, torch.from_numpy(weights), torch.from_numpy(bias), None, None

"""A stack of convolutions and ReLUs over bytes, without turning every pixel into a float first.

While the patches of the first layers do not overlap, each result depends on one cell of the frame. So those layers
need only the distinct cells, which are about a third.
"""

from collections.abc import Sequence
from itertools import takewhile
from math import prod
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from mario_agent.accelerate.cells import can_share_cells, cut_into_cells, look_up, squares


def convolve_bytes(layers: Sequence[Any], x: Tensor) -> Tensor:
    """What the layers make of x / 255. Within this file, channels come last."""
    if not layers:
        return x / 255
    x = x.movedim(1, -1)
    # Scaling the few weights is cheaper than scaling every pixel.
    weights = [layers[0].weight / 255, *(layer.weight for layer in layers[1:])]
    pairs, done = list(zip(layers, weights, strict=True)), 0
    if can_share_cells(x) and (tiling := list(takewhile(_tiles, layers))):
        size = prod(layer.stride[0] for layer in tiling)
        x, places = cut_into_cells(x, size, x.shape[1] // size, x.shape[2] // size)
        for layer, weight in pairs[: len(tiling)]:
            x = _convolve(layer, weight, x)
        x, done = x.flatten(1), len(tiling)
        if done < len(layers):  # the next layer's patches are looked up as cheaply as an image would be
            x = _multiply(*pairs[done], look_up(x, _patches(layers[done], places)))
            done += 1
        else:
            x = look_up(x, places)
    for layer, weight in pairs[done:]:
        x = _convolve(layer, weight, x)
    return x.movedim(-1, 1)


def _tiles(layer: Any) -> bool:
    return layer.kernel_size == layer.stride


def _patches(layer: Any, x: Tensor) -> Tensor:
    size, stride = layer.kernel_size[0], layer.stride[0]
    return x.unfold(1, size, stride).unfold(2, size, stride)


def _convolve(layer: Any, weight: Tensor, x: Tensor) -> Tensor:
    if _tiles(layer):  # as a matrix product, it trains much faster
        return _multiply(layer, weight, squares(x, layer.stride[0]))
    return functional.conv2d(_as_floats(x).movedim(-1, 1), weight, layer.bias, layer.stride).relu_().movedim(1, -1)


def _multiply(layer: Any, weight: Tensor, patches: Tensor) -> Tensor:
    """`patches` is (batch, rows, columns, size, size, channels)."""
    rows = _as_floats(patches).reshape(patches.shape[:3].numel(), -1)
    return functional.linear(rows, weight.movedim(1, -1).flatten(1), layer.bias).relu_().unflatten(0, patches.shape[:3])


def _as_floats(x: Tensor) -> Tensor:
    dtype = torch.bfloat16 if torch.is_autocast_enabled(x.device.type) else torch.float32
    return x.to(dtype, memory_format=torch.contiguous_format)

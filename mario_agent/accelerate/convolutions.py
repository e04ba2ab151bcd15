"""A stack of convolutions and ReLUs over bytes, without turning every pixel into a float first."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from mario_agent.accelerate import stem


def convolve_bytes(layers: Sequence[Any], x: Tensor) -> Tensor:
    """What the layers make of x / 255."""
    if not layers:
        return x / 255
    dtype = torch.bfloat16 if torch.is_autocast_enabled(x.device.type) else torch.float32
    first, *others = layers
    weight = first.weight / 255  # scaling the few weights is cheaper than scaling every pixel
    if x.is_cpu and _tiles(first, x.shape[-1]) and weight.shape == (stem.FILTERS, stem.DEPTH, stem.SIZE, stem.SIZE):
        # The stem can cut its results into the next layer's patches as it writes them, which saves a copy.
        next_tile = others[0].stride[0] if others and _tiles(others[0], x.shape[-1] // stem.SIZE) else 1
        x = stem.Stem.apply(x.permute(0, 2, 3, 1), _as_matrix(weight).T, first.bias, dtype, next_tile)
        x = x.permute(0, 3, 1, 2)
    else:
        x = _convolve(first, weight, x, dtype)
    for layer in others:
        x = _convolve(layer, layer.weight, x, dtype)
    return x


def _tiles(layer: Any, side: int) -> bool:
    return layer.kernel_size == layer.stride and side % layer.stride[0] == 0


def _as_matrix(weight: Tensor) -> Tensor:
    return weight.permute(0, 2, 3, 1).flatten(1)


def _convolve(layer: Any, weight: Tensor, x: Tensor, dtype: torch.dtype) -> Tensor:
    already_cut = x.shape[1] != layer.in_channels
    if not (already_cut or _tiles(layer, x.shape[-1])):
        return functional.conv2d(x.to(dtype), weight, layer.bias, layer.stride).relu_()
    # Patches that tile the image make it a matrix product, which trains much faster.
    size = 1 if already_cut else layer.stride[0]
    patches = x.permute(0, 2, 3, 1).unflatten(2, (-1, size)).unflatten(1, (-1, size)).transpose(2, 3)
    rows = patches.to(dtype, memory_format=torch.contiguous_format).flatten(3)
    return functional.linear(rows, _as_matrix(weight), layer.bias).relu().permute(0, 3, 1, 2)

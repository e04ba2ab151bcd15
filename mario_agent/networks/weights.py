"""Copies and averages of a network's weights. Both take its buffers too, such as BatchNorm's statistics."""

from collections.abc import Iterator
from copy import deepcopy

import torch
from torch import Tensor, nn


def frozen_copy[T: nn.Module](network: T) -> T:
    return deepcopy(network).requires_grad_(False).eval()


def _pairs(target: nn.Module, source: nn.Module) -> Iterator[tuple[Tensor, Tensor]]:
    yield from zip(target.parameters(), source.parameters(), strict=True)
    yield from zip(target.buffers(), source.buffers(), strict=True)


@torch.no_grad()
def copy_weights(target: nn.Module, source: nn.Module) -> None:
    for old, new in _pairs(target, source):
        old.copy_(new)


@torch.no_grad()
def blend_weights(target: nn.Module, source: nn.Module, share: float) -> None:
    """Move `target` this share of the way to `source`."""
    for old, new in _pairs(target, source):
        if old.is_floating_point():
            old.lerp_(new, share)
        else:  # a count
            old.copy_(new)

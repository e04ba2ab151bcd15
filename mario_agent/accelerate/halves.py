"""Shares a gradient step between two threads, so that the games' core learns too once its round is played.

torch's own threads would not do: between two operations they spin, and take the core from the games.
Each half is fixed in advance, so timing never affects the result.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from wrappers.threads import shared_pool

LEAST_HALF = 32  # samples for which a thread is worth waking
_sharing = ContextVar("sharing", default=False)


@contextmanager
def sharing(enabled: bool) -> Iterator[None]:
    """Only for a loss that is a mean over its samples, and a network that draws no random numbers."""
    token = _sharing.set(enabled)
    try:
        yield
    finally:
        _sharing.reset(token)


def on_both[T, R](function: Callable[[T], R], first: T, second: T) -> tuple[R, R]:
    if not _sharing.get():
        return function(first), function(second)
    other = shared_pool().submit(function, second)
    return function(first), other.result()


def backward(loss_of: Callable[[Any], Sequence[Tensor]], batch: Any, parameters: list[Any]) -> Sequence[Tensor]:
    """Gives `parameters` their gradients. Returns the loss, and what else `loss_of` gives for each sample."""
    half, odd = divmod(len(tree_leaves(batch)[0]), 2)
    if not _sharing.get() or odd or half < LEAST_HALF:
        loss, *more = loss_of(batch)
        loss.backward()
        return loss.detach(), *more

    def differentiate(samples: slice) -> tuple[Tensor, list[Tensor], Sequence[Tensor]]:
        loss, *more = loss_of(tree_map(lambda each: each[samples], batch))
        return loss.detach(), more, torch.autograd.grad(loss / 2, parameters, materialize_grads=True)

    (loss, more, gradients), (other_loss, other_more, others) = on_both(differentiate, slice(half), slice(half, None))
    for weights, first, second in zip(parameters, gradients, others, strict=True):
        weights.grad = torch.add(first, second, out=torch.empty_like(weights))  # laid out as the weights are
    return (loss + other_loss) / 2, *map(torch.cat, zip(more, other_more, strict=True))

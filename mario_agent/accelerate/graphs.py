"""A small network's work on a GPU is mostly the launching of kernels. A CUDA graph launches them all at once."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_unflatten

Function = Callable[..., Sequence[Tensor]]
WARM_UP = 3  # ordinary calls first, in which the libraries and the optimizer allocate what they keep
_recording = threading.Lock()


class Graphed:
    """Records what `function` does on the GPU, once for each shape of its inputs, and from then on replays that.

    So it must take all that varies as tensors, which may lie in named tuples, and never read a result on the host.
    """

    def __init__(self, function: Function) -> None:
        self._function, self._stream = function, torch.cuda.Stream()
        self._calls: Counter[Any] = Counter()
        self._graphs: dict[Any, tuple[torch.cuda.CUDAGraph, list[Tensor], Sequence[Tensor]]] = {}

    def __call__(self, *arguments: Any) -> Sequence[Tensor]:
        inputs, structure = tree_flatten(arguments)
        shapes = tuple(each.shape for each in inputs)
        self._calls[shapes] += 1
        if self._calls[shapes] <= WARM_UP:
            return self._warm_up(arguments)
        if shapes not in self._graphs:
            graph, slots = torch.cuda.CUDAGraph(), [each.clone() for each in inputs]
            with _recording, torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
                self._graphs[shapes] = graph, slots, self._function(*tree_unflatten(slots, structure))
        graph, slots, outputs = self._graphs[shapes]
        for slot, value in zip(slots, inputs, strict=True):
            slot.copy_(value)
        graph.replay()
        return [each.clone() for each in outputs]

    def _warm_up(self, arguments: Sequence[Any]) -> Sequence[Tensor]:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            outputs = self._function(*arguments)
        self._stream.synchronize()
        return [each.clone() for each in outputs]


def graphed(function: Function, device: torch.device) -> Function:
    return Graphed(function) if device.type == "cuda" else function


class Predictor:
    """Runs a network with no gradient, and gives its outputs to NumPy."""

    def __init__(self, network: Function) -> None:
        self._network = network

    @torch.inference_mode()
    def __call__(self, *inputs: Tensor) -> tuple[np.ndarray, np.ndarray]:
        count = len(inputs[0])
        if inputs[0].is_cuda and count & (count - 1):  # cuDNN plans afresh for each size, so keep to a few
            rows = torch.arange(1 << count.bit_length(), device=inputs[0].device) % count
            inputs = tuple(each[rows] for each in inputs)
        scores, value = self._network(*inputs)
        return scores[:count].cpu().numpy(), value[:count].cpu().numpy()

"""A small network's work on a GPU is mostly the launching of kernels. A CUDA graph launches them all at once."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

Function = Callable[..., Sequence[Tensor]]
WARM_UP = 3  # ordinary calls first, in which the libraries and the optimizer allocate what they keep
_recording = threading.Lock()


class Graphed:
    """Records what `function` does on the GPU, once for each shape of its inputs, and from then on replays that.

    So it must take all that varies as tensors, and never read a result on the host.
    """

    def __init__(self, function: Function) -> None:
        self._function, self._stream = function, torch.cuda.Stream()
        self._calls: Counter[Any] = Counter()
        self._graphs: dict[Any, tuple[torch.cuda.CUDAGraph, list[Tensor], Sequence[Tensor]]] = {}

    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        shapes = tuple(each.shape for each in inputs)
        self._calls[shapes] += 1
        if self._calls[shapes] <= WARM_UP:
            return self._warm_up(inputs)
        if shapes not in self._graphs:
            graph, slots = torch.cuda.CUDAGraph(), [each.clone() for each in inputs]
            with _recording, torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
                self._graphs[shapes] = graph, slots, self._function(*slots)
        graph, slots, outputs = self._graphs[shapes]
        for slot, value in zip(slots, inputs, strict=True):
            slot.copy_(value)
        graph.replay()
        return [each.clone() for each in outputs]

    def _warm_up(self, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            outputs = self._function(*inputs)
        self._stream.synchronize()
        return [each.clone() for each in outputs]


def graphed(function: Function, device: torch.device) -> Function:
    return Graphed(function) if device.type == "cuda" else function

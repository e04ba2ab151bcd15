"""An encoder turns a batch of observations into a batch of feature vectors.

Frames may come as bytes, or as floats from 0 to 1.
"""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from mario_agent.accelerate.convolutions import convolve_bytes
from mario_agent.accelerate.sparse import rows_worth_computing
from wrappers.errors import PartError, blaming, name_of
from wrappers.state import MARIO_SIZE, OBJECT_SIZE, TERRAIN_SIZE

MakeEncoder = Callable[[tuple[int, ...]], nn.Module]


class ConvEncoder(nn.Module):
    """Convolutions, each followed by a ReLU."""

    def __init__(self, channels: int, layers: Sequence[tuple[int, int, int]]) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList()
        for filters, size, stride in layers:
            self.convolutions.append(nn.Conv2d(channels, filters, size, stride))
            channels = filters

    def initialize(self) -> None:
        """As suits a ReLU (He et al., 2015), and in the layout that trains fastest."""
        for weights in self.parameters():
            if weights.ndim > 1:
                nn.init.kaiming_uniform_(weights, nonlinearity="relu")
        self.to(memory_format=torch.channels_last)

    def forward(self, x: Tensor) -> Tensor:
        if x.dtype == torch.uint8:
            x = convolve_bytes(list(self.convolutions), x)  # the loop below on x / 255, only faster
        else:
            for convolution in self.convolutions:
                x = convolution(x).relu()
        return x.movedim(1, -1).flatten(1)


class StateEncoder(nn.Module):
    """For the state view: the terrain and Mario as they are, and the objects as a set."""

    MARIO_GAIN, MOTION_GAIN = 3, 2  # or these few numbers would be lost among the many others
    LEAST_WIDTH = 96
    POSITION_GAIN = 6  # of the first weights. A hit and a miss are a few pixels apart, which is a small input

    def __init__(self, units: int) -> None:
        """It grows with the `units` of the dense layer that it feeds."""
        super().__init__()
        self.width = width = max(math.ceil(units * 3 / 8), self.LEAST_WIDTH)
        first = nn.Linear(OBJECT_SIZE - 1 + MARIO_SIZE, width)
        with torch.no_grad():
            first.weight[:, :2] *= self.POSITION_GAIN
        self.each = nn.Sequential(first, nn.ReLU(), nn.Linear(width, width), nn.ReLU())

    def forward(self, states: Tensor) -> Tensor:
        terrain, mario, objects = states.tensor_split([TERRAIN_SIZE, TERRAIN_SIZE + MARIO_SIZE], dim=1)
        objects = objects.unflatten(1, (-1, OBJECT_SIZE))
        game, place = rows_worth_computing(objects[..., 0] > 0)
        return self.join(terrain, mario, objects[game, place], game)

    def join(self, terrain: Tensor, mario: Tensor, objects: Tensor, game: Tensor) -> Tensor:
        """`objects` has a row for each object of all the games, and counts as much as it is present."""
        present, motion, kind = objects.split([1, 4, OBJECT_SIZE - 5], dim=1)
        each = self.each(torch.cat([motion * self.MOTION_GAIN, kind, mario[game]], dim=1)) * present
        total = each.new_zeros(len(mario), self.width).index_add(0, game, each)
        return torch.cat([terrain, mario * self.MARIO_GAIN, total], dim=1)


class UserEncoder(nn.Module):
    """Gives the user's module what it was promised, and names it when it fails."""

    def __init__(self, make: MakeEncoder, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.name = name_of(make)
        with blaming("encoder", self.name):
            self.module = make(shape)
        if not isinstance(self.module, nn.Module):
            raise PartError("encoder", self.name, f"made {type(self.module).__name__}, not a torch.nn.Module.")

    def forward(self, x: Tensor) -> Tensor:
        x = x.contiguous()  # or a module that calls view() would fail
        with blaming("encoder", self.name):
            features = self.module(x / 255 if x.dtype == torch.uint8 else x)
        if not isinstance(features, Tensor) or features.ndim != 2 or len(features) != len(x):
            got = f"shape {tuple(features.shape)}" if isinstance(features, Tensor) else type(features).__name__
            raise PartError("encoder", self.name, f"returned {got}, not ({len(x)}, features).")
        # On a GPU, reading the result would stall every call. There the loss shows it.
        if x.is_cpu and not torch.compiler.is_compiling() and not features.isfinite().all():
            raise PartError("encoder", self.name, "returned NaN or infinity.")
        return features

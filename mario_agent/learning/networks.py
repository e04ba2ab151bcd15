"""One network serves every algorithm: a trunk, then a head that scores the actions."""

from itertools import pairwise
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mario_agent.config import Settings
from mario_agent.learning import stem
from mario_agent.learning.graphs import Function, graphed
from mario_agent.learning.steadying import steadied

Head = Literal["q", "dueling", "policy"]


class Convolution(nn.Conv2d):
    """A convolution and its ReLU, over bytes or floats."""

    next_tile = 1  # the size of the next layer's patches, if they tile this one's output

    def tiles(self, side: int) -> bool:
        return self.kernel_size == self.stride and side % self.stride[0] == 0

    def forward(self, x: Tensor) -> Tensor:
        dtype = torch.bfloat16 if torch.is_autocast_enabled(x.device.type) else torch.float32
        # Scaling the few weights is cheaper than scaling every pixel.
        weight = self.weight / 255 if x.dtype == torch.uint8 else self.weight
        already_cut = x.shape[1] != self.in_channels  # the stem does that as it writes, which saves a copy
        if not (already_cut or self.tiles(x.shape[-1])):
            return self._conv_forward(x.to(dtype), weight, self.bias).relu_()

        # Patches that tile the image make it a matrix product, which trains much faster.
        pixels, matrix = x.permute(0, 2, 3, 1), weight.permute(0, 2, 3, 1).flatten(1)
        if x.is_cpu and x.dtype == torch.uint8 and weight.shape == (stem.FILTERS, stem.DEPTH, stem.SIZE, stem.SIZE):
            y = stem.Stem.apply(pixels, matrix.T, self.bias, dtype, self.next_tile)
        else:
            size = 1 if already_cut else self.stride[0]
            patches = pixels.unflatten(2, (-1, size)).unflatten(1, (-1, size)).transpose(2, 3)
            rows = patches.to(dtype, memory_format=torch.contiguous_format).flatten(3)
            y = functional.linear(rows, matrix, self.bias).relu()
        return y.permute(0, 3, 1, 2)


class Network(nn.Module):
    """The best action is the one with the highest score: its Q-value, or the policy's logit."""

    def __init__(self, settings: Settings, observation_shape: tuple[int, ...], actions: int) -> None:
        super().__init__()
        self.observation_shape, self.actions = observation_shape, actions
        self.kind: Head = "policy" if settings.algo == "ppo" else "dueling" if settings.dueling else "q"
        self.low_precision = False
        self._steadies = settings.view == "steady" and not settings.env
        self._recorded: Function | None = None

        self.convolutions = nn.Sequential()
        channels, *sides = observation_shape
        for filters, size, stride in settings.convolutions:
            layer = Convolution(channels, filters, size, stride)
            if self.convolutions and layer.tiles(sides[0]):
                self.convolutions[-1].next_tile = size  # type: ignore[assignment]
            self.convolutions.append(layer)
            channels, sides = filters, [(side - size) // stride + 1 for side in sides]

        first, last = settings.hidden[0], settings.hidden[-1]
        self.features = nn.Linear(channels * int(np.prod(sides)), first)
        # A new jump needs A to be released first, and no picture shows whether it is down.
        self.previous_action = nn.Embedding(actions, first) if settings.previous_action else None
        self.norm = nn.LayerNorm(first) if settings.layer_norm else nn.Identity()
        self.dense = nn.Sequential(nn.ReLU())
        for inputs, outputs in pairwise(settings.hidden):
            self.dense.extend([nn.Linear(inputs, outputs), nn.ReLU()])
        self.head = nn.Linear(last, actions + (self.kind != "q"))

        for convolution in self.convolutions.parameters():
            if convolution.ndim > 1:
                nn.init.kaiming_uniform_(convolution, nonlinearity="relu")
        if self.previous_action:
            nn.init.normal_(self.previous_action.weight, std=0.5)
        if self.kind != "q":
            nn.init.normal_(self.head.weight, std=0.01)
        self.to(memory_format=torch.channels_last)

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def trunk_matrices(self) -> list[Tensor]:
        layers = (*self.convolutions, self.features, *self.dense)
        return [layer.weight for layer in layers if isinstance(layer, nn.Conv2d | nn.Linear)]

    def forward(self, observations: Tensor, previous_actions: Tensor) -> tuple[Tensor, Tensor]:
        """Scores of shape (batch, actions), and the state's value, (batch,)."""
        if self._steadies:
            observations = steadied(observations)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.low_precision, cache_enabled=False):
            x = self.convolutions(observations)
            x = self.features(x.movedim(1, -1).flatten(1))
        x = self.norm(x.float())  # the gaps between Q-values are too small for bfloat16
        if self.previous_action:  # after the norm, or growing features would drown it
            x = x + self.previous_action(previous_actions)
        outputs = self.head(self.dense(x))
        if self.kind == "q":
            return outputs, outputs.amax(dim=1)
        scores, value = outputs[:, :-1], outputs[:, -1]
        if self.kind == "dueling":  # Wang et al., 2016
            scores = scores + (value - scores.mean(dim=1))[:, None]
        return scores, value

    def tensors(self, *arrays: np.ndarray | Tensor) -> list[Tensor]:
        """Arrays on this network's device. Frames cross as bytes."""
        return [torch.as_tensor(array).to(self.device, non_blocking=self.device.type == "cuda") for array in arrays]

    def record_predictions(self) -> None:
        """Make `predict` quicker on a GPU, for a network that one thread uses on batches of one size."""
        self._recorded = graphed(self.forward, self.device)

    @torch.inference_mode()
    def predict(self, observations: np.ndarray | Tensor, previous_actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`forward`, into NumPy."""
        count = len(observations)
        inputs = self.tensors(observations, previous_actions)
        if self.device.type == "cuda" and count & (count - 1):  # cuDNN plans afresh for each size, so keep to a few
            rows = torch.arange(1 << count.bit_length(), device=self.device) % count
            inputs = [each[rows] for each in inputs]
        scores, value = (self._recorded or self)(*inputs)
        return scores[:count].cpu().numpy(), value[:count].cpu().numpy()

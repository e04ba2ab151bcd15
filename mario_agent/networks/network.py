"""One network serves every algorithm: an encoder, dense layers, then a head that scores the actions."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mario_agent.accelerate.frames import lined_up
from mario_agent.accelerate.graphs import Predictor
from mario_agent.networks.architecture import Architecture
from mario_agent.networks.encoders import ConvEncoder

Head = Literal["q", "dueling", "policy"]


class Network(nn.Module):
    """The best action is the one with the highest score: its Q-value, or the policy's logit."""

    def __init__(
        self, architecture: Architecture, shape: tuple[int, ...], actions: int, head: Head = "q",
        encoder: nn.Module | None = None, value_is_probability: bool = False,
    ) -> None:  # fmt: skip
        """`shape` is that of one observation: (4, 84, 84) for frames, or (length,) for a state."""
        super().__init__()
        self.observation_shape, self.actions, self.kind = shape, actions, head
        self.reads = "frames" if len(shape) == 3 else "state"
        self.value_is_probability, self.low_precision = value_is_probability, False

        if encoder is None:
            encoder = ConvEncoder(shape[0], architecture.convolutions) if self.reads == "frames" else nn.Identity()
        self.encoder = encoder
        with torch.no_grad():
            features = self.encoder.eval()(torch.zeros(2, *shape)).shape[1]

        hidden = architecture.hidden
        self.features = nn.Linear(features, hidden[0])
        # A new jump needs A to be released first, and no picture shows whether it is down.
        self.previous_action = nn.Embedding(actions, hidden[0]) if architecture.previous_action else None
        self.norm = nn.LayerNorm(hidden[0]) if architecture.layer_norm else nn.Identity()
        self.dense = nn.Sequential(nn.ReLU())
        for inputs, outputs in pairwise(hidden):
            self.dense.extend([nn.Linear(inputs, outputs), nn.ReLU()])
        self.head = nn.Linear(hidden[-1], actions if head == "q" else actions + 1)
        self._initialize()
        self.eval()  # Dropout and BatchNorm learn only within a gradient step

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        """From observations and previous actions to scores, (batch, actions), and the state's value, (batch,)."""
        return self.decide(self.embed(*inputs))

    def embed(self, observations: Tensor, previous_actions: Tensor) -> Tensor:
        """As far as the first dense layer."""
        with self.autocast():
            x = self.features(self.encoder(observations))
        return self._with_previous_action(x, previous_actions)

    def _with_previous_action(self, x: Tensor, previous_actions: Tensor) -> Tensor:
        x = self.norm(x.float())  # the gaps between Q-values are too small for bfloat16
        if self.previous_action:  # after the norm, or growing features would drown it
            x = x + self.previous_action(previous_actions)
        return x

    def decide(self, embedding: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.head(self.dense(embedding))
        if self.kind == "q":
            return outputs, self.as_value(outputs.amax(dim=1))
        scores, value = outputs[:, :-1], outputs[:, -1]
        if self.kind == "dueling":  # Wang et al., 2016
            scores = scores + (value - scores.mean(dim=1))[:, None]
        return scores, self.as_value(value)

    def as_value(self, output: Tensor) -> Tensor:
        """Where values are probabilities, the head puts out their logits."""
        return output.sigmoid() if self.value_is_probability else output

    def value_loss(self, value: Tensor, target: Tensor) -> Tensor:
        """Cross-entropy tells 0.98 from 0.99 far better than a squared error does."""
        if self.value_is_probability:
            return functional.binary_cross_entropy(value.nan_to_num(), target.nan_to_num().clamp(0, 1))
        return functional.mse_loss(value, target)

    def inputs(self, observation: Mapping[str, Any]) -> tuple[Tensor, ...]:
        """From an observation's named arrays to the arguments of `forward`, on this network's device."""
        if self.reads == "frames" and "camera" in observation:
            seen = lined_up(observation["frames"], observation["camera"], self.device)
        else:
            seen = self.tensor(observation[self.reads])
        return seen, self.tensor(observation["previous_action"])

    def predict(self, observation: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        """`forward` from named arrays to NumPy, with no gradient."""
        return Predictor(self)(*self.inputs(observation))

    def tensor(self, array: np.ndarray | Tensor) -> Tensor:
        return torch.as_tensor(array).to(self.device, non_blocking=self.device.type == "cuda")

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.low_precision, cache_enabled=False)

    def output_layers(self) -> list[nn.Module]:
        return [self.head]

    def _initialize(self) -> None:
        if isinstance(self.encoder, ConvEncoder):
            self.encoder.initialize()
        if self.previous_action:
            nn.init.normal_(self.previous_action.weight, std=0.5)
        if self.kind != "q":
            nn.init.normal_(self.head.weight, std=0.01)

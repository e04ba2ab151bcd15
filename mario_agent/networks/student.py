"""The network for the tiles view: eyes that read the state from pixels, then a state network that acts on that."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from mario_agent.networks.architecture import Architecture
from mario_agent.networks.encoders import StateEncoder
from mario_agent.networks.eyes import CANDIDATES, Eyes, Reading
from mario_agent.networks.network import Head, Network
from wrappers.state import STATE_SIZE


class Student(Network):
    """But for `eyes`, it has the layers of a network for the state view, so it can begin as a copy of one."""

    encoder: StateEncoder

    def __init__(
        self, architecture: Architecture, shape: tuple[int, ...], actions: int, head: Head, value_is_probability: bool
    ) -> None:
        units = architecture.hidden[0]
        super().__init__(architecture, (STATE_SIZE,), actions, head, StateEncoder(units), value_is_probability)
        self.observation_shape, self.reads = shape, "frames"
        self.eyes = Eyes(actions, units)

    def forward(self, frames: Tensor, previous_actions: Tensor, focus: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        return self.act_on(self.read(frames, previous_actions, focus), previous_actions)

    def read(self, frames: Tensor, previous_actions: Tensor, focus: Tensor) -> Reading:
        with self.autocast():
            return self.eyes(frames, previous_actions, focus)

    def act_on(self, reading: Reading, previous_actions: Tensor) -> tuple[Tensor, Tensor]:
        games = torch.arange(len(previous_actions), device=self.device).repeat_interleave(CANDIDATES)
        with self.autocast():
            x = self.features(self.encoder.join(reading.terrain, reading.mario, reading.objects.flatten(0, 1), games))
        return self.decide(x, previous_actions)

    def inputs(self, observation: Mapping[str, Any]) -> tuple[Tensor, ...]:
        return *super().inputs(observation), self.tensor(observation["focus"])

    def output_layers(self) -> list[nn.Module]:
        return [self.head, self.eyes.cell_head, self.eyes.object_head, self.eyes.mario_head]

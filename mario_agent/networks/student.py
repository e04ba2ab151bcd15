"""The network for the tiles view: eyes that read the state from pixels, then a state network that acts on that."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from mario_agent.networks.architecture import Architecture
from mario_agent.networks.encoders import StateEncoder
from mario_agent.networks.eyes import CANDIDATES, Eyes, Reading
from mario_agent.networks.network import Head, Network
from wrappers.observations import Observation
from wrappers.state import STATE_SIZE

FAINT = 0.003  # an object less likely than this changes nothing, and is not worth computing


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

    def embed(self, seen: Tensor, previous_actions: Tensor, focus: Tensor | None = None) -> Tensor:
        """`seen` is frames, or with no `focus` what frozen eyes have read in them."""
        if focus is None:
            return super().embed(seen, previous_actions)
        return self._embed_reading(self.read(seen, previous_actions, focus), previous_actions)

    def read(self, frames: Tensor, previous_actions: Tensor, focus: Tensor) -> Reading:
        with self.autocast():
            return self.eyes(frames, previous_actions, focus)

    def act_on(self, reading: Reading, previous_actions: Tensor) -> tuple[Tensor, Tensor]:
        return self.decide(self._embed_reading(reading, previous_actions))

    def _embed_reading(self, reading: Reading, previous_actions: Tensor) -> Tensor:
        games = torch.arange(len(previous_actions), device=self.device).repeat_interleave(CANDIDATES)
        with self.autocast():
            x = self.features(self.encoder.join(reading.terrain, reading.mario, reading.objects.flatten(0, 1), games))
        return self._with_previous_action(x, previous_actions)

    def inputs(self, observation: Mapping[str, Any]) -> tuple[Tensor, ...]:
        if "reading" in observation:
            return self.tensor(observation["reading"]), self.tensor(observation["previous_action"])
        return *super().inputs(observation), self.tensor(observation["focus"])

    def freeze_eyes(self) -> Callable[[Observation], Observation]:
        """Returns what puts their reading in place of the frames, so that each is read only once."""
        self.eyes.requires_grad_(False)
        return self._with_reading

    @torch.no_grad()
    def _with_reading(self, observation: Observation) -> Observation:
        reading = self.read(*self.inputs(observation))
        objects = reading.objects * (reading.objects[..., :1] > FAINT)
        as_a_state = torch.cat([reading.terrain, reading.mario, objects.flatten(1)], dim=1)
        return {"reading": as_a_state.cpu().numpy(), "previous_action": observation["previous_action"]}

    def output_layers(self) -> list[nn.Module]:
        return [self.head, self.eyes.cell_head, self.eyes.object_head, self.eyes.mario_head]

"""A trained network, together with the preprocessing that it was trained with."""

import os
from copy import copy
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from mario_agent.config import AgentSettings
from mario_agent.networks.encoders import StateEncoder, UserEncoder
from mario_agent.networks.network import Head, Network
from mario_agent.networks.student import Student
from mario_agent.parts import Parts
from wrappers.actions import buttons_of
from wrappers.engines import palette
from wrappers.errors import InputError
from wrappers.observations import Observation, make_observer

_ONLY_GAME = np.array([0])

if hasattr(os, "register_at_fork"):  # torch's threads do not survive a fork, and the child would wait for them for ever
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def build_network(settings: AgentSettings, parts: Parts, shape: tuple[int, ...], actions: int, head: Head) -> Network:
    settings.check_size(shape, actions)  # before any encoder is built
    survival = getattr(settings, "objective", None) == "survival"
    value_is_probability = survival and not (getattr(settings, "reward", None) or settings.env)
    if settings.has_eyes:
        return Student(settings, shape, actions, head, value_is_probability)
    encoder: torch.nn.Module | None = None
    if parts.encoder:
        encoder = UserEncoder(parts.encoder, shape)
    elif settings.reads_ram:
        encoder = StateEncoder(settings.hidden[0])
    return Network(settings, shape, actions, head, encoder, value_is_probability)


class Agent:
    """Plays one game greedily: call `reset` at the start of an episode, then `act` every `frame_skip` frames."""

    def __init__(
        self, network: Network, settings: AgentSettings, parts: Parts | None = None, notes: dict[str, Any] | None = None
    ) -> None:
        self.network, self.settings, self.parts = network, settings, parts or Parts()
        self.notes = notes or {}  # how long it trained, and how its check went
        self.path: Path | None = None  # the file that it came from
        self.result: dict[str, Any] = {}  # from `train`: what `train --json` prints
        self.frame_skip = settings.frame_skip
        self.buttons = buttons_of(settings.actions)
        self.reset()

    def reset(self) -> None:
        self.action = 0
        self.scores = np.zeros(self.network.actions, np.float32)  # of the last decision
        self.value = 0.0  # likewise
        self._observer = make_observer(self.settings.view, 1, self.parts.transform)
        self._begun = False

    def act(self, screen: np.ndarray, ram: np.ndarray) -> int:
        """A controller byte, from nes-py's RGB screen. For a pixel agent, RAM only places the camera."""
        return self.act_on_picture(palette.from_rgb(screen), np.asarray(ram))

    def act_on_picture(self, picture: np.ndarray, ram: np.ndarray) -> int:
        """Likewise, from an engine's picture."""
        if self.settings.env:
            raise InputError(f"This agent plays {self.settings.env}, not Mario. Use evaluate and play.")
        self._observer.see(picture[None], ram[None], _ONLY_GAME, first=not self._begun)
        self._begun = True
        [self.scores], [self.value] = self.network.predict(self.observation)
        self.action = int(self.scores.argmax())
        return self.buttons[self.action]

    @property
    def observation(self) -> Observation:
        """What it has seen, as a batch of one."""
        return self._observer.observation | {"previous_action": np.array([self.action])}

    def snapshot(self) -> tuple[Observation, int, bool]:
        """All that it remembers of the episode."""
        return {name: array.copy() for name, array in self._observer.state.items()}, self.action, self._begun

    def restore(self, snapshot: tuple[Observation, int, bool]) -> None:
        arrays, self.action, self._begun = snapshot
        for name, array in self._observer.state.items():
            array[:] = arrays[name]

    def twin(self) -> Self:
        """The same network, for another game at the same time."""
        twin = copy(self)
        twin.reset()
        return twin

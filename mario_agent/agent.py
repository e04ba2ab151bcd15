"""A trained network together with the preprocessing that it was trained with."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from mario_agent.config import Architecture, Settings
from mario_agent.hardware import choose_device
from mario_agent.learning.networks import Network
from mario_agent.storage import Tree, load_tree, reading, save_tree
from wrappers.actions import ACTION_SETS
from wrappers.engines import palette
from wrappers.env import MarioVectorEnv
from wrappers.stack import FrameStack
from wrappers.tasks import TaskVectorEnv
from wrappers.view import VIEWS

Envs = MarioVectorEnv | TaskVectorEnv
# What a weights file records: enough to rebuild the network and what it sees.
RECORDED = {"stage", "env", "algo", "view", "actions", "frame_skip", *Architecture.model_fields}
_ONLY_GAME = np.array([0])


def make_envs(settings: Settings, num_envs: int, autoreset: bool = True, **options: Any) -> Envs:
    """Games as an agent with these settings sees them. `options` go to Mario alone."""
    if settings.env:
        return TaskVectorEnv(settings.env, num_envs, autoreset)
    seen = settings.model_dump(include={"stage", "view", "actions", "frame_skip"})
    return MarioVectorEnv(num_envs=num_envs, autoreset=autoreset, **seen | options)


class Agent:
    """Plays one game greedily: call `reset` at the start of an episode, then `act` every `frame_skip` frames."""

    def __init__(self, network: Network, settings: Settings, notes: Tree | None = None) -> None:
        self.network, self.settings = network, settings
        self.notes = notes or {}  # how long it trained, and how its check went
        self.frame_skip = settings.frame_skip
        self.buttons = ACTION_SETS[settings.actions]
        self.stack = FrameStack(1)
        self.reset()

    def reset(self) -> None:
        self.action = 0
        self.scores = np.zeros(self.network.actions, np.float32)  # of the last decision
        self._begun = False

    def twin(self) -> Self:
        """The same agent, for another game at the same time."""
        return type(self)(self.network, self.settings, self.notes)

    def act(self, screen: np.ndarray, ram: np.ndarray) -> int:
        """A controller byte, from nes-py's RGB screen. RAM only places the camera."""
        view = VIEWS[self.settings.view]
        return self.act_on_frame(view(palette.from_rgb(screen)[None], np.asarray(ram)[None], _ONLY_GAME)[0])

    def act_on_frame(self, frame: np.ndarray) -> int:
        """Likewise, from an 84x84 frame of its view."""
        (self.stack.push if self._begun else self.stack.fill)(_ONLY_GAME, frame[None].copy())
        self._begun = True
        self.scores = self.network.predict(self.stack.frames, np.array([self.action]))[0][0]
        self.action = int(self.scores.argmax())
        return self.buttons[self.action]

    def save(self, path: Path) -> None:
        tree = {
            "settings": self.settings.model_dump(include=RECORDED),
            "observation_shape": self.network.observation_shape,
            "actions": self.network.actions,
            "network": dict(self.network.state_dict()),
            "notes": self.notes,
        }
        save_tree(path, "weights", tree)

    @classmethod
    def load(cls, path: Path, device: str = "cpu") -> Self:
        tree, place = load_tree(path, "weights"), choose_device(device)
        with reading(path):
            settings = Settings(**tree["settings"])
            network = Network(settings, tuple(tree["observation_shape"]), tree["actions"])
            network.load_state_dict({name: torch.from_numpy(array) for name, array in tree["network"].items()})
            return cls(network.to(place).requires_grad_(False), settings, tree["notes"])

"""What `gymnasium.make` gives: a batch of one game, without the batch's axis."""

from operator import itemgetter
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from wrappers.adapting import refuse, split_info, without_text
from wrappers.interface import Info, map_arrays
from wrappers.make import make_vec
from wrappers.snapshots import SavedGames
from wrappers.vector import RENDER_MODES

_first = itemgetter(0)


class MarioEnv(gym.Env):
    metadata: dict[str, Any] = {"render_modes": list(RENDER_MODES)}  # noqa: RUF012 - Gymnasium reads it from the class

    def __init__(self, text_info: bool = True, **options: Any) -> None:
        refuse(options, "gymnasium.make", "num_envs", "autoreset_mode")
        self._envs = envs = make_vec(num_envs=1, autoreset_mode=AutoresetMode.DISABLED, **options)
        self.observation_space, self.action_space = envs.single_observation_space, envs.single_action_space
        self.metadata = self.metadata | {"render_fps": envs.metadata["render_fps"]}
        self.render_mode, self.stages = envs.render_mode, envs.stages
        self._text_info = text_info

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        self._envs.np_random = self.np_random
        return self._only_game(*self._envs.reset(options=options))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        observations, rewards, terminated, truncated, infos = self._envs.step([action])
        observation, info = self._only_game(observations, infos)
        return observation, rewards.item(), terminated.item(), truncated.item(), info

    def render(self) -> Any:
        screens = self._envs.render()
        return screens[0] if screens else None

    def close(self) -> None:
        self._envs.close()

    @property
    def ram(self) -> np.ndarray:
        """The console's 2,048 bytes. A live view."""
        return self._envs.ram[0]

    def snapshot(self) -> SavedGames:
        return self._envs.snapshot()

    def restore(self, snapshot: SavedGames) -> tuple[Any, Info]:
        self._envs.np_random = self.np_random
        return self._only_game(*self._envs.restore(snapshot))

    def _only_game(self, observations: Any, infos: Info) -> tuple[Any, Info]:
        [info] = split_info(infos if self._text_info else without_text(infos))
        return map_arrays(_first, observations), info

"""What `make_sb3` gives: the native batch as a Stable-Baselines3 `VecEnv`. That library imports torch."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvObs, VecEnvStepReturn

from wrappers.adapting import refuse, split_info
from wrappers.errors import InputError
from wrappers.make import make_vec


class MarioVecEnv(VecEnv):
    def __init__(self, stage: str | Sequence[str], num_envs: int, **options: Any) -> None:
        refuse(options, "make_sb3", "autoreset_mode", "copy")
        self.batch = make_vec(stage, num_envs, **options)
        super().__init__(num_envs, self.batch.single_observation_space, self.batch.single_action_space)
        self.metadata["render_fps"] = self.batch.metadata["render_fps"]

    def reset(self) -> VecEnvObs:
        observation, info = self.batch.reset(seed=self._seeds)
        for index, options in enumerate(self._options):
            if options:
                only_this = {"reset_mask": np.arange(self.num_envs) == index}
                observation, info = self.batch.reset(seed=self._seeds, options=options | only_this)
        self.reset_infos = split_info(info)
        self._reset_seeds()
        self._reset_options()
        return observation

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observation, rewards, terminated, truncated, info = self.batch.step(self._actions)
        dones = terminated | truncated
        infos = split_info(info.get("final_info", info) | {"TimeLimit.truncated": truncated})
        if "final_obs" in info:
            ended = dones.nonzero()[0]
            begun = split_info({key: values[ended] for key, values in self.batch.info().items()})
            for index, reset_info in zip(ended, begun, strict=True):
                infos[index] |= {"terminal_observation": info["final_obs"][index]}
                self.reset_infos[index] = reset_info
        return observation, rewards, dones, infos

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.batch.render() or [None] * self.num_envs

    def close(self) -> None:
        self.batch.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Of an array such as `ram`, each game gets its own row."""
        value = getattr(self.batch, attr_name)
        return [value[index] if isinstance(value, np.ndarray) else value for index in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._check_every_game(indices)
        setattr(self.batch, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        """The batch's method is called once, and every game gets that result."""
        self._check_every_game(indices)
        return [getattr(self.batch, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _check_every_game(self, indices: VecEnvIndices) -> None:
        if sorted(self._get_indices(indices)) != list(range(self.num_envs)):
            raise InputError("These games are one batch, so this applies to all of them. Leave out indices.")

"""What `gymnasium.make_vec` gives: the native batch, with `info` exactly as Gymnasium's own batches lay it out."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorWrapper

from wrappers.adapting import without_text
from wrappers.interface import Info
from wrappers.make import make_vec
from wrappers.vector import STEP_KEYS, MarioVectorEnv


class GymnasiumBatch(VectorWrapper):
    """Every key has a mask, and a game that has just begun again is described by its new episode."""

    env: MarioVectorEnv

    def __init__(
        self, num_envs: int, max_episode_steps: int | None = None, text_info: bool = True, **options: Any
    ) -> None:
        usual: dict[str, Any] = {"autoreset_mode": AutoresetMode.NEXT_STEP, "max_steps": max_episode_steps}
        super().__init__(make_vec(num_envs=num_envs, **(usual | options)))
        self._every_game, self._text_info = np.ones(num_envs, bool), text_info

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, self._masked(info, np.asarray((options or {}).get("reset_mask", self._every_game)))

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, Info]:
        going_on, finals = self.env.playing.copy(), {}
        observation, rewards, terminated, truncated, info = self.env.step(actions)
        if "final_info" in info:
            ended, last = info["_final_info"], info["final_info"]
            finals = {key: info[key] for key in ("final_obs", "_final_obs", "_final_info")}
            finals["final_info"] = self._masked(last, ended)
            info, going_on = last | self.env.info(), ~ended
        info = self._masked(info, self._every_game) | {f"_{key}": going_on.copy() for key in STEP_KEYS}
        return observation, rewards, terminated, truncated, info | finals

    def _masked(self, info: Info, mask: np.ndarray) -> Info:
        info = info if self._text_info else without_text(info)
        masks = mask[None].repeat(len(info), axis=0)  # each key has its own, since wrappers may write to them
        return info | {f"_{key}": row for key, row in zip(info, masks, strict=True)}

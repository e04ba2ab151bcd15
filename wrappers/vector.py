"""Joins the parts into a Gymnasium vector environment. It owns no rule of the game: `make_vec` passes them in."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from wrappers.controller import Controller
from wrappers.errors import InputError
from wrappers.game.ends import REASONS, End
from wrappers.interface import Info, space_of
from wrappers.observations import Observation
from wrappers.reward import Objective, UserReward, ask_user
from wrappers.simulator import Simulator
from wrappers.starts import StageStarts


def _each(function: Callable[[np.ndarray], np.ndarray], observation: Any) -> Any:
    """For an observation that is one array, or a dict of them."""
    if isinstance(observation, dict):
        return {name: function(array) for name, array in observation.items()}
    return function(observation)


class MarioVectorEnv(VectorEnv):
    def __init__(
        self,
        simulator: Simulator,
        controller: Controller,
        starts: StageStarts,
        objective: Objective,
        user_reward: UserReward | None,
        present: Callable[[Observation], Any],
        autoreset_mode: AutoresetMode,
        copy: bool,
    ) -> None:
        """`present` turns the simulator's named arrays into the observation that the caller wants."""
        self.simulator, self.controller, self.starts = simulator, controller, starts
        self._objective, self._user_reward, self._present, self._copy = objective, user_reward, present, copy
        self.num_envs, self.stages = simulator.games, simulator.setup.stages
        self.metadata = {"autoreset_mode": autoreset_mode}
        self.playing = np.zeros(self.num_envs, bool)
        self._has_been_reset = False

        self.single_action_space = spaces.Discrete(len(controller.buttons))
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.single_observation_space = space_of(self._observe(slice(1)), len(controller.buttons))

    @cached_property
    def observation_space(self) -> spaces.Space:  # type: ignore[override]
        """Made on demand, because its bounds take four times the memory of the games themselves."""
        return batch_space(self.single_observation_space, self.num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """`options` may hold a `reset_mask`, and a `stage` for each game as an index into `stages`."""
        options = options or {}
        mask = np.asarray(options.get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise InputError(f"reset_mask must be {self.num_envs} booleans, not {mask}.")
        super().reset(seed=seed)
        for index in mask.nonzero()[0]:
            if "stage" in options:
                self.simulator.restore(index, self.starts.stage_start(int(options["stage"][index]), self.np_random))
            else:
                self.starts.begin(self.simulator, index, self.np_random)
        self.playing |= mask
        self._has_been_reset = True
        return self.observe(), self._info(np.zeros(self.num_envs, np.int8))

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, Info]:
        simulator, mode = self.simulator, self.metadata["autoreset_mode"]
        if not self._has_been_reset or (mode == AutoresetMode.DISABLED and not self.playing.any()):
            raise RuntimeError("No game is being played: call reset().")
        actions, played = self.controller.check(actions, self.num_envs), self.playing.copy()
        games = played.nonzero()[0]
        before = self._info(np.zeros(self.num_envs, np.int8)) if self._user_reward else {}

        draws = self.np_random.random((self.num_envs, self.controller.frame_skip))
        buttons = self.controller.press(actions, simulator.held, draws)
        simulator.previous_action[games] = actions[games]
        outcome = simulator.play(games, buttons)
        if mode == AutoresetMode.NEXT_STEP:
            self._begin_again(~played)

        info = self._info(outcome.end) | {"buttons": buttons, "discount": self._objective.discount(outcome)}
        rewards = self._objective.reward(outcome, simulator.ram)
        if self._user_reward:
            rewards = ask_user(self._user_reward, before, info | {"reward": rewards})
        rewards[~played] = 0

        ended, truncated = outcome.end != 0, outcome.end == End.LIMIT.value
        self.playing &= ~ended
        if mode == AutoresetMode.SAME_STEP and ended.any():
            info |= {"final_obs": self._final_observations(ended), "_final_obs": ended}
            self._begin_again(ended)
        self.starts.observe(simulator, info, self.np_random)
        return self.observe(), rewards, ended ^ truncated, truncated, info

    def observe(self) -> Any:
        observation = self._present(self.simulator.observe())
        return _each(lambda array: array.copy("K"), observation) if self._copy else observation

    def state(self) -> dict[str, Any]:
        """Only the fast engine's consoles are plain arrays, so on nes-py the episodes under way are left out."""
        state = {"starts": self.starts.state(), "random": self.np_random.bit_generator.state}
        return state | ({"games": self.simulator.snapshot()} if self.simulator.can_be_saved else {})

    def load_state(self, state: dict[str, Any]) -> bool:
        self.starts.restore(state.get("starts", {}))
        if "random" in state:
            self.np_random.bit_generator.state = state["random"]
        goes_on = "games" in state and self.simulator.can_be_saved
        if goes_on:
            self.simulator.restore(slice(None), state["games"])
        return goes_on

    def _info(self, end: np.ndarray) -> Info:
        return self.simulator.facts() | {"end": end, "reason": REASONS[end], "flag_get": end == End.FLAG.value}

    def _observe(self, games: slice) -> Any:
        return self._present({name: array[games] for name, array in self.simulator.observe().items()})

    def _final_observations(self, ended: np.ndarray) -> np.ndarray:
        finals = np.full(self.num_envs, None)
        for index in ended.nonzero()[0]:
            finals[index] = _each(lambda array: array[0].copy("K"), self._observe(slice(index, index + 1)))
        return finals

    def _begin_again(self, mask: np.ndarray) -> None:
        for index in mask.nonzero()[0]:
            self.starts.begin(self.simulator, index, self.np_random)
        self.playing |= mask

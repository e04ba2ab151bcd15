"""Joins the parts into a Gymnasium vector environment. It owns no rule of the game: `make_vec` passes them in."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from wrappers.controller import Controller
from wrappers.engines import palette
from wrappers.errors import InputError, check_range
from wrappers.game.ends import REASONS, End
from wrappers.interface import Info, map_arrays, space_of
from wrappers.observations import Observation
from wrappers.resets import Seed, read_reset
from wrappers.reward import Objective, UserReward, ask_user
from wrappers.simulator import Simulator
from wrappers.snapshots import SavedGames, check_fits, made_with
from wrappers.starts import StageStarts

if TYPE_CHECKING:
    from wrappers.window import Window

RENDER_MODES = ("rgb_array", "human")
STEP_KEYS = ("buttons", "discount")  # in the `info` of a step, and not of a reset
_FLAG, _LIMIT = End.FLAG.value, End.LIMIT.value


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
        render_mode: str | None,
    ) -> None:
        """`present` turns the simulator's named arrays into the observation that the caller wants."""
        self.simulator, self.controller, self.starts = simulator, controller, starts
        self.objective, self._user_reward, self._present, self._copy = objective, user_reward, present, copy
        self.num_envs, self.stages, self.render_mode = simulator.games, simulator.setup.stages, render_mode
        self.metadata = {
            "autoreset_mode": autoreset_mode,
            "render_modes": list(RENDER_MODES),
            "render_fps": simulator.setup.cartridge.frames_per_second / controller.frame_skip,
        }
        self.playing = np.zeros(self.num_envs, bool)
        self._has_been_reset = False
        self._own_randoms: dict[int, np.random.Generator] = {}  # of games with a seed of their own

        self.single_action_space = spaces.Discrete(len(controller.buttons))
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.single_observation_space = space_of(self._observe(slice(1)), len(controller.buttons))

    @cached_property
    def observation_space(self) -> spaces.Space:  # type: ignore[override]
        """Made on demand, because its bounds take four times the memory of the games themselves."""
        return batch_space(self.single_observation_space, self.num_envs)

    def reset(self, *, seed: Seed | Sequence[Seed] = None, options: Info | None = None) -> tuple[Any, Info]:
        """`options` may hold a `reset_mask`, and a `stage` or a `snapshot` to begin from."""
        request = read_reset(seed, options or {}, self.simulator)
        if not (self._has_been_reset or request.mask.all()):
            raise InputError("The first reset must begin every game. Leave out reset_mask.")
        games = request.mask.nonzero()[0].tolist()
        self._seed(request.seed, games)
        for index in games:
            random = self._random_of(index)
            if request.snapshot:
                request.snapshot.begin(self.simulator, index)
            elif request.stages:
                self.simulator.restore(index, self.starts.stage_start(request.stages[index], random))
            else:
                self.starts.begin(self.simulator, index, random)
        return self._play_on(self.playing | request.mask)

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, Info]:
        simulator, mode = self.simulator, self.metadata["autoreset_mode"]
        games = self.playing.nonzero()[0]
        if not self._has_been_reset or (not len(games) and mode is not AutoresetMode.NEXT_STEP):
            raise RuntimeError("No game is being played: call reset().")
        actions, waiting = self.controller.check(actions, self.num_envs), ~self.playing
        before = self.info() if self._user_reward else {}

        buttons = self.controller.press(actions, simulator.held, self._draw_noise())
        simulator.previous_action[games] = actions[games]
        outcome = simulator.play(games, buttons)
        if mode is AutoresetMode.NEXT_STEP:
            self._begin_again(waiting)

        rewards = self.objective.reward(outcome, simulator.ram)
        discounts = self.objective.discount(outcome, simulator.ram)
        info = self._info(outcome.end) | {"buttons": buttons, "discount": discounts}
        if self._user_reward:
            rewards = ask_user(self._user_reward, before, info | {"reward": rewards})
        rewards[waiting] = 0

        ended, truncated = outcome.end.astype(bool), outcome.end == _LIMIT
        self.playing[ended] = False
        if mode is AutoresetMode.SAME_STEP and ended.any():
            finals = {"final_obs": self._final_observations(ended), "final_info": dict(info)}
            info |= finals | {"_final_obs": ended, "_final_info": ended.copy()}
            self._begin_again(ended)
        self.starts.observe(simulator, info, self.np_random)
        self._show()
        return self.observe(), rewards, ended ^ truncated, truncated, info

    def observe(self) -> Any:
        observation = self._present(self.simulator.observe())
        return map_arrays(lambda array: array.copy("K"), observation) if self._copy else observation

    def info(self) -> Info:
        """The facts as the games now show them, as `reset` returns them."""
        return self._info(np.zeros(self.num_envs, np.int8))

    def render(self) -> tuple[Any, ...] | None:
        """Each game's screen in the mode "rgb_array". The window of the mode "human" keeps itself up to date."""
        return self._screens() if self.render_mode == "rgb_array" else None

    def close_extras(self, **options: Any) -> None:
        if self.render_mode == "human":
            self._window.close()

    @property
    def ram(self) -> np.ndarray:
        """Each console's 2,048 bytes. A live view."""
        return self.simulator.ram

    def snapshot(self, game: int | None = None) -> SavedGames:
        """This moment of every game, or of one, with the noise that is to come."""
        if not self._has_been_reset:
            raise RuntimeError("There is nothing to save yet: call reset().")
        games = np.arange(self.num_envs)
        if game is not None:
            check_range("game", game, 0, self.num_envs - 1)
            games = games[[game]]
        randoms = (self._own_randoms.get(index) for index in games.tolist())
        own = {row: deepcopy(random) for row, random in enumerate(randoms) if random}
        options, shared = made_with(self.simulator.setup), self.np_random.bit_generator.state
        return SavedGames(options, self.simulator.snapshot(games), self.playing[games], shared, own)

    def restore(self, snapshot: SavedGames) -> tuple[Any, Info]:
        """Go back to that moment, so that the same actions have the same results. Returns what `reset` does."""
        check_fits(snapshot, self.simulator.setup, self.num_envs)
        self.simulator.restore(slice(None), snapshot.games)
        self.np_random.bit_generator.state = snapshot.shared_random
        self._own_randoms = deepcopy(snapshot.own_randoms)
        return self._play_on(snapshot.playing)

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

    def _seed(self, seed: Seed | list[Seed], games: list[int]) -> None:
        """One number seeds the generator that the games share. A list gives each game its own."""
        if isinstance(seed, int):
            super().reset(seed=seed)
            for index in games:
                self._own_randoms.pop(index, None)
        elif seed:
            given = {index: own for index in games if (own := seed[index]) is not None}
            self._own_randoms |= {index: np.random.default_rng(own) for index, own in given.items()}
            if len(given) == self.num_envs:  # practice draws from the shared one too
                self.np_random = np.random.default_rng(list(given.values())).spawn(1)[0]

    def _random_of(self, index: int) -> np.random.Generator:
        return self._own_randoms.get(index, self.np_random)

    def _draw_noise(self) -> np.ndarray:
        draws = self.np_random.random((self.num_envs, self.controller.frame_skip))
        for index, random in self._own_randoms.items():
            if self.playing[index]:
                random.random(out=draws[index])
        return draws

    def _play_on(self, playing: np.ndarray) -> tuple[Any, Info]:
        self.playing[:], self._has_been_reset = playing, True
        self._show()
        return self.observe(), self.info()

    def _info(self, end: np.ndarray) -> Info:
        return self.simulator.facts() | {"end": end, "reason": REASONS.take(end), "flag_get": end == _FLAG}

    def _observe(self, games: slice) -> Any:
        return self._present({name: array[games] for name, array in self.simulator.observe().items()})

    def _final_observations(self, ended: np.ndarray) -> np.ndarray:
        finals = np.full(self.num_envs, None)
        for index in ended.nonzero()[0]:
            finals[index] = map_arrays(lambda array: array[0].copy("K"), self._observe(slice(index, index + 1)))
        return finals

    def _begin_again(self, mask: np.ndarray) -> None:
        for index in mask.nonzero()[0]:
            self.starts.begin(self.simulator, index, self._random_of(index))
        self.playing |= mask

    def _screens(self) -> tuple[np.ndarray, ...]:
        return tuple(palette.to_rgb(self.simulator.observe()["picture"]))

    def _show(self) -> None:
        if self.render_mode == "human":
            self._window.show(self._screens())

    @cached_property
    def _window(self) -> "Window":
        from wrappers.window import Window  # pygame is slow to import

        return Window(self.num_envs, self.metadata["render_fps"])

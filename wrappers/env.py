"""The game as a vector environment: frame skip, reward and the ends of episodes, over either engine."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from wrappers import game
from wrappers.actions import ACTION_SETS
from wrappers.danger import closeness
from wrappers.engines import make_engine
from wrappers.errors import InputError, choose
from wrappers.game import End, Stage
from wrappers.noise import MAX_IDLE_FRAMES, STICKY, StickyButtons
from wrappers.progress import Progress, Trail
from wrappers.stack import FrameStack
from wrappers.stuck import PATIENCE, StuckDetector
from wrappers.view import VIEWS

FRAME_SKIP = 4
PIXELS_PER_REWARD = 40
LEAST_SHARE = 4  # games for which a thread is worth waking
REASONS = np.array(["" if end is End.NONE else end.name.lower() for end in End])
END_REWARDS = np.array([{End.NONE: 0, End.FLAG: 1, End.LIMIT: 0}.get(end, -1) for end in End], np.float32)

Snapshot = dict[str, np.ndarray]  # everything about some games, a row for each


class MarioVectorEnv(VectorEnv):
    """Observations are (num_envs, 4, 84, 84) bytes. A game that ends starts again within the same step.

    `sticky` and `max_idle_frames` are the noise. `patience` is the stuck rule's, None for no rule.
    `max_steps` truncates. `trails` maps stages to a way through. Every 40 pixels of progress earn
    `distance_reward`, and a step without any pays `waiting_cost`. A step beside an enemy pays up to
    `near_miss_cost`. `end_reward` is added at the flag and taken off at any other terminal end. `whole_game`
    plays on from 1-1 with three lives. Without `autoreset` a game that ends stays as it is until `reset`.
    Without `autoreset` or `copy`, a step overwrites the last observations.
    """

    metadata: ClassVar[dict[str, Any]] = {"autoreset_mode": AutoresetMode.SAME_STEP}  # type: ignore[misc]

    def __init__(
        self,
        stage: str = "1-1",
        num_envs: int = 16,
        *,
        engine: str = "fast",
        threads: int = 1,
        view: str = "follow",
        actions: str = "run",
        frame_skip: int = FRAME_SKIP,
        sticky: float = STICKY,
        max_idle_frames: int = MAX_IDLE_FRAMES,
        patience: int | None = PATIENCE,
        max_steps: int | None = None,
        distance_reward: float = 1.0,
        waiting_cost: float = 0.0,
        near_miss_cost: float = 0.0,
        end_reward: float = 1.0,
        trails: Mapping[Stage, Trail] | None = None,
        whole_game: bool = False,
        autoreset: bool = True,
        copy: bool = True,
        rom: Path | None = None,
    ) -> None:
        if min(num_envs, threads, frame_skip) < 1 or max_idle_frames < 0 or not 0 <= sticky < 1:
            raise InputError(
                "num_envs, threads and frame_skip start at 1, max_idle_frames at 0, and sticky is in [0, 1)."
            )
        self.stages = game.parse_stages(stage)
        self.num_envs, self.frame_skip = num_envs, frame_skip
        self.buttons = np.array(choose("action set", actions, ACTION_SETS), np.uint8)
        self._view = choose("view", view, VIEWS)
        self.engine = make_engine(engine, num_envs, self.stages[0].lost_levels, rom, whole_game)
        self.stack = FrameStack(num_envs)
        self.newest = self.stack.newest  # the frame that each game's last step led to, before any reset
        self.sticky = StickyButtons(num_envs, sticky, frame_skip)
        self.progress = Progress(num_envs, [(trails or {}).get(stage) for stage in self.stages])
        self.stuck = StuckDetector(num_envs, patience)

        self.stage = np.zeros(num_envs, np.int64)  # an index into `stages`
        self.previous_action = np.zeros(num_envs, np.int64)
        self.idle_frames = np.zeros(num_envs, np.int64)  # with which the episode began
        self.playing = np.zeros(num_envs, bool)
        self._flags = np.zeros(num_envs, np.int64)  # passed so far, in a whole game
        self._steps = np.zeros(num_envs, np.int64)
        self.step_limit = np.zeros(num_envs, np.int64)  # 0 for none
        self.state = {
            "console": self.engine.state,
            "stack": self.stack.state,
            "held": self.sticky.state,
            "progress": self.progress.state,
            "waited": self.stuck.state,
            "stage": self.stage,
            "previous_action": self.previous_action,
            "idle_frames": self.idle_frames,
            "flags": self._flags,
            "steps": self._steps,
            "step_limit": self.step_limit,
        }
        # Chooses where a game's next episode begins. A curriculum replaces it.
        self.next_start: Callable[[int], Snapshot] = self.stage_start

        self._starts: dict[int, list[Snapshot]] = {}
        self._stage_numbers = np.array([stage.number for stage in self.stages])
        self._max_idle_frames, self._max_steps = max_idle_frames, max_steps
        self._distance_reward, self._waiting_cost, self._near_miss_cost = distance_reward, waiting_cost, near_miss_cost
        self._end_rewards = END_REWARDS * end_reward
        self._whole_game, self._autoreset, self._copy = whole_game, autoreset, copy and autoreset
        self._threads = threads
        self._pool = ThreadPoolExecutor(max(threads - 1, 1))

        self.single_observation_space = spaces.Box(0, 255, self.stack.frames.shape[1:], np.uint8)
        self.single_action_space = spaces.Discrete(len(self.buttons))
        self.action_space = batch_space(self.single_action_space, num_envs)

    @property
    def observation_space(self) -> spaces.Space:  # type: ignore[override]
        """Made on demand, because its bounds take four times the memory of the games themselves."""
        return batch_space(self.single_observation_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        for index in range(self.num_envs):
            self.restore(index, self.next_start(index))
        return self._observe(), {"stage": self.stage.copy()}

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        games, actions = self.playing.nonzero()[0], np.asarray(actions)
        if not len(games):
            raise RuntimeError("No game is being played: call reset().")
        if actions.shape != (self.num_envs,) or actions.min() < 0 or actions.max() >= len(self.buttons):
            raise InputError(f"Expected {self.num_envs} actions from 0 to {len(self.buttons) - 1}: {actions}")
        self.previous_action[:] = actions
        buttons = self.sticky.press(self.buttons[actions], self.np_random)
        rewards, ends = self.play(games, buttons)
        info = {
            "buttons": buttons,
            "end": ends,
            "reason": REASONS[ends],
            "stage": self.stage.copy(),
            "distance": self.progress.distance.copy(),
            "area": self.progress.area.copy(),
            "x": self.progress.x.copy(),
        }
        ended = ends.nonzero()[0]
        if len(ended):
            info["y"] = game.y_position(self.engine.ram)
            info["stages_cleared"] = self._flags + (ends == End.FLAG.value)
            info["final_obs"], info["_final_obs"] = np.full(self.num_envs, None), ends != 0
            self.playing[ended] = False
            for index in ended:
                info["final_obs"][index] = self.stack.frames[index].copy("K")
                if self._autoreset:
                    self.restore(index, self.next_start(index))
        truncated = ends == End.LIMIT.value
        return self._observe(), rewards, (ends != 0) ^ truncated, truncated, info

    def play(self, games: np.ndarray, buttons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A step without its noise or its reset: exactly these buttons, (num_envs, frames). Rewards and Ends."""
        ends, ram = np.zeros(self.num_envs, np.int8), self.engine.ram
        number_before = game.stage_number(ram)
        threads = min(self._threads, math.ceil(len(games) / LEAST_SHARE))
        shares = [games[thread::threads] for thread in range(threads)]
        others = [self._pool.submit(self._emulate, share.copy(), buttons, ends) for share in shares[1:]]
        self._emulate(shares[0].copy(), buttons, ends)
        for other in others:
            other.result()

        gained, lost = self.progress.update(ram, games, self.stage)
        waited, stuck = self.stuck.update(ram, gained)
        lost |= stuck
        if self._whole_game:  # the stage after is reached by a flag, and any other by a warp zone
            self._flags += game.stage_number(ram) == number_before + 1
        else:  # a warp zone leads away from this stage's flag
            lost |= game.stage_number(ram) != self._stage_numbers[self.stage]
        self._steps += 1
        limited = self._steps == self.step_limit
        for index in (self.playing & (lost | limited | (ends != 0))).nonzero()[0]:
            if ends[index] == End.DEATH and game.out_of_time(ram[index]):
                ends[index] = End.TIME
            elif not ends[index]:
                ends[index] = End.STUCK if lost[index] else End.LIMIT
        rewards = self._distance_reward * gained.astype(np.float32) / PIXELS_PER_REWARD - self._waiting_cost * waited
        if self._near_miss_cost:
            rewards -= self._near_miss_cost * closeness(ram)
        return rewards + self._end_rewards[ends], ends

    def snapshot(self, games: int | slice = slice(None)) -> Snapshot:
        return {name: values[games, ...].copy() for name, values in self.state.items()}

    def restore(self, games: int | slice, snapshot: Snapshot) -> None:
        for name, values in self.state.items():
            values[games, ...] = snapshot[name]
        self.playing[games] = True

    def stage_start(self, index: int, stage: int | None = None) -> Snapshot:
        """The beginning of a stage, by default any of the mix, after a random number of idle frames."""
        if stage is None:
            stage = int(self.np_random.integers(len(self.stages)))
        return self.starts(index, stage)[self.np_random.integers(self._max_idle_frames + 1)]

    def starts(self, index: int, stage: int) -> list[Snapshot]:
        """A stage after 0, 1, 2... idle frames. The first call for a stage overwrites game `index`."""
        if stage not in self._starts:
            games, nothing = np.array([index]), np.zeros((self.num_envs, 1), np.uint8)
            for values in (
                self.sticky.state,
                self.stuck.state,
                self.previous_action,
                self._flags,
                self._steps,
            ):
                values[index] = 0
            self.stage[index], self.step_limit[index] = stage, self._max_steps or 0
            self.engine.boot(index, self.stages[stage])
            self._starts[stage] = []
            for idle_frames in range(self._max_idle_frames + 1):
                self.idle_frames[index] = idle_frames
                self.stack.fill(games, self._view(self.engine.pictures, self.engine.ram, games))
                self.progress.begin(index, self.engine.ram[index])
                self._starts[stage].append(self.snapshot(index))
                self.engine.advance(games, nothing, np.zeros(self.num_envs, np.int8))
        return self._starts[stage]

    def close_extras(self, **_: Any) -> None:
        self._pool.shutdown()

    def _emulate(self, games: np.ndarray, buttons: np.ndarray, ends: np.ndarray) -> None:
        self.engine.advance(games, buttons, ends)
        self.stack.push(games, self._view(self.engine.pictures, self.engine.ram, games))

    def _observe(self) -> np.ndarray:
        return self.stack.frames.copy("K") if self._copy else self.stack.frames

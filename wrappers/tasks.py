"""Other Gymnasium environments, among them the two small tasks of the textbook recipes."""

from functools import partial
from typing import Any, SupportsFloat

import cv2
import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import FrameStackObservation, TimeLimit, TransformAction, TransformObservation, TransformReward

from wrappers.errors import InputError
from wrappers.game.ends import End
from wrappers.interface import Info
from wrappers.observations import Observation, Transform, transformed
from wrappers.stack import DEPTH, SIZE

MAZE = ["SFFF", "FHFF", "FFGH", "HFFF"]  # start, floor, holes and the goal
MAZE_SHORTEST_PATH = 4
CARTPOLE_GOAL, CARTPOLE_CAP = 195, 200
CHANNELS = (1, 3, 4)  # gray, RGB or RGBA
SMALLEST_PICTURE = 16  # pixels a side. Anything smaller is a grid of symbols

Step = tuple[Any, SupportsFloat, bool, bool, Info]


class Judged(gym.Wrapper):
    """Says in `info["end"]` how an episode went. A return that reaches the registered threshold counts as a clear."""

    def reset(self, **options: Any) -> tuple[Any, Info]:
        self.steps, self.total = 0, 0.0
        return self.env.reset(**options)[0], {}

    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, _ = self.env.step(action)
        self.steps += 1
        self.total += float(reward)
        if not (terminated or truncated):
            return observation, reward, False, False, {}
        reward, terminated, cleared = self.judge(float(reward), bool(terminated))
        end = End.FLAG if cleared else End.DEATH if terminated else End.LIMIT
        return observation, reward, terminated, not terminated, {"end": int(end)}

    def judge(self, reward: float, terminated: bool) -> tuple[float, bool, bool]:
        """The last step's reward, whether that step is terminal, and whether the episode was a clear."""
        threshold = self.reward_threshold
        return reward, terminated, threshold is not None and self.total >= threshold

    @property
    def reward_threshold(self) -> float | None:
        spec = self.unwrapped.spec
        return spec.reward_threshold if spec else None


class CartPole(Judged):
    """Pays only at the end: 1 for lasting 195 steps, otherwise -1."""

    reward_threshold = None

    def __init__(self, **options: Any) -> None:
        env = gym.make("CartPole-v1", max_episode_steps=CARTPOLE_CAP, **options)
        super().__init__(TransformReward(env, lambda _: 0.0))

    def judge(self, reward: float, terminated: bool) -> tuple[float, bool, bool]:
        cleared = self.steps >= CARTPOLE_GOAL
        return (1.0 if cleared else -1.0), True, cleared


class Maze(Judged):
    """Sees its row and column. Pays 1 at the goal and -1 in a trap; only a shortest path is a clear."""

    reward_threshold = None

    def __init__(self, **options: Any) -> None:
        env = gym.make("FrozenLake-v1", desc=MAZE, is_slippery=False, **options)
        super().__init__(TransformObservation(env, self._centered, spaces.Box(-1, 1, (2,), np.float32)))

    @staticmethod
    def _centered(cell: int) -> np.ndarray:
        return np.array(divmod(cell, len(MAZE)), np.float32) / (len(MAZE) - 1) * 2 - 1

    def judge(self, reward: float, terminated: bool) -> tuple[float, bool, bool]:
        return reward or -float(terminated), terminated, reward > 0 and self.steps == MAZE_SHORTEST_PATH


TASKS = {"cartpole": CartPole, "maze": Maze}


def make_task(name: str, episode_limit: int | None = None, **options: Any) -> Judged:
    """One of TASKS or a Gymnasium id. `episode_limit` is for an environment that has none of its own."""
    if ":" in name:  # Gymnasium would import that module, and the name may come from a stranger's checkpoint
        raise InputError(f"Cannot use {name!r}. Import its module yourself, then call mario_agent.train.")
    if name in TASKS:
        return TASKS[name](**options)
    try:
        env = gym.make(name, **options)
    except (gym.error.Error, ImportError) as error:
        raise InputError(f"Cannot make the environment {name!r}. {error}") from None
    if not isinstance(env.action_space, spaces.Discrete):
        raise InputError(f"{name} has {env.action_space} as its actions. Choose an environment with discrete actions.")
    if episode_limit and not (env.spec and env.spec.max_episode_steps):
        env = TimeLimit(env, episode_limit)
    return Judged(env)


def shows_pictures(env: gym.Env) -> bool:
    space = env.observation_space
    if not isinstance(space, spaces.Box) or space.dtype != np.uint8:
        return False
    sides = [side for side in space.shape if side not in CHANNELS]
    return len(space.shape) <= 3 and len(sides) == 2 and min(sides) >= SMALLEST_PICTURE


def _as_frame(picture: np.ndarray, transform: Transform | None) -> np.ndarray:
    if len(picture) in CHANNELS:
        picture = np.moveaxis(picture, 0, -1)
    small = cv2.resize(picture, (SIZE, SIZE), interpolation=cv2.INTER_AREA)
    frame = small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    return transformed(frame[None], transform)[0] if transform else frame


def _as_stacked_frames(env: gym.Env, transform: Transform | None) -> gym.Env:
    space = spaces.Box(0, 255, (SIZE, SIZE), np.uint8)
    return FrameStackObservation(TransformObservation(env, partial(_as_frame, transform=transform), space), DEPTH)


def _as_vector(env: gym.Env) -> gym.Env:
    source = env.observation_space
    space = spaces.Box(-np.inf, np.inf, (spaces.flatdim(source),), np.float32)
    return TransformObservation(env, lambda seen: np.asarray(spaces.flatten(source, seen), np.float32), space)


class _Named(gym.Wrapper):
    """Gives the observation a name, and puts the previous action beside it."""

    def __init__(self, env: gym.Env, name: str) -> None:
        super().__init__(env)
        self._name = name
        self.observation_space = spaces.Dict({name: env.observation_space, "previous_action": env.action_space})

    def reset(self, **options: Any) -> tuple[Any, Info]:
        observation, info = self.env.reset(**options)
        return {self._name: observation, "previous_action": 0}, info

    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return {self._name: observation, "previous_action": action}, reward, terminated, truncated, info


def _wrapped_task(name: str, as_frames: bool, transform: Transform | None, **options: Any) -> gym.Env:
    env: gym.Env = make_task(name, **options)
    if as_frames and not shows_pictures(env):
        raise InputError(f"{name} shows no pictures, so it is read as a vector. Set convolutions to [].")
    if transform and not as_frames:
        raise InputError(f"A transform works on frames, and {name} is read as a vector. Leave it out.")
    actions: Any = env.action_space
    env = TransformAction(env, lambda action: int(action + actions.start), spaces.Discrete(actions.n))
    return _Named(_as_stacked_frames(env, transform), "frames") if as_frames else _Named(_as_vector(env), "state")


class TaskVectorEnv(SyncVectorEnv):
    """A batch of one task, behind the interface that Mario has. Pictures become four stacked gray frames."""

    def __init__(
        self, name: str, num_envs: int, as_frames: bool, transform: Transform | None = None, autoreset: bool = True,
        **options: Any,
    ) -> None:  # fmt: skip
        make = partial(_wrapped_task, name, as_frames, transform, **options)
        # A game that is over must still take its steps, so it starts again a step later, unheeded.
        mode = AutoresetMode.SAME_STEP if autoreset else AutoresetMode.NEXT_STEP
        super().__init__([make] * num_envs, autoreset_mode=mode)
        self.stages = (name,)
        self.playing = np.ones(num_envs, bool)
        self._autoreset = autoreset

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        self.playing[:] = True
        self._observation, info = super().reset(seed=seed)
        return self._observation, info

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, Info]:
        self._observation, rewards, terminated, truncated, info = super().step(actions)
        zeros = np.zeros(self.num_envs, np.int64)
        end = info.pop("final_info", info).get("end", zeros) * self.playing
        if not self._autoreset:
            self.playing &= ~(terminated | truncated)
        info |= {"end": end, "stage": zeros, "discount": np.ones(self.num_envs, np.float32)}
        return self._observation, rewards, terminated, truncated, info

    def observe(self) -> Observation:
        return self._observation

    def state(self) -> dict[str, Any]:
        """Gymnasium has no way to save an environment."""
        return {}

    def load_state(self, state: dict[str, Any]) -> bool:
        return False

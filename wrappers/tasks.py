"""Other Gymnasium environments, among them the two small tasks of the textbook recipes."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import DtypeObservation, FlattenObservation, ReshapeObservation, TransformAction

from wrappers.errors import InputError
from wrappers.game import End

MAZE = ["SFFF", "FHFF", "FFGH", "HFFF"]  # start, floor, holes and the goal
MAZE_SHORTEST_PATH = 4
CARTPOLE_GOAL, CARTPOLE_CAP = 195, 200

Step = tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]


class Judged(gym.Wrapper):
    """Says in `info["end"]` how an episode went. Reaching the registered reward threshold counts as a clear."""

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        self.steps, self.total = 0, 0.0
        return self.env.reset(**options)[0], {}

    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, _ = self.env.step(action)
        self.steps += 1
        self.total += float(reward)
        if not (terminated or truncated):
            return observation, reward, False, False, {}
        reward, terminated, cleared = self.judge(float(reward), terminated)
        end = End.FLAG if cleared else End.DEATH if terminated else End.LIMIT
        return observation, reward, terminated, not terminated, {"end": int(end)}

    def judge(self, reward: float, terminated: bool) -> tuple[float, bool, bool]:
        """The last step's reward, whether that step is terminal, and whether the episode was a clear."""
        threshold = self.env.spec.reward_threshold if self.env.spec else None
        return reward, terminated, threshold is not None and self.total >= threshold


class CartPole(Judged):
    """Pays only at the end: 1 for lasting 195 steps, otherwise -1."""

    def __init__(self, **options: Any) -> None:
        env = gym.make("CartPole-v1", max_episode_steps=CARTPOLE_CAP, **options)
        super().__init__(gym.wrappers.TransformReward(env, lambda _: 0.0))

    def judge(self, reward: float, terminated: bool) -> tuple[float, bool, bool]:
        cleared = self.steps >= CARTPOLE_GOAL
        return (1.0 if cleared else -1.0), True, cleared


class Maze(Judged):
    """Sees its row and column. Pays 1 at the goal and -1 in a trap; only a shortest path is a clear."""

    def __init__(self, **options: Any) -> None:
        env = gym.make("FrozenLake-v1", desc=MAZE, is_slippery=False, **options)
        size = len(MAZE)
        place = gym.spaces.Box(-1, 1, (2,), np.float32)
        centered = lambda cell: np.array(divmod(cell, size), np.float32) / (size - 1) * 2 - 1  # noqa: E731
        super().__init__(gym.wrappers.TransformObservation(env, centered, place))

    def judge(self, reward: float, terminated: bool) -> tuple[float, bool, bool]:
        return reward or -float(terminated), terminated, reward > 0 and self.steps == MAZE_SHORTEST_PATH


TASKS = {"cartpole": CartPole, "maze": Maze}


def make_task(name: str, **options: Any) -> gym.Env:
    """One of TASKS or a Gymnasium id. Observations are float32 vectors, as stacks of one frame."""
    if ":" in name:  # Gymnasium would import that module, and the name may come from a stranger's checkpoint
        raise InputError(f"Cannot use {name!r}. Import its module yourself, then call mario_agent.cli.main.")
    try:
        env: gym.Env = TASKS[name](**options) if name in TASKS else Judged(gym.make(name, **options))
    except (gym.error.Error, ImportError) as error:
        raise InputError(f"Cannot make the environment {name!r}. {error}") from None
    actions = env.action_space
    if not isinstance(actions, gym.spaces.Discrete):
        raise InputError(f"{name} has {actions} as its actions. Choose an environment with discrete actions.")
    env = TransformAction(env, lambda action: int(action + actions.start), gym.spaces.Discrete(actions.n))
    env = DtypeObservation(FlattenObservation(env), np.float32)
    return ReshapeObservation(env, (1, gym.spaces.flatdim(env.observation_space)))


class TaskVectorEnv(SyncVectorEnv):
    """Has the attributes and the `info` that the stepping loop knows from MarioVectorEnv."""

    def __init__(self, name: str, num_envs: int, autoreset: bool = True) -> None:
        super().__init__([lambda: make_task(name)] * num_envs, autoreset_mode=AutoresetMode.SAME_STEP)
        self.stages = (name,)
        self.previous_action = np.zeros(num_envs, np.int64)
        self.playing = np.ones(num_envs, bool)
        self._autoreset = autoreset

    def reset(self, **options: Any) -> tuple[np.ndarray, dict[str, Any]]:
        self.playing[:] = True
        return super().reset(**options)

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = super().step(actions)
        zeros = np.zeros(self.num_envs, np.int64)
        info |= dict.fromkeys(("stage", "distance", "area", "x", "y", "stages_cleared"), zeros)
        info["end"] = info.get("final_info", {}).get("end", zeros) * self.playing
        self.newest = observations[:, -1].copy()
        for index in (terminated | truncated).nonzero()[0]:
            self.newest[index] = info["final_obs"][index][-1]
        if not self._autoreset:
            self.playing &= ~(terminated | truncated)
        return observations, rewards, terminated, truncated, info

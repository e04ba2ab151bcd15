"""The standard test: one life from the stage's start, idle frames, sticky buttons, the greedy action."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean
from typing import Any

import numpy as np
import torch

from mario_agent.agent import Agent, make_envs
from mario_agent.stepping import Episode, Purpose, Stepper, seed_for
from wrappers.env import MarioVectorEnv
from wrappers.game import End, parse_stages

BATCH = 50  # episodes played side by side. It is fixed, so that results do not depend on the cores.
Z_95 = 1.959964


def wilson_interval(clears: int, episodes: int) -> tuple[float, float]:
    """The 95% interval for a clear rate (Wilson, 1927)."""
    center = clears + Z_95**2 / 2
    spread = Z_95 * math.sqrt(clears * (episodes - clears) / episodes + Z_95**2 / 4)
    return max((center - spread) / (episodes + Z_95**2), 0.0), min((center + spread) / (episodes + Z_95**2), 1.0)


def count_clears(episodes: Iterable[Episode]) -> int:
    return sum(episode.end == End.FLAG for episode in episodes)


def by_stage(episodes: Iterable[Episode]) -> dict[str, list[Episode]]:
    groups: dict[str, list[Episode]] = {}
    for episode in episodes:
        groups.setdefault(episode.stage, []).append(episode)
    return dict(sorted(groups.items()))


def summarize(episodes: Sequence[Episode]) -> dict[str, Any]:
    clears = count_clears(episodes)
    return {
        "episodes": len(episodes),
        "clears": clears,
        "clear_rate": clears / len(episodes),
        "interval": wilson_interval(clears, len(episodes)),
        "distance": fmean(episode.distance for episode in episodes),
        "reward": fmean(episode.reward for episode in episodes),
        "ends": dict(Counter(End(episode.end).name.lower() for episode in episodes)),
    }


def evaluate(
    agent: Agent,
    episodes: int = 100,
    stage: str | None = None,
    *,
    seed: Sequence[int] = (0,),
    purpose: Purpose = Purpose.TEST,
    cores: int = 1,
    batch: int = BATCH,
    stop: Callable[[], bool] = lambda: False,
    **options: Any,
) -> list[Episode]:
    """Play `episodes` of each stage. There is no stuck rule unless `options` has one: the game's clock ends them.

    If `stop` cuts it short, the result is empty.
    """
    stage = stage or agent.settings.stage
    stages = 1 if agent.settings.env else len(parse_stages(stage))
    plan = np.repeat(np.arange(stages), episodes)
    stopping = False
    firsts = range(0, len(plan), batch)
    # A GPU is fed by one thread. Cores that have no batch of their own help with the emulation.
    players = min(cores, len(firsts)) if agent.network.device.type == "cpu" else 1
    options = {"patience": None, "threads": cores // players, **options}

    def play_batch(first: int) -> list[Episode]:
        todo = plan[first : first + batch]
        envs = make_envs(agent.settings, len(todo), autoreset=False, stage=stage, **options)
        if isinstance(envs, MarioVectorEnv):
            envs.next_start = lambda index: envs.stage_start(index, int(todo[index]))

        def greedy(observations: np.ndarray, previous: np.ndarray) -> dict[str, np.ndarray]:
            actions, games = np.zeros_like(previous), slice(None) if envs.playing.all() else envs.playing
            actions[games] = agent.network.predict(observations[games], previous[games])[0].argmax(axis=1)
            return {"action": actions}

        results: dict[int, Episode] = {}
        pressed: list[Any] = []
        observations, _ = envs.reset(seed=seed_for(purpose, *seed, first))
        for step in Stepper(envs, observations).play(greedy):
            pressed.append(step.info.get("buttons"))
            results |= step.ended
            if stopping or stop():
                break
        if isinstance(envs, MarioVectorEnv):
            frames = np.stack(pressed, axis=1)
            for index, episode in results.items():
                episode.buttons = bytes(int(envs.idle_frames[index])) + frames[index, : episode.steps].tobytes()
        envs.close()
        return [results[index] for index in sorted(results)]

    torch_threads = torch.get_num_threads()
    with ThreadPoolExecutor(players, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        try:
            played = [episode for part in pool.map(play_batch, firsts) for episode in part]
        finally:
            stopping = True  # on Ctrl-C, so that the other threads end too
    torch.set_num_threads(torch_threads)
    return [] if stop() else played

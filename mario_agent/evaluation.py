"""The standard test: one life from the stage's start, idle frames, sticky buttons, the greedy action."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import fmean
from typing import Any

import numpy as np
import torch

from mario_agent.agent import Agent
from mario_agent.environments import make_envs
from mario_agent.estimates import Estimates
from mario_agent.policies import Policy
from mario_agent.policies.look_ahead import LookAhead
from mario_agent.policies.networks import Greedy
from mario_agent.stepping import Episode, Purpose, Stepper, seed_for
from wrappers.game.buttons import pack_buttons
from wrappers.game.causes import CauseFinder, Failure
from wrappers.game.ends import End
from wrappers.game.stages import parse_stages
from wrappers.interface import Envs
from wrappers.threads import result_of

BATCH = 50  # episodes played side by side. It is fixed, so that results do not depend on the cores.
Z_95 = 1.959964


def wilson_interval(clears: int, episodes: int) -> tuple[float, float]:
    """The 95% interval for a clear rate (Wilson, 1927)."""
    center = clears + Z_95**2 / 2
    spread = Z_95 * math.sqrt(clears * (episodes - clears) / episodes + Z_95**2 / 4)
    return max((center - spread) / (episodes + Z_95**2), 0.0), min((center + spread) / (episodes + Z_95**2), 1.0)


def count_clears(episodes: Iterable[Episode]) -> int:
    return sum(episode.end == End.FLAG for episode in episodes)


def failures_of(episode: Episode) -> list[Failure]:
    """One if it was lost, or in a whole game one for each life. Only `play_episodes` looks for them, and in Mario."""
    return episode.facts.get("failures", [])


def count_causes(episodes: Iterable[Episode]) -> dict[str, int]:
    """The commonest first."""
    return dict(Counter(failure.cause for episode in episodes for failure in failures_of(episode)).most_common())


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
        "interval": list(wilson_interval(clears, len(episodes))),
        "distance": fmean(episode.distance for episode in episodes),
        "reward": fmean(episode.reward for episode in episodes),
        "ends": dict(Counter(End(episode.end).name.lower() for episode in episodes)),
        "causes": count_causes(episodes),
    }


def summarize_games(games: Sequence[Episode]) -> dict[str, Any]:
    cleared = [game.facts["stages_cleared"] for game in games]
    return {
        "games": len(games),
        "finished": count_clears(games),
        "mean_stages": fmean(cleared),
        "stages_cleared": cleared,
        "causes": count_causes(games),
    }


def record(episodes: Sequence[Episode]) -> dict[str, Any]:
    """What a report shows of a check. With the buttons, it can replay episodes and never needs the network."""
    stages = {}
    for stage, played in by_stage(episodes).items():
        best = max(played, key=lambda each: (each.end == End.FLAG, each.distance // 256, each.reward, -each.steps))
        lost = [(failure, episode.buttons) for episode in played for failure in failures_of(episode)]
        stages[stage] = summarize(played) | {
            "failures": [list(failure) for failure, _ in lost],
            "buttons": pack_buttons([best.buttons, *(buttons for _, buttons in lost)]),
        }
    return summarize(episodes) | {"stages": stages}


def play_episodes(
    agent: Agent,
    episodes: int = 100,
    stage: str | None = None,
    *,
    seed: Sequence[int] = (0,),
    purpose: Purpose = Purpose.TEST,
    cores: int = 1,
    batch: int = BATCH,
    stop: Callable[[], bool] = lambda: False,
    gamma: float | None = None,
    look_ahead: bool = False,
    **options: Any,
) -> list[Episode]:
    """Play `episodes` of each stage. There is no stuck rule unless `options` has one: the game's clock ends them.

    If `stop` cuts it short, the result is empty. With `gamma`, each episode also gets its `estimates`.
    """
    stage = stage or agent.settings.stage
    batch = 1 if look_ahead else batch  # its copies fill a batch of their own
    plan = np.repeat(np.arange(1 if agent.settings.env else len(parse_stages(stage))), episodes)
    firsts, stopping = range(0, len(plan), batch), False
    # A GPU is fed by one thread. Cores that have no batch of their own help with the emulation.
    players = min(cores, len(firsts)) if agent.network.device.type == "cpu" else 1
    options = {"stage": stage, "patience": None, "threads": cores // players, **options}

    def is_over() -> bool:
        return stopping or stop()

    def play_batch(first: int) -> list[Episode]:
        stages, batch_seed = plan[first : first + batch], seed_for(purpose, *seed, first)

        def begin(**changes: Any) -> Any:
            envs = make_envs(agent.settings, agent.parts, len(stages), autoreset=False, **options | changes)
            envs.reset(seed=batch_seed, options={"stage": stages})
            return envs

        with closing(begin()) as envs:
            if not look_ahead:
                return _play_out(envs, Greedy(agent.network, envs), is_over, gamma)
            # Look-ahead needs the fast engine. With the same seed, a twin on it meets the same noise.
            twin = begin(engine="fast")
            steps = Stepper(twin).play(LookAhead(agent.network, twin, batch_seed, is_over))
            return _play_out(envs, lambda _: next(steps).decision, is_over, gamma)

    torch_threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(players, initializer=torch.set_num_threads, initargs=(1,))
    try:
        jobs = [pool.submit(play_batch, first) for first in firsts]
        played = [episode for job in jobs for episode in result_of(job)]
    finally:
        stopping = True  # on Ctrl-C, so that the other threads end too
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(torch_threads)
    return [] if stop() else played


def _play_out(envs: Envs, policy: Policy, stop: Callable[[], bool], gamma: float | None) -> list[Episode]:
    """One episode of each game. Mario's come with their buttons and their failures."""
    episodes: dict[int, Episode] = {}
    pressed = []
    finder, estimates = None, None if gamma is None else Estimates(gamma)
    if simulator := getattr(envs, "simulator", None):
        finder = CauseFinder(envs.num_envs, simulator.setup.whole_game)
    for step in Stepper(envs).play(policy):
        if simulator and finder:
            pressed.append(step.info["buttons"])
            finder.observe(simulator.ram, step.info["end"])
        if estimates:
            estimates.observe(step)
            for index, episode in step.ended.items():
                episode.facts["estimates"] = estimates.of(index, episode)
        episodes |= step.ended
        if stop():
            break
    if finder:
        frames = np.stack(pressed, axis=1)
        for index, episode in episodes.items():
            episode.buttons = bytes(episode.facts["idle_frames"]) + frames[index, : episode.steps].tobytes()
            episode.facts["failures"] = finder.failures[index]
    return [episodes[index] for index in sorted(episodes)]

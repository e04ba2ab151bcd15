"""Plays the training games and writes what happens into the replay."""

from contextlib import closing, nullcontext
from copy import deepcopy
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mario_agent.agent import Envs, make_envs
from mario_agent.config import Settings
from mario_agent.learning.learner import Learner, copy_weights
from mario_agent.learning.probability import log_chance, sample
from mario_agent.learning.schedules import Clock
from mario_agent.routes import Routes, starts_along, trails_of
from mario_agent.stepping import Episode, Stepper
from mario_agent.training.curriculum import Curriculum
from wrappers.env import MarioVectorEnv


def make_training_envs(
    settings: Settings, routes: Routes, threads: int, rom: Path | None
) -> tuple[Envs, Curriculum | None]:
    quiet: dict[str, Any] = {} if settings.noise else {"sticky": 0, "max_idle_frames": 0}
    rewards = {"distance_reward", "waiting_cost", "near_miss_cost", "end_reward"}
    options = settings.model_dump(include={"engine", "patience", *rewards})
    make = partial(make_envs, settings, trails=trails_of(routes, rom), rom=rom, copy=False, **options, **quiet)
    envs = make(num_envs=settings.num_envs, threads=threads)
    if not isinstance(envs, MarioVectorEnv):
        return envs, None
    with closing(make(num_envs=1)) as guide:
        assert isinstance(guide, MarioVectorEnv)
        on_route = {
            index: starts_along(routes[stage], index, guide)
            for index, stage in enumerate(envs.stages)
            if stage in routes and settings.route_starts
        }
    return envs, Curriculum(envs, settings, on_route)


class Collector:
    """Has its own copy of the network, so that the learner can change the original meanwhile."""

    def __init__(self, envs: Envs, curriculum: Curriculum | None, learner: Learner, seed: int) -> None:
        self.envs, self._curriculum, self._learner = envs, curriculum, learner
        self.network = deepcopy(learner.network).requires_grad_(False)
        self.network.record_predictions()
        # On a GPU, acting goes ahead of the learner's work.
        self._stream = torch.cuda.Stream(priority=-1) if self.network.device.type == "cuda" else None
        self._random = np.random.default_rng([seed, 1])
        self._stepper = Stepper(envs, envs.reset(seed=seed)[0])
        self.exploration = 0.0  # the chance of an action other than the best, in the last step
        learner.replay.begin(self._stepper.observations)

    def refresh(self) -> None:
        """Take the learner's weights. Call between rounds."""
        copy_weights(self.network, self._learner.network)
        self._learner.feed.sync()
        if self._stream:
            self._stream.wait_stream(torch.cuda.default_stream())

    def collect(self, clock: Clock) -> list[Episode]:
        """One round. Returns the whole episodes that ended in it."""
        replay, feed = self._learner.replay, self._learner.feed

        def explore(_: np.ndarray, previous: np.ndarray) -> dict[str, np.ndarray]:
            scores, values = self.network.predict(feed.stacks(replay.current), previous)
            chances = self._learner.behavior(scores, clock)
            actions = sample(chances, self._random)
            self.exploration = 1 - float(chances.max(axis=1).mean())
            return {"action": actions, "log_probability": log_chance(chances, actions), "value": values}

        episodes: list[Episode] = []
        with torch.cuda.stream(self._stream) if self._stream else nullcontext():
            for step in islice(self._stepper.play(explore), self._learner.settings.rollout):
                replay.add(self.envs.newest, step.observations, **step.transition)
                feed.sync()
                episodes += self._curriculum.observe(step) if self._curriculum else step.ended.values()
        return episodes

    def state(self) -> dict[str, Any]:
        state: dict[str, Any] = {"random": self._random.bit_generator.state}
        if games := self._portable_games():
            envs, curriculum = games
            state["games"] = {
                "snapshot": envs.snapshot(),
                "random": envs.np_random.bit_generator.state,
                "curriculum": curriculum.state(),
                "totals": self._stepper.totals,
            }
        return state

    def restore(self, state: dict[str, Any]) -> None:
        """Call after the replay is restored. Games that could not be saved start new episodes."""
        self._random.bit_generator.state = state["random"]
        if "games" in state and (games := self._portable_games()):
            (envs, curriculum), saved = games, state["games"]
            envs.restore(slice(None), saved["snapshot"])
            envs.np_random.bit_generator.state = saved["random"]
            curriculum.restore(saved["curriculum"])
            self._stepper.totals[:] = saved["totals"]
        else:
            self._learner.replay.begin(self._stepper.observations)

    def _portable_games(self) -> tuple[MarioVectorEnv, Curriculum] | None:
        """Only the fast engine's state is plain arrays."""
        if isinstance(self.envs, MarioVectorEnv) and self._curriculum and self._learner.settings.engine == "fast":
            return self.envs, self._curriculum
        return None

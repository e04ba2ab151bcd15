"""Plays the training games and writes what happens into the replay."""

from contextlib import nullcontext
from itertools import islice
from typing import Any

import numpy as np
import torch

from mario_agent.algorithms.base import Algorithm
from mario_agent.algorithms.schedules import Clock
from mario_agent.networks.weights import copy_weights, frozen_copy
from mario_agent.policies import Decision
from mario_agent.policies.hesitation import Hesitation
from mario_agent.policies.networks import Exploring
from mario_agent.stepping import Episode, See, Stepper
from wrappers.interface import Envs
from wrappers.observations import Observation
from wrappers.vector import MarioVectorEnv


class Collector:
    """Has its own copy of the network, so that the algorithm can change the original meanwhile."""

    def __init__(self, envs: Envs, algorithm: Algorithm, seed: int, see: See) -> None:
        self.envs, self._algorithm = envs, algorithm
        self._stepper = Stepper(envs, see)
        self._network, self._clock = frozen_copy(algorithm.network), Clock()
        self._random = np.random.default_rng([seed, 1])
        self.policy = Exploring(self._network, self._probabilities, self._random)
        self._hesitation = Hesitation(envs, self._random) if isinstance(envs, MarioVectorEnv) else None
        # On a GPU, acting goes ahead of the learning.
        self._stream = torch.cuda.Stream(priority=-1) if self._network.device.type == "cuda" else None

    def take_weights(self) -> None:
        """Call between rounds."""
        copy_weights(self._network, self._algorithm.network)
        if self._stream:
            self._stream.wait_stream(torch.cuda.default_stream())

    def collect(self, clock: Clock) -> list[Episode]:
        """One round. Returns the episodes that ended in it, without those that began in mid-stage."""
        self._clock, episodes = clock, []
        replay, rollout = self._algorithm.replay, self._algorithm.settings.rollout
        with torch.cuda.stream(self._stream) if self._stream else nullcontext():
            if self._algorithm.settings.freeze_eyes and not replay.rows_written:  # they have their weights only now
                replay.begin(self._stepper.observe())
            for decision, observation, reward, terminated, truncated, info, ended in islice(
                self._stepper.play(self._decide), rollout
            ):
                extras = {name: decision[name] for name in replay.extras}
                replay.add(decision["action"], observation, reward, terminated, truncated, info, **extras)
                episodes += [episode for episode in ended.values() if not episode.facts.get("practice")]
        return episodes

    def _decide(self, observation: Observation) -> Decision:
        decision, rate = self.policy(observation), self._algorithm.hesitation(self._clock)
        if rate and self._hesitation:  # the steps before it are not to blame for how it turns out
            self._algorithm.replay.cut(self._hesitation.overrule(decision, rate))
        return decision

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        return self._algorithm.probabilities(scores, self._clock)

    def state(self) -> dict[str, Any]:
        state = {"random": self._random.bit_generator.state, "envs": self.envs.state(), "totals": self._stepper.totals}
        return state | ({"hesitation": self._hesitation.state()} if self._hesitation else {})

    def restore(self, state: dict[str, Any], has_replay: bool) -> None:
        """Call after the replay is restored, if it can be. Games that could not be saved start new episodes."""
        self._random.bit_generator.state = state["random"]
        episodes_go_on = self.envs.load_state(state["envs"])
        if episodes_go_on:
            self._stepper.totals[:] = state["totals"]
            if self._hesitation and "hesitation" in state:  # format 1 has none
                self._hesitation.restore(state["hesitation"])
        if not (episodes_go_on and has_replay):
            self._algorithm.replay.begin(self._stepper.observe())

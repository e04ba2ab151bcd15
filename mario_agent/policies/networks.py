"""Policies that ask a network."""

from collections.abc import Callable

import numpy as np

from mario_agent.accelerate.graphs import Predictor, graphed
from mario_agent.networks.network import Network
from mario_agent.policies import Decision
from mario_agent.probability import log_probability, sample
from wrappers.interface import Envs
from wrappers.observations import Observation


class Greedy:
    """The action with the highest score. The network is not asked about games that are over."""

    def __init__(self, network: Network, envs: Envs) -> None:
        self._network, self._envs = network, envs

    def __call__(self, observation: Observation) -> Decision:
        playing = self._envs.playing
        games = slice(None) if playing.all() else playing
        scores, predicted = self._network.predict({name: array[games] for name, array in observation.items()})
        actions, values = np.zeros(len(playing), np.int64), np.zeros(len(playing), np.float32)
        actions[games], values[games] = scores.argmax(axis=1), predicted
        return {"action": actions, "value": values}


class Exploring:
    """Draws each action by the probabilities that an algorithm makes of the scores."""

    def __init__(
        self, network: Network, probabilities: Callable[[np.ndarray], np.ndarray], random: np.random.Generator
    ) -> None:
        self._network, self._probabilities, self._random = network, probabilities, random
        self._predict = Predictor(graphed(network, network.device))
        self.exploration = 0.0  # the probability of an action other than the best, in the last step

    def __call__(self, observation: Observation) -> Decision:
        scores, values = self._predict(*self._network.inputs(observation))
        probabilities = self._probabilities(scores)
        actions = sample(probabilities, self._random)
        self.exploration = 1 - float(probabilities.max(axis=1).mean())
        return {"action": actions, "log_probability": log_probability(probabilities, actions), "value": values}

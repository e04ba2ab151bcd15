"""Look-ahead as a policy: a planner for each game."""

from collections.abc import Callable

import numpy as np

from mario_agent.networks.network import Network
from mario_agent.policies import Decision
from mario_agent.policies.look_ahead.futures import Copies
from mario_agent.policies.look_ahead.planner import Planner
from mario_agent.policies.look_ahead.plans import NETWORK
from mario_agent.policies.networks import Greedy
from wrappers.observations import Observation
from wrappers.vector import MarioVectorEnv


class LookAhead:
    """It reads `envs` only to copy their games. All its work is counted in steps, so `seed` fixes what it does."""

    def __init__(
        self, network: Network, envs: MarioVectorEnv, seed: int, stop: Callable[[], bool] = lambda: False
    ) -> None:
        """`stop` is asked during a long search, and cuts it short."""
        self._envs, self._greedy, self._stop = envs, Greedy(network, envs), stop
        [self._random] = np.random.default_rng(seed).spawn(1)  # not the stream that games with this seed draw from
        self._copies = Copies(network, envs.simulator.setup, envs.controller)
        self.planners: dict[int, Planner] = {}

    def __call__(self, observation: Observation) -> Decision:
        decision = self._greedy(observation)
        for game in self._envs.playing.nonzero()[0].tolist():
            if game not in self.planners or self.planners[game].is_outdated():
                self.planners[game] = Planner(self._envs, game, self._copies, self._random, self._stop)
            if (action := self.planners[game].decide()) != NETWORK:
                decision["action"][game] = action
        return decision

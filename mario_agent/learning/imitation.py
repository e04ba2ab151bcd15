"""A pull towards the actions of routes found by search, for the moves that chance would take too long to find."""

import numpy as np
from torch import Tensor
from torch.nn import functional

from mario_agent.learning.feed import make_feed
from mario_agent.learning.networks import Network
from mario_agent.learning.replay import Replay


class Imitation:
    def __init__(self, examples: Replay, network: Network) -> None:
        """`examples` holds one game's steps, and has not wrapped around."""
        self._steps, self._network = examples.steps[: examples.rows_written, 0], network
        self._feed = make_feed(examples, network.device)
        self._feed.sync()

    def sample(self, count: int, random: np.random.Generator) -> list[Tensor]:
        steps = self._steps[random.integers(len(self._steps), size=count)]
        stacks = self._feed.stacks(steps["observation"])
        return self._network.tensors(stacks, steps["previous_action"].copy(), steps["action"].copy())

    def loss(self, s_t: Tensor, a_tm1: Tensor, a_t: Tensor) -> Tensor:
        return functional.cross_entropy(self._network(s_t, a_tm1)[0], a_t)

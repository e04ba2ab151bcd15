"""What the algorithms share: a network, an optimizer and one gradient step."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mario_agent.config import Settings
from mario_agent.learning.feed import make_feed
from mario_agent.learning.graphs import graphed
from mario_agent.learning.networks import Network
from mario_agent.learning.optimizers import make_optimizers, restore_optimizer
from mario_agent.learning.replay import Replay, Window
from mario_agent.learning.schedules import Clock, annealing


class DivergedError(ArithmeticError):
    pass


@torch.no_grad()
def copy_weights(target: Network, source: Network) -> None:
    for theirs, ours in zip(target.parameters(), source.parameters(), strict=True):
        theirs.copy_(ours)


class Learner(ABC):
    def __init__(
        self, settings: Settings, network: Network, replay: Replay, random: np.random.Generator,
        share_gradients: Callable[[list[Any]], None] | None = None,
    ) -> None:  # fmt: skip
        """With `share_gradients`, several processes average their gradients before each step."""
        self.settings, self.network, self.replay, self.random = settings, network, replay, random
        self.feed = make_feed(replay, network.device)
        self.networks = {"online": network}
        self.average = network  # the weights that are checked, saved and shown
        if settings.averaging:
            self.average = self.networks["average"] = deepcopy(network).requires_grad_(False)
        self.parameters = list(network.parameters())
        self.counters: dict[str, float] = {}
        self._share_gradients = share_gradients
        self.descend = self._descend if share_gradients else graphed(self._descend, network.device)
        # What changes between updates is held in tensors, because a recorded graph would not see a number change.
        self.annealed = torch.ones((), device=network.device)
        self.optimizers = make_optimizers(settings.optimizer, network)

    @abstractmethod
    def behavior(self, scores: np.ndarray, clock: Clock) -> np.ndarray:
        """The probability of each action while training, from the network's scores."""

    @abstractmethod
    def ready(self, window: Window) -> bool:
        """Whether there is enough experience to learn from."""

    @abstractmethod
    def update(self, window: Window, clock: Clock) -> Tensor | None:
        """One round's gradient steps. Returns their mean loss, if there were any."""

    @abstractmethod
    def loss(self, *batch: Tensor) -> Sequence[Tensor]:
        """The loss on a batch, then anything else that `update` wants back from `descend`."""

    def learn(self, window: Window, clock: Clock) -> float | None:
        share = annealing(self.settings, clock)
        self.annealed.fill_(share)
        rate = self.settings.learning_rate * share
        for optimizer in self.optimizers.values():
            [group] = optimizer.param_groups
            group["lr"] = group["lr"].fill_(rate) if isinstance(group["lr"], Tensor) else rate
        loss = self.update(window, clock)
        if loss is None:
            return None
        # The head's bias shows a bad last step, which no loss has seen.
        value = float(loss + 0 * self.network.head.bias.detach().sum())
        if not np.isfinite(value):
            raise DivergedError(
                f"The loss became {value} at step {clock.steps:,}. The saved weights are from before that: "
                "start from them with --init and a lower --learning-rate."
            )
        if self.settings.averaging:
            self._update_average()
        return value

    @torch.no_grad()
    def _update_average(self) -> None:
        """Each update jolts the policy. A moving average of the weights keeps the progress and loses the jolts."""
        self.counters["rounds"] = rounds = self.counters.get("rounds", 0) + 1
        newest = min(1 / (self.settings.averaging * rounds), 1)
        for average, weights in zip(self.average.parameters(), self.parameters, strict=True):
            average.lerp_(weights, newest)

    def _descend(self, *batch: Tensor) -> Sequence[Tensor]:
        """One gradient step."""
        loss, *more = self.loss(*batch)
        for optimizer in self.optimizers.values():
            optimizer.zero_grad()
        loss.backward()
        if self._share_gradients:
            self._share_gradients(self.parameters)
        if self.settings.max_grad_norm:
            torch.nn.utils.clip_grad_norm_(self.parameters, self.settings.max_grad_norm, foreach=True)
        for optimizer in self.optimizers.values():
            optimizer.step()
        return loss.detach(), *more

    def state(self) -> dict[str, Any]:
        networks = {name: dict(network.state_dict()) for name, network in self.networks.items()}
        return {"networks": networks, "counters": self.counters} | {
            name: {str(index): values for index, values in optimizer.state_dict()["state"].items()}
            for name, optimizer in self.optimizers.items()
        }

    def restore(self, state: dict[str, Any]) -> None:
        for name, network in self.networks.items():
            network.load_state_dict({key: torch.as_tensor(value) for key, value in state["networks"][name].items()})
        for name, optimizer in self.optimizers.items():
            restore_optimizer(optimizer, state[name])
        self.counters = dict(state["counters"])

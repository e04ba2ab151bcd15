"""What the algorithms share: a network, an optimizer, the gradient step, and the average that becomes the agent."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from mario_agent.accelerate.graphs import graphed
from mario_agent.accelerate.halves import backward
from mario_agent.algorithms.optimizers import make_optimizers, restore_optimizer
from mario_agent.algorithms.schedules import Clock, annealing
from mario_agent.algorithms.settings import Learning
from mario_agent.networks.network import Head, Network
from mario_agent.networks.weights import blend_weights, frozen_copy
from mario_agent.replay import Replay


class DivergedError(ArithmeticError):
    pass


class Algorithm[S: Learning](ABC):
    """A subclass writes `head`, `probabilities`, `update` and `loss`."""

    presets: ClassVar[str] = ""  # the table of each preset that holds its defaults
    own_settings: ClassVar[type[Learning]] = Learning  # those that it heeds
    needs_teacher: ClassVar[bool] = False  # if so, its games also give the state, and it has a `learn_from`
    extras: ClassVar[dict[str, Any]] = {}  # what the replay keeps of each decision: "log_probability", "value"

    def __init__(
        self, settings: S, network: Network, replay: Replay, random: np.random.Generator,
        share_gradients: Callable[[list[Any]], None] | None = None,
    ) -> None:  # fmt: skip
        """With `share_gradients`, several processes average their gradients before each step."""
        self.settings, self.network, self.replay, self.random = settings, network, replay, random
        self.networks = {"online": network}  # these and the counters are saved and resumed
        self.counters: dict[str, float] = {}
        self.average = network  # the weights that are checked, saved and shown
        if settings.averaging:
            self.average = self.networks["average"] = frozen_copy(network)
        self.parameters = [weights for weights in network.parameters() if weights.requires_grad]
        self.optimizers = self.make_optimizers()
        # What changes between gradient steps is held in tensors, because a CUDA graph would not see a number change.
        self.annealed = torch.ones((), device=network.device)
        self._share_gradients = share_gradients
        self._step = self._step_on_device if share_gradients else graphed(self._step_on_device, network.device)

    @classmethod
    @abstractmethod
    def head(cls, settings: S) -> Head:
        """What its network puts out."""

    @classmethod
    def replay_size(cls, settings: S) -> int:
        """The transitions that it keeps: by default, the newest round's."""
        return settings.round_size

    @classmethod
    def replay_share(cls, settings: S) -> float:
        """Of the run so far, the most that it keeps."""
        return 1.0

    @classmethod
    def predicts_motion(cls, settings: Any) -> bool:
        """If so, its batches have the labels of `motion.py`."""
        return False

    @abstractmethod
    def probabilities(self, scores: np.ndarray, clock: Clock) -> np.ndarray:
        """Of each action while training, from the network's scores."""

    def hesitation(self, clock: Clock) -> float:
        """The rate for `policies/hesitation.py`, which only an off-policy algorithm can learn from."""
        return 0.0

    def ready(self) -> bool:
        """Whether there is enough experience to learn from."""
        return len(self.replay) >= self.settings.round_size

    @abstractmethod
    def update(self, clock: Clock) -> list[Tensor]:
        """One round's gradient steps. Returns their losses."""

    @abstractmethod
    def loss(self, batch: Any) -> Sequence[Tensor]:
        """The loss on a batch, then anything else that `update` wants back from `gradient_step`."""

    def make_optimizers(self) -> dict[str, torch.optim.Optimizer]:
        return make_optimizers(self.settings.optimizer, self.network, self.settings.batch_size)

    def gradient_step(self, batch: Any) -> Sequence[Tensor]:
        """`batch` is a named tuple. `loss` gets its arrays as tensors, and its observations as the network's inputs."""
        network = self.network
        fields = (network.inputs(field) if isinstance(field, dict) else network.tensor(field) for field in batch)
        return self._step(batch._make(fields))

    def _step_on_device(self, batch: Any) -> Sequence[Tensor]:
        for optimizer in self.optimizers.values():
            optimizer.zero_grad()
        self.network.train()
        results = backward(self.loss, batch, self.parameters)  # self.loss(batch), then loss.backward()
        self.network.eval()
        if self._share_gradients:
            self._share_gradients(self.parameters)
        if self.settings.max_grad_norm:
            torch.nn.utils.clip_grad_norm_(self.parameters, self.settings.max_grad_norm)
        for optimizer in self.optimizers.values():
            optimizer.step()
        return results

    def learn(self, clock: Clock) -> float | None:
        """One round: set the learning rate, update, and average. Returns the mean loss, if there was one."""
        self._anneal(self.share_of_rate(clock))
        losses = self.update(clock)
        if not losses:
            return None
        # The head's bias shows a bad last step, which no loss has seen.
        loss = float(torch.stack(losses).mean() + 0 * self.network.head.bias.detach().sum())
        if not np.isfinite(loss):
            raise DivergedError(
                f"The loss became {loss} at step {clock.steps:,}. The saved weights are from before that: "
                "start from them with --init and a lower --learning-rate."
            )
        if self.settings.averaging:
            # Each update jolts the policy. A moving average of the weights keeps the progress and loses the jolts.
            self.counters["rounds"] = rounds = self.counters.get("rounds", 0) + 1
            blend_weights(self.average, self.network, min(1 / (self.settings.averaging * rounds), 1))
        return loss

    def share_of_rate(self, clock: Clock) -> float:
        """Of the learning rate, and of any entropy bonus."""
        return annealing(self.settings, clock)

    def _anneal(self, share: float) -> None:
        self.annealed.fill_(share)
        for optimizer in self.optimizers.values():
            [group] = optimizer.param_groups
            rate = self.settings.learning_rate * share * group.get("share_of_rate", 1)
            group["lr"] = group["lr"].fill_(rate) if isinstance(group["lr"], Tensor) else rate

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

"""DQN (Mnih et al., 2015) and Double DQN (van Hasselt et al., 2016).

The online network learns to predict a target: the reward, plus what the next observation is worth.
That worth comes from the target network, a copy that stands still between two syncs.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mario_agent.algorithms.motion import MotionHead
from mario_agent.algorithms.off_policy import OffPolicy
from mario_agent.algorithms.optimizers import make_optimizers
from mario_agent.algorithms.priorities import Priorities
from mario_agent.algorithms.schedules import Clock, epsilon, gamma, is_late
from mario_agent.algorithms.settings import DQNSettings
from mario_agent.networks.network import Head
from mario_agent.networks.weights import copy_weights, frozen_copy
from mario_agent.probability import softmax
from mario_agent.replay import Batch


def pick(q: Tensor, actions: Tensor) -> Tensor:
    """From Q-values (batch, actions), those of the given actions."""
    return q.gather(1, actions[:, None])[:, 0]


def action_gap(q: Tensor, actions: Tensor) -> Tensor:
    """How far each action trails the best.

    Advantage learning (Bellemare et al., 2016) adds a share of this to the estimate, so that the network learns
    to score that action lower. Four frames of one button or another differ little in value, and widening the gap
    lifts it above the noise.
    """
    return q.amax(dim=1) - pick(q, actions)


class DQN(OffPolicy[DQNSettings]):
    presets, own_settings = "dqn", DQNSettings

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.target = self.networks["target"] = frozen_copy(self.network)
        self.priorities = Priorities(self.replay, self.settings.priority) if self.settings.priority else None
        self.counters = {"updates": 0, "synced_at": 0}
        self.motion = self._add_motion_head() if self.predicts_motion(self.settings) else None

    def update(self, clock: Clock) -> list[Tensor]:
        settings, losses = self.settings, []
        source = self.priorities or self.replay
        for size in self.batches_due(clock):
            batch = source.sample(size, self.random, gamma(settings, clock), settings.n_step)
            loss, td_error = self.gradient_step(batch)
            if self.priorities:
                self.priorities.update(td_error.cpu().numpy())
            self.counters["updates"] += 1
            self.sync_target(clock)
            losses.append(loss)
        return losses

    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The loss on a batch of transitions, and each one's TD error."""
        network = self.network
        embedding = network.embed(*batch.observation)
        q, _ = network.decide(embedding)
        with torch.no_grad():
            target = batch.reward + batch.discount * network.as_value(self.next_value(batch))
            gap = self.settings.action_gap * action_gap(q, batch.action)
        estimate = pick(q, batch.action) + gap
        loss = (batch.weight * self.td_loss(estimate, target)).mean()
        if self.motion:
            loss = loss + self.settings.motion_weight * self.motion.loss(embedding, batch.label)
        return loss, target - network.as_value(estimate.detach())

    def td_loss(self, estimate: Tensor, target: Tensor) -> Tensor:
        if self.network.value_is_probability:  # the estimate is a logit
            return functional.binary_cross_entropy_with_logits(estimate, target, reduction="none")
        measure = functional.huber_loss if self.settings.loss == "huber" else functional.mse_loss
        return measure(estimate, target, reduction="none")

    def next_value(self, batch: Batch) -> Tensor:
        """The target network both picks the next action and says what it is worth."""
        next_q, _ = self.target(*batch.next_observation)
        return next_q.amax(dim=1)

    def sync_target(self, clock: Clock) -> None:
        now = self.counters["updates"] if self.settings.target_sync_unit == "updates" else clock.episodes
        if now - self.counters["synced_at"] >= self.settings.target_sync:
            copy_weights(self.target, self.network)
            self.counters["synced_at"] = now

    def probabilities(self, scores: np.ndarray, clock: Clock) -> np.ndarray:
        """A softmax over the Q-values, which is greedy at a temperature of 0, and with epsilon a random action."""
        temperature, at_random = max(self.settings.temperature, 1e-12), epsilon(self.settings, clock)
        return (1 - at_random) * softmax(scores / temperature) + at_random / scores.shape[1]

    def hesitation(self, clock: Clock) -> float:
        """An easy stage is done sooner without it."""
        is_due = self.network.value_is_probability and is_late(self.settings, clock)
        return self.settings.hesitation if is_due else 0.0

    @classmethod
    def head(cls, settings: DQNSettings) -> Head:
        return "dueling" if settings.dueling else "q"

    @classmethod
    def predicts_motion(cls, settings: Any) -> bool:
        """Only a network that learns to see Mario has anything to gain."""
        return bool(settings.motion_weight) and not (settings.env or settings.reads_ram or settings.freeze_eyes)

    def _add_motion_head(self) -> MotionHead:
        head = MotionHead(self.network.features.out_features).to(self.network.device)
        weights = list(head.parameters())
        self.parameters += weights
        [adam] = make_optimizers("adam", self.network, self.settings.batch_size, weights).values()
        self.optimizers["motion"] = adam
        return head

    def state(self) -> dict[str, Any]:
        state = super().state()
        if self.priorities:
            state["priorities"] = self.priorities.state()
        if self.motion:
            state["motion_head"] = dict(self.motion.state_dict())
        return state

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        if self.priorities:
            self.priorities.restore(state["priorities"])
        if self.motion:
            self.motion.load_state_dict({key: torch.as_tensor(value) for key, value in state["motion_head"].items()})


class DoubleDQN(DQN):
    def next_value(self, batch: Batch) -> Tensor:
        """The online network picks the action. A maximum over one network's noisy values would be too high."""
        next_q, _ = self.target(*batch.next_observation)
        online_next_q, _ = self.network(*batch.next_observation)
        return pick(next_q, online_next_q.argmax(dim=1))

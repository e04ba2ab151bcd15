"""Proximal policy optimization (Schulman et al., 2017)."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mario_agent.algorithms.base import Algorithm
from mario_agent.algorithms.schedules import Clock, gamma, is_early, minibatches
from mario_agent.algorithms.settings import PPOSettings
from mario_agent.networks.network import Head
from mario_agent.probability import log_probability, softmax
from mario_agent.returns import generalized_advantages

LARGEST_WEIGHT = 2


class Minibatch(NamedTuple):
    observation: Any
    action: Any
    old_log_probability: Any
    advantage: Any
    value_target: Any


def clipped_surrogate(log_p: Tensor, old_log_p: Tensor, advantage: Tensor, clip: float) -> Tensor:
    """The objective to raise: an action's advantage, for as long as its probability has moved little."""
    ratio = (log_p - old_log_p).exp()
    return torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).mean()


class PPO(Algorithm[PPOSettings]):
    presets, own_settings = "ppo", PPOSettings
    extras: ClassVar[dict[str, Any]] = {"log_probability": np.float32, "value": np.float32}

    def update(self, clock: Clock) -> list[Tensor]:
        settings = self.settings
        rollout = self.replay.newest(settings.rollout)
        steps = rollout.reshape(-1)
        weights = self.correct_for_lag(steps) if settings.overlap else np.float32(1)
        advantages = self.advantages(rollout, gamma(settings, clock)).ravel()
        value_targets = advantages + steps["value"]
        advantages = weights * (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        losses = []
        for _ in range(settings.epochs):
            order = self.random.permutation(len(steps))
            for chosen in np.array_split(order, minibatches(settings, clock)):
                batch = Minibatch(
                    observation=self.replay.observations(steps["observation"][chosen]),
                    action=steps["action"][chosen],
                    old_log_probability=steps["log_probability"][chosen],
                    advantage=advantages[chosen],
                    value_target=value_targets[chosen],
                )
                losses.append(self.gradient_step(batch)[0])
        return losses

    def loss(self, batch: Minibatch) -> tuple[Tensor]:
        settings = self.settings
        logits, value = self.network(*batch.observation)
        log_p = logits.log_softmax(dim=1)
        log_p_taken = log_p.gather(1, batch.action[:, None])[:, 0]
        gain = clipped_surrogate(log_p_taken, batch.old_log_probability, batch.advantage, settings.clip)
        entropy = -(log_p.exp() * log_p).sum(dim=1).mean()
        value_error = self.network.value_loss(value, batch.value_target)
        return (settings.value_weight * value_error - gain - settings.entropy * self.annealed * entropy,)

    def advantages(self, rollout: np.ndarray, gamma: float) -> np.ndarray:
        """Values were noted while playing, except after the rollout's last step and after a time limit."""
        truncated = rollout["done"] & (rollout["discount"] > 0)
        missing = truncated.copy()
        missing[-1] = True
        next_values = np.zeros(rollout.shape, np.float32)
        _, next_values[missing] = self.network.predict(self.replay.observations(rollout["next_observation"][missing]))
        return generalized_advantages(
            rollout["reward"],
            rollout["value"],
            rollout["done"],
            last_value=next_values[-1],
            gamma=gamma,
            lambda_=self.settings.gae_lambda,
            bootstrap_t=next_values * truncated,
            discount_t=rollout["discount"],
        )

    def correct_for_lag(self, steps: np.ndarray) -> np.ndarray:
        """With overlap, the rollout was played by the network of a round ago, and would be clipped from the start.

        So put today's probabilities and values into `steps`, and return importance weights for the
        difference (the decoupled objective of Hilton et al., 2022).
        """
        as_played = steps["log_probability"].copy()
        for start in range(0, len(steps), self.settings.batch_size):
            part = steps[start : start + self.settings.batch_size]
            logits, part["value"] = self.network.predict(self.replay.observations(part["observation"]))
            part["log_probability"] = log_probability(softmax(logits), part["action"])
        return np.minimum(np.exp(steps["log_probability"] - as_played), LARGEST_WEIGHT)

    def share_of_rate(self, clock: Clock) -> float:
        """The early cycle's minibatches are half the size, and so are its steps."""
        return super().share_of_rate(clock) / (2 if is_early(self.settings, clock.steps) else 1)

    def probabilities(self, scores: np.ndarray, clock: Clock) -> np.ndarray:
        return softmax(scores)

    @classmethod
    def head(cls, settings: PPOSettings) -> Head:
        return "policy"

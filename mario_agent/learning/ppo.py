"""Proximal policy optimization (Schulman et al., 2017)."""

import numpy as np
import torch
from torch import Tensor

from mario_agent.learning.learner import Learner
from mario_agent.learning.probability import log_chance, softmax
from mario_agent.learning.replay import Window
from mario_agent.learning.returns import generalized_advantages
from mario_agent.learning.schedules import Clock

LARGEST_WEIGHT = 2


def clipped_surrogate(log_p_t: Tensor, old_log_p_t: Tensor, advantage_t: Tensor, clip: float) -> Tensor:
    """The objective to raise: an action's advantage, for as long as its probability has moved little."""
    ratio = (log_p_t - old_log_p_t).exp()
    return torch.minimum(ratio * advantage_t, ratio.clamp(1 - clip, 1 + clip) * advantage_t).mean()


class PPO(Learner):
    def behavior(self, scores: np.ndarray, clock: Clock) -> np.ndarray:
        return softmax(scores)

    def ready(self, window: Window) -> bool:
        return window.rows >= self.settings.rollout

    def update(self, window: Window, clock: Clock) -> Tensor:
        settings = self.settings
        rows = np.arange(window.end_row - settings.rollout, window.end_row)
        steps = self.replay.read(rows[:, None], np.arange(self.replay.envs))
        weights = self._catch_up(steps.reshape(-1)) if settings.overlap else np.float32(1)
        advantages = self._advantages(steps).ravel()
        steps = steps.ravel()
        returns = advantages + steps["value"]
        advantages = weights * (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        columns = (steps["previous_action"], steps["action"], steps["log_probability"], advantages, returns)

        losses: list[Tensor] = []
        for _ in range(settings.epochs):
            order = self.random.permutation(len(steps))
            for batch in np.array_split(order, max(len(order) // settings.batch_size, 1)):
                tensors = self.network.tensors(*(column[batch] for column in columns))
                losses += self.descend(self.feed.stacks(steps["observation"][batch]), *tensors)
        return torch.stack(losses).mean()

    def loss(self, *batch: Tensor) -> tuple[Tensor]:
        s_t, a_tm1, a_t, old_log_p_t, advantage_t, return_t = batch
        settings = self.settings
        logits, v_t = self.network(s_t, a_tm1)
        log_p = logits.log_softmax(dim=1)
        gain = clipped_surrogate(log_p.gather(1, a_t[:, None])[:, 0], old_log_p_t, advantage_t, settings.clip)
        entropy = -(log_p.exp() * log_p).sum(dim=1).mean()
        value_error = torch.nn.functional.mse_loss(v_t, return_t)
        return (settings.value_weight * value_error - gain - settings.entropy * self.annealed * entropy,)

    def _catch_up(self, steps: np.ndarray) -> np.ndarray:
        """With overlap, the rollout was played by the network of a round ago, and would be clipped from the start.

        So put today's probabilities and values into `steps`, and return importance weights for the
        difference (the decoupled objective of Hilton et al., 2022).
        """
        played = steps["log_probability"].copy()
        for start in range(0, len(steps), self.settings.batch_size):
            batch = steps[start : start + self.settings.batch_size]
            observations = self.feed.stacks(batch["observation"])
            logits, batch["value"] = self.network.predict(observations, batch["previous_action"].copy())
            batch["log_probability"] = log_chance(softmax(logits), batch["action"])
        return np.minimum(np.exp(steps["log_probability"] - played), LARGEST_WEIGHT)

    def _advantages(self, steps: np.ndarray) -> np.ndarray:
        """Values were noted while playing, except after the round's last step and after a time limit."""
        truncated = steps["done"] & ~steps["terminated"]
        missing = truncated.copy()
        missing[-1] = True
        next_values = np.zeros(steps.shape, np.float32)
        last = steps[missing]
        _, next_values[missing] = self.network.predict(
            self.feed.stacks(last["next_observation"]), last["action"].copy()
        )
        gamma, lambda_ = self.settings.gamma, self.settings.gae_lambda
        return generalized_advantages(
            steps["reward"],
            steps["value"],
            steps["done"],
            next_values[-1],
            gamma,
            lambda_,
            next_values * truncated,
        )

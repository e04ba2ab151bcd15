"""Proximal policy optimization (Schulman et al., 2017)."""

import numpy as np
import torch
from torch import Tensor

from mario_agent.learning.learner import Learner
from mario_agent.learning.probability import softmax
from mario_agent.learning.replay import Window
from mario_agent.learning.returns import generalized_advantages
from mario_agent.learning.schedules import Clock, annealing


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
        import os

        w = 1
        if os.environ.get("DEC"):
            flat = steps.reshape(-1)
            for i in range(0, len(flat), 128):
                part = flat[i : i + 128]
                lg, part["value"] = self.network.predict(
                    self.replay.stacks(part["observation"]), part["previous_action"].copy()
                )
                lp = np.log(softmax(lg)[np.arange(len(lg)), part["action"]] + 1e-12)
                part["reward"], old = part["reward"], part["log_probability"].copy()
                part["log_probability"] = lp
                w = np.append(w if i else [], np.minimum(np.exp(lp - old), 2)).astype(np.float32)
        advantages = self._advantages(steps).ravel()
        steps = steps.ravel()
        returns = advantages + steps["value"]
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8) * w
        columns = (steps["previous_action"], steps["action"], steps["log_probability"], advantages, returns)
        entropy_weight = settings.entropy * annealing(settings, clock)

        losses = []
        for _ in range(settings.epochs):
            order = self.random.permutation(len(steps))
            for batch in np.array_split(order, max(len(order) // settings.batch_size, 1)):
                s_t, a_tm1, a_t, old_log_p_t, advantage_t, return_t = self.network.tensors(
                    self.replay.stacks(steps["observation"][batch]), *(column[batch] for column in columns)
                )
                logits, v_t = self.network(s_t, a_tm1)
                log_p = logits.log_softmax(dim=1)
                gain = clipped_surrogate(
                    log_p.gather(1, a_t[:, None])[:, 0], old_log_p_t, advantage_t, settings.clip
                )
                entropy = -(log_p.exp() * log_p).sum(dim=1).mean()
                value_error = torch.nn.functional.mse_loss(v_t, return_t)
                losses.append(
                    self.descend(settings.value_weight * value_error - gain - entropy_weight * entropy)
                )
        return torch.stack(losses).mean()

    def _advantages(self, steps: np.ndarray) -> np.ndarray:
        """Values were noted while playing, except after the round's last step and after a time limit."""
        truncated = steps["done"] & ~steps["terminated"]
        missing = truncated.copy()
        missing[-1] = True
        next_values = np.zeros(steps.shape, np.float32)
        last = steps[missing]
        _, next_values[missing] = self.network.predict(
            self.replay.stacks(last["next_observation"]), last["action"].copy()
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

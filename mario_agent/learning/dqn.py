"""DQN (Mnih et al., 2015) and Double DQN (van Hasselt et al., 2016)."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mario_agent.learning.learner import Learner, copy_weights
from mario_agent.learning.priorities import Priorities
from mario_agent.learning.probability import softmax
from mario_agent.learning.replay import Window
from mario_agent.learning.returns import n_step_return
from mario_agent.learning.schedules import Clock, epsilon


def pick(q: Tensor, actions: Tensor) -> Tensor:
    return q.gather(1, actions[:, None])[:, 0]


def q_target(r_t: Tensor, discount_t: Tensor, q_t_value: Tensor, q_t_selector: Tensor) -> Tensor:
    """One set of Q-values (batch, actions) picks the next action, and another says what it is worth.

    DQN uses the target network for both. Double DQN picks with the online network.
    """
    return r_t + discount_t * pick(q_t_value, q_t_selector.argmax(dim=1))


def action_gap(q_tm1: Tensor, a_tm1: Tensor) -> Tensor:
    """How far the action taken trails the best.

    Advantage learning (Bellemare et al., 2016) takes a share of this off the target. Four frames of
    one button or another differ little in value, and widening the gap lifts it above the noise.
    """
    return q_tm1.amax(dim=1) - pick(q_tm1, a_tm1)


class DQN(Learner):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.target = self.networks["target"] = deepcopy(self.network).requires_grad_(False)
        self.priorities = Priorities(self.replay.steps.shape, self.settings.priority)
        self.counters = {"updates": 0, "updates_due": 0.0, "synced_at": 0}

    def behavior(self, scores: np.ndarray, clock: Clock) -> np.ndarray:
        temperature = max(self.settings.temperature, 1e-12)
        chance = epsilon(self.settings, clock)
        return (1 - chance) * softmax(scores / temperature) + chance / scores.shape[1]

    def ready(self, window: Window) -> bool:
        return window.rows > 0 and window.end_row * self.replay.envs >= self.settings.warmup

    def update(self, window: Window, clock: Clock) -> Tensor | None:
        settings, counters = self.settings, self.counters
        due = counters["updates_due"] + settings.round_size / settings.learn_every
        updates, counters["updates_due"] = int(due), due % 1
        if not updates:
            return None

        # Sampling the whole round at once keeps NumPy's overhead out of the loop.
        rows, envs, weights = self.priorities.sample(window, updates * settings.batch_size, self.random)
        ahead = rows + np.arange(settings.n_step)[:, None]
        steps = self.replay.read(ahead, envs)
        stop = steps["done"] | (ahead >= window.end_row - 1)
        rewards = np.where(ahead < window.end_row, steps["reward"], 0)
        r_t, discount_t, last = n_step_return(rewards, steps["terminated"], stop, settings.gamma)
        first, final = steps[0], steps[last, np.arange(len(last))]
        columns = (first["previous_action"], first["action"], r_t, discount_t, final["action"], weights)
        tensors = self.network.tensors(*map(np.array, columns))

        losses, errors = [], []
        for start in range(0, len(rows), settings.batch_size):
            batch = slice(start, start + settings.batch_size)
            stacks = map(self.feed.stacks, (first["observation"][batch], final["next_observation"][batch]))
            loss, error = self.descend(*stacks, *(tensor[batch] for tensor in tensors))
            losses.append(loss)
            errors.append(error)
            counters["updates"] += 1
            now = counters["updates"] if settings.target_sync_unit == "updates" else clock.episodes
            if now - counters["synced_at"] >= settings.target_sync:
                copy_weights(self.target, self.network)
                counters["synced_at"] = now
        if settings.priority:
            self.priorities.update(rows, envs, torch.cat(errors).cpu().numpy())
        return torch.stack(losses).mean()

    def loss(self, *batch: Tensor) -> tuple[Tensor, Tensor]:
        """The loss on a batch of n-step transitions, and each one's TD error."""
        s_tm1, s_t, a_tm2, a_tm1, r_t, discount_t, a_before_t, weights = batch
        q_tm1, _ = self.network(s_tm1, a_tm2)
        with torch.no_grad():
            q_t_value, _ = self.target(s_t, a_before_t)
            q_t_selector = self.network(s_t, a_before_t)[0] if self.settings.algo == "ddqn" else q_t_value
            target = q_target(r_t, discount_t, q_t_value, q_t_selector)
            target -= self.settings.action_gap * action_gap(q_tm1, a_tm1)
        estimate = pick(q_tm1, a_tm1)
        measure = functional.huber_loss if self.settings.loss == "huber" else functional.mse_loss
        return (weights * measure(estimate, target, reduction="none")).mean(), target - estimate.detach()

    def state(self) -> dict[str, Any]:
        return super().state() | ({"priorities": self.priorities.state()} if self.settings.priority else {})

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        if "priorities" in state:
            self.priorities.restore(state["priorities"])

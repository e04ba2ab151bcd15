"""Distillation: the pixel network plays, and a teacher that reads the game's state labels every state that it meets.

Labelling the student's own states, not the teacher's, shows it how to recover from its mistakes (Ross et al., 2011).
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mario_agent.algorithms.off_policy import OffPolicy
from mario_agent.algorithms.optimizers import make_optimizers
from mario_agent.algorithms.schedules import Clock
from mario_agent.algorithms.settings import DistillSettings
from mario_agent.networks.eyes import reading_loss
from mario_agent.networks.network import Head, Network
from mario_agent.networks.student import Student
from mario_agent.networks.weights import frozen_copy
from mario_agent.probability import softmax

READING_WEIGHT = 0.3
COPY_RATE = 0.03  # the share of the learning rate for the layers that began as the teacher's


class Lesson(NamedTuple):
    observation: Any
    state: Any
    previous_action: Any


class Distill(OffPolicy[DistillSettings]):
    presets, own_settings, needs_teacher = "distill", DistillSettings, True

    def learn_from(self, teacher: Network, copy_it: bool) -> None:
        self.teacher = frozen_copy(teacher).to(self.network.device)
        for network in self.networks.values() if copy_it and isinstance(self.network, Student) else ():
            network.load_state_dict(teacher.state_dict(), strict=False)  # all but the eyes

    def update(self, clock: Clock) -> list[Tensor]:
        losses = []
        for size in self.batches_due(clock):
            seen = self.replay.sample_observations(size, self.random)
            losses.append(self.gradient_step(Lesson(seen, seen["state"], seen["previous_action"]))[0])
        return losses

    def loss(self, batch: Lesson) -> tuple[Tensor]:
        network = self.network
        with torch.no_grad():
            teacher_logits, teacher_value = self.teacher(batch.state, batch.previous_action)
        if isinstance(network, Student):
            reading = network.read(*batch.observation)
            logits, value = network.act_on(reading, batch.previous_action)
            misreading = READING_WEIGHT * reading_loss(reading, batch.state, focus=batch.observation[-1])
        else:  # any other network learns from the teacher's choices alone
            (logits, value), misreading = network(*batch.observation), torch.zeros_like(self.annealed)
        divergence = functional.kl_div(logits.log_softmax(dim=1), teacher_logits.softmax(dim=1), reduction="batchmean")
        return (divergence + network.value_loss(value, teacher_value) + misreading,)

    def probabilities(self, scores: np.ndarray, clock: Clock) -> np.ndarray:
        return softmax(scores)

    @classmethod
    def head(cls, settings: DistillSettings) -> Head:
        return "policy"

    def make_optimizers(self) -> dict[str, torch.optim.Optimizer]:
        if not isinstance(self.network, Student):
            return super().make_optimizers()
        eyes = list(self.network.eyes.parameters())
        copied = [weights for weights in self.parameters if weights not in set(eyes)]
        batch_size = self.settings.batch_size
        copy_optimizer = make_optimizers("adam", self.network, batch_size, copied)["optimizer"]
        copy_optimizer.param_groups[0]["share_of_rate"] = COPY_RATE
        return make_optimizers(self.settings.optimizer, self.network, batch_size, eyes) | {"copy": copy_optimizer}

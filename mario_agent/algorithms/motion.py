"""A second loss, an auxiliary task (Jaderberg et al., 2017): say how Mario and the objects nearest to him move.

A reward is one noisy number, and slow to show a network what matters in a picture. These labels come with every frame.
They are read from RAM, as the reward is, and the network never gets them as an input.
"""

import numpy as np
import torch
from torch import Tensor, nn

from wrappers import state
from wrappers.observations import Observation

OWN = 4  # the first of Mario's fields: his two speeds, his height and his footing
NEAREST, FIELDS = 3, len(state.OBJECT_FIELDS)


def with_label(observation: Observation) -> Observation:
    """The few numbers to predict take the state's place, which spares the replay the rest."""
    whole = observation["state"]
    mario = whole[:, state.TERRAIN_SIZE : state.TERRAIN_SIZE + OWN]
    objects = whole[:, state.FIRST_OBJECT :].reshape(-1, state.OBJECTS, state.OBJECT_SIZE)[:, :NEAREST, :FIELDS]
    label = np.concatenate([mario, objects.reshape(-1, NEAREST * FIELDS)], axis=1)
    return {name: array for name, array in observation.items() if name != "state"} | {"label": label}


class MotionHead(nn.Linear):
    """Reads the network's first dense layer. It belongs to the training, and is no part of the agent."""

    def __init__(self, units: int) -> None:
        super().__init__(units, OWN + NEAREST * FIELDS)
        nn.init.zeros_(self.weight)  # so that a new head does not disturb trained weights

    def loss(self, embedding: Tensor, label: Tensor) -> Tensor:
        errors = (self(embedding.relu()) - label).abs()
        own_speeds, posture = errors[:, :OWN].split(2, dim=1)
        presence, place, speed = _split_objects(errors)
        is_present, true_place, _ = _split_objects(label)
        # A near object counts in full, and one at the window's edge hardly at all.
        nearness = is_present * (1.2 - torch.linalg.vector_norm(true_place, dim=2, keepdim=True) / 2).clamp(0, 1)
        of_mario = 2 * own_speeds.sum() + posture.sum()
        of_objects = 0.3 * presence.sum() + (nearness * (3 * place + speed)).sum()
        return (of_mario + of_objects) / len(label)


def _split_objects(rows: Tensor) -> tuple[Tensor, ...]:
    return rows[:, OWN:].unflatten(1, (NEAREST, FIELDS)).split([1, 2, 2], dim=2)

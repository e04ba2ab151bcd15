"""Errors in the state, like those of a student's eyes. A teacher that meets them learns to leave a margin for them."""

import numpy as np

from wrappers import state
from wrappers.observations import Observation

# Mean absolute errors.
POSITION, OBJECT_SPEED = 0.9, 0.7  # in pixels, and pixels a step
MARIO_SPEEDS = (0.04, 0.06)  # in the state's units
OVERLOOKED = 0.03  # share of objects
PATTERNS = 8191  # a prime, so that every bit of a checksum counts


class Misreading:
    """A state's errors follow from its checksum. So, as with eyes, the same sight is always misread in the same way."""

    def __init__(self, scale: float) -> None:
        random = np.random.default_rng(0)
        sizes = np.repeat([POSITION / state.DISTANCE_UNIT, OBJECT_SPEED / state.OBJECT_SPEED_UNIT], 2)
        self._motion = random.laplace(0, scale * sizes, (PATTERNS, state.OBJECTS, len(sizes))).astype(np.float32)
        self._speeds = random.laplace(0, scale * np.array(MARIO_SPEEDS), (PATTERNS, 2)).astype(np.float32)
        self._overlooked = random.random((PATTERNS, state.OBJECTS)) < scale * OVERLOOKED

    def __call__(self, observation: Observation) -> Observation:
        states = observation["state"].copy()
        pattern = states.view(np.uint32).sum(axis=1) % PATTERNS
        _, mario, objects = state.split(states)
        mario[:, :2] += self._speeds[pattern]
        objects[..., 1:5] += self._motion[pattern] * objects[..., :1]
        objects[self._overlooked[pattern]] = 0
        return observation | {"state": states}

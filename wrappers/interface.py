"""What training and evaluation ask of a batch of games, whether Mario's or another environment's."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces

from wrappers.observations import Observation

Info = dict[str, Any]


class Envs(Protocol):
    """A Gymnasium vector environment whose observations are named arrays.

    After a step, `info` holds each game's `end`, `stage` and `discount`. Where a game ended and began again,
    `final_obs` holds its last observation.
    """

    num_envs: int
    playing: np.ndarray  # False for a game that has ended and waits for a reset

    @property
    def stages(self) -> Sequence[object]: ...

    @property
    def single_observation_space(self) -> Any: ...

    @property
    def single_action_space(self) -> Any: ...

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """`options["stage"]` may give each game its stage, as an index into `stages`."""

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, Info]: ...

    def observe(self) -> Any:
        """The observation that the games now show."""

    def state(self) -> dict[str, Any]:
        """As much as can be saved, for a checkpoint."""

    def load_state(self, state: dict[str, Any]) -> bool:
        """Returns whether the episodes that were under way go on."""

    def close(self) -> None: ...


def map_arrays(function: Callable[[np.ndarray], np.ndarray], observation: Any) -> Any:
    """For an observation that is one array, or a dict of them."""
    if isinstance(observation, dict):
        return {name: function(array) for name, array in observation.items()}
    return function(observation)


def space_of(example: np.ndarray | Observation, actions: int) -> spaces.Space:
    """The space of one game's observation, from that of a batch."""
    if isinstance(example, dict):
        return spaces.Dict({name: space_of(array, actions) for name, array in example.items()})
    if example.dtype == np.int64:
        return spaces.Discrete(actions)
    low, high = (0, 255) if example.dtype == np.uint8 else (-np.inf, np.inf)
    return spaces.Box(low, high, example.shape[1:], example.dtype.type)

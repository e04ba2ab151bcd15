"""A policy chooses an action for each game. It is any callable of this form, and carries its own state."""

from collections.abc import Callable

import numpy as np

from wrappers.observations import Observation

Decision = dict[str, np.ndarray]  # an "action" for each game, and whatever else is worth keeping
Policy = Callable[[Observation], Decision]

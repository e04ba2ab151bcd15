"""Why an episode ends."""

from enum import IntEnum

import numpy as np


class End(IntEnum):
    """All are terminal but LIMIT, which truncates."""

    NONE = 0
    FLAG = 1
    DEATH = 2
    STUCK = 3
    TIME = 4
    LIMIT = 5


REASONS = np.array(["" if end is End.NONE else end.name.lower() for end in End])

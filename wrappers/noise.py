"""Without noise the game is deterministic, and an agent can memorize one run instead of learning to play."""

import numpy as np

STICKY = 0.25
MAX_IDLE_FRAMES = 30  # before an episode begins


def sticky_buttons(wanted: np.ndarray, held: np.ndarray, draws: np.ndarray, probability: float) -> np.ndarray:
    """On every frame, the previous frame's buttons may stay pressed (Machado et al., 2018).

    `wanted` and the uniform `draws` are (games, frames), and `held` is what was down before the step.
    """
    still_stuck = np.logical_and.accumulate(draws < probability, axis=1)
    return np.where(still_stuck, held[:, None], wanted)

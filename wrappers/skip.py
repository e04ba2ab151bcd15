"""Frame skip: an agent decides once, and its buttons are held for several frames."""

import numpy as np

FRAME_SKIP = 4


def hold(buttons: np.ndarray, frames: int) -> np.ndarray:
    """From a controller byte for each game to one for each frame of a step, (games, frames)."""
    return buttons[:, None].repeat(frames, axis=1)

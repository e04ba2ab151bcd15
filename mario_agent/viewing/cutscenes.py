"""The game's own scenes of a death and of a flag. They run on a spare console, so they never change an episode."""

from collections.abc import Iterator

import numpy as np

from wrappers.engines import make_engine
from wrappers.game import memory
from wrappers.simulator import Setup

LONGEST = 20  # seconds. The scene with the princess has no end


def cutscene(setup: Setup, console: np.ndarray, buttons: int) -> Iterator[np.ndarray]:
    """The pictures that follow when `buttons` are pressed on a console in that state, until the screen goes blank."""
    engine = make_engine(setup.engine, 1, setup.cartridge, setup.whole_game)
    engine.state[:] = console
    engine.advance_uncut(0, buttons)
    ram = engine.ram[0]
    for _ in range(LONGEST * setup.cartridge.frames_per_second):
        engine.advance_uncut(0, 0)
        if ram[memory.GAME_TASK] == 0 and ram[memory.GAME_MODE] != memory.CASTLE_WON:
            return
        yield engine.pictures[0].copy()

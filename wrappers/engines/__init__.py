"""An engine advances a batch of consoles, and gives their RAM and pictures. Only this layer exists twice."""

from typing import Literal, Protocol

import numpy as np

from wrappers.errors import InputError
from wrappers.game.cartridges import PACKAGE, Cartridge, load_cartridge
from wrappers.game.stages import Stage

EngineName = Literal["fast", "nes-py"]


class Engine(Protocol):
    """Calls for different consoles may come from different threads at once."""

    ram: np.ndarray  # (consoles, 2048) bytes
    pictures: np.ndarray  # (consoles, 240, 256) indices into palette.COLORS
    state: np.ndarray  # copy a row out to take a snapshot, and back in to restore it

    def boot(self, console: int, stage: Stage) -> None:
        """Leave one console as the stock environment's `reset()` does."""

    def advance(self, consoles: np.ndarray, buttons: np.ndarray, ends: np.ndarray, draw: bool = True) -> None:
        """Play `buttons[console]`, a controller byte a frame, on each of the listed consoles.

        A console stops on the frame of a death or a flag, and notes which in `ends[console]`.
        Its RAM is then current, and so is its picture if `draw` is set.
        """

    def advance_uncut(self, console: int, buttons: int) -> None:
        """Play and draw one frame as the console alone would: nothing ends, and no scene is skipped."""

    def reshuffle(self, console: int, random: np.random.Generator) -> None:
        """As if this console had been on for another length of time, as it has in a whole game."""


def make_engine(name: str, consoles: int, cartridge: Cartridge, whole_game: bool = False) -> Engine:
    """With `whole_game`, play goes on through deaths and flags, until game over or the end of 8-4."""
    if name == "fast":
        from wrappers.engines.fast.engine import load_engine

        return load_engine(consoles, cartridge, whole_game)
    if name == "nes-py":
        if cartridge.digest != load_cartridge(None, cartridge.lost_levels).digest:
            raise InputError(f"The nes-py engine runs only the ROM in {PACKAGE}. Use --engine fast with --rom.")
        from wrappers.engines.stock import StockEngine

        return StockEngine(consoles, cartridge.lost_levels, whole_game)
    raise InputError(f"There is no engine {name!r}. Choose fast or nes-py.")

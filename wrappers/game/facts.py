"""What the score bar shows, and where Mario is. The names and values are gym-super-mario-bros's, but for `y`."""

import numpy as np
from numba import njit

from wrappers.compiling import kernel
from wrappers.game import memory

_NUMBERS = ("x_pos", "y_pos", "y", "coins", "score", "time", "life", "world")
_STATUSES = np.array(["small", "tall", *["fireball"] * 254])
_x_position, _y_position = njit(memory.x_position), njit(memory.y_position)


def read_facts(ram: np.ndarray) -> dict[str, np.ndarray]:
    """An entry for each console."""
    return dict(zip(_NUMBERS, _read_numbers(ram), strict=True), status=_STATUSES[ram[:, memory.STATUS]])


@kernel
def _read_numbers(rams: np.ndarray) -> np.ndarray:
    numbers = np.empty((len(_NUMBERS), len(rams)), np.int64)
    for index, ram in enumerate(rams):
        above_screen = ram[memory.Y_PAGE] < 1
        numbers[0, index] = _x_position(ram)
        numbers[1, index] = 255 * (1 + above_screen) - np.int64(ram[memory.SCREEN_Y])
        numbers[2, index] = _y_position(ram)
        numbers[3, index] = _decimal(ram, memory.SHOWN_COINS, 2)
        numbers[4, index] = _decimal(ram, memory.SCORE, 6)
        numbers[5, index] = _decimal(ram, memory.CLOCK, 3)
        numbers[6, index] = ram[memory.LIVES]
        numbers[7, index] = ram[memory.WORLD] + 1
    return numbers


@kernel
def _decimal(ram: np.ndarray, address: int, digits: int) -> np.int64:
    number = np.int64(0)
    for digit in ram[address : address + digits]:
        number = 10 * number + np.int64(digit)
    return number

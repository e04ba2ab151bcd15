"""How near Mario is to an enemy's touch.

A death is rare, and one pixel decides it. Near misses are common and come by degrees, so a cost
on them shows an agent where the edge is, and keeps it a margin away.
"""

import math

import numpy as np
from numba import njit

from wrappers import game

MARGIN = 12  # pixels between two hit boxes, beyond which all is well


@njit(cache=True)
def closeness(rams: np.ndarray) -> np.ndarray:
    """For each console, from 0 with nothing harmful within MARGIN, to 1 on touching it."""
    gaps = np.full(len(rams), MARGIN, np.float32)
    for index, ram in enumerate(rams):
        if ram[game.PLAYER_STATE] != game.IN_CONTROL or ram[game.Y_PAGE] != 1:
            continue
        for slot in range(game.ENEMY_SLOTS):
            if ram[game.ENEMY_ALIVE + slot] and _harmful(ram[game.ENEMY_KIND + slot], ram[game.ENEMY_STATE + slot]):
                gaps[index] = min(gaps[index], _gap(ram, game.ENEMY_BOX + 4 * slot))
        for slot in range(game.HAMMER_SLOTS):
            if ram[game.HAMMER_STATE + slot] & game.IS_HAMMER:
                gaps[index] = min(gaps[index], _gap(ram, game.HAMMER_BOX + 4 * slot))
    return 1 - gaps / np.float32(MARGIN)


@njit(cache=True)
def _harmful(kind: int, state: int) -> bool:
    """The slots also hold lifts, springs and the flag. A firebar has no box of its own."""
    stomped = kind <= game.GOOMBA and kind != game.HAMMER_BROTHER and game.FIRST_STOMPED <= state <= game.LAST_STOMPED
    enemy = kind <= game.LAST_ENEMY or kind in (game.BOWSER, game.CANNON_BULLET)
    return enemy and not stomped and not state & game.DEFEATED


@njit(cache=True)
def _gap(ram: np.ndarray, box: int) -> float:
    left, top, right, bottom = ram[box : box + 4].astype(np.int64)
    if left == top == game.OFF_SCREEN:
        return MARGIN
    mario = ram[game.PLAYER_BOX : game.PLAYER_BOX + 4].astype(np.int64)
    return math.hypot(max(left - mario[2], mario[0] - right, 0), max(top - mario[3], mario[1] - bottom, 0))

"""How near Mario is to an enemy's touch.

A death is rare, and one pixel decides it. Near misses are common and come by degrees, so a cost
on them shows an agent where the edge is, and keeps it a margin away.
"""

import math

import numpy as np

from wrappers.compiling import kernel
from wrappers.game import memory

MARGIN = 12  # pixels between two hit boxes, beyond which all is well


@kernel
def closeness(rams: np.ndarray) -> np.ndarray:
    """For each console, from 0 with nothing harmful within MARGIN, to 1 on touching it."""
    gaps = np.full(len(rams), MARGIN, np.float32)
    for index, ram in enumerate(rams):
        if ram[memory.PLAYER_STATE] != memory.IN_CONTROL or ram[memory.Y_PAGE] != 1:
            continue
        for slot in range(memory.ENEMY_SLOTS):
            kind, state = ram[memory.ENEMY_KIND + slot], ram[memory.ENEMY_STATE + slot]
            if ram[memory.ENEMY_ALIVE + slot] and is_harmful(kind, state):
                gaps[index] = min(gaps[index], gap_to(ram, memory.ENEMY_BOX + 4 * slot))
        for slot in range(memory.HAMMER_SLOTS):
            if ram[memory.HAMMER_STATE + slot] & memory.IS_HAMMER:
                gaps[index] = min(gaps[index], gap_to(ram, memory.HAMMER_BOX + 4 * slot))
    return 1 - gaps / np.float32(MARGIN)


@kernel
def is_harmful(kind: int, state: int) -> bool:
    """The slots also hold lifts, springs and the flag. A firebar has no box of its own."""
    stomped = (
        kind <= memory.GOOMBA and kind != memory.HAMMER_BROTHER and memory.FIRST_STOMPED <= state <= memory.LAST_STOMPED
    )
    enemy = kind <= memory.LAST_ENEMY or kind in (memory.BOWSER, memory.CANNON_BULLET)
    return enemy and not stomped and not state & memory.DEFEATED


@kernel
def gap_to(ram: np.ndarray, box: int) -> float:
    left, top, right, bottom = ram[box : box + 4].astype(np.int64)
    if left == top == memory.OFF_SCREEN:
        return MARGIN
    mario = ram[memory.PLAYER_BOX : memory.PLAYER_BOX + 4].astype(np.int64)
    return math.hypot(max(left - mario[2], mario[0] - right, 0), max(top - mario[3], mario[1] - bottom, 0))

"""Facts about Super Mario Bros.: its stages, and what each address in its RAM means."""

import re
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from wrappers.errors import InputError

FRAMES_PER_SECOND = 60

FRAME_COUNTER = 0x0009
PLAYER_STATE = 0x000E
ENEMY_ALIVE = 0x000F  # one byte for each of the enemy slots
ENEMY_KIND = 0x0016  # likewise
FOOTING = 0x001D
ENEMY_STATE = 0x001E  # one byte for each enemy slot
HAMMER_STATE = 0x002A  # one for each of the slots that hammers share with bouncing coins
X_PAGE = 0x006D
X_PIXEL = 0x0086
Y_PAGE = 0x00B5  # 0 above the screen, 1 on it, more below it
Y_PIXEL = 0x00CE
AREA_DATA = 0x00E7  # a pointer into the cartridge
SCREEN_X = 0x03AD
PLAYER_BOX = 0x04AC  # a hit box on the screen: left, top, right, bottom
ENEMY_BOX = 0x04B0  # one for each slot
HAMMER_BOX = 0x04D0  # likewise
MAZE_RIGHT_TURNS = 0x06D9
MAZE_TURNS = 0x06DA
PIPE_TIMER = 0x06DE
SWIMMING = 0x0704
SCROLL_PAGE = 0x071A
SCROLL_PIXEL = 0x071C
AREA_TYPE = 0x074E
AREA_OFFSET = 0x074F
LIVES = 0x075A
LEVEL = 0x075C
COINS = 0x075E
WORLD = 0x075F
AREA_NUMBER = 0x0760
GAME_MODE = 0x0770
INTERVAL_TIMER = 0x077F  # counts INTERVAL frames
TITLE_CARD_TIMER = 0x07A0
RANDOM_BITS = 0x07A7  # seven bytes
CLOCK = 0x07F8  # three decimal digits

ENEMY_SLOTS, HAMMER_SLOTS = 5, 9
AREAS = 128
INTERVAL = 21
DEAD, IN_CONTROL, DYING = 6, 8, 11  # PLAYER_STATE; the others below IN_CONTROL are scenes
STANDING, CLIMBING = 0, 3  # FOOTING
FIRST_LIFT, LAST_LIFT, BOWSER, FLAGPOLE = 0x24, 0x2C, 0x2D, 0x31  # ENEMY_KIND
HAMMER_BROTHER, GOOMBA, LAST_ENEMY, CANNON_BULLET = 0x05, 0x06, 0x15, 0x33  # likewise
FIRST_STOMPED, LAST_STOMPED, DEFEATED = 2, 4, 0x20  # ENEMY_STATE; the last is a bit
IS_HAMMER = 0x80  # a bit of HAMMER_STATE
OFF_SCREEN = 0xFF  # each side of a hit box
CASTLE_WON = 2  # GAME_MODE
GAME_OVER = 0xFF  # LIVES


class End(IntEnum):
    """Why an episode ended. All are terminal but LIMIT, which truncates."""

    NONE = 0
    FLAG = 1
    DEATH = 2
    STUCK = 3
    TIME = 4
    LIMIT = 5


class Stage(NamedTuple):
    """A stage of the original game, such as 1-1, or of The Lost Levels, such as L1-1."""

    world: int
    level: int
    lost_levels: bool = False

    def __str__(self) -> str:
        return f"{'L' * self.lost_levels}{self.world}-{self.level}"

    @property
    def number(self) -> int:
        return (self.world - 1) * 4 + self.level - 1

    @property
    def area_number(self) -> int:
        """The game counts the walk into an entrance pipe as an area of its own."""
        worlds_with_walk = (1, 3) if self.lost_levels else (1, 2, 4, 7)
        return self.level + (self.level > 1 and self.world in worlds_with_walk)


ALL_STAGES = tuple(Stage(world, level) for world in range(1, 9) for level in range(1, 5))
# The stock environment's table of areas is right for only the first four worlds of The Lost Levels.
LOST_STAGES = tuple(stage._replace(lost_levels=True) for stage in ALL_STAGES[:16])


def parse_stages(text: str) -> tuple[Stage, ...]:
    """Read "1-1", "1-1,4-2", "all", "L2-1" or "lost"."""
    known = {str(stage).lower(): (stage,) for stage in ALL_STAGES + LOST_STAGES}
    groups: dict[str, tuple[Stage, ...]] = {**known, "all": ALL_STAGES, "lost": LOST_STAGES}
    stages: list[Stage] = []
    for name in re.split(r"[,\s]+", text.strip(", ")):
        if name.lower() not in groups:
            digits = re.findall(r"\d", name)
            nearest = digits and Stage(min(max(int(digits[0]), 1), 8), min(max(int(digits[-1]), 1), 4))
            raise InputError(
                f"There is no stage {name!r}. Did you mean {nearest or 'all'}? "
                "Stages are 1-1 to 8-4 or all, and L1-1 to L4-4 or lost for The Lost Levels."
            )
        stages += groups[name.lower()]
    if len({stage.lost_levels for stage in stages}) > 1:
        raise InputError("The Lost Levels is another cartridge: give its stages in a command of their own.")
    return tuple(dict.fromkeys(stages))


def x_position(ram: np.ndarray) -> np.ndarray:
    """Pixels from the left end of the area. Like the readers below, takes one console's RAM or a batch."""
    return np.int32(ram.T[X_PAGE]) * 256 + ram.T[X_PIXEL]


def y_position(ram: np.ndarray) -> np.ndarray:
    """Pixels from the top of the screen down to a point 32 above Mario's feet."""
    return (np.int32(ram.T[Y_PAGE]) - 1) * 256 + ram.T[Y_PIXEL]


def area(ram: np.ndarray) -> np.ndarray:
    """Which map Mario is on, below AREAS. It changes at a pipe into a bonus room; AREA_NUMBER does not."""
    return (ram.T[AREA_TYPE] & 3) * 32 + (ram.T[AREA_OFFSET] & 31)


def stage_number(ram: np.ndarray) -> np.ndarray:
    """0 for 1-1, up to 31 for 8-4."""
    return ram.T[WORLD] * 4 + ram.T[LEVEL]


def has_footing(ram: np.ndarray) -> np.ndarray:
    """Whether Mario stands or swims, as opposed to being in mid-air."""
    return (ram.T[FOOTING] == STANDING) | (ram.T[SWIMMING] != 0)


def out_of_time(ram: np.ndarray) -> np.ndarray:
    return (ram.T[CLOCK] | ram.T[CLOCK + 1] | ram.T[CLOCK + 2]) == 0


def took_wrong_turn(ram: np.ndarray) -> np.ndarray:
    """A maze in several parts keeps score, and sends Mario back only after the last."""
    return ram.T[MAZE_RIGHT_TURNS] != ram.T[MAZE_TURNS]


def scroll(ram: np.ndarray) -> int:
    """The x of the screen's left edge, on one console."""
    return int(ram[SCROLL_PAGE]) * 256 + int(ram[SCROLL_PIXEL])


def area_length(ram: np.ndarray, program: bytes) -> int:
    """The x of this area's flagpole or axe, or else of its last object, from its list in the cartridge."""
    start = (int(ram[AREA_DATA + 1]) * 256 + int(ram[AREA_DATA])) & 0x7FFF
    page = x = 0
    for place, kind in zip(program[start::2], program[start + 1 :: 2], strict=False):
        if place == 0xFD:
            break
        special = place & 15 == 13
        page = kind & 31 if special and not kind & 0x40 else page + (kind >> 7)
        x = page * 256 + (place >> 4) * 16
        if special and kind & 0x7F in (0x41, 0x42):
            break
    return max(x, 256)

"""What each address in the game's RAM means."""

import numpy as np

SIZE = 0x0800  # bytes

FRAME_COUNTER = 0x0009
PLAYER_STATE = 0x000E
ENEMY_ALIVE = 0x000F  # one byte for each of the enemy slots
ENEMY_KIND = 0x0016  # likewise
FOOTING = 0x001D
ENEMY_STATE = 0x001E  # one byte for each enemy slot
HAMMER_STATE = 0x002A  # one for each of the slots that hammers share with bouncing coins
FACING = 0x0033
X_SPEED = 0x0057  # signed, in sixteenths of a pixel a frame
FIREBAR_FRACTION = 0x0058  # for each enemy slot, 256ths of a unit of FIREBAR_ANGLE
X_PAGE = 0x006D
ENEMY_X_PAGE = 0x006E  # like the other parts of a position, one byte for each slot
HAMMER_X_PAGE = 0x007A
X_PIXEL = 0x0086
ENEMY_X_PIXEL = 0x0087
HAMMER_X_PIXEL = 0x0093
Y_SPEED = 0x009F  # signed, in pixels a frame
FIREBAR_ANGLE = 0x00A0  # for each enemy slot, in 32nds of a turn, clockwise from the top
Y_PAGE = 0x00B5  # 0 above the screen, 1 on it, more below it
ENEMY_Y_PAGE = 0x00B6
HAMMER_Y_PAGE = 0x00C2
Y_PIXEL = 0x00CE
ENEMY_Y_PIXEL = 0x00CF
HAMMER_Y_PIXEL = 0x00DB
AREA_DATA = 0x00E7  # a pointer into the cartridge
SCREEN_X = 0x03AD
SCREEN_Y = 0x03B8
Y_SPEED_FRACTION = 0x0433  # 256ths
PLANT_HIDDEN_Y = 0x0434  # for each enemy slot, where a piranha plant rests inside its pipe
ENEMY_BOX_SHAPE = 0x049A  # one byte for each slot
PLAYER_BOX = 0x04AC  # a hit box on the screen: left, top, right, bottom
ENEMY_BOX = 0x04B0  # one for each slot
HAMMER_BOX = 0x04D0  # likewise
TILES = 0x0500  # two pages of TILE_ROWS rows of 16, which the level passes through in turn
MAZE_RIGHT_TURNS = 0x06D9
MAZE_TURNS = 0x06DA
PIPE_TIMER = 0x06DE
SWIMMING = 0x0704
SCROLL_PAGE = 0x071A
SCROLL_PIXEL = 0x071C
AREA_TYPE = 0x074E
AREA_OFFSET = 0x074F
SMALL = 0x0754
STATUS = 0x0756  # 0 small, 1 tall, more with fire
LIVES = 0x075A
LEVEL = 0x075C
COINS = 0x075E
WORLD = 0x075F
AREA_NUMBER = 0x0760
GAME_MODE = 0x0770
GAME_TASK = 0x0772  # within the mode; 0 while the screen is blank between two scenes
SCROLLED = 0x0775  # pixels, in the last frame
INTERVAL_TIMER = 0x077F  # counts the frames of one interval
TITLE_CARD_TIMER = 0x07A0
RANDOM_BITS = 0x07A7  # seven bytes
SCORE = 0x07DE  # six decimal digits
SHOWN_COINS = 0x07ED  # two decimal digits
CLOCK = 0x07F8  # three decimal digits

ENEMY_SLOTS, HAMMER_SLOTS = 5, 9
AREAS = 128
DEAD, IN_CONTROL, DYING = 6, 8, 11  # PLAYER_STATE; the others below IN_CONTROL are scenes
STANDING, CLIMBING = 0, 3  # FOOTING
FIRST_LIFT, LAST_LIFT, BOWSER, FLAGPOLE = 0x24, 0x2C, 0x2D, 0x31  # ENEMY_KIND
HAMMER_BROTHER, GOOMBA, LAST_ENEMY, CANNON_BULLET = 0x05, 0x06, 0x15, 0x33  # likewise
FIRST_STOMPED, LAST_STOMPED, DEFEATED = 2, 4, 0x20  # ENEMY_STATE; the last is a bit
IS_HAMMER = 0x80  # a bit of HAMMER_STATE
OFF_SCREEN = 0xFF  # each side of a hit box
CASTLE_WON = 2  # GAME_MODE
GAME_OVER = 0xFF  # LIVES
FACING_RIGHT = 1  # FACING
SECOND_HALF = 0x80  # a bit of ENEMY_ALIVE: the slot only helps to draw Bowser or a long firebar
PIRANHA_PLANT, LONG_FIREBAR, FIRST_SMALL_LIFT, POWER_UP = 0x0D, 0x1F, 0x2B, 0x2E  # ENEMY_KIND
EMERGED = 6  # ENEMY_STATE, from which a power-up is drawn
FIRST_FIREBAR = 0x1B  # likewise; they run up to LONG_FIREBAR
AREA_TYPES = ("water", "overworld", "underground", "castle")  # AREA_TYPE
WIDE_LIFT = 6  # ENEMY_BOX_SHAPE
TILE, TILE_ROWS, FIRST_TILE_Y = 16, 13, 32  # a tile's side, and where the rows begin on the screen
PASSABLE_TILES = (0x00, 0x24, 0x25, 0x26, 0x5F, 0x60, 0xC2, 0xC3, 0xC5)  # air, flagpole, vine, hidden, coins, axe
EXIT_TILES = (0x10, 0x11, 0x12, 0x13, 0x1C, 0x1F, 0x6B, 0x6C, 0x24, 0x25, 0xC5)  # any pipe's mouth, flagpole, axe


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


def is_past_flag(ram: np.ndarray, stage: np.ndarray) -> np.ndarray:
    """Whether the stage after this one has begun. A warp zone leads further.

    The engines look for a climb on the pole, as the stock environment does. They miss it when each frame ends in the
    middle of the game's collision code, as some come to do in a long game.
    """
    return stage_number(ram) == stage + 1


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

"""The state view: the tiles and moving objects near Mario, and his own motion, as one vector read from RAM.

It holds only what the picture shows too, so that a network which sees pixels can learn from one which sees this.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from wrappers.compiling import kernel
from wrappers.engines.palette import HEIGHT, WIDTH
from wrappers.game import memory
from wrappers.game.memory import TILE

# The window, in the game's pixels from Mario's position, is a grid of cells of a tile's size that moves with him.
BEHIND, ABOVE = 48, 64
ROWS, COLUMNS = 14, 12
# A layer gives the share of each cell that its tiles cover, so it slides smoothly. Below the screen, solid is -1.
LAYERS = ("solid", "exit")
TERRAIN_SHAPE = (len(LAYERS), ROWS, COLUMNS)

MARIO_FIELDS = ("x_speed", "y_speed", "height", "standing", "facing_right", "big", "swimming")
# The nearest objects come first, and the rows left over are 0. After these fields, a row has a 1 for its kind.
OBJECT_FIELDS = ("present", "x", "y", "x_speed", "y_speed")
OBJECTS = 12
CENTER_X, CENTER_Y = 8, 24  # the middle of small Mario, from his position. An object's x and y start here.
DISTANCE_UNIT = 64  # pixels
OBJECT_SPEED_UNIT = 8  # pixels a step
X_SPEED_UNIT, Y_SPEED_UNIT = 24, 3  # Mario's, in the game's own units

# Each kind's values of ENEMY_KIND, and the middle of its sprite from its position.
_KINDS = {
    "walker": ((0x02, 0x06), 8, 16),
    "koopa": ((0x00, 0x01, 0x03, 0x04), 8, 16),
    "shell": ((), 8, 16),
    "paratroopa": ((0x09, 0x0E, 0x0F, 0x10), 8, 16),
    "hammer_brother": ((0x05,), 8, 12),
    "hammer": ((), 8, 8),
    "blooper": ((0x07,), 8, 12),
    "fish": ((0x0A, 0x0B, 0x14), 8, 16),
    "bullet": ((0x08, 0x33), 8, 16),
    "podoboo": ((0x0C,), 8, 16),
    "plant": ((0x0D,), 8, 8),
    "lakitu": ((0x11,), 8, 12),
    "spiny": ((0x12,), 8, 16),
    "flame": ((0x15,), 12, 4),
    "firebar": ((0x1B, 0x1C, 0x1D, 0x1E, 0x1F), 4, 4),
    "bowser": ((0x2D,), 8, 12),
    "lift_left": (tuple(range(memory.FIRST_LIFT, memory.LAST_LIFT + 1)), 4, 4),  # its two ends tell a lift's width
    "lift_right": ((), 4, 4),
    "spring": ((0x32,), 8, 12),
    "power_up": ((0x2E,), 8, 16),
}
KINDS = tuple(_KINDS)

TERRAIN_SIZE, MARIO_SIZE, OBJECT_SIZE = math.prod(TERRAIN_SHAPE), len(MARIO_FIELDS), len(OBJECT_FIELDS) + len(KINDS)
FIRST_OBJECT = TERRAIN_SIZE + MARIO_SIZE
OBJECTS_SIZE = OBJECTS * OBJECT_SIZE
STATE_SIZE = FIRST_OBJECT + OBJECTS_SIZE

SLOTS = memory.ENEMY_SLOTS + 1  # lifts and power-ups may take one more
SIGHTINGS_SHAPE = (SLOTS + memory.HAMMER_SLOTS, 3)  # of int32: for each slot 1 + its kind, or 0, and where it was
LEAP = 40  # pixels; a longer move within one step is a new object in an old slot
TURN = 32 * 256  # of a firebar
FIRST_BALL, BALL_SPACING, BALLS, LONG_BALLS = 16, 24, 2, 4  # every third ball stands for a firebar
SMALL_LIFT_WIDTH, LIFT_WIDTH, WIDE_LIFT_WIDTH, LIFT_END = 24, 32, 48, 8
SMALL_LIFT_SPACING = 128  # one slot holds two of them, one above the other
MOST_SEEN = SLOTS * LONG_BALLS + memory.HAMMER_SLOTS

_NOTHING, _FIELDS = -1, len(OBJECT_FIELDS)
_WALKER, _KOOPA, _SHELL, _HAMMER, _FIREBAR, _LIFT_LEFT, _LIFT_RIGHT = map(
    KINDS.index, ("walker", "koopa", "shell", "hammer", "firebar", "lift_left", "lift_right")
)
_MIDDLES = np.array([middle for _, *middle in _KINDS.values()])
_KIND_OF = np.full(256, _NOTHING)
for _index, (_values, *_) in enumerate(_KINDS.values()):
    _KIND_OF[list(_values)] = _index
_SOLID = np.isin(np.arange(256), memory.PASSABLE_TILES, invert=True).astype(np.float32)
_EXIT = np.isin(np.arange(256), memory.EXIT_TILES).astype(np.float32)

_x_position, _y_position = njit(memory.x_position), njit(memory.y_position)


def height_of(y: Any) -> Any:
    """Mario's field, from his y on the screen."""
    return (HEIGHT / 2 - y) / DISTANCE_UNIT


LOWEST, _height_of = height_of(HEIGHT), njit(height_of)


def split(states: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Views of the terrain (..., *TERRAIN_SHAPE), Mario (..., MARIO_SIZE) and objects (..., OBJECTS, OBJECT_SIZE)."""
    batch = states.shape[:-1]
    terrain = states[..., :TERRAIN_SIZE].reshape(*batch, *TERRAIN_SHAPE)
    objects = states[..., FIRST_OBJECT:].reshape(*batch, OBJECTS, OBJECT_SIZE)
    return terrain, states[..., TERRAIN_SIZE:FIRST_OBJECT], objects


@kernel
def read_state(
    rams: np.ndarray, earlier: np.ndarray, lag: float, games: np.ndarray, sightings: np.ndarray, out: np.ndarray
) -> None:
    """Write the listed games' rows of `out`, which is (n, STATE_SIZE) float32.

    Call it once a step: an object's speed is how far it has moved since the last call. `sightings` remembers
    that. It is (n, *SIGHTINGS_SHAPE) int32, and 0 at an episode's start.

    Objects come from the `earlier` RAM, which is `lag` of a step old, and are moved on by that much of their speed.
    """
    tiles = np.empty((len(LAYERS), ROWS + 1, COLUMNS + 1), np.float32)
    seen = np.empty((MOST_SEEN, _FIELDS), np.float32)  # kind, x, y and the two speeds, in pixels
    for index in games:
        ram, state = rams[index], out[index]
        state[:] = 0
        _read_terrain(ram, tiles, state)
        _read_mario(ram, state[TERRAIN_SIZE:])
        count = _find_objects(earlier[index], sightings[index], seen)
        for found in seen[:count]:
            found[1] += lag * found[3]
            found[2] += lag * found[4]
        _write_nearest(ram, seen[:count], state[FIRST_OBJECT:])


@kernel
def _scroll(ram: np.ndarray) -> int:
    return np.int64(ram[memory.SCROLL_PAGE]) * 256 + ram[memory.SCROLL_PIXEL]


@kernel
def _read_terrain(ram: np.ndarray, tiles: np.ndarray, out: np.ndarray) -> None:
    left, top, scroll = _x_position(ram) - BEHIND, _y_position(ram) - ABOVE - memory.FIRST_TILE_Y, _scroll(ram)
    tiles[:] = 0
    for column in range(COLUMNS + 1):
        x = (left // TILE + column) * TILE
        page = memory.TILES + (x >> 8 & 1) * memory.TILE_ROWS * 16
        for row in range(ROWS + 1):
            tile_row = top // TILE + row
            if tile_row >= memory.TILE_ROWS:
                tiles[0, row, column] = -1
            elif tile_row >= 0 and scroll - TILE < x < scroll + WIDTH:
                tile = ram[page + 16 * tile_row + (x >> 4 & 15)]
                tiles[0, row, column], tiles[1, row, column] = _SOLID[tile], _EXIT[tile]

    across, down = left % TILE / TILE, top % TILE / TILE
    for column in range(COLUMNS):
        # Mario cannot go back past the screen's left edge, so it is a wall.
        wall = min(max((scroll - left) / TILE - column, 0.0), 1.0)
        first, second = max(1 - across - wall, 0.0), min(across, 1 - wall)
        for layer in range(len(LAYERS)):
            for row in range(ROWS):
                upper = first * tiles[layer, row, column] + second * tiles[layer, row, column + 1]
                lower = first * tiles[layer, row + 1, column] + second * tiles[layer, row + 1, column + 1]
                out[(layer * ROWS + row) * COLUMNS + column] = upper + down * (lower - upper) + wall * (layer == 0)


@kernel
def _read_mario(ram: np.ndarray, out: np.ndarray) -> None:
    standing = ram[memory.FOOTING] == memory.STANDING
    y_speed = np.int8(ram[memory.Y_SPEED]) + ram[memory.Y_SPEED_FRACTION] / 256
    out[0] = np.int8(ram[memory.X_SPEED]) / X_SPEED_UNIT
    out[1] = 0 if standing else y_speed / Y_SPEED_UNIT
    out[2] = max(_height_of(_y_position(ram)), LOWEST)
    out[3] = standing
    out[4] = ram[memory.FACING] == memory.FACING_RIGHT
    out[5] = ram[memory.SMALL] == 0
    out[6] = ram[memory.SWIMMING] != 0


@kernel
def _enemy_kind(ram: np.ndarray, slot: int) -> int:
    alive, value, state = ram[memory.ENEMY_ALIVE + slot], ram[memory.ENEMY_KIND + slot], ram[memory.ENEMY_STATE + slot]
    kind = _KIND_OF[value]
    if not alive or alive & memory.SECOND_HALF:
        return _NOTHING
    if kind in (_FIREBAR, _LIFT_LEFT):  # these use their state for something else
        return kind
    if state & memory.DEFEATED or (value == memory.POWER_UP and state < memory.EMERGED):
        return _NOTHING
    if value == memory.CANNON_BULLET and not state:  # loaded, and not drawn until it is fired
        return _NOTHING
    if value == memory.PIRANHA_PLANT and ram[memory.ENEMY_Y_PIXEL + slot] == ram[memory.PLANT_HIDDEN_Y + slot]:
        return _NOTHING
    if kind in (_WALKER, _KOOPA) and memory.FIRST_STOMPED <= state & 7 <= memory.LAST_STOMPED:
        return _NOTHING if value == memory.GOOMBA else _SHELL
    return kind


@kernel
def _track(sighting: np.ndarray, kind: int, x: int, y: int) -> tuple[int, int]:
    """How far a slot's object has moved. Its speed bytes would not do: several kinds keep other things there."""
    across, down = x - sighting[1], y - sighting[2]
    known = sighting[0] == kind + 1
    sighting[0], sighting[1], sighting[2] = kind + 1, x, y
    return (across, down) if known else (0, 0)


@kernel
def _note(seen: np.ndarray, count: int, kind: int, x: float, y: float, across: float, down: float) -> int:
    if max(abs(across), abs(down)) > LEAP:
        across = down = 0
    row = seen[count]
    row[0], row[1], row[2], row[3], row[4] = kind, x + _MIDDLES[kind, 0], y + _MIDDLES[kind, 1], across, down
    return count + 1


@kernel
def _find_objects(ram: np.ndarray, sightings: np.ndarray, seen: np.ndarray) -> int:
    count = 0
    for slot in range(SLOTS):
        kind = _enemy_kind(ram, slot)
        x = np.int64(ram[memory.ENEMY_X_PAGE + slot]) * 256 + ram[memory.ENEMY_X_PIXEL + slot]
        y = np.int64(ram[memory.ENEMY_Y_PIXEL + slot])
        if kind == _NOTHING:
            sightings[slot] = 0
        elif kind == _FIREBAR:
            count = _note_firebar(ram, slot, sightings[slot], seen, count, x, y)
        elif kind == _LIFT_LEFT:
            count = _note_lift(ram, slot, sightings[slot], seen, count, x, y)
        else:
            y += (np.int64(np.int8(ram[memory.ENEMY_Y_PAGE + slot])) - 1) * 256
            across, down = _track(sightings[slot], kind, x, y)
            count = _note(seen, count, kind, x, y, across, down)
    for slot in range(memory.HAMMER_SLOTS):
        if ram[memory.HAMMER_STATE + slot] & memory.IS_HAMMER:
            x = np.int64(ram[memory.HAMMER_X_PAGE + slot]) * 256 + ram[memory.HAMMER_X_PIXEL + slot]
            y = (np.int64(ram[memory.HAMMER_Y_PAGE + slot]) - 1) * 256 + ram[memory.HAMMER_Y_PIXEL + slot]
            across, down = _track(sightings[SLOTS + slot], _HAMMER, x, y)
            count = _note(seen, count, _HAMMER, x, y, across, down)
        else:
            sightings[SLOTS + slot] = 0
    return count


@kernel
def _note_firebar(
    ram: np.ndarray, slot: int, sighting: np.ndarray, seen: np.ndarray, count: int, x: int, y: int
) -> int:
    drawn = np.int64(ram[memory.FIREBAR_ANGLE + slot]) * 256  # the picture leaves out the fraction
    turned, _ = _track(sighting, _FIREBAR, drawn + ram[memory.FIREBAR_FRACTION + slot], 0)
    spin = ((turned + TURN // 2) % TURN - TURN // 2) * math.tau / TURN
    sine, cosine = math.sin(drawn * math.tau / TURN), math.cos(drawn * math.tau / TURN)
    for ball in range(LONG_BALLS if ram[memory.ENEMY_KIND + slot] == memory.LONG_FIREBAR else BALLS):
        radius = FIRST_BALL + ball * BALL_SPACING
        across, down = radius * spin * cosine, radius * spin * sine
        count = _note(seen, count, _FIREBAR, x + radius * sine, y - radius * cosine, across, down)
    return count


@kernel
def _note_lift(ram: np.ndarray, slot: int, sighting: np.ndarray, seen: np.ndarray, count: int, x: int, y: int) -> int:
    across, down = _track(sighting, _LIFT_LEFT, x, y)
    down = (down + 128) % 256 - 128  # a lift that leaves by the top comes back at the bottom
    small = ram[memory.ENEMY_KIND + slot] >= memory.FIRST_SMALL_LIFT
    wide = ram[memory.ENEMY_BOX_SHAPE + slot] == memory.WIDE_LIFT
    width = SMALL_LIFT_WIDTH if small else WIDE_LIFT_WIDTH if wide else LIFT_WIDTH
    for copy in range(2 if small else 1):
        top = (y + copy * SMALL_LIFT_SPACING) % 256
        count = _note(seen, count, _LIFT_LEFT, x, top, across, down)
        count = _note(seen, count, _LIFT_RIGHT, x + width - LIFT_END, top, across, down)
    return count


@kernel
def _write_nearest(ram: np.ndarray, seen: np.ndarray, out: np.ndarray) -> None:
    mario_x, mario_y, scroll = _x_position(ram), _y_position(ram), _scroll(ram)
    left, right = max(mario_x - BEHIND, scroll), min(mario_x - BEHIND + COLUMNS * TILE, scroll + WIDTH)
    top, bottom = max(mario_y - ABOVE, memory.FIRST_TILE_Y), min(mario_y - ABOVE + ROWS * TILE, HEIGHT)
    for place in range(OBJECTS):
        nearest, least = _NOTHING, np.inf
        for index in range(len(seen)):
            x, y = seen[index, 1], seen[index, 2]
            distance = (x - mario_x - CENTER_X) ** 2 + (y - mario_y - CENTER_Y) ** 2
            if seen[index, 0] != _NOTHING and left <= x < right and top <= y < bottom and distance < least:
                nearest, least = index, distance
        if nearest == _NOTHING:
            return
        found, row = seen[nearest], out[place * OBJECT_SIZE :]
        row[0] = row[_FIELDS + int(found[0])] = 1
        row[1] = (found[1] - mario_x - CENTER_X) / DISTANCE_UNIT
        row[2] = (found[2] - mario_y - CENTER_Y) / DISTANCE_UNIT
        row[3], row[4] = found[3] / OBJECT_SPEED_UNIT, found[4] / OBJECT_SPEED_UNIT
        found[0] = _NOTHING

"""The state view is held to the picture, along a route through each of the 32 stages."""

from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from conftest import DATA

from mario_agent.formats.routes import load_routes
from wrappers import make_vec, state
from wrappers.actions import RIGHT
from wrappers.engines import make_engine
from wrappers.engines.palette import COLORS, HEIGHT, WIDTH
from wrappers.game import memory
from wrappers.game.cartridges import load_cartridge
from wrappers.game.stages import ALL_STAGES, Stage
from wrappers.observations import LateStateObserver

SKIP = 4
SPRITES = slice(0x200, 0x300)  # in RAM: y, tile, attributes and x of each 8x8 sprite, for the next picture
ONLY = np.array([0])


@cache
def played(stage):
    """Each step's state, RAM and picture. The game draws a frame behind its RAM, so the picture is the next one."""
    engine = make_engine("fast", 1, load_cartridge())
    engine.boot(0, stage)
    sightings, out = np.zeros((1, *state.SIGHTINGS_SHAPE), np.int32), np.zeros((1, state.STATE_SIZE), np.float32)
    buttons = np.frombuffer(load_routes(DATA / "routes.json")[stage].buttons, np.uint8)
    steps, ends = [], np.zeros(1, np.int8)
    for first in range(0, len(buttons) - 2 * SKIP, SKIP):
        state.read_state(engine.ram, engine.ram, 0.0, ONLY, sightings, out)
        ram = engine.ram[0].copy()
        engine.advance(ONLY, buttons[None, first : first + 1].copy(), ends)
        if first and ram[memory.PLAYER_STATE] == engine.ram[0, memory.PLAYER_STATE] == memory.IN_CONTROL:
            steps.append((out[0].copy(), ram, drawn(engine.pictures[0]) if len(steps) % 4 == 0 else None))
        engine.advance(ONLY, buttons[None, first + 1 : first + SKIP].copy(), ends, draw=False)
    return steps


def drawn(picture):
    """Where the picture is not backdrop."""
    return (COLORS[picture[4, 4] & 63] != COLORS).any(axis=1)[picture & 63]


def mario_on_screen(ram):
    return np.array([memory.x_position(ram) - memory.scroll(ram), memory.y_position(ram)])


def objects_on_screen(vector, ram):
    rows = state.split(vector)[2]
    for row in rows[rows[:, 0] == 1]:
        place = np.add(mario_on_screen(ram), (state.CENTER_X, state.CENTER_Y)) + row[1:3] * state.DISTANCE_UNIT
        yield state.KINDS[row[len(state.OBJECT_FIELDS) :].argmax()], place, row[3:5] * state.OBJECT_SPEED_UNIT


def has_sprite(ram, place):
    sprites = ram[SPRITES].reshape(-1, 4)[1:].astype(int)  # the first is part of the score bar
    middles = sprites[sprites[:, 0] < HEIGHT][:, [3, 0]] + 4
    return (abs(middles - place).max(axis=1) <= 6).any()


@pytest.mark.parametrize("stage", ALL_STAGES, ids=str)
def test_solid_cells_are_drawn(stage):
    solid = blank = 0
    for vector, ram, picture in played(stage):
        if picture is not None:
            corner = mario_on_screen(ram) - (state.BEHIND, state.ABOVE)
            for x, y in corner + np.argwhere(state.split(vector)[0][0].T > 0.99) * memory.TILE:
                if 0 <= x <= WIDTH - memory.TILE and y <= HEIGHT - memory.TILE:
                    solid += 1
                    blank += picture[y : y + memory.TILE, x : x + memory.TILE].mean() < 0.2
    assert solid > 20
    assert blank <= 0.01 * solid


@pytest.mark.parametrize("stage", ALL_STAGES, ids=str)
def test_mario_stands_on_something_that_is_listed(stage):
    row, column = (state.ABOVE + 32) // memory.TILE, state.BEHIND // memory.TILE
    supported = [
        state.split(vector)[0][0, row, column] > 0
        or any(kind in ("lift_left", "lift_right", "spring") for kind, _, _ in objects_on_screen(vector, ram))
        for vector, ram, _ in played(stage)
        if state.split(vector)[1][state.MARIO_FIELDS.index("standing")]
    ]
    assert np.mean(supported) > 0.9  # he runs a frame past an edge


def test_listed_objects_have_sprites_there():
    found = defaultdict(list)
    for stage in ALL_STAGES:
        for vector, ram, _ in played(stage):
            # A step may end while the game is still placing sprites. It places Mario's after the enemies'.
            if not has_sprite(ram, np.add(mario_on_screen(ram), (state.CENTER_X, state.CENTER_Y))):
                continue
            for kind, place, _ in objects_on_screen(vector, ram):
                if 16 <= place[0] < WIDTH - 16:  # at the edges the game hides whole columns of a sprite
                    found[kind].append(has_sprite(ram, place))
    assert set(found) == set(state.KINDS)
    assert {kind: np.mean(hits) for kind, hits in found.items() if np.mean(hits) < 0.97} == {}


def test_harmful_hit_boxes_near_mario_are_listed():
    listed = Counter()
    for stage in ALL_STAGES:
        for vector, ram, _ in played(stage):
            places = [place for _, place, _ in objects_on_screen(vector, ram)]
            for slot in range(memory.ENEMY_SLOTS):
                kind, box = ram[memory.ENEMY_KIND + slot], ram[memory.ENEMY_BOX + 4 * slot :][:4].astype(int)
                middle = (box[:2] + box[2:]) / 2
                walking = ram[memory.ENEMY_ALIVE + slot] == 1 and ram[memory.ENEMY_STATE + slot] == 0
                near = abs(middle - mario_on_screen(ram)).max() < 32 and 48 < middle[1] < 208
                if walking and near and kind <= memory.LAST_ENEMY and kind != memory.PIRANHA_PLANT:
                    listed[any(abs(place - middle).max() <= 16 for place in places)] += 1
    assert listed[True] > 300
    assert listed[False] <= 0.02 * listed[True]


def test_speeds_lead_back_to_where_objects_were():
    explained = defaultdict(list)
    for stage in ALL_STAGES:
        steps = played(stage)
        for (old, old_ram, _), (new, ram, _) in pairwise(steps):
            scrolled = (memory.scroll(ram) - memory.scroll(old_ram), 0)
            for kind, place, speed in objects_on_screen(new, ram):
                before = [was for other, was, _ in objects_on_screen(old, old_ram) if other == kind]
                if before and abs(place - mario_on_screen(ram)).max() < 40:
                    error = abs(np.array(before) - (place + scrolled - speed)).max(axis=1).min()
                    explained[kind].append(error <= (12 if kind == "firebar" else 0.01))  # it turns in jerks
    assert {kind: np.mean(hits) for kind, hits in explained.items() if np.mean(hits) < 0.8} == {}


def test_any_ram_gives_a_bounded_state_and_other_games_are_left_alone():
    rams = np.random.default_rng(0).integers(0, 256, (500, 2048), np.uint8)
    sightings, out = np.zeros((500, *state.SIGHTINGS_SHAPE), np.int32), np.full((500, state.STATE_SIZE), 7, np.float32)
    state.read_state(rams, rams, 0.0, np.arange(1, 500), sightings, out)
    assert np.isfinite(out).all()
    assert abs(state.split(out[1:])[0]).max() <= 1.001
    assert (out[0] == 7).all()
    assert not sightings[0].any()


def test_the_picture_shows_an_enemy_s_moves_as_late_as_the_late_state_assumes():
    """Mario stands and watches the first Goomba, which moves a pixel in some frames and not in others."""
    engine, ends = make_engine("fast", 1, load_cartridge()), np.zeros(1, np.int8)
    engine.boot(0, Stage(1, 1))
    places, strips = [], []
    for buttons in [RIGHT] * 120 + [0] * 70:
        engine.advance(ONLY, np.full((1, 1), buttons, np.uint8), ends)
        places.append(engine.ram[0, memory.ENEMY_X_PIXEL])
        strips.append(engine.pictures[0, 192:208].copy())
    moved, redrawn = np.diff(places[-40:]) != 0, np.diff(strips[-40:], axis=0).any(axis=(1, 2))
    moves = moved[:-4].nonzero()[0]
    assert [lag for lag in range(4) if redrawn[moves + lag].all()] == [LateStateObserver.FRAMES]


def along_route_as(view, stage, **options):
    envs = make_vec(str(stage), 1, view=view, actions="controller", sticky=0, max_idle_frames=0, **options)
    envs.reset(seed=0)
    buttons = load_routes(DATA / "routes.json")[stage].buttons[: 600 : options.get("frame_skip", SKIP)]
    return np.concatenate([envs.step([pressed])[0] for pressed in buttons])


def test_the_late_state_differs_only_where_an_object_does_something_new():
    now, late = (state.split(along_route_as(view, Stage(8, 3))) for view in ("state", "late_state"))
    assert np.array_equal(now[0], late[0])
    assert np.array_equal(now[1], late[1])
    places, late_places = (objects[..., 1:3] * state.DISTANCE_UNIT for objects in (now[2], late[2]))
    gaps = abs(places[:, :, None] - late_places[:, None]).max(axis=3).min(axis=2)[now[2][..., 0] > 0]
    assert 0.8 < np.mean(gaps <= 2) < 1
    assert late[2][..., 0].sum() < now[2][..., 0].sum()  # new hammers come later


@pytest.mark.parametrize("frame_skip", [1, 4])
def test_the_late_state_is_the_same_on_both_engines(frame_skip):
    fast, stock = (
        along_route_as("late_state", Stage(1, 1), engine=engine, frame_skip=frame_skip) for engine in ("fast", "nes-py")
    )
    assert state.split(fast)[2].any()
    assert np.array_equal(fast, stock)

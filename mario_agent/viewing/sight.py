"""Draws what an agent sees: its stack of frames, or the state that it reads from RAM."""

import numpy as np

from mario_agent.viewing.canvas import ACCENT, BAD, DIM, GOOD, Box, Canvas
from wrappers import state
from wrappers.game.memory import TILE
from wrappers.observations import Observation, as_array

SIDE, GAP, OLDER_FRAMES = 168, 3, 3
LISTED_OBJECTS = 8
_GRAYS = [(shade,) * 3 for shade in range(256)]
_AIR, _SOLID, _BELOW = np.array([36, 36, 44]), np.array([170, 170, 170]), np.array([90, 20, 20])


def object_places(vector: np.ndarray) -> list[tuple[str, float, float]]:
    """Each object's kind, and its place in the game's pixels from the corner of the state view."""
    places = []
    for row in state.split(vector)[2]:
        fields = dict(zip(state.OBJECT_FIELDS, row, strict=False))
        if fields["present"]:
            x = state.BEHIND + state.CENTER_X + fields["x"] * state.DISTANCE_UNIT
            y = state.ABOVE + state.CENTER_Y + fields["y"] * state.DISTANCE_UNIT
            places.append((state.KINDS[row[len(fields) :].argmax()], float(x), float(y)))
    return places


def draw_sight(canvas: Canvas, left: float, top: float, observation: Observation) -> Box:
    """Returns where the newest view is."""
    seen = as_array(observation)[0]
    return _draw_state(canvas, left, top, seen) if seen.ndim == 1 else _draw_frames(canvas, left, top, seen)


def _draw_frames(canvas: Canvas, left: float, top: float, frames: np.ndarray) -> Box:
    rows, columns = frames.shape[1:]
    width, height = (SIDE * length / max(rows, columns) for length in (columns, rows))
    canvas.image((left, top, width, height), frames[-1], _GRAYS)
    shrink = (1 - (OLDER_FRAMES - 1) * GAP / SIDE) / OLDER_FRAMES
    for age, frame in enumerate(frames[-2::-1][:OLDER_FRAMES]):
        box = (left + width + 10, top + age * (height * shrink + GAP), width * shrink, height * shrink)
        canvas.image(box, frame, _GRAYS)
    return left, top, width, height


def _draw_state(canvas: Canvas, left: float, top: float, vector: np.ndarray) -> Box:
    layers = dict(zip(state.LAYERS, state.split(vector)[0][..., None], strict=True))
    solid, scale = layers["solid"], SIDE / (state.ROWS * TILE)
    colors = _AIR + solid.clip(0, 1) * (_SOLID - _AIR) + (-solid).clip(0, 1) * (_BELOW - _AIR)
    colors += layers["exit"].clip(0, 1) * (GOOD - colors)
    box = (left, top, state.COLUMNS * TILE * scale, SIDE)
    canvas.image(box, colors.astype(np.uint8))

    def dot(x: float, y: float) -> Box:
        return left + x * scale - 4, top + y * scale - 4, 8, 8

    canvas.fill(dot(state.BEHIND + state.CENTER_X, state.ABOVE + state.CENTER_Y), ACCENT)
    canvas.text(left + box[2] + 8, top + 8, "Mario", ACCENT, 17)
    places = object_places(vector)
    for _, x, y in places:
        canvas.fill(dot(x, y), BAD)
    for line, (kind, _, _) in enumerate(places[:LISTED_OBJECTS], start=1):
        canvas.text(left + box[2] + 8, top + 8 + 18 * line, kind.replace("_", " "), BAD, 17, width=80)
    if not places:
        canvas.text(left + box[2] + 8, top + 26, "no objects", DIM, 17)
    return box

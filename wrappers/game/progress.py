"""How far each game has come, in pixels, read from RAM. Reward and stuck detection both rest on it.

Progress is new ground to the right, kept apart for each area. That alone would pay for a dead end,
so a stage may have a trail. A game that runs past the pipe by which the trail leaves an area has
strayed. In a maze, only moving along the trail counts at all.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import njit

from wrappers.compiling import kernel
from wrappers.game import memory
from wrappers.game.trails import BONUS, LEAP, NO_EXIT, OVERSHOT, TRAIL_POINT, Trail, has_strayed, point_reached

SENT_BACK = 512  # pixels

_PLACE = np.dtype(
    [
        ("area", np.int32),
        ("x", np.int32),
        ("floor", np.int32),  # the height at which Mario last stood
        ("distance", np.int32),  # all the progress of this episode
        ("point", np.int32),  # the last one reached on a maze's trail
        ("furthest", np.int16, memory.AREAS),  # x, in each area
    ]
)
_area, _has_footing = njit(memory.area), njit(memory.has_footing)
_x_position, _y_position = njit(memory.x_position), njit(memory.y_position)


def distance_in(state: np.ndarray) -> int:
    """How far a game had come, from its row of `Progress.state`."""
    return int(state.view(_PLACE)["distance"][0])


class Progress:
    def __init__(self, games: int, trails: Sequence[Trail | None]) -> None:
        """`trails` has an entry for each stage of the mix."""
        self._places = np.zeros(games, _PLACE)
        # The mazes' points lie end to end in one array, which Numba can take.
        mazes = [trail.points if trail and trail.maze else np.zeros(0, TRAIL_POINT) for trail in trails]
        self._points = np.concatenate(mazes)
        self._first_point = np.cumsum([0, *map(len, mazes)])
        self._exits = np.array([trail.exits() if trail else np.full(memory.AREAS, NO_EXIT) for trail in trails])

    @property
    def state(self) -> np.ndarray:
        return self._places.view(np.uint8).reshape(len(self._places), -1)

    @property
    def distance(self) -> np.ndarray:
        return self._places["distance"]

    @property
    def area(self) -> np.ndarray:
        return self._places["area"]

    @property
    def x(self) -> np.ndarray:
        return self._places["x"]

    def furthest(self, index: int) -> int:
        """The x at which new ground begins, in the area where that game is."""
        return int(self._places["furthest"][index, self.area[index]])

    def begin(self, index: int, ram: np.ndarray, distance: int = 0) -> None:
        """From here on, all ground is new."""
        area, x, furthest = memory.area(ram), memory.x_position(ram), np.zeros(memory.AREAS)
        furthest[area] = x
        self._places[index] = (area, x, memory.y_position(ram), distance, 0, furthest)

    def update(self, ram: np.ndarray, games: np.ndarray, stages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pixels that each game gained, and whether it has strayed from its trail."""
        return _update(self._places, ram, games, stages, self._points, self._first_point, self._exits)


def sent_back(progress: Progress, area: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Whether a maze has just moved each game far back from that place."""
    return (progress.area == area) & (progress.x < x - SENT_BACK)


@kernel
def _update(
    places: np.ndarray, rams: np.ndarray, games: np.ndarray, stages: np.ndarray,
    points: np.ndarray, first_point: np.ndarray, exits: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    gained, strayed = np.zeros(len(places), np.int32), np.zeros(len(places), np.bool_)
    for index in games:
        place, ram, stage = places[index], rams[index], stages[index]
        leapt = _move(place, ram)
        maze = points[first_point[stage] : first_point[stage + 1]]
        if len(maze):
            last = min(max(place.point, 0), len(maze) - 1)  # a stranger's checkpoint could hold any number
            place.point = point_reached(place, ram, maze, last)
            gained[index] = maze[place.point].along - maze[last].along
            strayed[index] = has_strayed(place, ram, maze, last, place.point)
        elif place.x > exits[stage, place.area] + OVERSHOT:
            strayed[index] = True
        elif place.x > place.furthest[place.area]:
            gained[index] = BONUS if leapt else place.x - place.furthest[place.area]
            place.furthest[place.area] = place.x
        place.distance += gained[index]
    return gained, strayed


@kernel
def _move(place: Any, ram: np.ndarray) -> bool:
    """Note where Mario is now. Returns whether he got there by a leap."""
    area, x = _area(ram), _x_position(ram)
    leapt = area != place.area or abs(x - place.x) > LEAP
    place.area, place.x = area, x
    if _has_footing(ram):
        place.floor = _y_position(ram)
    return leapt

"""How far each game has come, in pixels, read from RAM. Reward and stuck detection both rest on it.

Progress is new ground to the right, kept apart for each area. That alone would pay for a dead end,
so a stage may have a trail: the way that a route took. A game that runs past the pipe by which the
trail leaves an area is lost. In a maze, only moving along the trail counts at all.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from wrappers import game

LEAP = 64  # pixels; a longer move within one step is a pipe, or a maze sending Mario back
BONUS = 32  # what a pipe forward is worth, or a hidden block on a trail
SPACING = 8  # between a trail's points
SAME_FLOOR = 24
LOOK_AHEAD = 320  # along the trail
STRAYED = 176  # from the last point reached
OVERSHOT = 48  # past an area's exit

PLACE = [("area", np.int32), ("x", np.int32), ("floor", np.int32)]
TRAIL_POINT = np.dtype([*PLACE, ("coins", np.int32), ("along", np.int32)])
_STATE = np.dtype([*PLACE, ("distance", np.int32), ("point", np.int32), ("best", np.int16, game.AREAS)])


class Trail(NamedTuple):
    points: np.ndarray  # of TRAIL_POINT
    maze: bool


def make_trail(ram: np.ndarray, maze: bool) -> Trail:
    """Points on the floors that a route stands on, from its RAM at each frame. A jump takes its landing's floor."""
    # A route may drop into a pipe on the very frame that it lands there.
    leaps = (abs(np.diff(game.x_position(ram))) > LEAP) | (np.diff(game.area(ram)) != 0)
    ram = ram[np.append(game.has_footing(ram[:-1]) | leaps, True)]
    floors = game.y_position(ram)
    floors[-1] = floors[-2]  # the route ends in mid-air, and the way from its last footing must earn something too
    stops = zip(game.area(ram), game.x_position(ram), floors, ram[:, game.COINS], strict=True)
    points = [(*map(int, next(stops)), 0)]
    for area, x, floor, coins in (map(int, stop) for stop in stops):
        last_area, last_x, last_floor, last_coins, along = points[-1]
        if area != last_area or abs(x - last_x) > STRAYED + LEAP:
            points.append((area, x, floor, coins, along + BONUS))
        elif abs(x - last_x) >= SPACING or abs(floor - last_floor) > SAME_FLOOR or coins != last_coins:
            along += BONUS * (coins != last_coins) + max(last_floor - floor, 0) // 2
            for place in np.linspace(last_x, x, max(abs(x - last_x) // SPACING, 1) + 1)[1:].astype(int):
                points.append((area, place, floor, coins, along + max(abs(place - last_x), 1)))
    return Trail(np.array(points, TRAIL_POINT), maze)


def distance_in(state: np.ndarray) -> int:
    """How far a game had come, from its row of `Progress.state`."""
    return int(state.view(_STATE)["distance"][0])


class Progress:
    def __init__(self, games: int, trails: Sequence[Trail | None]) -> None:
        """`trails` has an entry for each stage of the mix."""
        self._games = np.zeros(games, _STATE)
        self.state = self._games.view(np.uint8).reshape(games, -1)
        self.distance, self.area, self.x = self._games["distance"], self._games["area"], self._games["x"]
        mazes = [trail.points if trail and trail.maze else np.zeros(0, TRAIL_POINT) for trail in trails]
        self._points = np.concatenate(mazes)
        self._first_point = np.cumsum([0, *map(len, mazes)])
        self._exits = np.full((len(trails), game.AREAS), 1 << 16)
        for exits, trail in zip(self._exits, trails, strict=True):
            if trail:
                areas, x = trail.points["area"], trail.points["x"]
                for area in set(areas) - {areas[-1]}:
                    exits[area] = x[areas == area].max()

    def begin(self, index: int, ram: np.ndarray) -> None:
        area, x, best = game.area(ram), game.x_position(ram), np.zeros(game.AREAS)
        best[area] = x
        self._games[index] = (area, x, game.y_position(ram), 0, 0, best)

    def update(self, ram: np.ndarray, games: np.ndarray, stages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pixels that each game gained, and whether it has left its trail for good."""
        return _update(self._games, ram, games, stages, self._points, self._first_point, self._exits)


_area, _x_position, _y_position, _has_footing, _took_wrong_turn = map(
    njit, (game.area, game.x_position, game.y_position, game.has_footing, game.took_wrong_turn)
)


@njit(cache=True, boundscheck=True)
def _update(
    states: np.ndarray, rams: np.ndarray, games: np.ndarray, stages: np.ndarray,
    points: np.ndarray, first_point: np.ndarray, exits: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    gained, lost = np.zeros(len(states), np.int32), np.zeros(len(states), np.bool_)
    for index in games:
        state, ram = states[index], rams[index]
        area, x = _area(ram), _x_position(ram)
        leapt = area != state.area or abs(x - state.x) > LEAP
        state.area, state.x = area, x
        if _has_footing(ram):
            state.floor = _y_position(ram)
        trail = points[first_point[stages[index]] : first_point[stages[index] + 1]]
        if len(trail):
            gained[index], lost[index] = _follow_trail(state, ram, trail)
        elif x > exits[stages[index], area] + OVERSHOT:
            lost[index] = True
        elif x > state.best[area]:
            gained[index] = BONUS if leapt else x - state.best[area]
            state.best[area] = x
        state.distance += gained[index]
    return gained, lost


@njit(cache=True, boundscheck=True)
def _follow_trail(state: Any, ram: np.ndarray, trail: np.ndarray) -> tuple[int, bool]:
    before = trail[state.point].along
    nearest, near = SPACING + 1, False
    for index in range(state.point, len(trail)):
        point = trail[index]
        if point.along > before + LOOK_AHEAD:
            break
        near |= point.area == state.area and abs(point.x - state.x) <= OVERSHOT
        on_floor = ram[game.SWIMMING] or abs(point.floor - state.floor) <= SAME_FLOOR
        if on_floor and point.area == state.area and ram[game.COINS] >= point.coins:
            gap = abs(point.x - state.x)
            if gap <= SPACING and (gap < nearest or point.coins > trail[state.point].coins):
                state.point, nearest = index, gap
    reached = trail[state.point]
    far = reached.area != state.area or abs(reached.x - state.x) > STRAYED
    # A maze may shift Mario back by whole screens just before its exit, and then he is far from the last point.
    shifted = near and (reached.area != state.area or abs(reached.x - state.x) > LOOK_AHEAD + OVERSHOT)
    overshot = state.x > reached.x and not near
    strayed = _has_footing(ram) and (overshot or (far and not shifted))
    return reached.along - before, strayed or _took_wrong_turn(ram)

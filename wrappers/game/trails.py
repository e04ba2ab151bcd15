"""A trail is the way that a route took through a stage, as points on the floors that it stood on."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from wrappers.compiling import kernel
from wrappers.game import memory

# All in pixels.
LEAP = 64  # a longer move within one step is a pipe, or a maze sending Mario back
BONUS = 32  # what a pipe forward is worth, or a hidden block on a trail
SPACING = 8  # between a trail's points
SAME_FLOOR = 24
LOOK_AHEAD = 320  # along the trail
STRAYED = 176  # from the last point reached
OVERSHOT = 48  # past an area's exit
NO_EXIT = 1 << 16


class Point(NamedTuple):
    area: int
    x: int
    floor: int
    coins: int  # a hidden block shows in nothing else
    along: int  # the length of the trail up to here


TRAIL_POINT = np.dtype([(name, np.int32) for name in Point._fields])
_has_footing, _took_wrong_turn = njit(memory.has_footing), njit(memory.took_wrong_turn)


class Trail(NamedTuple):
    points: np.ndarray  # of TRAIL_POINT
    maze: bool

    @property
    def length(self) -> int:
        return int(self.points["along"][-1])

    def exits(self) -> np.ndarray:
        """For each area, the x at which the trail leaves it by a pipe, or NO_EXIT."""
        exits, areas = np.full(memory.AREAS, NO_EXIT), self.points["area"]
        for area in set(areas) - {areas[-1]}:
            exits[area] = self.points["x"][areas == area].max()
        return exits


def make_trail(ram: np.ndarray, maze: bool) -> Trail:
    """From a route's RAM at each frame."""
    first, *others = _footholds(ram)
    points = [first]
    for foothold in others:
        points += _points_between(points[-1], foothold)
    return Trail(np.array(points, TRAIL_POINT), maze)


def _footholds(ram: np.ndarray) -> list[Point]:
    """Where the route stood. A jump has none, so it takes its landing's floor."""
    # A route may drop into a pipe on the very frame that it lands there.
    leaps = (abs(np.diff(memory.x_position(ram))) > LEAP) | (np.diff(memory.area(ram)) != 0)
    ram = ram[np.append(memory.has_footing(ram[:-1]) | leaps, True)]
    floors = memory.y_position(ram)
    if len(ram) > 1 and not memory.has_footing(ram[-1]):  # the way to the flagpole must earn something too
        floors[-1] = floors[-2]
    places = np.column_stack([memory.area(ram), memory.x_position(ram), floors, ram[:, memory.COINS]])
    return [Point(area, x, floor, coins, along=0) for area, x, floor, coins in places.tolist()]


def _points_between(last: Point, foothold: Point) -> list[Point]:
    """Those that follow `last` on the way to `foothold`. None, if it is too close to count."""
    width, found_coin = abs(foothold.x - last.x), foothold.coins != last.coins
    if foothold.area != last.area or width > STRAYED + LEAP:
        return [foothold._replace(along=last.along + BONUS)]
    if width < SPACING and abs(foothold.floor - last.floor) <= SAME_FLOOR and not found_coin:
        return []
    climbed = max(last.floor - foothold.floor, 0)
    along = last.along + BONUS * found_coin + climbed // 2
    places = np.linspace(last.x, foothold.x, max(width // SPACING, 1) + 1)[1:].astype(int).tolist()
    return [foothold._replace(x=x, along=along + max(abs(x - last.x), 1)) for x in places]


@kernel
def point_reached(place: Any, ram: np.ndarray, points: np.ndarray, last: int) -> int:
    """The point that Mario now stands on, if it is not far beyond the `last` that he reached. Else that one."""
    reached, least_gap = last, SPACING + 1
    for index in range(last, len(points)):
        point = points[index]
        if point.along > points[last].along + LOOK_AHEAD:
            break
        gap = abs(point.x - place.x)
        on_floor = ram[memory.SWIMMING] or abs(point.floor - place.floor) <= SAME_FLOOR
        here = point.area == place.area and on_floor and gap <= SPACING and ram[memory.COINS] >= point.coins
        if here and (gap < least_gap or point.coins > points[reached].coins):
            reached, least_gap = index, gap
    return reached


@kernel
def has_strayed(place: Any, ram: np.ndarray, points: np.ndarray, last: int, reached: int) -> bool:
    """Whether Mario has left the trail for good."""
    if _took_wrong_turn(ram):
        return True
    if not _has_footing(ram):
        return False
    point = points[reached]
    elsewhere, gap = point.area != place.area, abs(point.x - place.x)
    too_far = elsewhere or gap > STRAYED
    if not _passes_by(place, points, last):
        return too_far or place.x > point.x
    # A maze may shift Mario back by whole screens just before its exit, and then he is far from the last point.
    shifted = elsewhere or gap > LOOK_AHEAD + OVERSHOT
    return too_far and not shifted


@kernel
def _passes_by(place: Any, points: np.ndarray, last: int) -> bool:
    """Whether the next part of the trail comes near Mario, at any height."""
    for point in points[last:]:
        if point.along > points[last].along + LOOK_AHEAD:
            break
        if point.area == place.area and abs(point.x - place.x) <= OVERSHOT:
            return True
    return False

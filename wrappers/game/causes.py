"""Why an episode was lost, and where. The game records neither, so they are worked out from RAM."""

from typing import NamedTuple

import numpy as np

from wrappers.game import memory
from wrappers.game.danger import gap_to, is_harmful
from wrappers.game.ends import End

PIT, FIRE, CLOCK, WRONG_TURN, STUCK = "pit", "fire", "clock", "wrong turn", "stuck"
_KINDS = {
    "goomba": (0x06,),
    "koopa": (0x00, 0x01, 0x03, 0x04),
    "paratroopa": (0x09, 0x0E, 0x0F, 0x10),
    "buzzy beetle": (0x02,),
    "hammer brother": (0x05,),
    "blooper": (0x07,),
    "cheep cheep": (0x0A, 0x0B, 0x14),
    "bullet bill": (0x08, 0x33),
    "piranha plant": (0x0D,),
    "lakitu": (0x11,),
    "spiny": (0x12,),
    "bowser": (0x2D,),
    FIRE: (0x0C, 0x15),  # a podoboo, and Bowser's breath
}
_CAUSE_OF_KIND = {kind: cause for cause, kinds in _KINDS.items() for kind in kinds}

# In pixels.
BRINK = 200  # the y below which a fall passes through walls, and so drifts away from its pit
FALLEN = 224  # the y at which he has left the picture
FIREBAR_GAP = 4  # a firebar has no hit box, so it takes the blame when nothing else is this near
SENT_BACK = 256  # the screen never scrolls left, so only a maze or a pipe moves Mario back so far
STANDSTILL = 40  # ticks of the game's clock without new ground, about 15 seconds


class Failure(NamedTuple):
    cause: str
    area: int
    x: int  # Mario's position, and for a fall, where he went over the brink
    y: int


class CauseFinder:
    """Follows one episode of each game, since the last frame alone shows neither a wrong turn nor a standstill."""

    def __init__(self, games: int, whole_game: bool = False) -> None:
        self.failures: list[list[Failure]] = [[] for _ in range(games)]  # a whole game has one for each life
        self._whole_game = whole_game
        self._before: np.ndarray | None = None  # RAM, a step ago
        self._place = np.zeros((games, 3), np.int64)  # area, x and y, when he was last above the brink
        self._furthest = np.zeros((games, memory.AREAS), np.int64)
        self._clock_at_furthest = np.zeros(games, np.int64)
        self._sent_back_from = np.zeros(games, np.int64)  # 0 while he is on course

    def observe(self, ram: np.ndarray, ends: np.ndarray) -> None:
        """Call after every step, with each game's End."""
        before = ram if self._before is None else self._before
        if self._whole_game:
            # The engine has already skipped the death, so the step before it must tell.
            died = ram[:, memory.LIVES] == before[:, memory.LIVES] - np.uint8(1)
            for index in died.nonzero()[0]:
                self._note(index, self._death(index, before[index]))
            self._forget(died | (memory.stage_number(ram) != memory.stage_number(before)))
            self._follow(ram)
        else:
            self._follow(ram)
            for index in np.flatnonzero(ends > End.FLAG.value).tolist():
                warped = memory.stage_number(ram[index]) != memory.stage_number(before[index])
                if warped:
                    self._place[index] = _places(before)[index]
                    self._note(index, WRONG_TURN)
                elif ends[index] in (End.DEATH, End.TIME):
                    self._note(index, self._death(index, ram[index]))
                else:
                    self._note(index, WRONG_TURN if self._is_off_course(index, ram[index]) else STUCK)
        self._before = ram.copy()

    def _follow(self, ram: np.ndarray) -> None:
        places, games = _places(ram), np.arange(len(ram))
        area, x, y = places.T
        last_area, last_x, _ = self._place.T
        sent_back = (area == last_area) & (x < last_x - SENT_BACK)
        self._sent_back_from[x > self._sent_back_from + SENT_BACK] = 0
        self._sent_back_from[sent_back] = last_x[sent_back]
        further = x > self._furthest[games, area]
        self._furthest[further, area[further]] = x[further]
        self._clock_at_furthest[further] = _clock(ram)[further]
        self._place[y < BRINK] = places[y < BRINK]

    def _forget(self, games: np.ndarray) -> None:
        for array in (self._place, self._furthest, self._sent_back_from):
            array[games] = 0

    def _note(self, index: int, cause: str) -> None:
        self.failures[index].append(Failure(cause, *self._place[index].tolist()))

    def _is_off_course(self, index: int, ram: np.ndarray) -> bool:
        return bool(self._sent_back_from[index] or memory.took_wrong_turn(ram))

    def _death(self, index: int, ram: np.ndarray) -> str:
        if memory.y_position(ram) >= FALLEN:
            return PIT
        if _clock(ram) > (1 if self._whole_game else 0):  # a step before it runs out, it may still show 1
            return _nearest_danger(ram)
        if self._is_off_course(index, ram):
            return WRONG_TURN
        return STUCK if self._clock_at_furthest[index] >= STANDSTILL else CLOCK


def _places(ram: np.ndarray) -> np.ndarray:
    return np.column_stack([memory.area(ram), memory.x_position(ram), memory.y_position(ram)])


def _clock(ram: np.ndarray) -> np.ndarray:
    return ram[..., memory.CLOCK : memory.CLOCK + 3] @ np.array([100, 10, 1])


def _nearest_danger(ram: np.ndarray) -> str:
    dangers = [(np.inf, "enemy")]
    for slot in range(memory.ENEMY_SLOTS):
        if not ram[memory.ENEMY_ALIVE + slot]:
            continue
        kind = int(ram[memory.ENEMY_KIND + slot])
        if memory.FIRST_FIREBAR <= kind <= memory.LONG_FIREBAR:
            dangers.append((FIREBAR_GAP, FIRE))
        elif kind in _CAUSE_OF_KIND and is_harmful(kind, int(ram[memory.ENEMY_STATE + slot])):
            dangers.append((gap_to(ram, memory.ENEMY_BOX + 4 * slot), _CAUSE_OF_KIND[kind]))
    for slot in range(memory.HAMMER_SLOTS):
        if ram[memory.HAMMER_STATE + slot] & memory.IS_HAMMER:
            dangers.append((gap_to(ram, memory.HAMMER_BOX + 4 * slot), "hammer"))
    return min(dangers)[1]

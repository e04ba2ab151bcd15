"""Finds a way onward by archive search over snapshots (after Go-Explore: Ecoffet et al., 2021).

The archive keeps, for each small cell of the stage, the quickest snapshot that reached it. The
search picks promising cells, plays at random from them, and files whatever it reaches.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from wrappers.actions import LEFT, RIGHT, A
from wrappers.controller import Controller
from wrappers.engines import Engine
from wrappers.game import memory
from wrappers.game.ends import End
from wrappers.game.progress import Progress, sent_back
from wrappers.game.trails import Trail, make_trail
from wrappers.skip import hold

GAMES, STEPS = 32, 24  # in each round
# How often an action is tried, by its direction and whether it jumps.
WANDERING = {0: 0.12, LEFT: 0.12, RIGHT: 0.28, A: 0.08, LEFT | A: 0.10, RIGHT | A: 0.30}
HURRYING = {0: 0.04, LEFT: 0.04, RIGHT: 0.46, A: 0.02, LEFT | A: 0.02, RIGHT | A: 0.42}
LONGEST_HOLD = 7  # steps
CELL = 16  # pixels
PACE = 7  # pixels a step that a cell must have averaged to look no worse than the start; running makes 10
PIXELS_PER_PICK = 24  # how much less promising a cell looks each time it is tried
HURRIED_SHARE = 2 / 15  # a search in a hurry gets this share of the rounds that a wandering one does


class Quest(NamedTuple):
    console: Any  # where it begins, as one row of an engine's state
    controller: Controller  # for its actions and its frame skip. A search has no noise
    goal: float = math.inf  # pixels of progress that will do in place of the flag


class Way(NamedTuple):
    path: bytes  # one controller byte for each step
    maze: bool  # whether the game ever sent the search back


class _Cell(NamedTuple):
    console: Any
    progress: np.ndarray
    path: bytes


def find_way(
    engine: Engine, quest: Quest, rounds: int, random: np.random.Generator, stop: Callable[[], bool]
) -> Way | None:
    """Hurry to the right. If that fails, wander until the goal turns up, then hurry along the way found."""
    hurried_rounds = round(rounds * HURRIED_SHARE)
    hurry = _Search(engine, quest, random, trail=None, wander=False)
    if path := hurry.run(hurried_rounds, lambda: stop() or hurry.sent_back):
        return Way(path, hurry.sent_back)
    wander = _Search(engine, quest, random, trail=None, wander=True)
    if not (path := wander.run(rounds, stop)):
        return None
    trail = trail_along(engine, quest, path)
    if math.isfinite(quest.goal):
        quest = quest._replace(goal=trail.length)
    retrace = _Search(engine, quest, random, trail, wander=False)
    shortest = min(path, retrace.run(hurried_rounds, stop) or path, key=len)
    return Way(shortest, hurry.sent_back or wander.sent_back)


def trail_along(engine: Engine, quest: Quest, path: bytes) -> Trail:
    """One on which nothing counts but following it."""
    _load(engine, quest.console)
    frames = play_frames(engine, frames_of(path, quest.controller.frame_skip))
    return make_trail(np.array([engine.ram[0].copy() for _ in frames]), maze=True)


def frames_of(path: bytes, frame_skip: int) -> bytes:
    return np.frombuffer(path, np.uint8).repeat(frame_skip).tobytes()


def play_frames(engine: Engine, buttons: bytes, draw: bool = False) -> Iterator[End]:
    """Play on console 0, yielding its End after each frame, until one of them ends the episode."""
    games, ends = np.array([0]), np.zeros(len(engine.ram), np.int8)
    for pressed in buttons:
        engine.advance(games, np.full((len(ends), 1), pressed, np.uint8), ends, draw)
        yield End(ends[0])
        if ends[0]:
            return


def random_actions(
    buttons: np.ndarray, steps: int, taste: Mapping[int, float], random: np.random.Generator
) -> np.ndarray:
    """Indices into `buttons`. Each is held for a while, or no jump would get far."""
    weights = np.array([taste.get(pressed & (LEFT | RIGHT | A), taste[0]) for pressed in buttons.tolist()])
    actions = random.choice(len(buttons), steps, p=weights / weights.sum())
    return actions.repeat(random.integers(1, LONGEST_HOLD + 1, steps))[:steps]


def _load(engine: Engine, console: Any) -> np.ndarray:
    """Returns its RAM. nes-py's is a copy, which only playing brings up to date: hence a step of no frames."""
    engine.state[:1] = console
    consoles = len(engine.ram)
    engine.advance(np.array([0]), np.zeros((consoles, 0), np.uint8), np.zeros(consoles, np.int8), draw=False)
    return engine.ram[0]


class _Search:
    def __init__(
        self, engine: Engine, quest: Quest, random: np.random.Generator, trail: Trail | None, wander: bool
    ) -> None:
        """To `wander` is to seek rarely seen cells; otherwise the search prefers those far ahead for their time."""
        self._engine, self._quest, self._random, self._wander = engine, quest, random, wander
        self._progress = Progress(GAMES, [trail])
        self._count_coins = wander or trail is not None  # a hidden block shows in nothing else
        self.sent_back = False
        ram = _load(engine, quest.console)
        self._stage_number = memory.stage_number(ram)
        self._progress.begin(0, ram)
        self._cells = [self._cell(0, b"")]
        self._places: dict[int, int] = {}
        self._ahead, self._picks, self._visits = [0], [0], [0]

    def run(self, rounds: int, stop: Callable[[], bool]) -> bytes | None:
        for _ in range(rounds):
            if stop():
                break
            if path := self._explore(self._pick()):
                return path
        return None

    def _pick(self) -> np.ndarray:
        if self._wander:
            promise = -1.5 * np.log1p(np.add(self._visits, self._picks))
        else:
            promise = np.array(self._ahead) / PIXELS_PER_PICK - np.array(self._picks)
        weights = np.exp(promise - promise.max())
        chosen = self._random.choice(len(weights), GAMES, p=weights / weights.sum())
        for place in set(chosen):
            self._picks[place] += 1
        return chosen

    def _random_buttons(self) -> np.ndarray:
        """(GAMES, STEPS). Half the games wander even in a hurry, for the places where haste is no use."""
        buttons = self._quest.controller.buttons
        tastes = [WANDERING if self._wander or index % 2 else HURRYING for index in range(GAMES)]
        return buttons[np.stack([random_actions(buttons, STEPS, taste, self._random) for taste in tastes])]

    def _explore(self, chosen: np.ndarray) -> bytes | None:
        engine, progress, ram = self._engine, self._progress, self._engine.ram
        origins = [self._cells[place] for place in chosen]
        for index, origin in enumerate(origins):
            engine.state[index : index + 1], progress.state[index] = origin.console, origin.progress
        buttons, games, ends = self._random_buttons(), np.arange(GAMES), np.zeros(GAMES, np.int8)
        one_stage, winners = np.zeros(GAMES, np.int64), []
        for step in range(STEPS):
            area, x = progress.area.copy(), progress.x.copy()
            engine.advance(games, hold(buttons[:, step], self._quest.controller.frame_skip), ends, draw=False)
            _, lost = progress.update(ram, games, one_stage)
            looped = sent_back(progress, area, x) | memory.took_wrong_turn(ram)
            self.sent_back |= bool(looped[games].any())
            lost |= looped | (memory.stage_number(ram) != self._stage_number)
            past_flag = memory.is_past_flag(ram, self._stage_number)
            ends[past_flag], lost[past_flag] = End.FLAG, False
            games = games[~lost[games]]
            standing = memory.has_footing(ram) & (ends == End.NONE)
            arrived = (ends == End.FLAG) | standing & (progress.distance >= self._quest.goal)
            winners += [origins[i].path + buttons[i, : step + 1].tobytes() for i in games[arrived[games]]]
            games = games[ends[games] == End.NONE]
            keys = self._keys()
            for index in games[standing[games]].tolist():
                self._file(keys[index], index, origins[index].path + buttons[index, : step + 1].tobytes())
        return min(winners, key=len, default=None)

    def _keys(self) -> list[int]:
        ram, progress = self._engine.ram, self._progress
        coins = ram[:, memory.COINS] * self._count_coins
        parts = (
            progress.area,
            progress.x // CELL,
            memory.y_position(ram) // CELL,
            ram[:, memory.MAZE_TURNS],
            coins,
        )
        return np.ravel_multi_index(parts, (memory.AREAS, 4096, 32, 256, 256), mode="wrap").tolist()

    def _file(self, key: int, index: int, path: bytes) -> None:
        ahead = int(self._progress.distance[index]) - PACE * len(path)
        place = self._places.setdefault(key, len(self._cells))
        if place == len(self._cells):
            self._cells.append(self._cell(index, path))
            self._ahead.append(ahead)
            self._picks.append(0)
            self._visits.append(0)
        elif len(path) < len(self._cells[place].path):
            self._cells[place], self._ahead[place] = self._cell(index, path), ahead
        self._visits[place] += 1

    def _cell(self, index: int, path: bytes) -> _Cell:
        return _Cell(self._engine.state[[index]], self._progress.state[index].copy(), path)

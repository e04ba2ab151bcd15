"""Finds a way through a stage by archive search over snapshots (after Go-Explore: Ecoffet et al., 2021).

The archive keeps, for each small cell of the stage, the quickest snapshot that reached it. The
search picks promising cells, plays at random from them, and files whatever it reaches.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from wrappers.actions import ACTION_SETS
from wrappers.engines import Engine, make_engine
from wrappers.game import memory
from wrappers.game.cartridges import Cartridge
from wrappers.game.ends import End
from wrappers.game.progress import Progress
from wrappers.game.stages import Stage
from wrappers.game.trails import Trail, make_trail
from wrappers.skip import FRAME_SKIP, hold

GAMES, STEPS = 32, 24  # in each round
BUTTONS = np.array(ACTION_SETS["run"], np.uint8)
WANDERING = (0.12, 0.12, 0.28, 0.08, 0.10, 0.30)  # probabilities of those actions
HURRYING = (0.04, 0.04, 0.46, 0.02, 0.02, 0.42)
LONGEST_HOLD = 7  # steps
CELL = 16  # pixels
PACE = 7  # pixels a step that a cell must have averaged to look no worse than the start; running makes 10
PIXELS_PER_PICK = 24  # how much less promising a cell looks each time it is tried
SENT_BACK = 512  # pixels
ROUNDS, HURRIED_ROUNDS = 3000, 400


class Route(NamedTuple):
    """What search found, or a recording of an episode, which need not reach the flag."""

    buttons: bytes  # one for each frame, from the stock environment's reset()
    maze: bool  # whether the game ever sent the search back
    cartridge: str | None = None  # the digest of the one that it was found on, if that is known
    made_by: str = "search"  # or "agent", "person", or "agent and person"
    reads_ram: bool = False  # whether that agent does
    end: str = "flag"  # or "death", "time", "stuck", or "stopped" if it was left unfinished
    idle_frames: int = 0  # how many of the buttons come before the player's first


class _Cell(NamedTuple):
    console: Any
    progress: np.ndarray
    path: bytes  # one controller byte for each step


class _Search:
    def __init__(
        self,
        engine: Engine,
        stage: Stage,
        random: np.random.Generator,
        trail: Trail | None,
        wander: bool,
    ) -> None:
        """To `wander` is to seek rarely seen cells; otherwise the search prefers those far ahead for their time."""
        self._engine, self._stage, self._random, self._wander = engine, stage, random, wander
        self._progress = Progress(GAMES, [trail])
        self._count_coins = wander or trail is not None  # a hidden block shows in nothing else
        self.sent_back = False
        engine.boot(0, stage)
        self._progress.begin(0, engine.ram[0])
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
        buttons = np.empty((GAMES, STEPS), np.uint8)
        for index in range(GAMES):
            actions = self._random.choice(BUTTONS, STEPS, p=WANDERING if self._wander or index % 2 else HURRYING)
            buttons[index] = actions.repeat(self._random.integers(1, LONGEST_HOLD + 1, STEPS))[:STEPS]
        return buttons

    def _explore(self, chosen: np.ndarray) -> bytes | None:
        engine, progress, ram = self._engine, self._progress, self._engine.ram
        origins = [self._cells[place] for place in chosen]
        for index, origin in enumerate(origins):
            engine.state[index : index + 1], progress.state[index] = origin.console, origin.progress
        buttons, games, ends = self._random_buttons(), np.arange(GAMES), np.zeros(GAMES, np.int8)
        one_stage, winners = np.zeros(GAMES, np.int64), []
        for step in range(STEPS):
            area, x = progress.area.copy(), progress.x.copy()
            engine.advance(games, hold(buttons[:, step], FRAME_SKIP), ends, draw=False)
            _, lost = progress.update(ram, games, one_stage)
            sent_back = (progress.area == area) & (progress.x < x - SENT_BACK) | memory.took_wrong_turn(ram)
            self.sent_back |= bool(sent_back[games].any())
            lost |= sent_back | (memory.stage_number(ram) != self._stage.number)
            games = games[~lost[games]]
            winners += [origins[i].path + buttons[i, : step + 1].tobytes() for i in games[ends[games] == End.FLAG]]
            games = games[ends[games] == End.NONE]
            keys = self._keys()
            for index in games[memory.has_footing(ram)[games]].tolist():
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


def play_back(engine: Engine, stage: Stage, buttons: bytes, draw: bool = False) -> Iterator[End]:
    """Play buttons on console 0, yielding its End after each frame, until one of them ends the episode."""
    engine.boot(0, stage)
    games, ends = np.array([0]), np.zeros(len(engine.ram), np.int8)
    for pressed in buttons:
        engine.advance(games, np.full((len(ends), 1), pressed, np.uint8), ends, draw)
        yield End(ends[0])
        if ends[0]:
            return


def trail_of(engine: Engine, stage: Stage, route: Route) -> Trail:
    return make_trail(np.array([engine.ram[0].copy() for _ in play_back(engine, stage, route.buttons)]), route.maze)


def find_route(
    stage: Stage, seed: int, engine_name: str, cartridge: Cartridge, stop: Callable[[], bool]
) -> Route | None:
    """Hurry to the right. If that fails, wander until the flag turns up, then hurry along the way found."""
    engine = make_engine(engine_name, GAMES, cartridge)
    random = np.random.default_rng([seed, stage.number])

    def frames(path: bytes) -> bytes:
        buttons = np.frombuffer(path, np.uint8).repeat(FRAME_SKIP).tobytes()
        return buttons[: sum(1 for _ in play_back(engine, stage, buttons))]

    hurry = _Search(engine, stage, random, trail=None, wander=False)
    if path := hurry.run(HURRIED_ROUNDS, lambda: stop() or hurry.sent_back):
        return Route(frames(path), hurry.sent_back, cartridge.digest)
    wander = _Search(engine, stage, random, trail=None, wander=True)
    if not (path := wander.run(ROUNDS, stop)):
        return None
    retrace = _Search(engine, stage, random, trail_of(engine, stage, Route(frames(path), maze=True)), wander=False)
    shortest = min(path, retrace.run(HURRIED_ROUNDS, stop) or path, key=len)
    return Route(frames(shortest), hurry.sent_back or wander.sent_back, cartridge.digest)

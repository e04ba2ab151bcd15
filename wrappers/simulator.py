"""Games that are played with exact buttons. There is no noise here, no reward, and no starting again."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wrappers.engines import make_engine
from wrappers.game import memory
from wrappers.game.cartridges import Cartridge
from wrappers.game.ends import End
from wrappers.game.facts import read_facts
from wrappers.game.progress import Progress
from wrappers.game.stages import Stage
from wrappers.game.trails import Trail
from wrappers.observations import LateStateObserver, Observation, Transform, make_observer
from wrappers.stuck import StuckDetector
from wrappers.threads import result_of, shared_pool

LEAST_SHARE = 4  # games for which a thread is worth waking

Snapshot = dict[str, np.ndarray]  # everything about some games, a row for each


@dataclass(frozen=True)
class Setup:
    """What is played, what is seen of it, and what ends an episode."""

    stages: Sequence[Stage]
    cartridge: Cartridge
    engine: str = "fast"
    views: Sequence[str] = ()
    transform: Transform | None = None
    patience: int | None = None  # the stuck rule's
    max_steps: int | None = None
    trails: Mapping[Stage, Trail] = field(default_factory=dict)
    straying_ends: bool = True  # or else it only stops progress
    whole_game: bool = False


class Outcome(NamedTuple):
    """What a step did to each game."""

    end: np.ndarray  # an End
    gained: np.ndarray  # pixels of progress
    waited: np.ndarray  # patience used up
    won: np.ndarray  # whether it reached a flag. In a whole game that need not end the episode
    lost: np.ndarray  # likewise, whether it lost a life or got stuck


class Simulator:
    def __init__(self, setup: Setup, games: int, threads: int = 1) -> None:
        self.setup, self.games, self._threads = setup, games, threads
        self.engine = make_engine(setup.engine, games, setup.cartridge, setup.whole_game)
        self.observers = [make_observer(view, games, setup.transform) for view in setup.views]
        self.progress = Progress(games, [setup.trails.get(stage) for stage in setup.stages])
        self.stuck = StuckDetector(games, setup.patience)
        self._stage_numbers = np.array([stage.number for stage in setup.stages])
        self._draws = any(observer.needs_pictures for observer in self.observers)
        self._late = next((each for each in self.observers if isinstance(each, LateStateObserver)), None)

        self.stage = np.zeros(games, np.int64)  # an index into the setup's stages
        self.held = np.zeros(games, np.uint8)  # the buttons that are down
        self.previous_action = np.zeros(games, np.int64)
        self.steps = np.zeros(games, np.int64)
        self.step_limit = np.zeros(games, np.int64)  # 0 for none
        self.flags = np.zeros(games, np.int64)  # passed in this episode
        # How the episode began.
        self.idle_frames = np.zeros(games, np.int64)
        self.practice = np.zeros(games, bool)  # in mid-stage
        self.start_distance = np.zeros(games, np.int64)

    @property
    def ram(self) -> np.ndarray:
        return self.engine.ram

    @property
    def can_be_saved(self) -> bool:
        """Whether its snapshots are plain arrays. nes-py's are objects that last only as long as the process."""
        return not self.engine.state.dtype.hasobject

    @property
    def state(self) -> Snapshot:
        """Live views. Whatever is listed here is part of every reset, snapshot and checkpoint."""
        state = {
            "console": self.engine.state,
            "progress": self.progress.state,
            "waited": self.stuck.state,
            "stage": self.stage,
            "held": self.held,
            "previous_action": self.previous_action,
            "steps": self.steps,
            "step_limit": self.step_limit,
            "flags": self.flags,
            "idle_frames": self.idle_frames,
            "practice": self.practice,
            "start_distance": self.start_distance,
        }
        if not self.can_be_saved:  # nes-py's RAM is a copy, which restoring a console would leave stale
            state["ram"] = self.ram
        for observer in self.observers:
            state |= observer.state
        return state

    def snapshot(self, games: int | slice | np.ndarray = slice(None)) -> Snapshot:
        return {name: values[games, ...].copy() for name, values in self.state.items()}

    def restore(self, games: int | slice | np.ndarray, snapshot: Snapshot) -> None:
        for name, values in self.state.items():
            values[games, ...] = snapshot[name]

    def observe(self) -> Observation:
        """Live views."""
        observation = {"previous_action": self.previous_action}
        for observer in self.observers:
            observation |= observer.observation
        return observation

    def facts(self) -> dict[str, np.ndarray]:
        return read_facts(self.ram) | {
            "stage": self.stage.copy(),
            "distance": self.progress.distance.copy(),
            "area": self.progress.area.copy(),
            "x": self.progress.x.copy(),
            "stages_cleared": self.flags.copy(),
            "steps": self.steps.copy(),
            "idle_frames": self.idle_frames.copy(),
            "practice": self.practice.copy(),
            "start_distance": self.start_distance.copy(),
        }

    def begin(self, index: int, stage: int) -> None:
        """Make what a console now shows the first moment of an episode."""
        self.stage[index], self.step_limit[index] = stage, self.setup.max_steps or 0
        self.progress.begin(index, self.ram[index])
        for observer in self.observers:
            observer.see(self.engine.pictures, self.ram, np.array([index]), first=True)

    def play(self, games: np.ndarray, buttons: np.ndarray) -> Outcome:
        """One step of the listed games. `buttons` has a row for every game, and a byte for each frame."""
        ram, end = self.ram, np.zeros(self.games, np.int8)
        stage_before, lives_before = memory.stage_number(ram), ram[:, memory.LIVES].copy()
        self._emulate_in_threads(games, buttons, end)
        self.held[games] = buttons[games, -1]
        self.steps[games] += 1

        stage, died = memory.stage_number(ram), end == End.DEATH.value
        won = (end == End.FLAG.value) | memory.is_past_flag(ram, stage_before)
        if self.setup.whole_game:
            died |= ram[:, memory.LIVES] == lives_before - 1
            for index in ((stage != stage_before) | died).nonzero()[0]:
                self.progress.begin(index, ram[index], self.progress.distance[index])
                self.stuck.state[index] = 0
        self.flags += won

        gained, strayed = self.progress.update(ram, games, self.stage)
        waited, stuck = self.stuck.update(ram, gained)
        if self.setup.straying_ends:
            stuck |= strayed
        if not self.setup.whole_game:
            end[won] = End.FLAG
            stuck |= stage != self._stage_numbers[self.stage]  # a warp zone leads away from this stage's flag
        self._name_ends(games, end, stuck)
        return Outcome(end, gained, waited, won, died | (end == End.STUCK.value))

    def _name_ends(self, games: np.ndarray, end: np.ndarray, stuck: np.ndarray) -> None:
        """An engine knows only flags and deaths."""
        over = stuck | (self.steps == self.step_limit) | (end != 0)
        for index in games[over[games]]:
            if end[index] == End.DEATH and memory.out_of_time(self.ram[index]):
                end[index] = End.TIME
            elif not end[index]:
                end[index] = End.STUCK if stuck[index] else End.LIMIT

    def _emulate_in_threads(self, games: np.ndarray, buttons: np.ndarray, end: np.ndarray) -> None:
        threads = min(self._threads, math.ceil(len(games) / LEAST_SHARE))
        shares = [games[thread::threads].copy() for thread in range(threads)]
        others = [shared_pool().submit(self._emulate, share, buttons, end) for share in shares[1:]]
        for share in shares[:1]:
            self._emulate(share, buttons, end)
        for other in others:
            result_of(other)

    def _emulate(self, games: np.ndarray, buttons: np.ndarray, end: np.ndarray) -> None:
        playing = games
        if self._late:
            early, last = (part.copy() for part in np.hsplit(buttons, [-self._late.FRAMES]))
            self.engine.advance(games, early, end, draw=False)  # an episode that ends here keeps its last picture
            self._late.glimpse(self.ram, games, lag=last.size / buttons.size)
            playing, buttons = games[end[games] == End.NONE.value], last
        self.engine.advance(playing, buttons, end, self._draws)
        for observer in self.observers:
            observer.see(self.engine.pictures, self.ram, games, first=False)

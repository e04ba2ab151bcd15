"""Chooses where training episodes begin, so that practice goes where the agent is weak."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wrappers import defaults
from wrappers.controller import Controller
from wrappers.game.ends import End
from wrappers.game.stages import Stage
from wrappers.practice.exploring_starts import ExploringStarts
from wrappers.practice.retries import Marks, Retries
from wrappers.practice.route_starts import RouteStarts
from wrappers.practice.routes import Route, starts_along
from wrappers.simulator import Simulator, Snapshot
from wrappers.starts import StageStarts

LEAST_WEIGHT = 0.15  # so that a mastered stage is not forgotten
MEMORY = 0.05  # how much one episode moves a stage's clear rate


@dataclass(frozen=True)
class Practice:
    route_starts: float = defaults.ROUTE_STARTS  # share of episodes; they turn to retries as clears come
    retry_starts: float = defaults.RETRY_STARTS
    exploring_starts: float = 0.0  # share of those two kinds that follow random actions and a pause
    practice_steps: int = defaults.PRACTICE_STEPS  # the length of an episode that begins in mid-stage
    reshuffle: float = 0.0  # share of episodes with the timing of a longer game
    stage_priority: float = 1.0  # the exponent of a stage's weight
    recordings: Mapping[Stage, Route] = field(default_factory=dict)  # to begin on, in place of those stages' routes


def _draw(weights: np.ndarray, random: np.random.Generator) -> int:
    totals = np.cumsum(weights)
    return int(np.searchsorted(totals, random.random() * totals[-1], side="right"))


def _fill(arrays: dict[str, Any], saved: Mapping[str, Any]) -> None:
    for name, array in arrays.items():
        if isinstance(array, dict):
            _fill(array, saved[name])
        else:
            array[...] = saved[name]


class Curriculum(StageStarts):
    """An episode begins at its stage's start, on a route, or a little before a recent failure.

    Those that begin in mid-stage are practice: they are short, and count towards no clear rate.
    """

    def __init__(
        self, simulator: Simulator, controller: Controller, max_idle_frames: int, routes: Mapping[Stage, Route],
        practice: Practice,
    ) -> None:  # fmt: skip
        setup = simulator.setup
        super().__init__(setup, max_idle_frames)
        along, guides = {}, {**routes, **practice.recordings} if practice.route_starts else {}
        for index, stage in enumerate(setup.stages):
            if stage in guides:
                along[index] = starts_along(guides[stage], self.after_idling(index)[0], setup, controller)
            if stage in guides and stage in practice.recordings:  # a person may stand about for a long time
                along[index] = [start for start in along[index] if not start["waited"]]
        self._practice, self._keeps_retries = practice, practice.retry_starts > 0 and simulator.can_be_saved
        self.route_starts = RouteStarts(len(setup.stages), along)
        self.retries, self._marks = Retries(simulator), Marks(simulator)
        self.retry_priority = 1.0  # the exponent of a place's need
        self._exploring = ExploringStarts(setup, controller) if practice.exploring_starts else None
        self.clear_rate = np.zeros(len(setup.stages))
        self._episodes = np.zeros(len(setup.stages), np.int64)  # that each clear rate has counted
        self._steps = np.zeros((), np.int64)

    def begin(self, simulator: Simulator, index: int, random: np.random.Generator) -> None:
        stage = _draw((LEAST_WEIGHT + 1 - self.clear_rate) ** self._practice.stage_priority, random)
        if start := self._practice_start(stage, random):
            if self._exploring and random.random() < self._practice.exploring_starts:
                start = self._exploring.near(start, random)
            simulator.restore(index, start)
            simulator.steps[index], simulator.stuck.state[index] = 0, 0
            simulator.practice[index], simulator.step_limit[index] = True, self._practice.practice_steps
            simulator.start_distance[index] = simulator.progress.distance[index]
        else:
            simulator.restore(index, self.stage_start(stage, random))
        if self._practice.reshuffle and random.random() < self._practice.reshuffle:
            simulator.engine.reshuffle(index, random)

    def _practice_start(self, stage: int, random: np.random.Generator) -> Snapshot | None:
        shares, kind = self._practice, random.random()
        on_route = self.route_starts.starts.get(stage)
        # As the agent finds its own way, the route gives place to retries.
        if kind < shares.route_starts * (1 - self.clear_rate[stage]) and on_route and self._steps:
            return on_route[_draw(self.route_starts.weights(stage), random)]
        if kind < shares.route_starts + shares.retry_starts and self.retries.need[stage].any():
            return self.retries.visit(stage, _draw(self.retries.need[stage] ** self.retry_priority, random))
        return None

    def observe(self, simulator: Simulator, info: dict[str, Any], random: np.random.Generator) -> None:
        for index in info["end"].nonzero()[0]:
            stage, end = info["stage"][index], info["end"][index]
            if not info["practice"][index]:
                self._count(stage, cleared=end == End.FLAG)
            if self._practice.retry_starts and end not in (End.FLAG, End.LIMIT):
                self._remember_failure(index, info, random)
            self.route_starts.observe(stage, info["start_distance"][index], info["distance"][index], end)
        self._steps += 1
        if self._practice.retry_starts:
            self._marks.update(simulator, int(self._steps))

    def _count(self, stage: int, cleared: bool) -> None:
        """At first a plain mean, with one failure thrown in, so that a good agent's weak stages soon stand out."""
        self._episodes[stage] += 1
        share = max(1 / (self._episodes[stage] + 1), MEMORY)
        self.clear_rate[stage] += share * (cleared - self.clear_rate[stage])

    def _remember_failure(self, index: int, info: dict[str, Any], random: np.random.Generator) -> None:
        stage = info["stage"][index]
        retry = self._marks.before_failure(index, int(self._steps), info["steps"][index], random)
        # A short practice episode may have begun past hope. Otherwise the stage's first steps are the difficulty.
        if not retry and not info["practice"][index]:
            retry = self.stage_start(stage, random)
        if retry:
            self.retries.add(stage, info["distance"][index], retry)

    def state(self) -> dict[str, Any]:
        """Live arrays. Retries are snapshots, which only the fast engine can save."""
        state = {
            "clear_rate": self.clear_rate,
            "episodes": self._episodes,
            "risk": self.route_starts.risk,
            "steps": self._steps,
        }
        return state | ({"retries": self.retries.state(), "marks": self._marks.state()} if self._keeps_retries else {})

    def restore(self, state: dict[str, Any]) -> None:
        _fill({name: arrays for name, arrays in self.state().items() if name in state}, state)

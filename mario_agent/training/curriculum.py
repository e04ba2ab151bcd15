"""Chooses where training episodes begin, so that practice goes where the agent is weak."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mario_agent.config import Settings
from mario_agent.stepping import Episode, Step
from mario_agent.training.route_starts import RouteStarts
from wrappers.engines.fast.engine import FastEngine
from wrappers.env import MarioVectorEnv, Snapshot
from wrappers.game import End

MARK_EVERY = 8  # steps between snapshots of a game
MARKS = 5  # how many are kept
RUN_UP = 16  # a retry begins at least this many steps before the failure
PLACE, PLACES = 128, 48  # a stage remembers its latest failure in each stretch of so many pixels
FADING, LEAST_NEED = 0.85, 1e-3  # what each visit leaves of a place's need for practice
LEAST_WEIGHT = 0.15  # so that a mastered stage is not forgotten
MEMORY = 0.05  # how much one episode moves a stage's clear rate


class Curriculum:
    """An episode begins at its stage's start, on a route, or a little before a recent failure.

    Those that begin in mid-stage are practice: they are short, and count towards no clear rate.
    A place's need for practice rises with each failure and fades with each visit. So it follows the
    chance of failing there, and the hardest place, whose retries fail again, cannot crowd out the rest.
    """

    def __init__(self, envs: MarioVectorEnv, settings: Settings, on_route: Mapping[int, list[Snapshot]]) -> None:
        self._envs, self._settings = envs, settings
        self._route = RouteStarts(len(envs.stages), on_route)
        stages, now = len(envs.stages), envs.snapshot()
        now = now if settings.retry_starts else {}
        self._marks = {name: np.zeros((MARKS, *rows.shape), rows.dtype) for name, rows in now.items()}
        self._retries = {name: np.zeros((stages, PLACES, *rows.shape[1:]), rows.dtype) for name, rows in now.items()}
        self._marked_at = np.zeros((MARKS, envs.num_envs), np.int64)
        self._need = np.zeros((stages, PLACES))
        self._clear_rate = np.zeros(stages)
        self._practice = np.zeros(envs.num_envs, bool)
        self._began_at = np.zeros(envs.num_envs, np.int64)  # a distance
        self._ticks = 0
        envs.next_start = self._next_start

    def observe(self, step: Step) -> list[Episode]:
        """Learn from a step. Returns the episodes that it ended which had begun at their stage's start."""
        whole = []
        for index, episode in step.ended.items():
            stage = step.info["stage"][index]
            if not self._practice[index]:
                self._clear_rate[stage] += MEMORY * ((episode.end == End.FLAG) - self._clear_rate[stage])
                whole.append(episode)
            if self._settings.retry_starts and episode.end not in (End.FLAG, End.LIMIT):
                self._remember_failure(index, stage, episode.steps, step.info["distance"][index])
            self._route.observe(stage, self._began_at[index], episode)
            self._practice[index] = self._envs.step_limit[index] > 0
            self._began_at[index] = self._envs.progress.distance[index]
            self._maybe_reshuffle(index)
        self._ticks += 1
        if self._settings.retry_starts:
            self._mark()
        return whole

    def _maybe_reshuffle(self, index: int) -> None:
        engine, random, share = self._envs.engine, self._envs.np_random, self._settings.reshuffle
        if share and isinstance(engine, FastEngine) and random.random() < share:
            engine.reshuffle(index, random)

    def _mark(self) -> None:
        """Only while a game gets on: after a wrong turn, or in a dead end, a retry would be hopeless."""
        due = self._ticks - self._marked_at.max(axis=0) >= MARK_EVERY
        games = (due & (self._envs.stuck.state == 0)).nonzero()[0]
        oldest = self._marked_at[:, games].argmin(axis=0)
        self._marked_at[oldest, games] = self._ticks
        for name, rows in self._envs.state.items():
            self._marks[name][oldest, games] = rows[games]

    def _remember_failure(self, index: int, stage: int, steps: int, distance: int) -> None:
        ages = self._ticks - self._marked_at[:, index]
        usable = ((ages >= RUN_UP) & (ages < steps - 1)).nonzero()[0]  # older ones are of the episode before
        if len(usable):
            mark = usable[self._envs.np_random.integers(len(usable))]
            retry = {name: rows[mark, index] for name, rows in self._marks.items()}
        elif self._practice[index]:  # it may have begun past hope
            return
        else:  # the stage's very first steps are the difficulty
            retry = self._envs.stage_start(index, stage)
        place = distance // PLACE % PLACES
        for name, rows in self._retries.items():
            rows[stage, place] = retry[name]
        self._need[stage, place] += 1

    def _draw(self, weights: np.ndarray) -> int:
        totals = np.cumsum(weights)
        return int(np.searchsorted(totals, self._envs.np_random.random() * totals[-1], side="right"))

    def _retry(self, stage: int) -> Snapshot:
        place = self._draw(self._need[stage])
        self._need[stage, place] = max(FADING * self._need[stage, place], LEAST_NEED)
        return {name: rows[stage, place, ...] for name, rows in self._retries.items()}

    def _next_start(self, index: int) -> Snapshot:
        settings = self._settings
        stage, kind = self._draw(LEAST_WEIGHT + 1 - self._clear_rate), self._envs.np_random.random()
        # As the agent finds its own way, the route gives place to retries.
        on_route = self._route.starts.get(stage)
        if kind < settings.route_starts * (1 - self._clear_rate[stage]) and on_route and self._ticks:
            start = on_route[self._draw(self._route.weights(stage))]
        elif kind < settings.route_starts + settings.retry_starts and self._need[stage].any():
            start = self._retry(stage)
        else:
            return self._envs.stage_start(index, stage)
        return start | {
            "steps": np.array(0),
            "waited": np.array(0),
            "step_limit": np.array(settings.practice_steps),
        }

    def state(self) -> dict[str, Any]:
        arrays = {"need": self._need, "clear_rate": self._clear_rate, "practice": self._practice}
        arrays |= {"risk": self._route.risk, "began_at": self._began_at}
        groups = {"marks": self._marks, "retries": self._retries, "arrays": arrays}
        return groups | {"marked_at": self._marked_at, "ticks": self._ticks}

    def restore(self, state: dict[str, Any]) -> None:
        if "failures" in state["arrays"]:  # such a checkpoint filled half as many slots in turn, and drew all alike
            filled = np.minimum(state["arrays"]["failures"], PLACES // 2)
            state["arrays"]["need"] = np.arange(PLACES) < filled[:, None]
            state["retries"] = {name: np.concatenate([rows, rows], axis=1) for name, rows in state["retries"].items()}
        # Older checkpoints know no risks, and learn them anew.
        state["arrays"] = {"risk": self._route.risk, "began_at": self._began_at} | state["arrays"]
        for group in ("marks", "retries", "arrays"):
            for name, rows in self.state()[group].items():
                rows[:] = state[group][name]
        self._ticks = int(state["ticks"])
        # A checkpoint without these times marked all its games at once, in turn.
        latest = self._ticks // MARK_EVERY
        in_turn = np.maximum(latest - (latest - np.arange(MARKS)[:, None]) % MARKS, 0) * MARK_EVERY
        self._marked_at[:] = state.get("marked_at", in_turn)

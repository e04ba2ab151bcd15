"""Chooses where training episodes begin, so that practice goes where the agent is weak."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mario_agent.config import Settings
from mario_agent.stepping import Episode, Step
from wrappers.env import MarioVectorEnv, Snapshot
from wrappers.game import End

MARK_EVERY = 8  # steps between snapshots of the games
MARKS = 5  # how many are kept
RETRIES = 24  # failures remembered for each stage
LEAST_WEIGHT = 0.15  # so that a mastered stage is not forgotten
MEMORY = 0.05  # how much one episode moves a stage's clear rate


class Curriculum:
    """An episode begins at its stage's start, on a route, or one to three seconds before a recent failure.

    Those that begin in mid-stage are practice: they are short, and count towards no clear rate.
    """

    def __init__(self, envs: MarioVectorEnv, settings: Settings, on_route: Mapping[int, list[Snapshot]]) -> None:
        self._envs, self._settings, self._on_route = envs, settings, on_route
        stages, now = len(envs.stages), envs.snapshot()
        now = now if settings.retry_starts else {}
        self._marks = {name: np.zeros((MARKS, *rows.shape), rows.dtype) for name, rows in now.items()}
        self._retries = {name: np.zeros((stages, RETRIES, *rows.shape[1:]), rows.dtype) for name, rows in now.items()}
        self._failures = np.zeros(stages, np.int64)
        self._clear_rate = np.zeros(stages)
        self._practice = np.zeros(envs.num_envs, bool)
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
                self._remember_failure(index, stage, episode.steps)
            self._practice[index] = self._envs.step_limit[index] > 0
        self._ticks += 1
        if self._settings.retry_starts and self._ticks % MARK_EVERY == 0:
            for name, rows in self._envs.snapshot().items():
                self._marks[name][self._ticks // MARK_EVERY % MARKS] = rows
        return whole

    def _remember_failure(self, index: int, stage: int, steps: int) -> None:
        back = int(self._envs.np_random.integers(2, MARKS))
        mark = self._ticks // MARK_EVERY - back
        if self._ticks - mark * MARK_EVERY < steps - 1:  # or it would be from the episode before
            for name, rows in self._retries.items():
                rows[stage, self._failures[stage] % RETRIES] = self._marks[name][mark % MARKS, index]
            self._failures[stage] += 1

    def _next_start(self, index: int) -> Snapshot:
        random, settings = self._envs.np_random, self._settings
        weights = np.cumsum(LEAST_WEIGHT + 1 - self._clear_rate)
        stage = int(np.searchsorted(weights, random.random() * weights[-1]))
        kind = random.random()
        if kind < settings.retry_starts and self._failures[stage]:
            slot = random.integers(min(self._failures[stage], RETRIES))
            start = {name: rows[stage, slot, ...] for name, rows in self._retries.items()}
        elif kind > 1 - settings.route_starts and self._on_route.get(stage) and self._ticks:
            start = self._on_route[stage][random.integers(len(self._on_route[stage]))]
        else:
            return self._envs.stage_start(index, stage)
        return start | {
            "steps": np.array(0),
            "waited": np.array(0),
            "step_limit": np.array(settings.practice_steps),
        }

    def state(self) -> dict[str, Any]:
        arrays = {"failures": self._failures, "clear_rate": self._clear_rate, "practice": self._practice}
        return {"marks": self._marks, "retries": self._retries, "arrays": arrays, "ticks": self._ticks}

    def restore(self, state: dict[str, Any]) -> None:
        for group in ("marks", "retries", "arrays"):
            for name, rows in self.state()[group].items():
                rows[:] = state[group][name]
        self._ticks = int(state["ticks"])

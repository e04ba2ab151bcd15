"""Runs a trainer against the clock and the disk: logs, checks, saves, and decides when to stop."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Event
from typing import Any

from mario_agent import runs
from mario_agent.learning.schedules import cycle_end
from mario_agent.training.checkpoints import Checkpoints
from mario_agent.training.checks import Checker
from mario_agent.training.display import Display
from mario_agent.training.log import Log
from mario_agent.training.trainer import Round, Trainer
from wrappers.game import End

ROWS_PER_CHECK = 8


@contextmanager
def catching_signals() -> Iterator[Event]:
    """Ctrl-C and SIGTERM only set the event, so that they never land in the middle of an update or a save."""
    caught = Event()
    before = {number: signal.signal(number, lambda *_: caught.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def assist(trainer: Trainer, interrupted: Event) -> bool:
    """The part of every rank but the leader. Returns whether the run was interrupted."""
    while True:
        trainer.run_round()
        [interrupts] = trainer.ranks.total(interrupted.is_set())
        if trainer.ranks.total(0)[0]:
            return bool(interrupts)


class Supervisor:
    def __init__(
        self, trainer: Trainer, run: Path, checkpoints: Checkpoints, progress: dict[str, Any],
        started: float, minutes: float | None, rom: Path | None, interrupted: Event,
    ) -> None:  # fmt: skip
        self._trainer, self._settings, self._run, self._checkpoints = (
            trainer,
            trainer.settings,
            run,
            checkpoints,
        )
        self._started, self._interrupted = started, interrupted
        self._deadline = started + 60 * minutes if minutes else math.inf
        self._earlier_seconds = progress.get("seconds", 0.0)
        self._checked_at, self._streak = progress.get("checked_at", 0), progress.get("streak", 0)
        self._saved_at = time.monotonic()
        self.checker = Checker(trainer, run / runs.BEST, rom, interrupted.is_set)
        self.solved = False
        self.seconds_saving = 0.0

    @property
    def seconds(self) -> float:
        """Over all the calls that made this run."""
        return self._earlier_seconds + time.monotonic() - self._started

    def train(self) -> None:
        trainer, settings = self._trainer, self._settings
        with closing(Log(self._run, trainer.clock.steps, self.seconds)) as log, closing(Display()) as display:
            finished = False
            while not finished:
                log.add(played := trainer.run_round())
                steps = trainer.clock.steps
                if trainer.ranks.total(self._interrupted.is_set())[0]:
                    self._interrupted.set()
                self._follow_episodes(played)
                finished = self.solved or steps >= (settings.steps or steps + 1) or time.monotonic() >= self._deadline
                interval = max(settings.check_every, self._checked_at // 10)
                due = min(self._checked_at + interval, cycle_end(settings, self._checked_at))
                figures = self._check() if finished or steps >= due else {}
                finished = finished or self.solved or self._interrupted.is_set()
                each_episode = settings.print_episodes and played.episodes
                if finished or figures or each_episode or steps - log.steps >= self._row_interval():
                    row = log.write(steps, self.seconds, episodes=trainer.clock.episodes, **figures)
                    display.show(row, *self._outlook(row["steps_per_second"]))
                if finished or time.monotonic() - self._saved_at >= settings.save_every:
                    self.save()
                elif settings.algo != "ppo":  # PPO's frames are gone again long before the next save
                    began = time.monotonic()
                    self._checkpoints.write_ahead(trainer.replay)
                    self.seconds_saving += time.monotonic() - began
                trainer.ranks.total(finished)

    def save(self) -> None:
        began = time.monotonic()
        progress = {"seconds": self.seconds, "checked_at": self._checked_at, "streak": self._streak}
        self._checkpoints.save(self._trainer, progress)
        self._trainer.agent().save(self._run / runs.LATEST)
        self._saved_at = time.monotonic()
        self.seconds_saving += self._saved_at - began

    def _row_interval(self) -> int:
        """It grows with the run, so that the logs of a long one stay small."""
        steps = self._trainer.clock.steps
        return max(min(self._settings.check_every // ROWS_PER_CHECK, 4096), steps // 500)

    def _follow_episodes(self, played: Round) -> None:
        for episode in played.episodes:
            self._streak = self._streak + 1 if episode.end == End.FLAG else 0
            self.solved |= self._streak == self._settings.solved_streak
            if self._settings.print_episodes:
                print(f"episode {self._trainer.clock.episodes:,}: reward {episode.reward:.2f}", flush=True)

    def _check(self) -> dict[str, float]:
        check, confirmed = self.checker.check(self._trainer.clock.steps - self._checked_at)
        if check is None:
            return {}
        self._checked_at = self._trainer.clock.steps
        self.solved |= confirmed
        self._trainer.agent().save(self._run / runs.LATEST)  # for anyone watching with --follow
        print(
            f"Check at {self._checked_at:,} steps: {check['clears']} of {check['episodes']} cleared",
            flush=True,
        )
        return {f"check_{name}": check[name] for name in ("clear_rate", "distance", "reward", "episodes")}

    def _outlook(self, speed: float) -> tuple[float, float]:
        """The share done and the seconds left: until a limit, or else until the schedule's cycle ends."""
        clock, now = self._trainer.clock, time.monotonic()
        timed = self._deadline < math.inf
        last_step = self._settings.steps or (math.inf if timed else cycle_end(self._settings, clock.steps))
        left = max(min((last_step - clock.steps) / max(speed, 1), self._deadline - now), 0)
        return max(clock.steps / last_step, (now - self._started) / (self._deadline - self._started)), left

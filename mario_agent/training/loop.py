"""The training loop: a round, then whatever is due of a check, a log row and a save."""

import time
from contextlib import closing
from pathlib import Path
from threading import Event
from typing import Any

from mario_agent.algorithms.schedules import cycle_end
from mario_agent.formats import runs
from mario_agent.formats.weights import save_agent
from mario_agent.training.checkpoints import Checkpoints
from mario_agent.training.checks import Checker
from mario_agent.training.display import Display
from mario_agent.training.log import Log
from mario_agent.training.stopping import Limits, Reason
from mario_agent.training.trainer import Round, Trainer
from wrappers.game.ends import End

ROWS_PER_CHECK = 8
LOGGED = ("clear_rate", "distance", "reward", "episodes", "value", "return")  # of a check


class TrainingLoop:
    """Rank 0's part, which is everything when there is one process."""

    def __init__(
        self, trainer: Trainer, run: Path, checkpoints: Checkpoints, progress: dict[str, Any], started: float,
        display: Display, interrupted: Event,
    ) -> None:  # fmt: skip
        """`progress` is what the last save recorded of this loop, or empty."""
        self.trainer, self._settings, self._run, self._checkpoints = trainer, trainer.settings, run, checkpoints
        self._started, self._display, self._interrupted = started, display, interrupted
        self._earlier_seconds = progress.get("seconds", 0.0)
        self._checked_at, self._streak = progress.get("checked_at", 0), progress.get("streak", 0)
        self._saved_at, self.seconds_saving = time.monotonic(), 0.0
        self.checker = Checker(trainer, run / runs.BEST, interrupted.is_set)

    def run(self, limits: Limits) -> Reason:
        trainer, ranks = self.trainer, self.trainer.ranks
        self._check_first_weights()
        self._streak *= not self._has_streak()  # a run that goes on after its streak needs a new one
        reason: Reason = ""
        with closing(Log(self._run, trainer.clock.steps, self.seconds)) as log:
            while not reason:
                played = trainer.run_round()
                log.add(played)
                self._count_streak(played)
                if ranks.total(self._interrupted.is_set())[0]:
                    self._interrupted.set()

                reason = "solved" if self._has_streak() else limits.reached(trainer.clock.steps)
                figures: dict[str, float] = {}
                if reason or self._check_is_due():
                    figures, verdict = self._check(limits)
                    reason = verdict or reason
                if self._interrupted.is_set() and reason != "solved":
                    reason = "interrupted"

                if reason or figures or self._row_is_due(log, played):
                    row = log.write(trainer.clock.steps, self.seconds, episodes=trainer.clock.episodes, **figures)
                    self._display.show(row, limits.outlook(trainer.clock.steps, row["steps_per_second"]), bool(reason))
                self._save_if_due(now=bool(reason))
                ranks.total(bool(reason))
        return reason

    @property
    def seconds(self) -> float:
        """Over all the calls that made this run."""
        return self._earlier_seconds + time.monotonic() - self._started

    def was_solved(self) -> bool:
        """In an earlier call."""
        return self._has_streak() or (self.trainer.clock.steps > 0 and self.checker.was_solved())

    def save(self) -> None:
        progress = {"seconds": self.seconds, "checked_at": self._checked_at, "streak": self._streak}
        self._checkpoints.save(self.trainer, progress)
        save_agent(self.trainer.agent(), self._run / runs.LATEST)
        self._saved_at = time.monotonic()

    def _save_if_due(self, now: bool) -> None:
        began = time.monotonic()
        if now or began - self._saved_at >= self._settings.save_every:
            self.save()
        else:
            self._checkpoints.write_ahead(self.trainer.replay)
        self.seconds_saving += time.monotonic() - began

    def _row_is_due(self, log: Log, played: Round) -> bool:
        """Rows grow apart with the run, so that the logs of a long one stay small."""
        steps = self.trainer.clock.steps
        interval = max(min(self._settings.check_every // ROWS_PER_CHECK, 4096), steps // 500)
        return steps - log.steps >= interval or bool(self._settings.print_episodes and played.episodes)

    def _count_streak(self, played: Round) -> None:
        for episode in played.episodes:
            if not self._has_streak():
                self._streak = self._streak + 1 if episode.end == End.FLAG else 0
            if self._settings.print_episodes:
                self._display.say(f"episode {self.trainer.clock.episodes:,}: reward {episode.reward:.2f}")

    def _has_streak(self) -> bool:
        return self._settings.solved_streak is not None and self._streak >= self._settings.solved_streak

    def _check_first_weights(self) -> None:
        is_due = self._settings.started_from and not self.trainer.clock.steps and not self.checker.best
        if is_due and (check := self.checker.check_first_weights()):
            self._display.say(f"Check of the starting weights: {check['clears']} of {check['episodes']} cleared")

    def _check_is_due(self) -> bool:
        """Also as each cycle of the schedules ends, when the agent is at its steadiest."""
        interval = max(self._settings.check_every, self._checked_at // 10)
        due = min(self._checked_at + interval, cycle_end(self._settings, self._checked_at))
        return self.trainer.clock.steps >= due

    def _check(self, limits: Limits) -> tuple[dict[str, float], Reason]:
        steps = self.trainer.clock.steps
        check, solved = self.checker.check(steps - self._checked_at)
        if check is None:
            return {}, ""
        self._checked_at = steps
        save_agent(self.trainer.agent(), self._run / runs.LATEST)  # for anyone watching with --follow
        reward = f", mean reward {check['reward']:.2f}" if self._settings.env or self._settings.reward else ""
        self._display.say(f"Check at {steps:,} steps: {check['clears']} of {check['episodes']} cleared{reward}")
        figures = {f"check_{name}": check[name] for name in LOGGED if name in check}
        return figures, "solved" if solved else "stalled" if limits.has_stalled(steps, self.checker.improved_at) else ""

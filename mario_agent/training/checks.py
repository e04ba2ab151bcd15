"""Checks the agent as it trains: keeps the best weights, and confirms the target on fresh episodes."""

import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from mario_agent.evaluation import by_stage, evaluate, summarize
from mario_agent.stepping import Episode, Purpose
from mario_agent.storage import DamagedError, load_tree
from mario_agent.training.trainer import Trainer
from wrappers.game import End

CONFIRMING_EPISODES = 100  # in all
LEAST_CONFIRMING = 20  # for each stage
NEAR = 0.05  # a quick check this close to the target earns the long one
PATIENCE = 200  # steps. The test has no stuck rule, so a check can only understate it.


def record(episodes: list[Episode]) -> dict[str, Any]:
    """What a report shows of a check: each stage's figures, where episodes ended, and its best episode."""
    stages = {}
    for stage, played in by_stage(episodes).items():
        best = max(played, key=lambda each: (each.end == End.FLAG, each.distance // 256, each.reward, -each.steps))
        endings = [(episode.area, episode.x, episode.y, episode.end) for episode in played]
        stages[stage] = summarize(played) | {"endings": endings, "best_buttons": best.buttons.hex()}
    return summarize(episodes) | {"stages": stages}


def _merit(check: dict[str, Any]) -> tuple[float, float, float]:
    """The interval's low end, so that a lucky short check does not beat a good long one."""
    low = check["interval"][0]
    return (low, 0, 0) if check["clears"] else (0, check["distance"], check["reward"])


class Checker:
    def __init__(self, trainer: Trainer, best: Path, rom: Path | None, stop: Callable[[], bool]) -> None:
        self._trainer, self._path, self._rom, self._stop = trainer, best, rom, stop
        self.best: dict[str, Any] | None = None
        with suppress(DamagedError):  # missing or cut off: the next check replaces it
            self.best = load_tree(best, "weights", arrays=False)["notes"].get("check")

    def check(self, steps_since_last: int) -> tuple[dict[str, Any] | None, bool]:
        """The figures, None if interrupted, and whether the target is met."""
        settings, stages = self._trainer.settings, len(self._trainer.collector.envs.stages)
        target = None if settings.solved_streak else settings.target_clear_rate
        # Rarer checks can afford more episodes, and then luck has less say in which weights are the best.
        episodes = settings.check_episodes * max(steps_since_last // (2 * settings.check_every), 1)
        check, confirmed = self._play(episodes, 0), False
        if check and check["clear_rate"] >= (1 if target is None else target) - NEAR:
            check = self._play(max(math.ceil(CONFIRMING_EPISODES / stages), LEAST_CONFIRMING), 1)
            confirmed = bool(check and target is not None and check["clear_rate"] >= target)
        if check and (self.best is None or _merit(check) >= _merit(self.best)):
            self._trainer.agent(check=check).save(self._path)
            self.best = check
        return check, confirmed

    def _play(self, episodes: int, part: int) -> dict[str, Any] | None:
        trainer = self._trainer
        total = episodes * len(trainer.collector.envs.stages)
        on_cpu = trainer.learner.network.device.type == "cpu"
        played = evaluate(
            trainer.agent(),
            episodes,
            seed=(trainer.settings.seed, trainer.clock.steps, part),
            purpose=Purpose.CHECK,
            cores=trainer.cores,
            batch=min(max(math.ceil(total / trainer.cores), 8), 64) if on_cpu else total,
            stop=self._stop,
            patience=PATIENCE,
            engine=trainer.settings.engine,
            rom=self._rom,
        )
        return record(played) if played else None

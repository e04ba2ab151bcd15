"""Checks the agent as it trains: keeps the best weights, and confirms the target on fresh episodes."""

import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from mario_agent.algorithms.schedules import cycle_end, gamma
from mario_agent.estimates import mean_estimates
from mario_agent.evaluation import play_episodes, record
from mario_agent.formats.storage import DamagedError, load_tree
from mario_agent.formats.weights import save_agent
from mario_agent.stepping import Purpose
from mario_agent.training.trainer import Trainer

CONFIRMING_EPISODES = 100  # in all
LEAST_CONFIRMING = 20  # for each stage
NEAR = 0.05  # a quick check this close to the target earns the long one
PATIENCE = 200  # steps. The test has no stuck rule, so a check can only understate it.

Check = dict[str, Any]


class Checker:
    def __init__(self, trainer: Trainer, best: Path, stop: Callable[[], bool]) -> None:
        self._trainer, self._settings, self._path, self._stop = trainer, trainer.settings, best, stop
        self._stages = len(trainer.collector.envs.stages)
        self._long = max(math.ceil(CONFIRMING_EPISODES / self._stages), LEAST_CONFIRMING)  # episodes of each stage
        self.best: Check | None = None
        self.improved_at = trainer.clock.steps
        with suppress(DamagedError):  # missing or cut off: the next check replaces it
            self.best = load_tree(best, "weights", arrays=False)["notes"].get("check")

    def check_first_weights(self) -> Check | None:
        """Weights that a run starts from are the first candidate for best."""
        if check := self._play(self._long, part=1):
            self._keep(check)
        return check

    def check(self, steps_since_last: int) -> tuple[Check | None, bool]:
        """The figures, None if interrupted, and whether the target is met."""
        # Rarer checks can afford more episodes, and then luck has less say in which weights are the best.
        episodes = self._settings.check_episodes * max(steps_since_last // (2 * self._settings.check_every), 1)
        check, solved = self._play(episodes, part=0), False
        if check and self._deserves_a_long_check(check, steps_since_last):
            check = self._play(self._long, part=1)
            solved = bool(check and self._meets_target(check))
        if check and (solved or self.best is None or self._merit(check) >= self._merit(self.best)):
            self._keep(check)
        return check, solved

    def was_solved(self) -> bool:
        """Whether the best check so far confirmed the target."""
        best = self.best
        return bool(best and best["episodes"] >= self._long * self._stages and self._meets_target(best))

    def _meets_target(self, check: Check, slack: float = 0.0) -> bool:
        rate, reward = self._settings.target_clear_rate, self._settings.target_reward
        if self._settings.solved_streak:
            return False
        by_reward = reward is not None and check["reward"] >= reward - slack * abs(reward)
        return by_reward or (rate is not None and check["clear_rate"] >= rate - slack)

    def _deserves_a_long_check(self, check: Check, steps_since_last: int) -> bool:
        steps = self._trainer.clock.steps
        if check["clears"] and cycle_end(self._settings, steps - steps_since_last) <= steps:
            return True  # these are likely the best weights so far, and a few episodes could not show it
        best, all_but_perfect = self.best, check["clear_rate"] >= 1 - NEAR
        unseats_a_longer = best and best["episodes"] > 2 * check["episodes"] and self._merit(check) >= self._merit(best)
        return bool(all_but_perfect or unseats_a_longer or self._meets_target(check, NEAR))

    def _merit(self, check: Check) -> tuple[float, ...]:
        if self._settings.reward:  # the user has said what is good
            return (check["reward"],)
        # The interval's low end, so that a lucky short check does not beat a good long one.
        return (check["interval"][0], 0, 0) if check["clears"] else (0, check["distance"], check["reward"])

    def _keep(self, check: Check) -> None:
        if self.best is None or self._merit(check) > self._merit(self.best):
            self.improved_at = self._trainer.clock.steps
        save_agent(self._trainer.agent(check=check), self._path)
        self.best = check

    def _play(self, episodes: int, part: int) -> Check | None:
        trainer, total = self._trainer, episodes * self._stages
        played = play_episodes(
            trainer.agent(),
            episodes,
            seed=(self._settings.seed, trainer.clock.steps, part),
            purpose=Purpose.CHECK,
            cores=trainer.cores,
            batch=min(max(math.ceil(total / trainer.cores), 8), 64)
            if trainer.device.type == "cpu"
            else min(total, 4096),
            stop=self._stop,
            gamma=gamma(self._settings, trainer.clock),
            near_miss_risk=trainer.near_miss_risk,
            patience=PATIENCE,
            engine=self._settings.engine,
            rom=self._settings.rom,
            routes=trainer.routes,  # so that the reward is training's
            straying_ends=False,
        )
        return record(played) | mean_estimates(played) if played else None

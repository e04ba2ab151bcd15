"""When an algorithm that samples from a replay takes its gradient steps."""

from abc import ABC

from mario_agent.algorithms.base import Algorithm
from mario_agent.algorithms.settings import ReplaySettings


class OffPolicy[S: ReplaySettings](Algorithm[S], ABC):
    @classmethod
    def replay_size(cls, settings: S) -> int:
        return settings.replay_size

    def ready(self) -> bool:
        return len(self.replay) > 0 and self.replay.span.end_row * self.replay.envs >= self.settings.warmup

    def updates_due(self) -> int:
        """One for every `learn_every` steps. A fraction is carried over to the next round."""
        due = self.counters.get("updates_due", 0) + self.settings.round_size / self.settings.learn_every
        self.counters["updates_due"] = due % 1
        return int(due)

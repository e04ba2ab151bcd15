"""When an algorithm that samples from a replay takes its gradient steps."""

from abc import ABC

from mario_agent.algorithms.base import Algorithm
from mario_agent.algorithms.schedules import Clock, gradient_steps
from mario_agent.algorithms.settings import ReplaySettings


class OffPolicy[S: ReplaySettings](Algorithm[S], ABC):
    @classmethod
    def replay_size(cls, settings: S) -> int:
        return settings.replay_size

    @classmethod
    def replay_share(cls, settings: S) -> float:
        return settings.replay_share

    def ready(self) -> bool:
        return len(self.replay) > 0 and self.replay.span.end_row * self.replay.envs >= self.settings.warmup

    def batches_due(self, clock: Clock) -> list[int]:
        """The size of each, one for every `learn_every` steps. A fraction is carried over to the next round."""
        size, learn_every = gradient_steps(self.settings, clock)
        due = self.counters.get("updates_due", 0) + self.settings.round_size / learn_every
        self.counters["updates_due"] = due % 1
        return [size] * int(due)

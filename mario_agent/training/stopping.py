"""When a run stops, and how long that will take."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from mario_agent.config import Settings

Reason = Literal["", "solved", "steps", "minutes", "stalled", "interrupted"]
SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")  # of which no system has all


@contextmanager
def catching_signals(caught: threading.Event) -> Iterator[None]:
    """Ctrl-C, a kill and a closed terminal only set the event, so they never land in the middle of a save."""
    before = {}
    if threading.current_thread() is threading.main_thread():  # no other may set a handler
        for name in SIGNALS:
            number = getattr(signal, name, None)
            if number and not (name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN):  # as under nohup
                before[number] = signal.signal(number, lambda *_: caught.set())
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class Limits:
    def __init__(self, settings: Settings, started: float, minutes: float | None, steps_spent: int = 0) -> None:
        """`steps_spent` are those that went to a teacher."""
        self._started, self._deadline = started, started + 60 * minutes if minutes else math.inf
        self._last_step = settings.steps - steps_spent if settings.steps else math.inf
        self._exist = bool(settings.steps or minutes)
        targets = (settings.target_clear_rate, settings.target_reward, settings.solved_streak)
        may_give_up = not self._exist and any(target is not None for target in targets)
        self._give_up_after = settings.give_up_after if may_give_up else math.inf

    def reached(self, steps: int) -> Reason:
        return "steps" if steps >= self._last_step else "minutes" if time.monotonic() >= self._deadline else ""

    def has_stalled(self, steps: int, improved_at: int) -> bool:
        """The longer a run took to get where it is, the longer it may go without getting further."""
        return steps - improved_at >= max(self._give_up_after, improved_at // 2)

    def outlook(self, steps: int, speed: float) -> tuple[float, float] | None:
        """The share done and the seconds left, if there is a limit."""
        if not self._exist:
            return None
        now = time.monotonic()
        left = min((self._last_step - steps) / max(speed, 1), self._deadline - now)
        return max(steps / self._last_step, (now - self._started) / (self._deadline - self._started)), max(left, 0)

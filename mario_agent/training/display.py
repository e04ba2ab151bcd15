"""Shows training in the terminal: a live bar, or plain lines when the output is piped."""

import time
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from mario_agent.metrics import Row

LINE_EVERY = 5  # seconds


class Display:
    def __init__(self) -> None:
        console = Console()
        columns = BarColumn(bar_width=12), TextColumn("{task.description}", markup=False)
        self._bar = Progress(*columns, console=console, refresh_per_second=2) if console.is_terminal else None
        self._figures: Row = {}
        self._printed = -float("inf")
        if self._bar:
            self._task = self._bar.add_task("starting", total=1)
            self._bar.start()

    def show(self, row: Row, share_done: float, seconds_left: float) -> None:
        figures = self._figures
        for name, value in row.items():  # a row has few episodes, so smooth them
            smooth = name in figures and name in ("clear_rate", "distance", "reward", "steps_per_second")
            figures[name] = 0.8 * figures[name] + 0.2 * value if smooth else value
        parts = [f"{figures['steps']:,} steps", f"{figures['steps_per_second']:,.0f}/s"]
        if "clear_rate" in figures:
            parts.append(f"practice clears {figures['clear_rate']:.0%}")
            parts.append(
                f"distance {figures['distance']:,.0f}" if figures["distance"] else f"reward {figures['reward']:.2f}"
            )
        text = "  ".join([*parts, f"{timedelta(seconds=round(seconds_left))} left"])
        if self._bar:
            self._bar.update(self._task, description=text, completed=share_done)
        elif time.monotonic() - self._printed >= LINE_EVERY:
            print(text, flush=True)
            self._printed = time.monotonic()

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

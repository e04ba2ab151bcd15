"""Shows training: a live bar in a terminal or a notebook, or plain lines when the output is piped."""

import html
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from mario_agent.formats.metrics import Row

SMOOTHED = ("clear_rate", "distance", "reward", "steps_per_second")  # a row has few episodes


class _Lines:
    every = 5.0  # seconds

    def show(self, text: str, share: float | None) -> None:
        print(text, flush=True)

    def close(self) -> None:
        pass


class _TerminalBar(_Lines):
    every = 0.2

    def __init__(self, console: Console) -> None:
        columns = BarColumn(bar_width=12), TextColumn("{task.description}", markup=False)
        self._bar = Progress(*columns, console=console, auto_refresh=False)
        self._task = self._bar.add_task("", total=None)

    def show(self, text: str, share: float | None) -> None:
        self._bar.start()
        self._bar.update(self._task, description=text, total=None if share is None else 1, completed=share or 0)
        self._bar.refresh()

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()


class _NotebookBar(_Lines):
    """One output that is replaced in place. It needs no widgets."""

    every = 0.5
    _output: Any = None

    def show(self, text: str, share: float | None) -> None:
        from IPython.display import HTML, display

        bar = "" if share is None else f'<progress value="{share:.3f}"></progress> '
        content = HTML(f"{bar}<code>{html.escape(text)}</code>")
        if self._output:
            self._output.update(content)
        else:
            self._output = display(content, display_id=True)


class Display:
    def __init__(self, lost: Callable[[], None]) -> None:
        """`lost` is called if nobody reads the output any more, as after `| head` or a closed terminal."""
        console = Console()
        console.on_broken_pipe = lost  # type: ignore[method-assign]
        self._bar = _NotebookBar() if console.is_jupyter else _TerminalBar(console) if console.is_terminal else _Lines()
        self._lost, self._shown_at = lost, -float("inf")
        self.begin("")

    def begin(self, label: str) -> None:
        """From now on it shows another network's training, with this before each line."""
        self._label = label
        self._figures: Row = {}

    def say(self, line: str) -> None:
        with self._writing():
            print(self._label + line, flush=True)

    def show(self, row: Row, outlook: tuple[float, float] | None, last: bool) -> None:
        """`outlook` is the share done and the seconds left, if they are known."""
        for name, value in row.items():
            smooth = name in self._figures and name in SMOOTHED
            self._figures[name] = 0.8 * self._figures[name] + 0.2 * value if smooth else value
        if last or time.monotonic() - self._shown_at >= self._bar.every:
            left = f"  {timedelta(seconds=round(outlook[1]))} left" if outlook and not last else ""
            with self._writing():
                self._bar.show(self._label + self._describe() + left, outlook[0] if outlook else None)
            self._shown_at = time.monotonic()

    def _describe(self) -> str:
        figures = self._figures
        text = f"{figures['steps']:,} steps  {figures['steps_per_second']:,.0f}/s"
        if "clear_rate" not in figures:
            return text
        measure = f"distance {figures['distance']:,.0f}" if figures["distance"] else f"reward {figures['reward']:.2f}"
        return f"{text}  practice clears {figures['clear_rate']:.0%}  {measure}"

    def close(self) -> None:
        with self._writing():
            self._bar.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            self._lost()

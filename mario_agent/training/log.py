"""Sums up rounds into rows of metrics, for the JSONL file and for TensorBoard."""

import json
from pathlib import Path
from statistics import fmean

from torch.utils.tensorboard import SummaryWriter

from mario_agent.evaluation import summarize
from mario_agent.formats import runs
from mario_agent.formats.metrics import Row, read_metrics
from mario_agent.formats.storage import write_text
from mario_agent.training.trainer import Round


class Log:
    def __init__(self, run: Path, steps: int, seconds: float) -> None:
        """Drops whatever an earlier process logged after `steps`, since that will be played again."""
        path = run / runs.METRICS
        write_text(path, "".join(json.dumps(row) + "\n" for row in read_metrics(path) if row["steps"] <= steps))
        self._file = path.open("a", encoding="utf-8", buffering=1)
        self._board = SummaryWriter(str(run / "tensorboard"), purge_step=steps + 1, flush_secs=10)
        self._rounds: list[Round] = []
        self.steps, self._seconds = steps, seconds

    def add(self, played: Round) -> None:
        self._rounds.append(played)

    def write(self, steps: int, seconds: float, **more: float) -> Row:
        """A row for the rounds added since the last."""
        row = {
            "steps": steps,
            "seconds": round(seconds, 3),
            "steps_per_second": round((steps - self.steps) / max(seconds - self._seconds, 1e-6)),
            "exploration": fmean(played.exploration for played in self._rounds),
        }
        if losses := [played.loss for played in self._rounds if played.loss is not None]:
            row["loss"] = fmean(losses)
        if episodes := [episode for played in self._rounds for episode in played.episodes]:
            figures = summarize(episodes)
            row |= {name: figures[name] for name in ("clear_rate", "distance", "reward")}
        row |= more
        self._file.write(json.dumps(row) + "\n")
        for name, value in row.items():
            if name != "steps":
                self._board.add_scalar(name, value, steps)
        self._rounds, self.steps, self._seconds = [], steps, seconds
        return row

    def close(self) -> None:
        self._file.close()
        self._board.close()

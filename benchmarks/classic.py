"""An hour of the textbook preset beside three minutes of the default, on one core each. Give a folder for the runs.

A run that is already there is only drawn again.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import ROOT, command, table
from matplotlib.figure import Figure

from mario_agent.formats.metrics import read_metrics
from mario_agent.viewing.report.groups import COLORS

RUNS = {"default": ["--minutes", 3], "classic": ["--preset", "classic", "--minutes", 60]}


def compare(folder: Path) -> Iterator[list[object]]:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2, sharex=True)
    for (name, flags), color in zip(RUNS.items(), COLORS, strict=False):
        run = folder / name
        if not run.exists():
            command("train", *flags, "--cores", 1, "--target-clear-rate", None, "--out", run)
        rows = [row for row in read_metrics(run / "metrics.jsonl") if "distance" in row]
        seconds, distance, clears = np.array([[row["seconds"], row["distance"], row["clear_rate"]] for row in rows]).T
        left.plot(seconds / 60, distance, color=color, label=name)
        right.plot(seconds / 60, 100 * clears, color=color)
        [tested] = command("evaluate", run)["stages"].values()
        yield [name, f"{rows[-1]['steps']:,}", f"{tested['distance']:,.0f}", f"{tested['clear_rate']:.0%}"]
    left.set(xlabel="minutes", title="Distance in training episodes (the flag is at 3,120)")
    right.set(xlabel="minutes", title="Clear rate in training episodes, %")
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(ROOT / "docs" / "classic.png", dpi=90)


if __name__ == "__main__":
    table(["", "Steps", "Standard test: distance", "Clears"], compare(Path(sys.argv[1])))

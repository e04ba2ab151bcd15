"""An hour of the textbook preset beside three minutes of the default, on one core each. Give a folder for the runs.

A run that is already there is only drawn again.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import ROOT, command, table, warm_up
from matplotlib.figure import Figure

from mario_agent.formats.metrics import read_metrics
from mario_agent.viewing.report.groups import COLORS

RUNS = {"default": ["--minutes", 3], "classic": ["--preset", "classic", "--minutes", 60]}
POINTS = 20  # of each curve


def compare(folder: Path) -> Iterator[list[object]]:
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.subplots()
    for (name, flags), color in zip(RUNS.items(), COLORS, strict=False):
        run = folder / name
        if not run.exists():
            command("train", *flags, "--cores", 1, "--target-clear-rate", None, "--out", run)
        rows = [row for row in read_metrics(run / "metrics.jsonl") if "distance" in row]
        parts = np.array_split([[row["seconds"] / 60, row["distance"]] for row in rows], POINTS)
        axes.plot(*np.transpose([part.mean(axis=0) for part in parts]), color=color, label=name)
        [tested] = command("evaluate", run)["stages"].values()
        yield [name, f"{rows[-1]['steps']:,}", f"{tested['distance']:,.0f}", f"{tested['clear_rate']:.0%}"]
    axes.set(xlabel="minutes", ylim=0, title="Distance in training episodes (the flag is at 3,120)")
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(ROOT / "docs" / "classic.png", dpi=90)


if __name__ == "__main__":
    warm_up()
    table(["", "Steps", "Standard test: distance", "Clears"], compare(Path(sys.argv[1])))

"""Learning curves, against steps and against time."""

from collections.abc import Sequence
from io import StringIO

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from mario_agent.formats.metrics import Row

COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#8c564b")
MEASURES = ("clear_rate", "distance", "reward", "loss", "exploration")
POINTS = 80  # on a line; more rows than that are averaged


def _points(rows: list[Row], across: str, measure: str) -> np.ndarray:
    points = np.array([(row[across], row[measure]) for row in rows if measure in row], float).reshape(-1, 2)
    if len(points) > POINTS:
        points = np.array([part.mean(axis=0) for part in np.array_split(points, POINTS)])
    return points.T


def curves(runs: Sequence[list[Row]]) -> str:
    """An SVG element. Lines are training episodes, and dots are checks."""
    figure = Figure(figsize=(14, 5.2))
    grid = figure.subplots(
        2,
        len(MEASURES),
        gridspec_kw={"left": 0.04, "right": 0.99, "top": 0.94, "hspace": 0.42, "wspace": 0.28},
    )
    for line, across in zip(grid, ("steps", "seconds"), strict=True):
        for axes, measure in zip(line, MEASURES, strict=True):
            for index, rows in enumerate(runs):
                color = COLORS[index % len(COLORS)]
                axes.plot(*_points(rows, across, measure), color=color, linewidth=1.2)
                axes.plot(*_points(rows, across, f"check_{measure}"), "o", color=color, markersize=4)
            axes.set_title(measure.replace("_", " ").capitalize(), y=1, loc="left")
            axes.set_xlabel(across)
            axes.xaxis.set(major_locator=MaxNLocator(4), major_formatter=EngFormatter(sep=""))
            axes.yaxis.set_major_locator(MaxNLocator(4))
            axes.spines[["top", "right"]].set_visible(False)
            if measure in ("clear_rate", "exploration"):
                axes.set(ylim=(-0.03, 1.03), yticks=(0, 0.5, 1))
                axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    text = StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + text.getvalue().partition("<svg")[2]

"""A report's main curves as a figure for a paper."""

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from mario_agent.formats.storage import replacing
from mario_agent.viewing.report.curves import Chart, charts_for, curve
from mario_agent.viewing.report.groups import Group
from wrappers.errors import InputError

STYLE: Any = {"text.parse_math": False, "pdf.fonttype": 42, "svg.fonttype": "none", "font.size": 9}


def write_figure(groups: list[Group], path: Path) -> None:
    """The checks' clear rate, or else their reward. For DQN, predicted value against the return too."""
    of_checks = [chart for chart in charts_for(groups) if any(curve(group, chart.main, "steps") for group in groups)]
    lead = [chart for chart in of_checks if chart.name in ("clear-rate", "reward")]
    if all(subject.settings.env for group in groups for subject in group.subjects):
        lead.reverse()  # other environments are compared by their reward
    charts = lead[:1] + [chart for chart in of_checks if chart.name == "value"]
    if not charts:
        raise InputError("--figure plots a run's checks, and there are none here. Leave it out, or train for longer.")
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(max(3.5 * len(charts), 4.5), 2.8 + 0.1 * len(groups)), layout="constrained")
        handles: dict[str, Any] = {}
        for axes, chart in zip(figure.subplots(1, len(charts), squeeze=False)[0], charts, strict=True):
            handles |= _plot(axes, chart, groups)
        figure.legend(handles.values(), handles, loc="outside lower center", ncols=2, frameon=False)
        with replacing(path) as partial:
            figure.savefig(partial, bbox_inches="tight")


def _plot(axes: Axes, chart: Chart, groups: list[Group]) -> dict[str, Any]:
    handles, compares = {}, chart.name == "value"
    for group in groups:
        for measure in (chart.main, chart.second) if compares else (chart.main,):
            if line := curve(group, str(measure), "steps"):
                is_main, runs = measure == chart.main, len(group.subjects)
                style, marker = "-" if is_main else "--", "o" if len(line.x) == 1 else ""
                [drawn] = axes.plot(line.x, line.mean, linestyle=style, marker=marker, color=group.color)
                axes.fill_between(line.x, line.low, line.high, color=group.color, alpha=0.18, linewidth=0)
                if is_main:
                    handles[group.label + f", mean and range of {runs} runs" * (runs > 1)] = drawn
    axes.set(xlabel="Agent steps", ylabel="Predicted value (solid), return (dashed)" if compares else chart.title)
    axes.xaxis.set(major_locator=MaxNLocator(5), major_formatter=EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    if chart.percent:
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return handles

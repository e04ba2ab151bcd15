"""Fills in the page. Plotly draws its charts in the browser, from the numbers that are worked out here."""

import gzip
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from mario_agent.formats.storage import reading, write_text
from mario_agent.viewing.report import curves, maps
from mario_agent.viewing.report.groups import Group, make_groups, settings_tables
from mario_agent.viewing.report.scenery import MAP_HEIGHT
from mario_agent.viewing.report.subjects import FRESH_PATIENCE, Fresh, find_sources, read_subject
from mario_agent.viewing.report.targets import verdict


class _Missing(StrictUndefined):
    """Raises what `reading` takes for a sign of a damaged file."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        options["exc"] = LookupError
        super().__init__(*arguments, **options)


def write_report(folders: Sequence[Path], out: Path) -> Path:
    """On these runs, as they are."""
    return write_page(make_groups([read_subject(source, Fresh()) for source in find_sources(folders)]), out, None)


def write_page(groups: list[Group], out: Path, rom: Path | None) -> Path:
    pages = Environment(
        loader=PackageLoader("mario_agent.viewing", "report"),
        autoescape=True,
        undefined=_Missing,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"percent": "{:.0%}".format, "grouped": "{:,.0f}".format, "kind": maps.kind_of}
    members = [(group, subject) for group in groups for subject in group.subjects]
    lines, sections = [], []
    for number, (group, subject) in enumerate(members):
        with reading(Path(subject.name)):  # a stranger's check may hold anything
            facts = {"id": f"run-{number}", "group": group, "subject": subject, "verdict": verdict(subject)}
            facts |= maps.draw_maps(subject, rom, max(maps.MOST_CLIPS // len(members), 1))
            template: Any = pages.get_template("subject.html").module
            lines.append(template.line(**{name: facts[name] for name in ("id", "group", "subject", "verdict")}))
            sections.append(template.section(facts, number == 0, MAP_HEIGHT, FRESH_PATIENCE))
    differing, others = settings_tables(groups)
    page = pages.get_template("page.html").render(
        groups=groups,
        names=[subject.label for _, subject in members],
        lines=lines,
        sections=sections,
        charts=[_chart(chart, groups) for chart in curves.charts_for(groups)],
        differing=differing,
        others=others,
        plotly=b64encode(gzip.compress(get_plotlyjs().encode(), 4, mtime=0)).decode(),  # or it alone is 4.7 MB
    )
    write_text(out, page)
    return out


def _chart(chart: curves.Chart, groups: list[Group]) -> dict[str, Any]:
    series = []
    for group in groups:
        for measure in filter(None, (chart.main, chart.second)):
            by_axis = {across: curves.curve(group, measure, across) for across in ("steps", "seconds")}
            lines = {across: _plain(curve) for across, curve in by_axis.items() if curve}
            if lines:
                style = {"label": group.label, "color": group.color, "runs": len(group.subjects)}
                series.append(style | lines | {"second": measure == chart.second})
    return chart._asdict() | {"series": series}


def _plain(curve: curves.Curve) -> dict[str, Any]:
    return {name: np.round(values, 6).tolist() for name, values in curve._asdict().items()}

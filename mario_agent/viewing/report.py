"""One offline HTML page on one or more runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from mario_agent.config import Settings
from mario_agent.environments import find_cartridge
from mario_agent.formats import runs
from mario_agent.formats.metrics import read_metrics
from mario_agent.formats.storage import load_tree, reading, write_text
from mario_agent.viewing import charts, scenery
from mario_agent.viewing.clips import data_url
from wrappers.errors import InputError
from wrappers.frames import SCORE_BAR
from wrappers.game.cartridges import Cartridge
from wrappers.game.ends import End
from wrappers.game.stages import parse_stages

END_COLORS = {"flag": "#00c853", "death": "#ff1744", "stuck": "#ffd600", "time": "#d500f9"}
LOWEST_MARK = 198  # a fall ends below the picture


def _maps(name: str, figures: dict[str, Any], cartridge: Cartridge) -> list[dict[str, Any]]:
    areas = scenery.panoramas(parse_stages(name)[0], bytes.fromhex(figures["best_buttons"]), cartridge)
    maps = []
    for area, indices in areas.items():
        marks = [
            {"x": x + 8, "y": min(max(y + 24 - SCORE_BAR, 10), LOWEST_MARK), "end": End(end).name.lower()}
            for where, x, y, end in figures["endings"]
            if where == area
        ]
        height, width = indices.shape
        image = data_url("image/png", scenery.png(indices))
        extent = max(width, *(mark["x"] + 16 for mark in marks), 0)
        maps.append({"image": image, "width": width, "height": height, "extent": extent, "marks": marks})
    return maps


def _describe(run: Path, color: str, rom: Path | None) -> dict[str, Any]:
    settings, rows, best = runs.read_settings(run), read_metrics(run / runs.METRICS), run / runs.BEST
    notes = load_tree(best, "weights", arrays=False)["notes"] if best.exists() else {}
    facts = {"name": str(run), "color": color, "settings": settings, "rows": rows, "notes": notes, "maps": {}}
    if "check" in notes and not settings.env:
        cartridge = find_cartridge(settings, rom)
        if settings.cartridge not in (None, cartridge.digest):
            raise InputError(f"{run} was not trained on {cartridge}, so its episodes would not replay. Check --rom.")
        with reading(best):
            stages = notes["check"]["stages"]
            facts["maps"] = {name: _maps(name, figures, cartridge) for name, figures in stages.items()}
            name = max(stages, key=lambda name: (stages[name]["clears"] > 0, stages[name]["distance"]))
            video = scenery.clip(parse_stages(name)[0], bytes.fromhex(stages[name]["best_buttons"]), cartridge)
        facts["clip"] = {"stage": name, "video": data_url("video/mp4", video)}
    return facts


def write_report(folders: Sequence[Path], out: Path, rom: Path | None = None) -> Path:
    described = [_describe(run, charts.COLORS[index % len(charts.COLORS)], rom) for index, run in enumerate(folders)]
    settings = {name: [getattr(run["settings"], name) for run in described] for name in sorted(Settings.model_fields)}
    pages = Environment(loader=PackageLoader("mario_agent", "viewing"), autoescape=True, undefined=StrictUndefined)
    pages.filters["percent"] = "{:.0%}".format
    pages.filters["grouped"] = "{:,.0f}".format
    page = pages.get_template("report.html").render(
        runs=described,
        curves=charts.curves([run["rows"] for run in described]),
        settings=settings,
        ends=END_COLORS,
    )
    write_text(out, page)
    return out

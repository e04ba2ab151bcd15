"""A report's numbers as a CSV file."""

import csv
from pathlib import Path
from typing import Any

from mario_agent.formats.storage import replacing
from mario_agent.viewing.report.groups import Group

FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(groups: list[Group], path: Path) -> None:
    """A line for each row of a run's metrics, and for each stage of a lone weights file."""
    rows: list[dict[str, Any]] = []
    for group in groups:
        for subject in group.subjects:
            seed, reads_ram = getattr(subject.settings, "seed", None), subject.settings.reads_ram
            who = {"run": subject.name, "group": group.label, "seed": seed, "reads_ram": reads_ram}
            rows += [who | {name: row[name] for name in row if name not in who} for row in subject.rows]
            for stage, figures in subject.check["stages"].items() if subject.check and not subject.folder else ():
                numbers = {name: figures[name] for name in ("episodes", "clears", "clear_rate", "distance", "reward")}
                lost = {f"lost_to_{cause.replace(' ', '_')}": n for cause, n in figures.get("causes", {}).items()}
                rows.append(who | {"steps": subject.weights_steps, "stage": stage} | numbers | lost)
    names = list(dict.fromkeys(name for row in rows for name in row))
    # Without the byte order mark, Excel would not read it as UTF-8.
    with replacing(path) as partial, partial.open("w", encoding="utf-8-sig", newline="") as file:
        lines: list[list[Any]] = [names, *([row.get(name) for name in names] for row in rows)]
        csv.writer(file).writerows([_as_text(cell) for cell in line] for line in lines)


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell

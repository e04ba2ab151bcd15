"""A run's metrics: one JSON object a line, with rising `steps`."""

import json
from contextlib import suppress
from pathlib import Path

Row = dict[str, float]


def read_metrics(path: Path) -> list[Row]:
    """Skips a line that a crash cut short."""
    rows = []
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        with suppress(ValueError):
            rows.append(json.loads(line))
    return [row for row in rows if isinstance(row, dict) and "steps" in row]

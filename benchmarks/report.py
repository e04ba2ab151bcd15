"""The time that a report takes, and its size."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from common import command, table

COPIES = 12


def measure(what: str, folder: Path, *arguments: object) -> tuple[str, str, str]:
    result = command("report", *arguments, "--out", folder / "report.html")
    return what, f"{result['wall']:.1f} s", f"{Path(result['report']).stat().st_size / 1e6:.1f} MB"


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        command("train", "--steps", 24_000, "--check-every", 4_000, "--no-report", "--out", folder / "run")
        for number in range(COPIES):
            shutil.copytree(folder / "run", folder / "many" / str(number), ignore=shutil.ignore_patterns("state"))
        cases = [
            ("One run of 1-1 that mostly loses", folder / "run"),
            (f"{COPIES} such runs", folder / "many"),
            ("`pretrained --episodes 8`: 32 stages, with the playing", "pretrained", "--episodes", 8),
        ]
        table(("Report", "Time", "Size"), (measure(what, folder, *arguments) for what, *arguments in cases))

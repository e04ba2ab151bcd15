"""What the benchmarks share: running the commands as a user would, and tables."""

import json
import os
import platform
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mario_agent.formats.metrics import read_metrics
from mario_agent.hardware import available_cores

ROOT = Path(__file__).parent.parent
UNTUNED_STAGE = "5-1"
# These hold torch, MKL, oneDNN and Numba to what an ordinary laptop has.
AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2",
}


def ordinary_processor() -> list[str]:
    """Unless `--native` was given, holds the commands that follow to AVX2. Returns the flags that they need too."""
    if "--native" in sys.argv:
        sys.argv.remove("--native")
        return []
    if platform.machine().lower() in ("x86_64", "amd64"):
        os.environ.update(AVX2)
    flags = ["--no-mixed-precision"]
    warm_up(*flags)
    return flags


def warm_up(*flags: object) -> None:
    """So that no timed command has to compile."""
    with TemporaryDirectory() as run:
        command("train", *flags, "--steps", 2500, "--out", run)


def command(*arguments: object, launcher: Sequence[str] = ()) -> dict[str, Any]:
    """Run `mario-agent ARGUMENTS --json` in a process of its own. Adds `wall`, the seconds from start to exit."""
    began = time.perf_counter()
    line = [sys.executable, *launcher, "-m", "mario_agent", *map(str, arguments), "--json"]
    done = subprocess.run(line, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return json.loads(done.stdout.splitlines()[-1]) | {"wall": time.perf_counter() - began}


def train_and_test(*flags: object, episodes: int = 100) -> dict[str, Any]:
    """Train in a scratch folder, then give the run's best agent the standard test."""
    with TemporaryDirectory() as folder:
        result = command("train", *flags, "--out", folder)
        tested = command("evaluate", folder, "--episodes", episodes)["all"]
    print(
        *flags,
        f"took {result['wall']:.0f} s and {result['steps']:,} steps: {tested['clear_rate']:.0%}",
        file=sys.stderr,
    )
    return result | {"tested": tested["clear_rate"], "distance": tested["distance"]}


def training_speed(*flags: object, steps: int, launcher: Sequence[str] = ()) -> float:
    """Agent steps a second between the start-up and the last check, on a stage that nothing was tuned on."""
    quiet = ["--target-clear-rate", None, "--check-every", 10**9, "--check-episodes", 1, "--no-report"]
    with TemporaryDirectory() as run:
        command("train", "--stage", UNTUNED_STAGE, *quiet, *flags, "--steps", steps, "--out", run, launcher=launcher)
        rows = read_metrics(Path(run) / "metrics.jsonl")[1:-1]
    return (rows[-1]["steps"] - rows[0]["steps"]) / (rows[-1]["seconds"] - rows[0]["seconds"])


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row as soon as it is measured."""
    print(f"\n{platform.processor() or platform.machine()}, {available_cores()} cores\n")
    print("| " + " | ".join(heads) + " |\n|" + "---|" * len(heads), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)

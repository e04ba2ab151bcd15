"""Kills a trainer at random moments, then checks that it ends with the weights of a run that was left alone."""

import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from common import command

from mario_agent.formats.metrics import read_metrics

KILLS = 30
FLAGS = ["--target-clear-rate", None, "--no-report", "--check-every", 10**6]

if __name__ == "__main__":
    moments, mid_save = random.Random(0), 0
    with TemporaryDirectory() as killed, TemporaryDirectory() as spared:
        command("train", *FLAGS, "--steps", 3000, "--save-every", 0.02, "--out", killed)
        for _ in range(KILLS):
            line = [sys.executable, "-m", "mario_agent", "train", "--resume", killed, "--steps", str(10**9)]
            with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as trainer:
                assert trainer.stdout
                assert trainer.stdout.readline().startswith("Resuming from step")
                time.sleep(moments.random() * 0.7)
                trainer.kill()
            files = [path for path in Path(killed).rglob("*") if path.is_file()]
            newest = max(files, key=lambda path: path.stat().st_mtime_ns)
            mid_save += newest.parent.name == "state" or newest.name.startswith(".")
        steps = max(int(path.stem[5:]) for path in Path(killed).glob("state/step-*")) + 1000
        results = [
            command("train", "--resume", killed, "--steps", steps),
            command("train", *FLAGS, "--steps", steps, "--out", spared),
        ]
        same = len({Path(result["weights"]).read_bytes() for result in results}) == 1
        logged = [row["steps"] for row in read_metrics(Path(killed) / "metrics.jsonl")]
    print(f"{KILLS} kills over {steps:,} steps, {mid_save} of them in mid-save; every one resumed.")
    print(f"Weights identical to an unbroken run's: {same}. Steps logged twice: {len(logged) - len(set(logged))}.")

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from hypothesis import settings

import mario_agent
from mario_agent.cli import main
from mario_agent.parts import Parts
from mario_agent.training import checks
from mario_agent.training.defaults import resolve
from mario_agent.training.distributed import Ranks
from mario_agent.training.trainer import Trainer
from wrappers.game.cartridges import packaged_rom

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
# A run that takes a second or two.
TINY = [
    *("--num-envs", 4, "--rollout", 8, "--batch-size", 16, "--replay-size", 256, "--warmup", 64),
    *("--hidden", "[16]", "--check-episodes", 2, "--no-report", "--no-routes", "--device", "cpu"),
]
TINY_OPTIONS = {
    **{"num_envs": 4, "rollout": 8, "batch_size": 16, "replay_size": 256, "warmup": 64},
    **{"hidden": [16], "check_episodes": 2, "report": False, "routes": False, "device": "cpu"},
}
posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX's signals, links or fork")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def random_actions(random, *shape):
    """Mostly running and jumping to the right, so that episodes get somewhere."""
    return random.choice(6, shape, p=[0.05, 0.05, 0.35, 0.05, 0.05, 0.45])


def make_trainer(**given):
    return Trainer(resolve(given), Parts(), Ranks(), {}, {})


def weights_of(checkpoint, **parts):
    return mario_agent.load(checkpoint, **parts).network.state_dict()


def same_weights(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[name], other[name]) for name in one)


def need(program):
    """A laptop may lack it, but CI must not."""
    path = shutil.which(program)
    if not path and not os.environ.get("CI"):
        pytest.skip(f"{program} is not installed")
    assert path, f"{program} is not installed"
    return path


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def short_checks(monkeypatch):
    """A long check begins a run from --init and ends a cycle, and would be much of a test's time."""
    monkeypatch.setattr(checks, "CONFIRMING_EPISODES", 8)
    monkeypatch.setattr(checks, "LEAST_CONFIRMING", 8)


@pytest.fixture
def hack():
    """Another cartridge: the packaged game with one tile redrawn. It shares the packaged one's compiled code."""
    rom = bytearray(packaged_rom(False).read_bytes())
    rom[-1] ^= 0xFF
    Path("my hack.nes").write_bytes(rom)
    return Path("my hack.nes")


@pytest.fixture
def cli(capsys):
    """Runs a command in this process. With --json, `.result` is its last line."""

    def run(*arguments, status=0):
        capsys.readouterr()
        got = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert got == status, out + err
        result = json.loads(out.splitlines()[-1]) if "--json" in arguments else None
        return SimpleNamespace(out=out, err=err, result=result)

    return run


@pytest.fixture
def spawn():
    """Starts `python ARGUMENTS` and makes sure that it is gone when the test ends."""
    processes = []

    def start(*arguments, **options):
        command = [sys.executable, *map(str, arguments)]
        processes.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
        )
        return processes[-1]

    yield start
    for process in processes:
        process.terminate()
        process.communicate(timeout=60)


@pytest.fixture(scope="module")
def tiny_run(tmp_path_factory):
    """A finished run. Copy it before changing it."""
    run = tmp_path_factory.mktemp("runs") / "tiny"
    assert main(list(map(str, ["train", *TINY, "--steps", 640, "--check-every", 320, "--out", run]))) == 0
    return run

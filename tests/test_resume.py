"""Nothing is lost: exact resume, signals, kills, damage and full disks."""

import errno
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from conftest import ROOT, TINY, posix_only, same_weights, wait_for, weights_of

import mario_agent
from mario_agent.formats import storage
from mario_agent.formats.metrics import read_metrics
from mario_agent.training.checks import Checker
from mario_agent.training.stopping import catching_signals


def steps_logged(run):
    return [row["steps"] for row in read_metrics(Path(run) / "metrics.jsonl")]


def checkpoints(run):
    return sorted(Path(run).glob("state/step-*"))


def cut_off(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize(
    "flags",
    [
        ["--algo", "ddqn", "--routes", "--route-starts", 0.3, "--stage", "1-1,1-4"],
        ["--algo", "dqn", "--priority", 0.6, "--no-overlap", "--epsilon", 0.2, "--learn-every", 24],
        ["--algo", "ppo"],
        ["--algo", "ppo", "--no-overlap", "--optimizer", "adam", "--averaging", 0],
        ["--view", "state", "--misreading", 1, "--late-state", "--early-anneal", 1800],
    ],
    ids=str,
)
def test_a_resumed_run_is_bit_for_bit_an_unbroken_one(cli, flags):
    settings = [*TINY, *flags, "--horizon", 2000, "--check-every", 700]
    cli("train", *settings, "--steps", 3000, "--out", "whole")
    cli("train", *settings, "--steps", 1500, "--out", "halves")
    half = Path("halves/latest.safetensors").read_bytes()
    shutil.move("halves", "mövéd 走")
    cli("train", "--resume", "mövéd 走", "--steps", 3000)
    assert Path("mövéd 走/latest.safetensors").read_bytes() == Path("whole/latest.safetensors").read_bytes() != half


def test_frames_written_ahead_resume_exactly(cli, monkeypatch):
    monkeypatch.setattr("mario_agent.training.checkpoints.PIECE_BYTES", 100 * 7056)
    cli("train", *TINY, "--replay-size", 1000, "--steps", 2400, "--out", "whole")
    cli("train", *TINY, "--replay-size", 1000, "--steps", 1900, "--out", "halves")
    assert len(list(Path("halves/state").glob("replay-moments-*"))) > 6
    cli("train", "--resume", "halves", "--steps", 2400)
    assert Path("halves/latest.safetensors").read_bytes() == Path("whole/latest.safetensors").read_bytes()


def test_resume_finds_the_newest_run_and_new_runs_never_share_a_folder(cli):
    first, second = (cli("train", *TINY, "--steps", 64, "--json").result["run"] for _ in range(2))
    assert first != second
    assert cli("train", "--resume", "--steps", 128, "--json").result["run"] == second
    assert "larger --steps" in cli("train", "--resume").out


def test_a_run_resumes_on_another_engine_and_with_another_replay_size(cli, tiny_run):
    shutil.copytree(tiny_run, "run")
    for steps, flags in (
        (704, ["--engine", "nes-py"]),
        (800, ["--engine", "fast", "--replay-size", 64]),
        (896, ["--replay-size", 999]),
    ):
        assert (
            cli("train", "--resume", "run", "--steps", steps, "--check-episodes", 1, *flags, "--json").result["steps"]
            == steps
        )


@pytest.mark.usefixtures("short_checks")
def test_init_starts_a_new_run_from_weights_and_their_architecture(cli, tiny_run):
    cli("train", "--init", tiny_run, "--steps", 1, "--out", "new", "--no-report", "--check-episodes", 1)
    assert same_weights(weights_of(tiny_run), weights_of("new"))


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_saves_and_exits(cli, spawn, name):
    process = spawn(ROOT / "train.py", *TINY, "--check-every", 800, "--out", "run")
    wait_for(lambda: steps_logged("run"))
    assert "Another trainer" in cli("train", "--resume", "run", status=2).err
    assert not psutil.Process(process.pid).children()
    process.send_signal(getattr(signal, name))
    output = process.communicate(timeout=60)[0]
    assert process.returncode == 130
    assert "Traceback" not in output
    assert "\x1b" not in output
    assert checkpoints("run")[-1].stem == f"step-{steps_logged('run')[-1]:012d}"


@posix_only
@pytest.mark.parametrize("reader", ["head", "tee under Ctrl-C", "terminal"])
def test_it_saves_when_its_reader_goes_away(reader):
    ours, theirs = os.openpty() if reader == "terminal" else os.pipe()
    command = [sys.executable, ROOT / "train.py", *TINY, "--check-every", 800, "--out", "run"]
    process = subprocess.Popen(list(map(str, command)), stdout=theirs, stderr=subprocess.PIPE, text=True)
    try:
        os.close(theirs)
        wait_for(lambda: steps_logged("run"))
        os.close(ours)
        if reader != "head":
            process.send_signal(signal.SIGHUP if reader == "terminal" else signal.SIGINT)
        assert process.communicate(timeout=60)[1] == ""
    finally:
        process.kill()
    assert process.returncode == 130
    assert checkpoints("run")[-1].stem == f"step-{steps_logged('run')[-1]:012d}"


@posix_only
def test_under_nohup_a_closed_terminal_does_not_stop_it():
    before, caught = signal.signal(signal.SIGHUP, signal.SIG_IGN), threading.Event()
    with catching_signals(caught):
        signal.raise_signal(signal.SIGHUP)
    signal.signal(signal.SIGHUP, before)
    assert not caught.is_set()


def test_a_save_leaves_the_users_own_files_in_the_state_folder(cli, tiny_run):
    shutil.copytree(tiny_run, "run")
    names = ("notes.txt", "step-best.safetensors", "kept/step-000000000001.safetensors")
    mine = [Path("run/state") / name for name in names]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    assert "damaged" not in cli("train", "--resume", "run", "--steps", 800, "--save-every", 0.001).out
    assert [path.read_text() for path in mine] == ["mine"] * 3


@pytest.mark.parametrize("engine", ["fast", "nes-py"])
def test_a_resume_without_its_replay_or_on_nes_py_keeps_the_curriculum(cli, engine):
    def curriculum():
        return storage.load_tree(checkpoints("run")[-1], "checkpoint")["own"]["collector"]["envs"]["starts"]

    cli("train", *TINY, "--steps", 960, "--patience", 50, "--out", "run")
    before = curriculum()
    for piece in Path("run/state").glob("replay-*") if engine == "fast" else ():
        piece.unlink()
    for steps in (992, 1024):
        cli("train", "--resume", "run", "--steps", steps, "--check-episodes", 1, "--engine", engine)
    assert before["risk"].max() > 0.7
    assert abs(curriculum()["risk"] - before["risk"]).sum() < abs(0.5 - before["risk"]).sum() / 2
    assert engine == "nes-py" or curriculum()["retries"]["need"].any()


def test_kills_at_random_moments_leave_a_run_that_resumes(cli, spawn):
    """It saves after every round, so most of the kills land in a save."""
    moments, reached = random.Random(0), 0
    cli("train", *TINY, "--steps", 32, "--save-every", 0.001, "--check-every", 800, "--out", "run")
    for _ in range(4):
        process = spawn(ROOT / "train.py", "--resume", "run", "--steps", 10**6)
        assert int(process.stdout.readline().split()[3].strip(":").replace(",", "")) > reached
        reached = int(checkpoints("run")[-1].stem[5:])
        goal = reached + 32 * moments.randint(2, 12)
        wait_for(lambda goal=goal: int(checkpoints("run")[-1].stem[5:]) >= goal)
        psutil.wait_procs([psutil.Process(process.pid)], timeout=moments.random() / 20)
        process.kill()
        process.wait()
    cli("train", "--resume", "run", "--steps", goal + 2000)
    assert steps_logged("run") == sorted(set(steps_logged("run")))
    assert len(checkpoints("run")) == 2
    assert not list(Path("run").rglob(".*partial*"))


def test_a_cut_off_checkpoint_falls_back_on_the_one_before(cli):
    cli("train", *TINY, "--steps", 640, "--out", "whole")
    cli("train", *TINY, "--steps", 320, "--out", "run")
    cli("train", "--resume", "run", "--steps", 480)
    cut_off(checkpoints("run")[-1])
    cut_off(Path("run/metrics.jsonl"))
    cut_off(Path("run/best.safetensors"))
    resumed = cli("train", "--resume", "run", "--steps", 640)
    assert "is damaged, so the run resumes from an earlier checkpoint" in resumed.out
    assert "from step 320" in resumed.out
    assert Path("run/latest.safetensors").read_bytes() == Path("whole/latest.safetensors").read_bytes()


def test_a_lost_replay_costs_only_the_replay(cli):
    cli("train", *TINY, "--steps", 320, "--out", "run")
    for piece in Path("run/state").glob("replay-*"):
        cut_off(piece)
    resumed = cli("train", "--resume", "run", "--steps", 640)
    assert "with an empty replay" in resumed.out
    assert "from step 320" in resumed.out


def test_with_no_whole_checkpoint_nothing_is_overwritten(cli, tiny_run):
    shutil.copytree(tiny_run, "run")
    for path in checkpoints("run"):
        cut_off(path)
    assert "--init run" in cli("train", "--resume", "run", "--steps", 999, status=2).err
    assert Path("run/latest.safetensors").read_bytes() == (tiny_run / "latest.safetensors").read_bytes()


def test_a_full_disk_leaves_the_last_checkpoint(cli, tiny_run, monkeypatch):
    def full(arrays, path, metadata):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    shutil.copytree(tiny_run, "run")
    with monkeypatch.context() as patch:
        patch.setattr(storage, "save_file", full)
        assert "No space left" in cli("train", "--resume", "run", "--steps", 800, status=1).err
    assert "from step 640" in cli("train", "--resume", "run", "--steps", 800).out


@pytest.mark.parametrize("algo", ["ddqn", "ppo"])
def test_a_loss_that_is_not_finite_stops_the_run_before_it_saves(cli, algo):
    failed = cli(
        "train",
        *TINY,
        "--algo",
        algo,
        "--learning-rate",
        1e30,
        "--save-every",
        0.001,
        "--steps",
        2000,
        "--out",
        "run",
        status=1,
    )
    assert "The loss became" in failed.err
    assert all(weights.isfinite().all() for weights in mario_agent.load("run/latest.safetensors").network.parameters())


@pytest.mark.usefixtures("short_checks")
@pytest.mark.usefixtures("short_checks")
def test_the_best_weights_survive_a_collapse(cli, monkeypatch):
    flags = ["--stage", "1-1", "--preset", "one-stage", "--target-clear-rate", None, "--no-routes", "--no-report"]
    cli("train", "--init", "pretrained", *flags, "--steps", 1, "--out", "run")
    best, check = Path("run/best.safetensors").read_bytes(), Checker.check

    def collapsed(self, steps):
        self._trainer.algorithm.average.head.weight.data.zero_()
        return check(self, steps)

    monkeypatch.setattr(Checker, "check", collapsed)
    assert ": 0 of 16 cleared" in cli("train", "--resume", "run", "--steps", 2000).out
    assert Path("run/best.safetensors").read_bytes() == best


def test_a_save_writes_only_what_is_new_and_drops_what_is_old(cli):
    def pieces():
        return {path: path.stat() for path in Path("run/state").glob("replay-moments-*")}

    cli("train", *TINY, "--replay-size", 2000, "--steps", 1600, "--out", "run")
    before = pieces()
    cli("train", "--resume", "run", "--steps", 1700)
    kept = before.keys() & pieces().keys()
    assert all(pieces()[path].st_mtime_ns == before[path].st_mtime_ns for path in kept)
    assert sum(stat.st_size for path, stat in pieces().items() if path not in kept) < 200 * 7056
    cli("train", "--resume", "run", "--steps", 9000, "--save-every", 0.05)
    assert not before.keys() & pieces().keys()


@posix_only
def test_a_link_in_a_strangers_run_is_not_written_through(cli, tiny_run):
    shutil.copytree(tiny_run, "run")
    Path("mine").mkdir()
    shutil.rmtree("run/tensorboard")
    Path("run/tensorboard").symlink_to(Path("mine").absolute())
    assert "is a link" in cli("train", "--resume", "run", "--steps", 999, status=2).err
    assert not list(Path("mine").iterdir())

"""One command trains several seeds, and resumes them as a whole."""

import signal
from pathlib import Path

import pytest
from conftest import ROOT, TINY, TINY_OPTIONS, posix_only, same_weights, wait_for, weights_of

import mario_agent
from mario_agent.formats import runs


def test_each_seed_is_the_run_that_it_would_be_alone(cli):
    first = cli("train", *TINY, "--seeds", "3,5", "--cores", 2, "--steps", 128, "--json")
    assert "seed 5: Training ddqn" in first.out
    assert "--steps 256" in first.out
    result = cli("train", "--resume", "--steps", 256, "--cores", 2, "--json").result
    assert [(Path(each["run"]).name, each["steps"]) for each in result["runs"]] == [("seed-3", 256), ("seed-5", 256)]
    cli("train", *TINY, "--seed", 5, "--cores", 1, "--steps", 256, "--out", "alone")
    three, five, alone = (weights_of(path) for path in [*(each["weights"] for each in result["runs"]), "alone"])
    assert same_weights(five, alone)
    assert not same_weights(three, five)
    assert "was started with gamma" in cli("train", "--resume", result["run"], "--gamma", 0.5, status=2).err


@posix_only
def test_an_interrupted_experiment_goes_on_with_the_seeds_that_had_not_begun(cli, spawn):
    process = spawn(ROOT / "train.py", *TINY, "--seeds", "0,1", "--cores", 1, "--gamma", 0.8, "--out", "runs")
    wait_for(Path("runs/seed-0/metrics.jsonl").exists)
    process.send_signal(signal.SIGTERM)
    assert "seed 0: Interrupted and saved" in process.communicate(timeout=60)[0]
    assert process.returncode == 130
    assert not Path("runs/seed-1").exists()
    assert len(cli("train", "--resume", "runs", "--steps", 32, "--json").result["runs"]) == 2
    assert runs.read_settings(Path("runs/seed-1")).gamma == 0.8


def test_from_python_with_a_function_of_ones_own():
    agents = mario_agent.train(**TINY_OPTIONS, seeds=range(2), reward=lambda before, after: after["x"], steps=32)
    assert [agent.settings.seed for agent in agents] == [0, 1]


@pytest.mark.parametrize("flags", ["--seeds 0,x", "--seeds 0,1 --seed 2", "--seeds 0,1 --stage 9-9", "--seeds ,"])
def test_a_bad_experiment_leaves_no_folder(cli, flags):
    cli("train", *flags.split(), status=2)
    assert not runs.RUNS.exists()

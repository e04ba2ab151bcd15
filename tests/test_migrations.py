"""What earlier releases stored opens whole.

`oldest` is a run of version 0.1.0. `runs.tar.xz` is of 0.4.0: three small runs, and for two of them the
weights that 0.4.0 itself reached when it resumed them.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import DATA, weights_of

import mario_agent
from mario_agent.config import Settings
from mario_agent.formats import migrations, runs, storage
from wrappers.practice.curriculum import MEMORY

FORMAT_1 = DATA / "format-1"


@pytest.fixture(autouse=True)
def _unpacked(_in_empty_folder):
    shutil.unpack_archive(FORMAT_1 / "runs.tar.xz", ".", filter="data")


@pytest.mark.parametrize(("run", "steps"), [("ddqn", 240), ("ppo", 160)])
def test_a_run_goes_on_as_the_release_that_wrote_it_would_have(cli, run, steps):
    """So its replay, its games and its curriculum are all there. It stops halfway, to be saved in today's format."""
    assert mario_agent.load(run).settings.view == "steady"
    first = cli("train", "--resume", run, "--steps", steps + 8).out
    assert f"from step {steps}" in first
    assert "damaged" not in first + cli("train", "--resume", run, "--steps", 2 * steps).out
    expected = weights_of(f"{run}-later.safetensors")
    # Another processor may round another way.
    torch.testing.assert_close(weights_of(f"{run}/latest.safetensors"), expected, atol=2e-4, rtol=0)
    assert not list(Path(run).glob("state/replay-frames-*"))


def test_a_runs_clear_rates_stay_settled(cli):
    cli("train", "--resume", "ddqn", "--steps", 248)
    saved = storage.load_tree(max(Path("ddqn/state").glob("step-*")), "checkpoint")
    assert saved["own"]["collector"]["envs"]["starts"]["episodes"].min() >= 1 / MEMORY


def test_a_run_on_another_environment_resumes_with_its_replay(cli):
    assert "damaged" not in cli("train", "--resume", "cartpole", "--steps", 88).out
    span = storage.load_tree(max(Path("cartpole/state").glob("step-*")), "checkpoint")["replay"]["span"]
    assert span[1] - span[0] >= 28
    assert cli("evaluate", "cartpole", "--episodes", 2, "--json").result["stages"]["CartPole-v1"]["reward"] > 7


def test_weights_in_a_run_know_that_runs_settings():
    assert mario_agent.load("ppo").settings.learning_rate == 1e-3
    assert not hasattr(mario_agent.load("ppo-later.safetensors").settings, "learning_rate")


def test_the_oldest_run_opens(cli):
    shutil.copytree(FORMAT_1 / "oldest", "run")
    assert mario_agent.load("run").notes["steps"] == 16
    cli("report", "run")
    resumed = cli("train", "--resume", "run", "--steps", 64)
    assert "from step 16" in resumed.out
    assert "damaged" not in resumed.out
    trained_with = {"distance_reward": 1, "waiting_cost": 0, "near_miss_cost": 0, "averaging": 0, "view": "follow"}
    assert runs.read_settings(Path("run")).model_dump(include=set(trained_with)) == trained_with


@pytest.mark.parametrize(("failures", "drawn"), [(3, 3), (500, 24)])
def test_retries_saved_in_turn_are_all_still_drawn(failures, drawn):
    """Checkpoints of version 0.2.0 hold 24 retries a stage, and a count of failures."""
    tree = storage.load_tree(max(Path("ddqn/state").glob("step-*")), "checkpoint")
    saved = tree["own"]["collector"]["games"]["curriculum"]
    saved["retries"] = {name: rows[:, :24].copy() for name, rows in saved["retries"].items()}
    saved["retries"]["idle_frames"][0] = np.arange(24)
    saved["arrays"] = {name: saved["arrays"][name] for name in ("clear_rate", "practice")}
    saved["arrays"]["failures"] = np.array([failures])
    retries = migrations.checkpoint(tree, Settings())["own"]["collector"]["envs"]["starts"]["retries"]
    assert retries["snapshots"]["idle_frames"][retries["need"]].tolist() == list(range(drawn))


def test_weights_that_were_always_told_action_0_play_as_they_did():
    """Format 1 never gave another environment's network its previous action."""
    tree = storage.load_tree(Path("cartpole/best.safetensors"), "weights")
    tree["network"]["previous_action.weight"] = np.array([[1.0, 2], [8, 9]])
    assert migrations.weights(tree, {})["network"]["previous_action.weight"].tolist() == [[1, 2], [1, 2]]

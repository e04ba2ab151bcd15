"""Every run ends, says why, and says how to go on."""

import json
import shlex
from pathlib import Path

import pytest
from conftest import TINY, TINY_OPTIONS, same_weights, weights_of

import mario_agent
from mario_agent.formats import runs
from mario_agent.formats.metrics import read_metrics
from mario_agent.training.defaults import resolve
from mario_agent.training.stopping import Limits


def continue_command(output):
    [line] = [line for line in output.splitlines() if line.startswith("Continue:")]
    return shlex.split(line)[2:]


def test_an_environment_with_no_time_limit_is_given_one(cli):
    cli("train", "--env", "CliffWalking-v1", "--steps", 32, "--check-episodes", 1, "--no-report")
    assert cli("evaluate", "--episodes", 2, "--json").result["stages"]["CliffWalking-v1"]["ends"] == {"limit": 2}


def test_a_reward_threshold_is_for_the_mean_return():
    """No policy wins 95% of FrozenLake's episodes. Its threshold is a mean of 0.7."""
    assert resolve({"env": "FrozenLake-v1"}).target_reward == 0.7
    assert resolve({"env": "FrozenLake-v1", "target_clear_rate": None}).target_reward is None
    agent = mario_agent.train(env="FrozenLake-v1", target_reward=0.4, n_step=1, steps=200_000, report=False)
    assert agent.result["solved"]
    assert 0.4 <= agent.notes["check"]["reward"] < 0.95


def test_with_no_limit_a_run_stops_once_it_no_longer_improves(cli):
    flags = ["--env", "Blackjack-v1", "--check-every", 200, "--give-up-after", 1000, "--no-report", "--json"]
    first = cli("train", *flags)
    assert (first.result["stopped"], first.result["solved"]) == ("stalled", False)
    assert "stopped improving" in first.out
    assert " left" not in first.out
    assert cli(*continue_command(first.out), "--json").result["steps"] >= first.result["steps"] + 1000


@pytest.mark.parametrize(
    ("given", "minutes", "gives_up"),
    [({}, None, True), ({"target_clear_rate": "None"}, None, False), ({"steps": 10**9}, None, False), ({}, 600, False)],
)
def test_only_a_run_with_a_target_and_no_limit_gives_up(given, minutes, gives_up):
    limits = Limits(resolve(given), 0, minutes)
    assert limits.has_stalled(10**8, improved_at=0) == gives_up
    assert not limits.has_stalled(10**8, improved_at=9 * 10**7)
    assert (limits.outlook(1, 1) is None) == ("steps" not in given and not minutes)


def test_the_printed_command_continues_past_a_step_limit(cli):
    printed = cli("train", *TINY, "--steps", 64).out
    assert cli(*continue_command(printed), "--json").result["steps"] == 128


def test_a_solved_run_that_is_resumed_says_so(cli):
    steps = cli("train", "--env", "CartPole-v1", "--target-reward", 5, "--no-report", "--json").result["steps"]
    again = cli("train", "--resume", "--json")
    assert "already solved" in again.out
    assert (again.result["solved"], again.result["steps"]) == (True, steps)
    further = cli("train", "--resume", "--target-reward", None, "--steps", 2 * steps, "--json").result
    assert (further["solved"], further["steps"]) == (False, 2 * steps)


@pytest.mark.usefixtures("short_checks")
@pytest.mark.usefixtures("short_checks")
def test_a_streak_on_mario_ends_well(cli):
    flags = ["--stage", "1-1", "--solved-streak", 1, "--num-envs", 4, "--no-routes", "--retry-starts", 0, "--no-report"]
    assert cli("train", "--init", "pretrained", *flags, "--out", "run", "--json").result["solved"]
    assert Path("run/solved.gif").stat().st_size > 10_000


@pytest.mark.usefixtures("short_checks")
def test_fine_tuning_keeps_the_objective_and_its_first_weights_are_the_best_until_beaten(cli):
    flags = ["--stage", "1-1", "--num-envs", 8, "--steps", 768, "--no-report", "--no-routes"]
    output = cli("train", "--init", "pretrained", *flags, "--learning-rate", 0.03, "--out", "run").out
    assert "Check of the starting weights" in output
    assert same_weights(weights_of("run"), weights_of("pretrained"))
    assert not same_weights(weights_of("run/latest.safetensors"), weights_of("pretrained"))
    expected = {"algo": "ppo", "objective": "survival", "gamma": 0.999, "patience": 80}
    assert runs.read_settings(Path("run")).model_dump(include=set(expected)) == expected
    assert runs.read_settings(Path("run")).started_from == "pretrained"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, {"learning_rate": 1.5e-4, "gamma": 0.9, "waiting_cost": 0.1}),
        ({"stage": "1-2"}, {"learning_rate": 1.5e-3}),
        ({"schedule_start": 32}, {"learning_rate": 2e-3, "horizon": 999}),
        ({"gamma": 0.99}, {"waiting_cost": 0.01, "distance_reward": 0.1}),
    ],
    ids=str,
)
@pytest.mark.usefixtures("short_checks")
def test_what_a_run_takes_from_its_first_weights(given, expected):
    origin = mario_agent.train(**TINY_OPTIONS, steps=1, gamma=0.9, learning_rate=2e-3, horizon=999)
    settings = mario_agent.train(init=origin, **TINY_OPTIONS, **given, steps=1).settings
    assert {name: getattr(settings, name) for name in expected} == expected


@pytest.mark.parametrize(("horizon", "episodes"), [(64, 100), (10_000, 8)])
def test_a_cycle_ends_with_a_long_check(cli, horizon, episodes):
    limits = ["--horizon", horizon, "--steps", 64, "--check-episodes", 8, "--target-clear-rate", None]
    small = ["--num-envs", 8, "--rollout", 8, "--no-routes", "--no-report"]
    out = cli("train", "--init", "teacher", "--stage", "8-3", *small, *limits).out
    assert f" of {episodes} cleared" in out.split("Check at")[1]


def test_a_check_pays_what_training_pays():
    """With a greedy network that never learns, the two play alike."""
    still = {"temperature": 0, "warmup": 10**6, "retry_starts": 0, "patience": 200, "num_envs": 1}
    rewards = {"distance_reward": 3, "waiting_cost": 0.25, "end_reward": 7}
    agent = mario_agent.train(**TINY_OPTIONS | still | rewards, steps=400, out="run")
    trained = [row["reward"] for row in read_metrics(Path("run/metrics.jsonl")) if "reward" in row]
    assert agent.notes["check"]["reward"] == pytest.approx(trained[0], rel=0.1)
    assert abs(trained[0]) > 5


def test_nothing_is_printed_after_the_result(spawn):
    """Libraries may complain as the process exits, which a command run inside the tests' own would not show."""
    output = spawn("-m", "mario_agent", "train", *TINY, "--steps", 96, "--json").communicate()[0]
    assert json.loads(output.splitlines()[-1])["steps"] == 96

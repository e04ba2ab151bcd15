"""The Python calls, and training with the user's own reward, transform, encoder, actions and algorithm."""

import os
import signal
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from conftest import TINY, TINY_OPTIONS, posix_only, same_weights, weights_of
from torch import nn

import mario_agent
from mario_agent import InputError
from mario_agent.algorithms.dqn import DQN
from mario_agent.formats import runs
from mario_agent.formats.storage import load_tree
from wrappers import make_vec

MINE = """
import numpy as np
from torch import nn
from pathlib import Path

Path("imported").touch()

def height(before, after):
    return after["reward"] + (before["y"] - after["y"]) / 100

def invert(frames):
    return 255 - frames

class Net(nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(shape[0], 4, 12, 8), nn.BatchNorm2d(4), nn.ReLU(), nn.Dropout(0.2))
        self.unused = nn.Linear(2, 2)

    def forward(self, x):
        assert x.is_floating_point() and 0 <= x.min() and x.max() <= 1
        return self.layers(x).view(len(x), -1)
"""
SEEING = ["--transform", "my parts.py:invert", "--encoder", "my parts.py:Net"]
ALL_PARTS = [*SEEING, "--reward", "my parts.py:height"]


@pytest.fixture
def mine():
    Path("my parts.py").write_text(MINE)
    return Path("my parts.py")


@pytest.mark.usefixtures("short_checks")
def test_train_load_and_evaluate_from_python(cli):
    agent = mario_agent.train(**TINY_OPTIONS, algo="ppo", stage=["1-1", "1-2"], steps=64, out=Path("runs/a"))
    assert (agent.result["steps"], agent.result["run"]) == (64, str(Path("runs/a")))
    assert same_weights(agent.network.state_dict(), weights_of("runs/a"))
    figures = mario_agent.evaluate(agent, stage="1-1", episodes=2)
    printed = cli("evaluate", "runs/a", "--stage", "1-1", "--episodes", 2, "--json").result
    assert figures | {"seconds": 0} == printed | {"seconds": 0}
    assert mario_agent.train(resume="runs/a", steps=96).result["steps"] == 96
    assert mario_agent.train(**TINY_OPTIONS, init=Path("runs/a"), stage="1-1", steps=1).settings.algo == "ppo"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mario_agent.train(stpes=3), "Did you mean steps?"),
        (lambda: mario_agent.train(steps=-1), "cannot be -1"),
        (lambda: mario_agent.train(reward=3), "must be a function"),
        (lambda: mario_agent.train(algo=dict), "no subclass"),
        (lambda: mario_agent.train(env="CartPole-v1", reward=max), "is for Mario"),
        (lambda: mario_agent.train(env="CartPole-v1", transform=abs), "works on frames"),
        (lambda: mario_agent.train(view="state", transform=abs), "works on frames"),
        (lambda: mario_agent.evaluate(episodes=0), "cannot be 0"),
        (lambda: mario_agent.load("nowhere"), "does not exist"),
        (lambda: mario_agent.load("pretrained", encoder=nn.Flatten), "no encoder of your own"),
    ],
)
def test_bad_calls_raise(call, message):
    with pytest.raises(InputError, match=message):
        call()
    assert not runs.RUNS.exists()


@posix_only
def test_ctrl_c_saves_and_then_raises():
    def interrupting(before, after):
        if after["steps"].max() == 12:
            os.kill(os.getpid(), signal.SIGINT)
        return after["reward"]

    with pytest.raises(KeyboardInterrupt) as caught:
        mario_agent.train(**TINY_OPTIONS, reward=interrupting, out="run")
    assert caught.value.agent.notes["steps"] == 64


@pytest.mark.parametrize("algo", ["ddqn", "ppo"])
def test_all_three_parts_train_resume_exactly_and_play(cli, mine, algo):
    flags = [*TINY, *ALL_PARTS, "--algo", algo, "--routes", "--check-episodes", 1]
    cli("train", *flags, "--steps", 640, "--out", "whole")
    printed = cli("train", *flags, "--steps", 320, "--out", "halves").out
    assert "my parts.py:height" in printed.splitlines()[-1]
    cli("train", "--resume", "halves", "--steps", 640, *ALL_PARTS, "--report")
    parts = {"transform": SEEING[1], "encoder": SEEING[3]}
    whole = weights_of("whole/latest.safetensors", **parts)
    assert same_weights(whole, weights_of("halves/latest.safetensors", **parts))
    assert Path("halves/report.html").exists()
    assert cli("play", "whole", "--headless", *SEEING, "--json").result["episodes"]

    networks = load_tree(max(Path("whole/state").glob("step-*")), "checkpoint")["shared"]["algorithm"]["networks"]
    for network in networks.values():  # the average and the target have BatchNorm's statistics too
        assert network["encoder.module.layers.1.running_mean"].any()


def test_opening_a_run_imports_nothing_and_says_what_to_give(cli, mine):
    cli("train", *TINY, *ALL_PARTS, "--steps", 32, "--out", "run")
    Path("imported").unlink()
    mine.write_text(MINE + "\n# changed, so that an import would run it again")
    for command in (["evaluate", "run"], ["train", "--init", "run"], ["train", "--config", "run/settings.toml"]):
        assert "FILE.py:" in cli(*command, status=2).err
    cli("report", "run")
    assert not Path("imported").exists()
    assert "--reward FILE.py:height" in cli("train", "--resume", "run", *SEEING, status=2).err


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("nn.ReLU()", "nn.Tanh()", "encoder Net computes something else"),
        ("255 - frames", "frames // 2", "transform invert computes something else"),
        ("nn.Linear(2, 2)", "nn.Linear(2, 3)", "encoder Net has other layers"),
    ],
)
def test_weights_never_load_into_other_code_in_silence(cli, mine, before, after, message):
    cli("train", *TINY, *SEEING, "--steps", 32, "--out", "run")
    mine.write_text(MINE.replace(before, after))
    for command in (["evaluate", "run"], ["train", "--resume", "run"], ["train", "--init", "run"]):
        assert message in cli(*command, *SEEING, status=2).err


def raising(*_):
    return {}["coin"]


def a_number(*_):
    return 1.0


def not_a_number(before, after):
    return after["reward"] * np.nan


def late(before, after):
    return after["reward"] / (1 if after["steps"].max() < 20 else None)


def as_floats(frames):
    return frames / 255


def unflattened(shape):
    return nn.Conv2d(4, 4, 3)


def too_narrow(shape):
    return nn.Sequential(nn.Flatten(), nn.Linear(10, 10))


def poisoned(shape):
    return nn.Sequential(nn.Flatten(), nn.Threshold(2, np.nan))


@pytest.mark.parametrize(
    ("kind", "part", "problem"),
    [
        ("reward", raising, r"raised KeyError at .*test_own_code.py, line \d+: 'coin'"),
        ("reward", a_number, r"returned shape \(\)"),
        ("reward", not_a_number, "returned NaN"),
        ("reward", late, "raised TypeError"),
        ("transform", raising, "raised KeyError"),
        ("transform", as_floats, "returned float64"),
        ("encoder", raising, "raised KeyError"),
        ("encoder", a_number, "made float"),
        ("encoder", unflattened, r"returned shape \(2, 4, 82, 82\)"),
        ("encoder", too_narrow, "raised RuntimeError"),
        ("encoder", poisoned, "returned NaN"),
    ],
)
def test_a_part_that_fails_is_named(kind, part, problem):
    with pytest.raises(InputError, match=f"The {kind} {part.__name__} {problem}"):
        mario_agent.train(**TINY_OPTIONS, steps=200, **{kind: part})
    assert runs.RUNS.exists() == (part is late)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("my parts.py:hieght", "Did you mean height?"),
        ("my parts.py", "as FILE.py:NAME"),
        ("missing.py:height", "Cannot read"),
        ("broken.py:height", "raised SyntaxError"),
    ],
)
def test_a_part_that_cannot_be_imported(cli, mine, spec, message):
    Path("broken.py").write_text("def height(")
    assert message in cli("train", "--reward", spec, status=2).err


def test_a_reward_sees_each_step_from_where_the_last_one_left_off_or_from_a_new_start():
    def moved(before, after):
        assert {"y", "coins", "score", "time", "life", "status", "flag_get", "reason"} <= before.keys()
        return after["x"] - before["x"]

    envs = make_vec("1-1", 1, reward=moved, sticky=0, max_idle_frames=0)
    envs.reset(seed=0)
    steps = [envs.step([2]) for _ in range(100)]
    assert sum(step[2][0] for step in steps) >= 2
    assert all(0 <= step[1][0] <= 13 for step in steps)


def test_a_transform_changes_each_frame_once():
    plain, inverted = make_vec("1-1", 2), make_vec("1-1", 2, transform=lambda frames: 255 - frames)
    np.testing.assert_array_equal(255 - plain.reset(seed=0)[0], inverted.reset(seed=0)[0])
    for _ in range(6):
        np.testing.assert_array_equal(255 - plain.step([2, 5])[0], inverted.step([2, 5])[0])


def test_an_action_list_of_ones_own(cli):
    cli("train", *TINY, "--actions", '[["right"], ["right", "A"], ["NOOP"]]', "--steps", 32, "--out", "run")
    cli("train", "--resume", "run", "--steps", 96)
    agent = mario_agent.load("run")
    assert (agent.buttons, agent.network.actions) == ((0x80, 0x81, 0), 3)


class Pessimist(DQN):
    def next_value(self, batch):
        self.counters["asked"] = self.counters.get("asked", 0) + 1
        return self.target(*batch.next_observation)[0].amin(dim=1)


def test_an_algorithm_of_ones_own_resumes_and_its_agent_loads_without_it():
    mario_agent.train(**TINY_OPTIONS, algo=Pessimist, learn_every=32, steps=128, out="run")
    with pytest.raises(InputError, match=r"--algo FILE\.py:Pessimist"):
        mario_agent.train(resume="run", steps=256)
    mario_agent.train(resume="run", algo=Pessimist, steps=256)
    counters = load_tree(max(Path("run/state").glob("step-*")), "checkpoint")["shared"]["algorithm"]["counters"]
    assert counters["asked"] == counters["updates"] == 6
    assert mario_agent.load("run").settings.algo == "Pessimist"


class Lamp(gymnasium.Env):
    """Pays for naming the half of a picture that is lit."""

    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, shape):
        self.observation_space = gymnasium.spaces.Box(0, 255, shape, np.uint8)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.side, picture = self.np_random.integers(2), np.zeros(self.observation_space.shape, np.uint8)
        np.moveaxis(picture, picture.shape.index(64), 0)[32 * self.side :][:32] = 200
        return picture, {}

    def step(self, action):
        return np.zeros(self.observation_space.shape, np.uint8), float(action == self.side), True, False, {}


@pytest.mark.parametrize("shape", [(48, 64, 3), (3, 48, 64), (48, 64)], ids=str)
def test_another_environment_with_pictures_gets_convolutions(shape):
    name = f"Lamp{len(shape)}x{shape[0]}-v0"
    gymnasium.register(name, Lamp, reward_threshold=1, kwargs={"shape": shape})
    agent = mario_agent.train(env=name, warmup=100, batch_size=16, check_every=500, steps=3000, report=False)
    assert agent.result["solved"]
    assert any(isinstance(layer, torch.nn.Conv2d) for layer in agent.network.modules())

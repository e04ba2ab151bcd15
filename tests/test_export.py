"""An exported agent in onnxruntime is the agent."""

import sys
from collections import deque
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
import torch
from conftest import ROOT, TINY, random_actions
from torch import nn

import mario_agent
from mario_agent.agent import Agent, build_network
from mario_agent.cli import main
from mario_agent.config import AgentSettings
from mario_agent.export.model import check_exportable, export_agent
from mario_agent.export.views import VIEWS
from mario_agent.formats.weights import save_agent
from mario_agent.parts import Parts
from wrappers import ENV_ID, InputError, make_vec


@pytest.fixture(autouse=True)
def _one_thread(request):
    """On a busy machine, threads that wait for each other make these tests ten times slower."""
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))  # noqa: PT021
    torch.set_num_threads(1)


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "shipped.onnx"
    assert main(["export", "pretrained", "--out", str(path)]) == 0
    return path


def untrained(parts=None, **settings):
    torch.manual_seed(0)
    parts = parts or Parts()
    settings = AgentSettings(**settings, **parts.names)
    return Agent(build_network(settings, parts, (4, 84, 84), 6, "dueling").requires_grad_(False), settings, parts)


def play_both(agent, path, stage="1-1", steps=None, driver=None, tolerance=1e-4):
    """One episode, with the file and the agent compared at every decision. `driver` may choose the moves instead."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnxruntime.InferenceSession(path, options)
    env = gym.make(ENV_ID, stage=stage, view="rgb", actions="controller", max_steps=steps)
    screen, info = env.reset(seed=0)
    screens, rams, previous_action = deque([screen] * 4, 4), deque([env.unwrapped.ram.copy()] * 4, 4), np.array([0])
    agent.reset()
    while not info["reason"]:
        inputs = {"screens": np.stack(screens), "ram": np.stack(rams), "previous_action": previous_action}
        scores, buttons = model.run(["scores", "buttons"], inputs)
        assert buttons.tolist() == [agent.act(screen, rams[-1])]
        assert np.allclose(scores, agent.scores[None], atol=tolerance)
        previous_action = scores.argmax(axis=1)
        screen, _, _, _, info = env.step(driver.act(screen, rams[-1]) if driver else buttons.item())
        screens.append(screen)
        rams.append(env.unwrapped.ram.copy())
    return info


@pytest.mark.parametrize("stage", ["1-1", "1-4"])
def test_the_shipped_agent_presses_the_same_buttons_to_the_flag(shipped, stage):
    assert play_both(mario_agent.load(), shipped, stage)["flag_get"]


def test_so_does_one_trained_with_the_defaults(cli):
    cli("train", *TINY, "--steps", 320, "--cores", 1, "--out", "run")
    assert cli("export", "run", "--json").result["onnx"] == "agent.onnx"
    # The shipped agent takes it through the pipes of 1-2, where the camera leaps.
    assert play_both(mario_agent.load("run"), "agent.onnx", "1-2", driver=mario_agent.load())["flag_get"]


def test_so_does_a_student():
    agent = untrained(view="tiles")
    export_agent(agent, Path("agent.onnx"))
    assert play_both(agent, "agent.onnx", steps=100, driver=mario_agent.load())["steps"] == 100


class Pooled(nn.Sequential):
    def __init__(self, shape):
        super().__init__(nn.AvgPool2d(12), nn.BatchNorm2d(shape[0]), nn.Flatten())


def test_the_full_view_and_a_user_s_encoder():
    agent = untrained(Parts(encoder=Pooled), view="full", previous_action=False)
    export_agent(agent, Path("agent.onnx"))
    assert play_both(agent, "agent.onnx", steps=30, driver=mario_agent.load(), tolerance=1e-3)["steps"] == 30


@pytest.mark.parametrize("view", VIEWS)
def test_each_view_gives_the_environment_s_frames(view):
    envs, exported = make_vec("1-1,1-2,2-2,1-4", 4, view=[view, "rgb"], render_mode="rgb_array"), VIEWS[view]()
    envs.reset(seed=0, options={"stage": range(4)})
    screens, rams, compared = deque(maxlen=4), deque(maxlen=4), 0
    for actions in random_actions(np.random.default_rng(0), 40, 4):
        frames = envs.step(actions)[0]
        screens.append(envs.render())
        rams.append(envs.ram.copy())
        for game in (envs.info()["steps"] >= 4).nonzero()[0]:
            inputs = (torch.from_numpy(np.stack([each[game] for each in kept])) for kept in (screens, rams))
            difference = np.abs(exported(*inputs).numpy() - frames[game])
            # In the full view a mean may lie half way between two grays.
            assert difference.max() <= (view == "full")
            assert difference.mean() < 0.005
            compared += 1
    assert compared > 100


def test_the_example_plays_it_without_this_package_or_torch(shipped, spawn):
    script = (
        "import runpy, sys; sys.modules.update(mario_agent=None, wrappers=None, torch=None);"
        "runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    )
    assert "1-1: flag" in spawn("-c", script, ROOT / "examples" / "onnx_player.py", shipped).communicate()[0]


def test_the_file_is_whole_and_names_no_folder(shipped):
    assert list(shipped.parent.iterdir()) == [shipped]
    assert str(ROOT).encode() not in shipped.read_bytes()
    assert b"site-packages" not in shipped.read_bytes()


class Branching(nn.Module):
    def __init__(self, shape):
        super().__init__()

    def forward(self, frames):
        return torch.from_numpy(frames.numpy().mean(axis=(2, 3))) if frames.sum() > 0 else frames[:, :, 0, 0]


def test_what_cannot_be_exported_is_refused(cli, tmp_path):
    save_agent(untrained(Parts(transform=np.invert)), Path("own.safetensors"))
    assert "is Python code" in cli("export", "own.safetensors", status=2).err
    assert "must end in .onnx" in cli("export", "pretrained", "--out", "own.safetensors", status=2).err
    with pytest.raises(InputError, match=r"Branching.* cannot export"):
        export_agent(untrained(Parts(encoder=Branching)), Path("agent.onnx"))
    for change, message in (
        ({"view": "state"}, "state view"),
        ({"view": "new"}, "new view"),
        ({"env": "maze"}, "maze"),
    ):
        with pytest.raises(InputError, match=message):
            check_exportable(AgentSettings().model_copy(update=change))
    assert [path.name for path in tmp_path.iterdir()] == ["own.safetensors"]


def test_without_the_extra_it_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    assert 'pip install ".[onnx]"' in cli("export", "pretrained", status=2).err

"""`make_sb3`, held against Stable-Baselines3's own checker, batch and algorithms."""

import runpy
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from conftest import ROOT, random_actions
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecMonitor, VecVideoRecorder

from wrappers import ENV_ID, InputError, make_sb3


@pytest.fixture(autouse=True)
def _one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"view": "state"}, {"view": "rgb"}, {"previous_action": True}], ids=str)
def test_its_checker_passes(options):
    env = gym.make(ENV_ID, render_mode="rgb_array", **options)
    check_env(env, skip_render_check=False)
    assert env.reset()[0] in env.observation_space


@pytest.mark.parametrize("previous_action", [False, True])
def test_it_is_what_the_library_makes_of_single_games(previous_action):
    options = {"stage": "1-1,1-2", "max_steps": 60, "render_mode": "rgb_array", "previous_action": previous_action}
    ours, theirs = make_sb3(num_envs=3, **options), DummyVecEnv([lambda: gym.make(ENV_ID, **options)] * 3)
    for envs in (ours, theirs):
        envs.seed(4)
        envs.set_options([{}, {"stage": "1-2"}, {"stage": "1-1"}])
    np.testing.assert_equal(ours.reset(), theirs.reset())
    assert [info["stage"] for info in ours.reset_infos[1:]] == [1, 0]
    limits = set()
    for actions in random_actions(np.random.default_rng(0), 130, 3):
        step = ours.step(actions)
        np.testing.assert_equal(step, theirs.step(actions))
        assert ours.reset_infos == theirs.reset_infos
        limits |= {info["TimeLimit.truncated"] for info in step[3] if "terminal_observation" in info}
    assert limits == {False, True}
    assert np.array_equal(ours.render(), theirs.render())
    assert np.array_equal(ours.get_attr("ram", [2, 0]), theirs.get_attr("ram", [2, 0]))


@pytest.mark.parametrize(
    ("algorithm", "view", "settings"),
    [(PPO, "follow", {"n_steps": 16, "batch_size": 32, "n_epochs": 1}), (DQN, "state", {"buffer_size": 256})],
)
def test_its_algorithms_learn_and_are_evaluated(algorithm, view, settings):
    envs = VecMonitor(make_sb3("1-1", 4, view=view, max_steps=6))
    model = algorithm("MlpPolicy" if view == "state" else "CnnPolicy", envs, seed=0, **settings).learn(128)
    assert {episode["l"] for episode in model.ep_info_buffer} == {6}
    assert evaluate_policy(model, envs, 4, return_episode_rewards=True)[1] == [6] * 4


def test_its_wrappers_stack_and_record(tmp_path):
    envs = VecFrameStack(make_sb3("1-1", 2, view="rgb", render_mode="rgb_array", max_steps=2), 2)
    envs = VecVideoRecorder(envs, "videos", lambda step: step == 0, video_length=3)
    envs.reset()
    infos = [envs.step(np.array([2, 2]))[3] for _ in range(2)][-1]
    envs.close()
    assert infos[0]["terminal_observation"].shape == (240, 256, 6)
    assert len(list(tmp_path.glob("videos/*.mp4"))) == 1


def test_attributes_and_methods_are_the_batch_s():
    envs = make_sb3("1-1", 2)
    envs.set_attr("note", 3)
    assert (envs.get_attr("note"), envs.has_attr("nothing")) == ([3, 3], False)
    envs.reset()
    assert len(envs.env_method("snapshot")) == 2
    with pytest.raises(InputError, match="one batch"):
        envs.set_attr("note", 4, indices=0)
    with pytest.raises(InputError, match="does not take copy"):
        make_sb3(copy=False)


def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    with pytest.raises(InputError, match=r"pip install .*\[sb3\]"):
        make_sb3()


def test_the_example_trains_and_is_tested():
    example = runpy.run_path(ROOT / "examples" / "sb3_ppo.py")
    model = example["make_model"](example["make_games"]("1-1"), seed=0).learn(1)
    assert model.num_timesteps == 1024
    assert example["clear_rate"](model, "1-1", episodes=2, seed=0, patience=5) == 0


def test_the_example_stops_on_time(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["sb3_ppo.py", "--minutes", "0", "--episodes", "1"])
    runpy.run_path(ROOT / "examples" / "sb3_ppo.py", run_name="__main__")
    assert "clears 0% of 1 episodes" in capsys.readouterr().out
    assert PPO.load("sb3_ppo.zip").num_timesteps == 0

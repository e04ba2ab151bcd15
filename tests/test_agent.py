"""The shipped agent, through the Python API and `evaluate`."""

import shutil

import gym_super_mario_bros
import numpy as np
import pytest
import torch
from conftest import DATA
from hypothesis import given
from hypothesis import strategies as st

import mario_agent
from mario_agent.agent import Agent, build_network
from mario_agent.environments import make_envs
from mario_agent.evaluation import by_stage, count_clears, play_episodes
from mario_agent.formats import runs
from mario_agent.networks.network import Network
from mario_agent.parts import Parts
from mario_agent.stepping import Purpose, seed_for
from mario_agent.training.defaults import resolve
from wrappers import make_vec
from wrappers.engines import make_engine
from wrappers.game.cartridges import load_cartridge
from wrappers.game.ends import End
from wrappers.game.stages import Stage
from wrappers.practice.routes import play_back
from wrappers.state import STATE_SIZE


def test_the_shipped_agent_wins_on_nes_py(cli):
    """An overworld, an underground stage, bridges and a maze."""
    result = cli("evaluate", "--stage", "1-1,1-2,2-3,4-4", "--episodes", 2, "--engine", "nes-py", "--json").result
    assert all(stage["clears"] for stage in result["stages"].values())
    assert result["clear_rate"] >= 0.8
    assert runs.shipped().stat().st_size <= 10_000_000


def test_the_shipped_agent_clears_every_stage():
    agent = mario_agent.load("pretrained")
    stages = by_stage(play_episodes(agent, 2, cores=2, batch=32, patience=200))
    assert len(stages) == 32
    assert sum(map(count_clears, stages.values())) >= 48
    for stage in (stage for stage, episodes in stages.items() if not count_clears(episodes)):
        assert count_clears(play_episodes(agent, 20, stage, patience=200)), stage


def test_act_on_the_stock_environment_plays_as_it_does_in_training():
    agent, env = mario_agent.load("pretrained"), gym_super_mario_bros.make("SuperMarioBros-1-1-v0")
    envs = make_envs(agent.settings, Parts(), 1, stage="1-1", sticky=0, max_idle_frames=0)
    (screen, _), (observations, _), done = env.reset(), envs.reset(), False
    agent.reset()
    while not done:
        buttons = agent.act(screen, env.unwrapped.ram)
        np.testing.assert_array_equal(agent.observation["frames"], observations["frames"])
        observations, *_ = envs.step([agent.buttons.index(buttons)])
        for _ in range(agent.frame_skip):
            screen, _, done, _, info = env.step(buttons)
            if done:
                break
    assert info["flag_get"]


@pytest.mark.parametrize(("view", "shape"), [("steady", (4, 84, 84)), ("tiles", (4, 84, 84)), ("state", (STATE_SIZE,))])
def test_act_sees_each_view_as_training_does(view, shape):
    settings = resolve({"view": view})
    agent = Agent(build_network(settings, Parts(), shape, 6, "q"), settings)
    env, envs = (
        gym_super_mario_bros.make("SuperMarioBros-1-1-v0"),
        make_envs(settings, Parts(), 1, sticky=0, max_idle_frames=0),
    )
    (screen, _), (observations, _) = env.reset(), envs.reset()
    for action in [2] * 10 + [5] * 10:
        agent.act(screen, env.unwrapped.ram)
        for name in observations.keys() - {"previous_action"}:
            np.testing.assert_array_equal(agent.observation[name], observations[name])
        observations, *_ = envs.step([action])
        for _ in range(agent.frame_skip):
            screen, *_ = env.step(agent.buttons[action])


def test_test_episodes_differ_repeat_and_can_be_replayed():
    agent = mario_agent.load("pretrained")
    episodes = play_episodes(agent, 8, "1-1", batch=4)
    assert len({episode.buttons for episode in episodes}) == 8
    assert episodes == play_episodes(agent, 8, "1-1", batch=4, cores=2)
    for episode in episodes:
        ends = list(play_back(make_engine("fast", 1, load_cartridge()), Stage(1, 1), episode.buttons))
        assert ends[-1] == (End.DEATH if episode.end == End.TIME else episode.end)  # to an engine they are one


def test_the_test_has_no_stuck_rule():
    agent = mario_agent.load("pretrained")
    agent.network.head.weight.zero_()
    agent.network.head.bias.zero_()
    assert [episode.steps > 1900 for episode in play_episodes(agent, 1, "1-1")] == [True]


def test_whole_games_end_and_are_counted(cli):
    game = cli("evaluate", "teacher", "--game", "--episodes", 2, "--json").result["game"]
    assert len(game["stages_cleared"]) == 2
    assert game["stages_cleared"].count(32) == game["finished"] > 0


@given(st.integers(0, 2**53), st.integers(0, 2**53), st.permutations(list(Purpose)))
def test_no_seed_serves_two_purposes(one, other, purposes):
    assert seed_for(purposes[0], one) % 3 != seed_for(purposes[1], other) % 3


def test_a_screen_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="240, 256, 3"):
        mario_agent.load("pretrained").act(np.zeros((84, 84), np.uint8), np.zeros(2048, np.uint8))


def test_a_batch_of_test_episodes_is_the_same_on_either_engine():
    agent = mario_agent.load("pretrained")
    assert play_episodes(agent, 3, "4-1", engine="nes-py") == play_episodes(agent, 3, "4-1", engine="fast")


def test_a_loaded_agent_claims_only_what_its_file_records():
    settings = mario_agent.load("pretrained").settings
    assert (settings.optimizer, settings.gamma) == ("muon", 0.999)
    shutil.copy(DATA / "format-1" / "oldest" / runs.BEST, "bare.safetensors")
    assert not {"gamma", "optimizer"} & mario_agent.load("bare.safetensors").settings.model_dump().keys()


def test_the_default_network_is_plain_torch_with_gradients_to_its_pixels():
    network, envs = Network(resolve({}), (4, 84, 84), 6), make_vec("1-1", 3, view="steady")
    envs.reset(seed=0)
    for _ in range(20):
        frames = torch.from_numpy(envs.step([5, 2, 5])[0])
    previous, pixels = torch.arange(3), (frames / 255).requires_grad_()
    scores, _ = network(pixels, previous)
    torch.testing.assert_close(scores, network(frames, previous)[0], atol=1e-4, rtol=0)
    scores.sum().backward()
    assert pixels.grad.abs().sum() > 0
    exported = torch.export.export(network, (pixels.detach(), previous)).module()
    torch.testing.assert_close(exported(pixels.detach(), previous)[0], scores)

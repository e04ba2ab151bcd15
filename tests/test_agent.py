"""The shipped agent, through the Python API and `evaluate`."""

import gym_super_mario_bros
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mario_agent
from mario_agent import runs
from mario_agent.agent import make_envs
from mario_agent.evaluation import evaluate
from mario_agent.search import replay
from mario_agent.stepping import Purpose, seed_for
from wrappers.engines import make_engine
from wrappers.game import Stage


def test_the_shipped_agent_wins_on_nes_py(cli):
    stages = cli("evaluate", "--episodes", 10, "--engine", "nes-py", "--json").result["stages"]
    assert stages["1-1"]["clears"] >= 9
    assert runs.pretrained().stat().st_size <= 10_000_000


def test_act_on_the_stock_environment_plays_as_it_does_in_training():
    agent, env = mario_agent.load("pretrained"), gym_super_mario_bros.make("SuperMarioBros-1-1-v0")
    envs = make_envs(agent.settings, 1, stage="1-1", sticky=0, max_idle_frames=0)
    (screen, _), (observations, _), done = env.reset(), envs.reset(), False
    agent.reset()
    while not done:
        buttons = agent.act(screen, env.unwrapped.ram)
        np.testing.assert_array_equal(agent.stack.frames, observations)
        observations, *_ = envs.step([agent.buttons.index(buttons)])
        for _ in range(agent.frame_skip):
            screen, _, done, _, info = env.step(buttons)
            if done:
                break
    assert info["flag_get"]


def test_test_episodes_differ_repeat_and_can_be_replayed():
    agent = mario_agent.load("pretrained")
    episodes = evaluate(agent, 8, "1-1", batch=4)
    assert len({episode.buttons for episode in episodes}) == 8
    assert episodes == evaluate(agent, 8, "1-1", batch=4, cores=2)
    for episode in episodes:
        assert list(replay(make_engine("fast", 1), Stage(1, 1), episode.buttons))[-1] == episode.end


def test_the_test_has_no_stuck_rule():
    agent = mario_agent.load("pretrained")
    agent.network.head.weight.zero_()
    agent.network.head.bias.zero_()
    assert [episode.steps > 1900 for episode in evaluate(agent, 1, "1-1")] == [True]


def test_whole_games_end_and_are_counted(cli):
    game = cli("evaluate", "pretrained", "--game", "--episodes", 2, "--json").result["game"]
    assert len(game["stages_cleared"]) == 2
    assert 1 <= game["mean_stages"] <= 32


@given(st.integers(0, 2**53), st.integers(0, 2**53), st.permutations(list(Purpose)))
def test_no_seed_serves_two_purposes(one, other, purposes):
    assert seed_for(purposes[0], one) % 3 != seed_for(purposes[1], other) % 3


def test_a_screen_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="240, 256, 3"):
        mario_agent.load("pretrained").act(np.zeros((84, 84), np.uint8), np.zeros(2048, np.uint8))


def test_a_batch_of_test_episodes_is_the_same_on_either_engine():
    agent = mario_agent.load("pretrained")
    assert evaluate(agent, 12, engine="nes-py") == evaluate(agent, 12, engine="fast")

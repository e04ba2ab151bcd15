"""The shipped agent, through the Python API and `evaluate`."""

import gym_super_mario_bros
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mario_agent.search import replay

import mario_agent
from mario_agent.agent import Agent, make_envs
from mario_agent.evaluation import by_stage, count_clears, evaluate
from mario_agent.formats import runs
from mario_agent.networks.network import Network
from mario_agent.stepping import Purpose, seed_for
from mario_agent.training.defaults import resolve
from wrappers.engines import make_engine
from wrappers.game.ends import End
from wrappers.game.stages import Stage


def test_the_shipped_agent_wins_on_nes_py(cli):
    """An overworld, an underground stage, bridges and a maze."""
    result = cli("evaluate", "--stage", "1-1,1-2,2-3,4-4", "--episodes", 4, "--engine", "nes-py", "--json").result
    assert all(stage["clears"] >= 2 for stage in result["stages"].values())
    assert result["clear_rate"] >= 0.8
    assert runs.pretrained().stat().st_size <= 10_000_000


def test_the_shipped_agent_clears_every_stage():
    agent = mario_agent.load("pretrained")
    stages = by_stage(evaluate(agent, 2, cores=2, batch=32, patience=200))
    assert len(stages) == 32
    assert sum(map(count_clears, stages.values())) >= 48
    for stage in (stage for stage, episodes in stages.items() if not count_clears(episodes)):
        assert count_clears(evaluate(agent, 20, stage, patience=200)), stage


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


def test_act_sees_the_steady_view_as_training_does():
    settings = resolve({"view": "steady"})
    agent = Agent(Network(settings, (4, 84, 84), 6), settings)
    env, envs = gym_super_mario_bros.make("SuperMarioBros-1-1-v0"), make_envs(settings, 1, sticky=0, max_idle_frames=0)
    (screen, _), (observations, _) = env.reset(), envs.reset()
    for action in [2] * 10 + [5] * 10:
        agent.act(screen, env.unwrapped.ram)
        np.testing.assert_array_equal(agent.stack.frames, observations)
        observations, *_ = envs.step([action])
        for _ in range(agent.frame_skip):
            screen, *_ = env.step(agent.buttons[action])


def test_test_episodes_differ_repeat_and_can_be_replayed():
    agent = mario_agent.load("pretrained")
    episodes = evaluate(agent, 8, "1-1", batch=4)
    assert len({episode.buttons for episode in episodes}) == 8
    assert episodes == evaluate(agent, 8, "1-1", batch=4, cores=2)
    for episode in episodes:
        ends = list(replay(make_engine("fast", 1, load_cartridge()), Stage(1, 1), episode.buttons))
        assert ends[-1] == (End.DEATH if episode.end == End.TIME else episode.end)  # to an engine they are one


def test_the_test_has_no_stuck_rule():
    agent = mario_agent.load("pretrained")
    agent.network.head.weight.zero_()
    agent.network.head.bias.zero_()
    assert [episode.steps > 1900 for episode in evaluate(agent, 1, "1-1")] == [True]


def test_whole_games_end_and_are_counted(cli):
    game = cli("evaluate", "pretrained", "--game", "--episodes", 2, "--json").result["game"]
    assert len(game["stages_cleared"]) == 2
    assert 3 <= game["mean_stages"] <= 32


@given(st.integers(0, 2**53), st.integers(0, 2**53), st.permutations(list(Purpose)))
def test_no_seed_serves_two_purposes(one, other, purposes):
    assert seed_for(purposes[0], one) % 3 != seed_for(purposes[1], other) % 3


def test_a_screen_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="240, 256, 3"):
        mario_agent.load("pretrained").act(np.zeros((84, 84), np.uint8), np.zeros(2048, np.uint8))


def test_a_batch_of_test_episodes_is_the_same_on_either_engine():
    agent = mario_agent.load("pretrained")
    assert evaluate(agent, 6, "4-1", engine="nes-py") == evaluate(agent, 6, "4-1", engine="fast")

"""Known answers for the updates themselves."""

from contextlib import closing

import numpy as np
import pytest
import torch
from conftest import make_trainer

from mario_agent.algorithms.dqn import DQN, DoubleDQN
from mario_agent.algorithms.ppo import PPO
from mario_agent.algorithms.schedules import Clock
from mario_agent.config import Settings
from mario_agent.estimates import Estimates
from mario_agent.networks.network import Network
from mario_agent.replay import Replay
from mario_agent.stepping import Episode, Step
from wrappers.game.ends import End


def seen(state):
    return {"state": np.array([[state]], np.float32), "previous_action": np.array([0])}


def make(kind, outputs, steps, **settings):
    """An algorithm whose network puts out `outputs` whatever it sees, over one game that took `steps`."""
    settings = Settings(num_envs=1, rollout=len(steps), hidden=[4], optimizer="adam", averaging=0, **settings)
    network, replay = Network(settings, (1,), 2, kind.head(settings)), Replay(20, seen(0), extras=kind.extras)
    put_out(network, outputs)
    for action, reward, end, extras in steps:
        info = {"discount": 1, "final_obs": [{name: array[0] for name, array in seen(0).items()}]}
        replay.add([action], seen(0), [reward], np.array([end == "death"]), np.array([end == "limit"]), info, **extras)
    return kind(settings, network, replay, np.random.default_rng(0))


@torch.no_grad()
def put_out(network, outputs):
    network.head.weight.zero_()
    network.head.bias.copy_(torch.tensor(outputs))


@pytest.mark.parametrize(
    ("kind", "end", "action_gap", "target"),
    [
        (DQN, "", 0, 1 + 0.5 * 10),
        (DoubleDQN, "", 0, 1 + 0.5 * 2),  # the online network prefers the action that the target one values at 2
        (DoubleDQN, "limit", 0, 1 + 0.5 * 2),
        (DoubleDQN, "death", 0, 1),
        (DoubleDQN, "death", 0.5, 1 - 0.5 * (7 - 3)),
    ],
)
def test_a_gradient_step_moves_the_action_taken_towards_its_target(kind, end, action_gap, target):
    algorithm = make(kind, [7.0, 3], [(1, 1, end, {})], gamma=0.5, action_gap=action_gap)
    put_out(algorithm.target, [2.0, 10])
    algorithm.optimizers["optimizer"].param_groups[0]["lr"] = 0.1
    _, td_error = algorithm.gradient_step(algorithm.replay.sample(1, algorithm.random, gamma=0.5))
    assert td_error.item() == target - 3
    assert algorithm.network.head.bias.tolist() == pytest.approx([7, 3 + 0.1 * np.sign(target - 3)], abs=1e-4)
    assert algorithm.target.head.bias.tolist() == [2, 10]


@pytest.mark.parametrize(("kind", "early"), [(PPO, 0.5), (DoubleDQN, 1)])
def test_ppo_alone_learns_at_half_its_rate_in_an_early_cycle(kind, early):
    outputs, extras = ([0.0] * 3, {"log_probability": [-0.7], "value": [0]}) if kind is PPO else ([0.0] * 2, {})
    algorithm = make(kind, outputs, [(0, 1, "", extras)] * 2, horizon=1000, early_anneal=100, learning_rate=0.01)
    rates = []
    for steps in (0, 100):
        algorithm.learn(Clock(steps))
        rates.append(algorithm.optimizers["optimizer"].param_groups[0]["lr"])
    assert rates == pytest.approx([0.01 * early, 0.01])


def test_the_algorithm_names_choose_the_rule():
    for name, kind in {"dqn": DQN, "ddqn": DoubleDQN}.items():
        with closing(make_trainer(env="CartPole-v1", algo=name)) as trainer:
            assert type(trainer.algorithm) is kind


@pytest.mark.parametrize(
    ("unit", "episodes", "synced"),
    [("updates", [0] * 7, [3, 6]), ("episodes", [0, 1, 2, 2, 3, 5, 7], [5, 7])],
)
def test_the_target_network_is_copied_when_it_is_due_and_at_no_other_time(unit, episodes, synced):
    algorithm = make(DQN, [0.0, 0], [(1, 1, "", {})], learn_every=1, target_sync=3, target_sync_unit=unit)
    changed = []
    for update, count in enumerate(episodes, start=1):
        before = algorithm.target.head.bias.clone()
        algorithm.learn(Clock(episodes=count))
        if not torch.equal(before, algorithm.target.head.bias):
            assert torch.equal(algorithm.target.head.bias, algorithm.network.head.bias)
            changed.append(update)
    assert changed == synced


def test_ppos_advantages_bootstrap_from_a_time_limit_and_the_last_step_but_not_from_a_death():
    ends, values = ["", "death", "limit", "", ""], [1, 2, 3, 4, 6]
    steps = [(0, 1, end, {"value": value, "log_probability": 0}) for end, value in zip(ends, values, strict=True)]
    algorithm = make(PPO, [0.0, 0, 10], steps, gae_lambda=0.5)
    # The TD errors are 1, -1, 3, 0 and 0, where the network values every next observation at 10.
    assert algorithm.advantages(algorithm.replay.newest(5), gamma=0.5).ravel().tolist() == [0.75, -1, 3, 0, 0]


def test_ppos_lag_weights_are_todays_probability_over_that_of_the_time_and_at_most_2():
    played = [(0, 0.5), (1, 0.4), (1, 0.1)]
    steps = [(action, 0, "", {"value": 0, "log_probability": np.log(then)}) for action, then in played]
    algorithm = make(PPO, [np.log(0.25), np.log(0.75), 9], steps)
    rollout = algorithm.replay.newest(3).ravel()
    assert algorithm.correct_for_lag(rollout) == pytest.approx([0.5, 1.875, 2])
    assert np.exp(rollout["log_probability"]) == pytest.approx([0.25, 0.75, 0.75])
    assert rollout["value"].tolist() == [9, 9, 9]


def test_training_acts_on_the_observation_that_the_games_give():
    with closing(make_trainer(env="CartPole-v1", previous_action=True, rollout=8)) as trainer:
        trainer.run_round()
        batch = trainer.replay.batch(np.arange(len(trainer.replay)), gamma=1, n_step=1)
    assert batch.action.any()
    np.testing.assert_array_equal(batch.next_observation["previous_action"], batch.action)


@pytest.mark.parametrize(
    ("end", "expected"),
    [
        (End.DEATH, {"states": 3, "value": 18, "return": 1.24 + 2.4 + 4}),
        (End.LIMIT, {"states": 2, "value": 11, "return": 3.64}),
    ],
)
def test_predicted_values_are_set_beside_the_returns_of_the_same_states(end, expected):
    estimates = Estimates(gamma=0.1)
    for value, reward in [(5, 1), (6, 2), (7, 4)]:
        decision, info = {"value": np.array([value])}, {"discount": np.ones(1)}
        estimates.observe(Step(decision, {}, np.array([reward]), None, None, info, {}))
    assert estimates.of(0, Episode("1-1", end, steps=3, reward=7)) == pytest.approx(expected)

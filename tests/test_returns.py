import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mario_agent.algorithms.dqn import action_gap
from mario_agent.algorithms.ppo import clipped_surrogate
from mario_agent.algorithms.schedules import Clock, annealing, cycle_end, epsilon, minibatches
from mario_agent.algorithms.schedules import gamma as scheduled_gamma
from mario_agent.config import Settings
from mario_agent.evaluation import wilson_interval
from mario_agent.returns import generalized_advantages, n_step_return

FALLING = [5, 4.5, 4, 3.5, 3]


@pytest.mark.parametrize(
    ("rewards", "values", "done", "last", "gamma", "lambda_", "advantages"),
    [
        ([1, 1], [0, 0], False, 0, 1, 1, [2, 1]),
        ([1, 1], [0, 0], False, 0, 1, 0, [1, 1]),
        ([1], [0.5], True, 9, 0.7, 0.3, [0.5]),
        ([1] * 5, FALLING, False, 0, 0.99, 0, [0.455, 0.46, 0.465, 0.47, -2]),
        ([1] * 5, FALLING, False, 0, 0.99, 0.5, [0.733567, 0.562762, 0.2076, -0.52, -2]),
        ([1] * 5, FALLING, False, 0, 0.99, 0.95, [0.125116, -0.350754, -0.862046, -1.411, -2]),
        ([1] * 5, FALLING, False, 0, 0.99, 1, [-0.099005, -0.559601, -1.0299, -1.51, -2]),
    ],
)
def test_gae_known_answers_alone_and_in_a_batch(rewards, values, done, last, gamma, lambda_, advantages):
    inputs = np.array(rewards, float), np.array(values, float), np.full(len(rewards), done)
    np.testing.assert_allclose(generalized_advantages(*inputs, last, gamma, lambda_), advantages, atol=1e-6)
    batch = generalized_advantages(*(np.stack([each] * 3, 1) for each in inputs), np.full(3, last), gamma, lambda_)
    np.testing.assert_allclose(batch, np.stack([advantages] * 3, 1), atol=1e-6)


def test_a_time_limit_cuts_the_chain_but_bootstraps():
    rewards, values, done = np.array([1.0, 1, 100]), np.array([0.0, 0, 50]), np.array([False, True, False])
    advantages = generalized_advantages(rewards, values, done, 0, 0.5, 1, bootstrap_t=np.array([0, 8, 0]))
    np.testing.assert_allclose(advantages, [3.5, 5, 50])


@given(st.lists(st.tuples(st.floats(-5, 5), st.sampled_from("..tx")), min_size=1, max_size=8), st.floats(0.1, 1))
def test_n_step_returns_match_a_plain_loop(steps, gamma):
    """t is a terminal step, and x a time limit."""
    total, discount = 0, 1
    for last, (reward, kind) in enumerate(steps):  # noqa: B007
        total, discount = total + discount * reward, discount * gamma * (kind != "t")
        if kind != ".":
            break
    rewards, kinds = (np.array(column)[:, None] for column in zip(*steps, strict=True))
    got = n_step_return(rewards, 1.0 * (kinds != "t"), kinds != ".", gamma)
    np.testing.assert_allclose(np.concatenate(got), [total, discount, last], atol=1e-4)


def test_the_environments_own_discount_multiplies_gamma():
    rewards, own, never = np.array([1.0, 2, 4]), np.array([0.5, 0.5, 0.25]), np.zeros(3, bool)
    total, discount, _ = n_step_return(rewards[:, None], own[:, None], never[:, None], 0.5)
    assert (total[0], discount[0]) == (1 + 2 / 4 + 4 / 16, 1 / 128)
    advantages = generalized_advantages(rewards, np.zeros(3), never, 128, 0.5, 1, discount_t=own)
    assert advantages[0] == total[0] + 1


def test_the_action_gap_is_how_far_an_action_trails_the_best():
    assert action_gap(torch.tensor([[7.0, 3]] * 2), torch.tensor([0, 1])).tolist() == [0, 4]


@pytest.mark.parametrize(("ratio", "advantage", "gain"), [(2, 1, 1.2), (2, -1, -2), (0.5, 1, 0.5), (0.5, -1, -0.8)])
def test_ppo_clips_only_gains(ratio, advantage, gain):
    got = clipped_surrogate(torch.tensor([ratio]).log(), torch.zeros(1), torch.tensor([advantage]), 0.2)
    assert got.item() == pytest.approx(gain)


def test_annealing_runs_in_cycles_whatever_the_step_limit():
    settings = Settings(horizon=100, anneal_to=0.2, steps=10)
    got = [annealing(settings, Clock(steps)) for steps in (0, 40, 65, 99, 100, 165, 290)]
    assert got == pytest.approx([1, 1, 0.6, 0.2, 1, 0.6, 0.2])
    assert annealing(settings.model_copy(update={"schedule_start": 60}), Clock(5)) == pytest.approx(0.6)


def test_an_early_anneal_is_a_dip_in_the_first_cycle_alone():
    settings = Settings(horizon=1000, early_anneal=100, anneal_to=0.2)
    got = [annealing(settings, Clock(steps)) for steps in (40, 65, 99, 100, 650, 999, 1099)]
    assert got == pytest.approx([1, 0.6, 0.2, 1, 0.6, 0.2, 1])
    assert [cycle_end(settings, steps) for steps in (0, 99, 100, 1000)] == [100, 100, 1000, 2000]
    assert [minibatches(settings, Clock(steps)) for steps in (99, 100)] == [4, 2]
    assert cycle_end(Settings(horizon=50, early_anneal=100), 0) == 50


def test_what_gamma_lacks_of_1_shrinks_by_a_steady_factor_over_the_first_cycle():
    settings = Settings(horizon=100, gamma=0.9, gamma_final=0.999)
    assert [scheduled_gamma(settings, Clock(steps)) for steps in (0, 50, 100, 150)] == pytest.approx(
        [0.9, 0.99, 0.999, 0.999]
    )


@pytest.mark.parametrize(("schedule", "value"), [("linear", 0.375), ("exponential", 0.5 / np.e), ("inverse", 0.1)])
def test_epsilon_schedules(schedule, value):
    settings = Settings(epsilon=0.5, epsilon_final=0, epsilon_schedule=schedule, epsilon_episodes=4, horizon=100)
    assert epsilon(settings, Clock(steps=25, episodes=4)) == pytest.approx(value)


@pytest.mark.parametrize(("clears", "interval"), [(0, (0, 0.037)), (80, (0.7112, 0.8666)), (100, (0.963, 1))])
def test_wilson_intervals(clears, interval):
    assert wilson_interval(clears, 100) == pytest.approx(interval, abs=1e-4)

"""What the default DQN adds: values as probabilities, a second loss, and a replay and a batch that grow."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import TINY_OPTIONS, make_trainer, same_weights, weights_of

import mario_agent
from mario_agent.algorithms.dqn import DQN
from mario_agent.algorithms.motion import MotionHead, with_label
from mario_agent.algorithms.schedules import Clock, epsilon, gamma, gradient_steps
from mario_agent.cli import main
from mario_agent.config import AgentSettings, Rewards, Settings
from mario_agent.parts import Parts
from mario_agent.replay import Replay
from mario_agent.training.defaults import resolve, resolve_from_weights
from wrappers import make_vec
from wrappers.errors import InputError

SURVIVAL = {"objective": "survival"}
SMALL = SURVIVAL | {"num_envs": 4, "batch_size": 16, "replay_size": 256, "warmup": 32, "hidden": [16], "device": "cpu"}


def test_the_survival_objective_brings_its_own_defaults_to_dqn_alone():
    assert resolve({}) == resolve(SURVIVAL) == resolve({}, "survival")
    assert resolve({}).objective == resolve({"algo": "dqn", "reward": "None"}).objective == "survival"
    assert resolve({}).motion_weight
    assert resolve({"objective": "distance"}) == Settings()
    assert resolve({"algo": "ppo"}).objective == "distance"
    assert resolve(SURVIVAL | {"algo": "ppo"}).horizon == Settings().horizon
    assert resolve_from_weights({}, None, resolve({}), Parts()).motion_weight


@pytest.mark.parametrize("given", [{"end_reward": 2}, {"waiting_cost": 0}, {"loss": "squared"}, {"reward": "coins"}])
def test_a_setting_of_the_distance_objective_is_never_ignored(given):
    assert resolve(given) == Settings(**given)
    from_weights = resolve_from_weights(given, None, resolve({}), Parts())
    names = {*Rewards.model_fields, "loss", "gamma", "gamma_final"}
    assert from_weights.model_dump(include=names) == resolve(given).model_dump(include=names)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (SURVIVAL | {"end_reward": 2}, "--end-reward has no part in the survival"),
        ({"view": "state", "waiting_cost": 0.1}, "--waiting-cost has no part in the survival"),
        ({"init": "teacher", "end_reward": 2}, "--end-reward has no part in the survival"),
        ({"algo": "ppo", "near_miss_risk": 0.1}, "--near-miss-risk has no part in the distance"),
    ],
)
def test_a_term_of_the_other_objective_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        mario_agent.train(**given, steps=1, out="run")
    assert not Path("run").exists()


def test_your_own_algorithm_gets_plain_q_values():
    assert resolve({"algo": "Mine"}, parts=Parts(algo=type("Mine", (DQN,), {}))).objective == "distance"


def test_weights_keep_their_objective_and_the_discount_that_they_had_reached():
    origin = resolve({})
    for steps in (0, 128_000, 5_000_000):
        settings = resolve_from_weights({}, None, origin, Parts(), steps)
        assert gamma(settings, Clock()) == pytest.approx(gamma(origin, Clock(steps)))
        assert settings.gamma_final == origin.gamma_final
        assert settings.near_miss_risk / (1 - settings.gamma) == pytest.approx(0.07 / 0.03)
    assert resolve_from_weights({}, None, AgentSettings(), Parts()).objective == "distance"  # as format 1 records it


@pytest.mark.parametrize(("gamma_final", "risk"), [(0.99, 0.02), (None, 0.2), (0.5, 0.2)])
def test_the_risk_of_a_near_miss_fades_as_the_discount_rises(gamma_final, risk):
    schedule = {"near_miss_risk": 0.2, "gamma": 0.9, "gamma_final": gamma_final, "horizon": 64}
    with closing(make_trainer(**SMALL, **schedule)) as trainer:
        risks = []
        for _ in range(4):  # of 32 steps
            trainer.run_round()
            risks.append(trainer.collector.envs.objective.near_miss_risk)
    assert risks == pytest.approx([0.2, (0.2 * risk) ** 0.5, risk, risk])


def test_retries_gather_at_the_hardest_places_only_after_the_early_cycle():
    with closing(make_trainer(**SMALL, retry_priority=3, early_anneal=64)) as trainer:
        priorities = []
        for _ in range(3):  # of 32 steps
            trainer.run_round()
            priorities.append(trainer.collector.envs.starts.retry_priority)
    assert priorities == [1, 1, 3]


@pytest.mark.parametrize("algo", ["ddqn", "ppo"])
def test_one_share_of_starts_makes_room_for_the_other(algo):
    for share in np.linspace(0, 1, 101):
        for named, other in [("route_starts", "retry_starts"), ("retry_starts", "route_starts")]:
            settings, usual = resolve({"algo": algo, named: share}), getattr(resolve({"algo": algo}), other)
            assert (getattr(settings, named), getattr(settings, other)) == (share, min(usual, 1 - share))


def test_help_shows_the_defaults_that_a_plain_run_has(capsys):
    with pytest.raises(SystemExit):
        main(["train", "--help"])
    assert f"discount ({resolve({}).gamma})" in capsys.readouterr().out


def test_a_near_miss_lowers_the_discount_and_leaves_the_reward():
    played = []
    for risk in (0, 0.5):
        with closing(
            make_vec("1-1", 1, objective="survival", near_miss_risk=risk, sticky=0, max_idle_frames=0)
        ) as envs:
            envs.reset(seed=0)
            steps = [envs.step(np.array([2])) for _ in range(30)]  # into the first goomba
            played.append(np.array([(reward[0], info["discount"][0]) for _, reward, _, _, info in steps]))
    (rewards, discounts), (risky_rewards, risky_discounts) = (each.T for each in played)
    np.testing.assert_array_equal(rewards, risky_rewards)
    np.testing.assert_array_equal(discounts[:15], risky_discounts[:15])
    assert 0.5 <= min(risky_discounts / discounts) < 0.9


def test_it_resumes_exactly_across_the_end_of_the_early_cycle():
    options = TINY_OPTIONS | SURVIVAL | {"early_anneal": 160, "late_batch_size": 32, "late_learn_every": 16}
    mario_agent.train(**options, steps=320, out="unbroken")
    mario_agent.train(**options, steps=192, out="broken")
    mario_agent.train(resume="broken", steps=320)
    assert same_weights(weights_of("unbroken/latest.safetensors"), weights_of("broken/latest.safetensors"))


def test_batches_grow_after_the_early_cycle_unless_they_are_given():
    plain, named = resolve(SURVIVAL), resolve(SURVIVAL | {"batch_size": 32, "learn_every": 4})
    clocks = Clock(plain.early_anneal - 1), Clock(plain.early_anneal)
    assert [gradient_steps(plain, clock) for clock in clocks] == [(128, 64), (256, 256)]
    assert [gradient_steps(named, clock) for clock in clocks] == [(32, 4)] * 2


def test_epsilon_has_fallen_by_the_end_of_the_early_cycle():
    settings = resolve(SURVIVAL | {"epsilon": 1, "epsilon_final": 0.1})
    assert epsilon(settings, Clock(settings.early_anneal)) == 0.1


def test_the_replay_keeps_its_share_of_the_run_between_the_least_and_its_size():
    games = 1000
    seen, no = {"state": np.zeros((games, 1)), "previous_action": np.zeros(games)}, np.zeros(games, bool)
    replay, kept = Replay(30_000, seen, share=0.25), {}
    for row in range(1, 201):
        replay.add(0, seen, 0, no, no, {"discount": 1})
        kept[row] = len(replay)
    assert [kept[row] for row in (10, 40, 100, 200)] == [10_000, 16_000, 25_000, 30_000]
    assert resolve(SURVIVAL | {"replay_size": 500_000}).replay_share == 1


def test_the_td_loss_is_a_cross_entropy_between_probabilities():
    with closing(make_trainer(**SMALL, motion_weight=0, action_gap=0, overlap=False)) as trainer, torch.no_grad():
        trainer.run_round()
        algorithm, network = trainer.algorithm, trainer.algorithm.network
        for each, probability in ((network, 0.8), (algorithm.target, 0.5)):
            each.head.weight.zero_()
            each.head.bias.fill_(np.log(probability / (1 - probability)))
        batch = trainer.replay.sample(1, algorithm.random, gamma=1)
        assert network.predict(batch.observation)[1] == pytest.approx([0.8])
        with torch.enable_grad():
            loss, td_error = algorithm.gradient_step(batch._replace(reward=[0.1], discount=[0.4]))
    assert td_error.item() == pytest.approx(0.3 - 0.8)
    assert loss.item() == pytest.approx(-0.3 * np.log(0.8) - 0.7 * np.log(0.2))


def test_a_label_holds_marios_speed_and_the_nearest_enemy():
    with closing(make_vec("1-1", 1, view=["steady", "state"], named=True, sticky=0, max_idle_frames=0)) as envs:
        envs.reset(seed=0)
        for _ in range(22):
            seen = with_label(envs.step(np.array([2]))[0])
    assert "state" not in seen
    x_speed, y_speed, _, standing, present, x, y, enemy_speed = seen["label"][0, :8]
    assert (y_speed, standing, present, y) == (0, 1, 1, 0)
    assert x_speed > 0 > enemy_speed
    assert x > 0


def test_the_place_of_an_absent_object_costs_nothing():
    head, label = MotionHead(2), torch.zeros(1, 19)
    with torch.no_grad():
        head.bias.zero_()[5] = 1  # the nearest object's x
        assert head.loss(torch.zeros(1, 2), label) == 0
        head.bias[4] = label[0, 4] = 1
        assert head.loss(torch.zeros(1, 2), label) == 3


def test_the_second_loss_trains_the_convolutions_but_is_no_part_of_the_agent():
    first_layers = []
    for weight in (1e-9, 1):
        with closing(make_trainer(**SMALL, learn_every=4, motion_weight=weight)) as trainer:
            for _ in range(3):
                trainer.run_round()
            first_layers.append(trainer.algorithm.network.encoder.convolutions[0].weight)
            assert not any(isinstance(module, MotionHead) for module in trainer.agent().network.modules())
    assert not torch.allclose(*first_layers, atol=1e-3)

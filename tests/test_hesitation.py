"""DQN's exploration of waiting: who brakes and stands, for how long, and what the replay makes of it."""

import re
from contextlib import closing

import numpy as np
import pytest
from conftest import TINY_OPTIONS, make_trainer

from mario_agent.policies.hesitation import Hesitation
from wrappers import make_vec

RUN = 3  # in the sets below, neither the brake nor the stand
GAMES = 64


def hesitate(values, rate=1.0, actions="simple", practice=True):
    """Each game's actions as digits, when its policy always runs and gives these values, step by step."""
    with closing(make_vec("1-1", GAMES, actions=actions)) as envs:
        envs.reset(seed=0)
        hesitation, taken = Hesitation(envs, np.random.default_rng(0)), []
        for value in values:
            envs.simulator.practice[:] = practice
            decision = {"action": np.full(GAMES, RUN), "value": np.full(GAMES, value, np.float32)}
            hesitation.overrule(decision, rate)
            envs.step(decision["action"])
            taken.append(decision["action"])
    return ["".join(map(str, game)) for game in np.transpose(taken)]


def test_on_bad_news_a_game_brakes_and_stands_once():
    games = hesitate([0.8] + [0] * 23)
    assert all(re.fullmatch("36{1,7}0{0,14}3+", game) for game in games)
    assert len(set(games)) > 20


def test_it_is_as_likely_as_the_square_of_the_fall():
    assert hesitate([0.8, 0.4], rate=2).count("36") / GAMES == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("values", [[0.1] * 4, [0, 0, 0.5, 1]])
def test_a_value_that_is_low_or_rising_is_no_bad_news(values):
    assert set(hesitate(values)) == {"3333"}


def test_an_episode_from_the_start_never_hesitates():
    assert set(hesitate([0.8, 0], practice=False)) == {"33"}


def test_with_no_way_to_go_left_it_stands():
    assert set(hesitate([0.8, 0], actions="right-only")) == {"30"}


@pytest.mark.parametrize(
    ("given", "hesitates"),
    [({}, True), ({"early_anneal": 10_000}, False), ({"objective": "distance"}, False), ({"algo": "ppo"}, False)],
)
def test_returns_stop_before_a_hesitation_and_only_a_late_dqn_has_any(given, hesitates):
    options = TINY_OPTIONS | {
        "early_anneal": 0,
        "hesitation": 1e9,
        "num_envs": 16,
        "warmup": 10**6,
        "replay_size": 4000,
    }
    with closing(make_trainer(**options | given)) as trainer:
        trainer.collector.envs.simulator.practice[:] = True
        trainer.run_round()
        trainer.run_round()
        hesitated = trainer.collector.state()["hesitation"]["ends"].any(axis=0)
        assert hesitated.any() == hesitates
        if hesitates:
            trainer.replay.freeze()
            steps = trainer.replay.newest(16)
            rows, games = steps["done"][:-1].nonzero()  # no episode has ended yet
            assert len(rows)
            assert hesitated[games].all()
            assert (steps["action"][rows + 1, games] == 1).all()

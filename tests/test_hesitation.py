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


def hesitate(values, steps, rate=1.0, actions="simple", practice=True, **options):
    """Each game's actions as digits, when its policy always runs."""
    with closing(make_vec("1-1", GAMES, actions=actions, **options)) as envs:
        envs.reset(seed=0)
        hesitation, taken = Hesitation(envs, np.random.default_rng(0)), []
        for _ in range(steps):
            envs.simulator.practice[:] = practice
            decision = {"action": np.full(GAMES, RUN), "value": np.resize(values, GAMES)}
            hesitation.overrule(decision, rate)
            envs.step(decision["action"])
            taken.append(decision["action"])
    return ["".join(map(str, game)) for game in np.transpose(taken)]


def test_a_game_whose_value_is_low_brakes_and_stands_once():
    games = hesitate([0, 0.8, 0.8, 0.9], steps=24)
    assert all(re.fullmatch("6{1,7}0{0,14}3+", game) for game in games[::4])
    assert len(set(games[::4])) > 8
    assert {game for index, game in enumerate(games) if index % 4} == {"3" * 24}


def test_it_is_as_likely_as_the_value_falls_short():
    games = hesitate([0.4, 0.8, 0.8], steps=2, rate=0.6)
    assert np.mean([game != "33" for game in games[::3]]) == pytest.approx(1 - 0.7**2, abs=0.2)


def test_an_episode_from_the_start_never_hesitates():
    assert set(hesitate([0, 0.8, 0.8], steps=3, practice=False)) == {"333"}


def test_with_no_way_to_go_left_it_stands():
    assert hesitate([0, 0.8, 0.8], steps=1, actions="right-only")[0] == "0"


@pytest.mark.parametrize(
    ("given", "hesitates"),
    [({}, True), ({"early_anneal": 10_000}, False), ({"objective": "distance"}, False), ({"algo": "ppo"}, False)],
)
def test_returns_stop_before_a_hesitation_and_only_a_late_dqn_has_any(given, hesitates):
    options = TINY_OPTIONS | {"early_anneal": 0, "hesitation": 1, "num_envs": 16, "warmup": 10**6, "replay_size": 4000}
    with closing(make_trainer(**options | given)) as trainer:
        trainer.collector.envs.simulator.practice[:] = True
        trainer.run_round()
        trainer.run_round()
        hesitated = trainer.collector.state()["hesitation"].any(axis=0)
        assert hesitated.any() == hesitates
        if hesitates:
            trainer.replay.freeze()
            steps = trainer.replay.newest(16)
            rows, games = steps["done"][:-1].nonzero()  # no episode has ended yet
            assert len(rows) and hesitated[games].all()
            assert (steps["action"][rows + 1, games] == 1).all()

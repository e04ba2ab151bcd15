import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mario_agent.algorithms.priorities import Priorities
from mario_agent.config import Settings
from mario_agent.replay import Replay
from wrappers import make_vec

NO, YES = np.array([False]), np.array([True])


@settings(max_examples=25)
@given(
    size=st.integers(16, 100),
    envs=st.integers(1, 4),
    rollout=st.integers(1, 4),
    stacked=st.booleans(),
    end_probability=st.sampled_from([0, 0.05, 0.5, 1]),
)
def test_it_matches_a_naive_buffer_across_episodes_and_wraparound(size, envs, rollout, stacked, end_probability):
    random = np.random.default_rng(size)

    def observation(before=None, depth=4):
        plain = {"state": random.random((envs, 2)), "previous_action": random.integers(6, size=envs)}
        shapes = {"frames": (3, 3), "camera": (2,)} if stacked else {}
        for name, shape in shapes.items():
            new = random.integers(256, size=(envs, depth, *shape), dtype=np.uint8).repeat(4 // depth, axis=1)
            plain[name] = np.concatenate([before[name][:, 1:], new[:, :1]], axis=1) if before else new
        return plain

    now, naive = observation(), []
    replay = Replay(size, now, rollout)
    for _ in range(3 * size // (envs * rollout) + 3):
        replay.freeze()
        for _ in range(rollout):
            after, done = observation(now), random.random(envs) < end_probability
            naive.append((now, after, done))
            starts = observation(depth=random.choice([1, 4]))
            now = {name: np.where(done, starts[name].T, array.T).T for name, array in after.items()}
            finals = [{name: array[env] for name, array in after.items()} for env in range(envs)]
            replay.add(np.zeros(envs), now, np.zeros(envs), done, done & False, {"discount": 1, "final_obs": finals})
        # What can be sampled is from before the round, as it is for a learner that overlaps with playing.
        assert replay.span.rows >= min(rollout, replay.span.end_row)
        for place, row in enumerate(range(replay.span.first_row, replay.span.end_row)):
            batch = replay.batch(place * envs + np.arange(envs), gamma=1, n_step=1)
            before, after, done = naive[row]
            assert all(np.array_equal(batch.observation[name], before[name]) for name in before)
            assert all(np.array_equal(batch.next_observation[name], after[name]) for name in after)
            assert np.array_equal(batch.discount == 0, done)


def test_a_sample_is_what_the_games_showed():
    envs = make_vec("1-1", 1, view="steady", named=True, routes=True, practice=True)
    shown = [envs.reset(seed=0)[0]]
    replay, ends = Replay(400, shown[0]), 0
    for _ in range(200):
        result = envs.step([2])
        replay.add(np.array([2]), *result)
        shown.append(result[0])
        ends += bool(result[4]["end"][0])
    assert ends > 3
    stored = replay.batch(np.arange(200), gamma=1, n_step=1).observation
    np.testing.assert_equal(stored, {name: np.concatenate([each[name] for each in shown[:-1]]) for name in stored})


def counting(*steps):
    """One game whose state is the number of its step. Each of `steps` is a reward, terminated and truncated."""

    def seen(number):
        return {"state": np.array([[number]], np.float32), "previous_action": np.array([0])}

    replay = Replay(10, seen(0))
    for number, outcome in enumerate(steps, start=1):
        final = {name: array[0] for name, array in seen(-number).items()}
        replay.add(np.array([number]), seen(number), *outcome, {"discount": 1, "final_obs": [final]})
    return replay


def test_n_steps_stop_at_an_episodes_end_and_at_the_newest_step():
    replay = counting((1, NO, NO), (2, NO, NO), (4, YES, NO), (8, NO, YES), (16, NO, NO))
    batch = replay.batch(np.arange(5), gamma=0.5, n_step=2)
    assert batch.reward.tolist() == [2, 4, 4, 8, 16]
    assert batch.discount.tolist() == [0.25, 0, 0, 0.5, 0.5]
    assert batch.next_observation["state"].ravel().tolist() == [2, -3, -3, -4, 5]
    assert set(replay.sample(200, np.random.default_rng(0), 0.5).action) == {1, 2, 3, 4, 5}


@pytest.mark.parametrize("size", [Settings().replay_size, 200_000])
def test_a_transition_takes_at_most_8_kb(size):
    observation, _ = make_vec("1-1", Settings().num_envs, view="steady", named=True).reset()
    replay = Replay(size, observation, Settings().rollout)
    assert sum(ring.nbytes for ring in (replay.steps, *replay.moments.values())) / size <= 8000


def test_priorities_sample_in_proportion_and_correct_for_it():
    priorities, random = Priorities(counting((0, NO, NO), (0, NO, NO)), exponent=1), np.random.default_rng(0)
    priorities.update(np.where(priorities.sample(50, random, 1).action == 1, -1.0, 4.0))
    batch = priorities.sample(10_000, random, 1)
    assert (batch.action == 2).mean() == pytest.approx(0.8, abs=0.02)
    assert batch.weight[batch.action == 1][0] / batch.weight[batch.action == 2][0] == pytest.approx(2, abs=0.01)

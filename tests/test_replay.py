import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mario_agent.algorithms.priorities import Priorities
from mario_agent.config import Settings
from mario_agent.replay import Replay, Window


@given(
    size=st.integers(16, 200),
    envs=st.integers(1, 4),
    rollout=st.integers(1, 4),
    depth=st.sampled_from([1, 4]),
    end_chance=st.sampled_from([0, 0.05, 0.5, 1]),
)
def test_it_matches_a_naive_buffer_across_episodes_and_wraparound(size, envs, rollout, depth, end_chance):
    random = np.random.default_rng(size)

    def frames(*shape):
        return random.integers(256, size=(*shape, 3, 3), dtype=np.uint8)

    replay, naive, now = Replay(size, envs, rollout, (depth, 3, 3), np.uint8), [], frames(envs, depth)
    replay.begin(now)
    for _ in range(3 * size // (envs * rollout) + 3):
        window = replay.window()
        for _ in range(rollout):
            after = np.concatenate([now[:, 1:], frames(envs, 1)], axis=1)
            done = random.random(envs) < end_chance
            naive.append((now, after, done))
            starts = frames(envs, depth) if random.random() < 0.5 else frames(envs, 1).repeat(depth, axis=1)
            now = np.where(done[:, None, None, None], starts, after)
            replay.add(after[:, -1], now, done=done)
        # The window is from before the round, as the learner's is.
        assert window.rows >= min(rollout, window.end_row)
        for row in range(window.first_row, window.end_row):
            steps = replay.read(np.full(envs, row), np.arange(envs))
            got = replay.stacks(steps["observation"]), replay.stacks(steps["next_observation"]), steps["done"]
            assert all(map(np.array_equal, got, naive[row]))


@pytest.mark.parametrize("size", [Settings().replay_size, 200_000])
def test_a_transition_takes_at_most_8_kb(size):
    replay = Replay(size, Settings().num_envs, Settings().rollout, (4, 84, 84), np.uint8)
    assert (replay.frames.nbytes + replay.steps.nbytes) / size <= 8000


def test_priorities_sample_in_proportion_and_correct_for_it():
    priorities, window, random = Priorities((4, 1), exponent=1), Window(5, 7, 0, 0), np.random.default_rng(0)
    priorities.sample(window, 1, random)
    priorities.update(np.array([5, 6]), np.array([0, 0]), np.array([-1.0, 4.0]))
    rows, _, weights = priorities.sample(window, 10_000, random)
    assert set(rows) == {5, 6}
    assert (rows == 6).mean() == pytest.approx(0.8, abs=0.02)
    assert weights[rows == 5][0] / weights[rows == 6][0] == pytest.approx(2, abs=0.01)

"""The steady view, and the lining up of its frames."""

import numpy as np
import pytest
import torch
from conftest import DATA
from hypothesis import given
from hypothesis import strategies as st

from mario_agent.accelerate.frames import shift_with_torch
from mario_agent.formats.routes import load_routes
from wrappers import make_vec
from wrappers.game.stages import Stage
from wrappers.stack import line_up


@given(st.integers(0, 2**32), st.sampled_from([1, 8, 100, 128]))
def test_the_processors_kernel_matches_what_a_gpu_runs(seed, reach):
    random = np.random.default_rng(seed)
    stacks = random.integers(256, size=(3, 4, 84, 84), dtype=np.uint8)
    shifts = random.integers(-reach, reach, size=(3, 4, 2))
    shifts[:, -1] = 0
    cameras = ((random.integers(256, size=(3, 1, 2)) - shifts) % 256).astype(np.uint8)
    shifted = line_up(stacks, cameras)
    np.testing.assert_array_equal(shifted, shift_with_torch(torch.from_numpy(stacks), torch.from_numpy(shifts)))
    np.testing.assert_array_equal(shifted[:, -1], stacks[:, -1])


@pytest.mark.parametrize("stage", [Stage(1, 1), Stage(1, 4)], ids=str)
def test_the_scenery_stands_still_while_mario_runs_and_jumps(stage):
    buttons = load_routes(DATA / "routes.json")[stage].buttons[:600:4]
    medians = {}
    for view in ("follow", "steady"):
        envs = make_vec(str(stage), 1, view=view, actions="controller", sticky=0, max_idle_frames=0)
        envs.reset(seed=0)
        stacks = np.concatenate([envs.step([pressed])[0] for pressed in buttons])
        medians[view] = np.median((stacks[:, -1] != stacks[:, -2])[:, 10:70, :70].sum(axis=(1, 2)))
    assert medians["steady"] < medians["follow"] / 5

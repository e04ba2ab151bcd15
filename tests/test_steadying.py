"""The steady view, and the lining up of its frames."""

import numpy as np
import pytest
import torch
from conftest import DATA
from hypothesis import given
from hypothesis import strategies as st
from mario_agent.algorithms.steadying import shift_with_torch, steadied

from mario_agent.formats.routes import load_routes
from wrappers import make_vec
from wrappers.game.stages import Stage


@given(st.integers(0, 2**32), st.sampled_from([1, 8, 100, 128]))
def test_the_processors_kernel_matches_what_a_gpu_runs(seed, reach):
    random = np.random.default_rng(seed)
    stacks = torch.from_numpy(random.integers(256, size=(3, 4, 84, 84), dtype=np.uint8))
    shifts = torch.from_numpy(random.integers(-reach, reach, size=(3, 4, 2)))
    shifts[:, -1] = 0
    stacks[:, :, 0, :2] = ((stacks[:, -1:, 0, :2] - shifts) % 256).byte()
    shifted = steadied(stacks)
    assert torch.equal(shifted, shift_with_torch(stacks, shifts))
    assert torch.equal(shifted[:, -1, 1:], stacks[:, -1, 1:])
    assert not shifted[:, -1, 0].any()  # the camera's position never reaches the network


@pytest.mark.parametrize("stage", [Stage(1, 1), Stage(1, 4)], ids=str)
def test_the_scenery_stands_still_while_mario_runs_and_jumps(stage):
    envs = make_vec(str(stage), 1, view="steady", sticky=0, max_idle_frames=0)
    envs.reset(seed=0)
    differing = []
    for step in np.frombuffer(load_routes(DATA / "routes.json")[stage].buttons[:600], np.uint8).reshape(-1, 1, 4):
        envs.play(np.array([0]), step.copy())
        raw = torch.from_numpy(envs.stack.frames)
        differing.append([(each[0, -1] != each[0, -2])[10:70, :70].sum() for each in (raw, steadied(raw))])
    before, after = np.median(differing, axis=0)
    assert after < before / 5

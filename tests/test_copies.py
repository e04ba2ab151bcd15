"""Agents and fast environments can be copied, pickled and sent to another process, in mid-episode too."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import torch

import mario_agent
from wrappers import make_vec

STEPS = 30


def play_on(agent, envs):
    """What the agent thinks and the games show, from wherever the two have got to."""
    seen = []
    for _ in range(STEPS):
        action = agent.buttons.index(agent.act(envs.observe()[0], envs.simulator.ram[0]))
        screens, rewards, *_ = envs.step([action] + [5] * 7)
        seen.append((action, screens[:, ::8, ::8].sum(), rewards.sum()))
    return seen


def in_child(method):
    def run(*arguments):
        with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
            return pool.submit(play_on, *arguments).result(timeout=120)

    return run


WAYS = {
    "deepcopy": lambda *arguments: play_on(*copy.deepcopy(arguments)),
    "pickle": lambda *arguments: play_on(*pickle.loads(pickle.dumps(arguments))),
} | {method: in_child(method) for method in multiprocessing.get_all_start_methods() if method != "forkserver"}


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("way", WAYS)
def test_a_copy_plays_on_as_the_original_does(way):
    torch.set_num_threads(2)
    agent, envs = mario_agent.load("pretrained"), make_vec("1-1", 8, view="rgb", threads=2, practice=True)
    envs.reset(seed=0)
    play_on(agent, envs)
    copied = WAYS[way](agent, envs)
    assert copied == play_on(agent, envs)
    assert len({action for action, *_ in copied}) > 1


@pytest.mark.parametrize("view", ["steady", "follow", "state"])
def test_a_copied_environment_shares_nothing_with_the_original(view):
    envs = make_vec("1-1", 2, view=view)
    first, _ = envs.reset(seed=0)
    twin = copy.deepcopy(envs)
    later = [twin.step([2, 5])[0] for _ in range(40)]
    np.testing.assert_array_equal(envs.observe(), first)
    np.testing.assert_array_equal([envs.step([2, 5])[0] for _ in range(40)], later)

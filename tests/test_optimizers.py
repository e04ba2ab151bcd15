from contextlib import closing

import numpy as np
import pytest
import torch
from conftest import make_trainer
from hypothesis import given
from hypothesis import strategies as st

from mario_agent.algorithms.muon import ADAM_STEP, Muon, orthogonalize
from mario_agent.algorithms.optimizers import make_optimizers
from mario_agent.config import Settings
from mario_agent.networks.network import Network
from mario_agent.training.defaults import resolve

DTYPES = st.sampled_from([torch.float32, torch.bfloat16])


@given(st.integers(2, 40), st.integers(2, 40), st.floats(-6, 6), DTYPES)
def test_orthogonalizing_keeps_the_directions_and_evens_their_lengths(rows, columns, exponent, dtype):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(rows, columns), full_matrices=False)
    lengths = 10**exponent * torch.logspace(0, -1.5, len(right))
    result = orthogonalize(left * lengths @ right, dtype).float()
    assert torch.linalg.svdvals(result).max() < 2.2
    assert (left.T @ result @ right.T).diag().min() > 0.05  # the least went in at under 0.03


@given(st.integers(0, 999), st.integers(1, 64), DTYPES)
def test_a_gradient_with_one_direction_or_none_does_not_explode(seed, rows, dtype):
    torch.manual_seed(seed)
    assert orthogonalize(torch.randn(rows, 1) @ torch.randn(1, 64), dtype).float().norm() < 2 * rows**0.5 + 0.5
    assert not orthogonalize(torch.zeros(rows, 64), dtype).any()


@pytest.mark.parametrize("rate", [0.01, torch.tensor(0.01)], ids=["number", "tensor, as on a GPU"])
@pytest.mark.parametrize("block", [6, 64])
def test_muon_steps_downhill_about_as_far_as_adam(rate, block):
    torch.manual_seed(0)
    weights = torch.zeros(16, 8, 3, 3).to(memory_format=torch.channels_last).requires_grad_()
    (weights * torch.randn(16, 8, 3, 3)).sum().backward()
    Muon([weights], rate, torch.float32, block).step()
    assert torch.cosine_similarity(weights.flatten(), -weights.grad.flatten(), dim=0) > 0.7
    assert weights.square().mean().sqrt().item() == pytest.approx(0.01 * ADAM_STEP, rel=0.5)


@pytest.mark.parametrize("name", ["muon", "adam", "rmsprop"])
def test_each_weight_has_exactly_one_optimizer(name):
    network = Network(Settings(hidden=(8, 8)), (4, 84, 84), 6)
    taken = [
        each
        for optimizer in make_optimizers(name, network, 128).values()
        for each in optimizer.param_groups[0]["params"]
    ]
    assert sorted(map(id, taken)) == sorted(map(id, network.parameters()))


@pytest.mark.parametrize(
    ("averaging", "expected"), [(0, [0] * 11 + [1]), (1, [1 / 12] * 12), (0.5, np.arange(12) / 66)]
)
def test_the_agent_is_an_average_of_the_rounds_weights(averaging, expected):
    with closing(make_trainer(env="CartPole-v1", algo="ppo", epochs=1, averaging=averaging)) as trainer:
        history = []
        for _ in expected:
            trainer.run_round()
            history.append(trainer.algorithm.network.head.weight.detach().numpy().copy())
        weights = trainer.agent().network.head.weight.detach()
        np.testing.assert_allclose(weights, np.tensordot(expected, history, 1), atol=1e-6)


@pytest.mark.parametrize("preset", ["classic", "cartpole", "maze"])
def test_the_textbook_presets_have_neither_muon_nor_averaging(preset):
    settings = resolve({}, preset)
    assert settings.optimizer != "muon"
    assert not settings.averaging


@pytest.mark.parametrize("given", [{"algo": "ddqn", "priority": 0.5, "warmup": 128}, {"algo": "ppo", "rollout": 4}])
def test_two_threads_take_the_gradient_steps_that_one_does(given):
    def learn(cores):
        plain = {"mixed_precision": False, "device": "cpu", "replay_size": 512, "learning_rate": 1e-4}
        with closing(make_trainer(**given, **plain, cores=cores)) as trainer:
            losses = [trainer.run_round().loss for _ in range(2)]
            return losses[-1], torch.cat([weights.grad.flatten() for weights in trainer.algorithm.parameters])

    (loss, alone), (shared_loss, shared), (_, again) = learn(1), learn(2), learn(2)
    assert shared_loss == pytest.approx(loss, rel=0.01)
    assert (shared - alone).norm() < 0.05 * alone.norm()
    assert not torch.equal(shared, alone)  # or it was not shared at all
    assert torch.equal(shared, again)

"""What only a GPU uses. The mirrored feed also runs on a processor; the rest is skipped without CUDA."""

import numpy as np
import pytest
import torch
from mario_agent.algorithms.feed import Feed, MirroredFeed
from mario_agent.learning import learner

from mario_agent.replay import Replay
from mario_agent.training.defaults import resolve
from mario_agent.training.distributed import Ranks
from mario_agent.training.trainer import Trainer

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_the_mirror_matches_the_replay_across_wraparound_and_late_syncs(device):
    random, replay = np.random.default_rng(0), Replay(30, 3, 2, (4, 5, 5), np.uint8)
    feeds = [kind(replay, torch.device(device)) for kind in (Feed, MirroredFeed)]
    replay.begin(random.integers(256, size=(3, 4, 5, 5), dtype=np.uint8))
    for steps in (1, 1, 7, 90, 2, 20, 1):
        for _ in range(steps):
            stacks = random.integers(256, size=(3, 4, 5, 5), dtype=np.uint8)
            replay.add(stacks[:, 0], stacks, done=random.random(3) < 0.3)
        feeds[1].sync()
        numbers = random.integers(max(replay.frames_written - len(replay.frames), 0), replay.frames_written, (50, 4))
        assert torch.equal(*(feed.stacks(numbers) for feed in feeds))


@needs_cuda
@pytest.mark.parametrize("given", [{"algo": "ddqn"}, {"algo": "ppo"}, {"algo": "dqn", "optimizer": "rmsprop"}], ids=str)
def test_a_recorded_graph_learns_what_ordinary_calls_do(monkeypatch, given):
    """The horizon is short, so a learning rate that the graph had frozen would show."""
    small = {"env": "CartPole-v1", "device": "cuda", "horizon": 1500, "warmup": 64, "overlap": True}

    def trained():
        trainer = Trainer(resolve(small | {"rollout": 16, "epochs": 2} | given), Ranks(), {})
        for _ in range(10):
            trainer.run_round()
        trainer.close()
        return torch.cat([weights.flatten() for weights in trainer.algorithm.parameters])

    recorded = trained()
    monkeypatch.setattr(learner, "graphed", lambda function, device: function)
    torch.testing.assert_close(recorded, trained(), atol=1e-4, rtol=0)


@needs_cuda
@pytest.mark.parametrize("algo", ["ddqn", "ppo"])
def test_a_run_moves_between_the_gpu_and_the_processor(cli, algo):
    cli("train", "--env", "CartPole-v1", "--algo", algo, "--steps", 2048, "--device", "cuda", "--no-report")
    for steps, device in ((3072, "cpu"), (4096, "cuda")):
        assert cli("train", "--resume", "--steps", steps, "--device", device, "--json").result["steps"] == steps

"""The same trainer under torchrun."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
import torch
from conftest import ROOT, TINY, wait_for
from torch.distributed.run import get_args_parser

from mario_agent import cli as command_line
from mario_agent.config import Settings
from mario_agent.formats.metrics import read_metrics
from mario_agent.networks.network import Network
from mario_agent.training.distributed import Ranks, agree_on_a_name

TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", 2]
FINGERPRINTS = """
import hashlib, sys
from pathlib import Path
from mario_agent.cli import main
from mario_agent.training.trainer import Trainer

def close(self, close=Trainer.close):
    weights = b"".join(each.detach().numpy().tobytes() for each in self.algorithm.network.parameters())
    digests = [hashlib.sha256(data).hexdigest() for data in (weights, self.replay.moments["frames"].tobytes())]
    Path(f"rank-{self.ranks.rank}").write_text(" ".join(digests))
    close(self)

Trainer.close = close
sys.exit(main(["train", *sys.argv[1:]]))
"""


def finish(process):
    output = process.communicate(timeout=240)[0]
    assert process.returncode == 0, output
    return json.loads(next(line for line in reversed(output.splitlines()) if line.startswith("{")))


@pytest.mark.parametrize("algo", ["ddqn", "ppo"])
def test_ranks_play_their_own_games_and_keep_one_network_across_world_sizes(cli, spawn, algo):
    Path("fingerprints.py").write_text(FINGERPRINTS)
    cli("train", *TINY, "--algo", algo, "--steps", 320, "--out", "run")
    before = Path("run/latest.safetensors").read_bytes()
    assert finish(spawn(*TORCHRUN, "fingerprints.py", "--resume", "run", "--steps", 1600, "--json"))["steps"] == 1600
    first, second = (Path(f"rank-{rank}").read_text().split() for rank in range(2))
    assert first[0] == second[0]
    assert first[1] != second[1]
    assert Path("run/latest.safetensors").read_bytes() != before
    assert "from step 1,600" in cli("train", "--resume", "run", "--steps", 1700).out


def test_a_student_and_its_teacher_train_on_all_the_ranks(spawn):
    Path("fingerprints.py").write_text(FINGERPRINTS.replace('moments["frames"]', 'moments["state"]'))
    flags = [*TINY, "--algo", "distill", "--teacher-steps", 16_384, "--steps", 16_384 + 512, "--json"]
    assert finish(spawn(*TORCHRUN, "fingerprints.py", *flags))["teacher_steps"] == 16_384
    first, second = (Path(f"rank-{rank}").read_text().split() for rank in range(2))
    assert first[0] == second[0]
    assert first[1] != second[1]


def test_ranks_have_different_seeds_and_the_same_first_weights(spawn):
    Path("fingerprints.py").write_text(FINGERPRINTS)
    finish(spawn(*TORCHRUN, "fingerprints.py", *TINY, "--steps", 64, "--json"))  # before any learning
    first, second = (Path(f"rank-{rank}").read_text().split() for rank in range(2))
    assert first[0] == second[0]
    assert first[1] != second[1]


def test_ranks_agree_on_a_new_name_whatever_dead_ones_left_in_the_store():
    store, names = torch.distributed.HashStore(), []
    store.set("asking/2", "a rank that died before it was answered")
    with ThreadPoolExecutor(3) as pool:
        for _ in range(2):
            [name] = set(pool.map(lambda rank: agree_on_a_name(store, rank, 3), range(3)))
            names.append(name)
    assert names[0] != names[1]


def test_the_gpus_group_is_made_once_however_many_checkpoints_are_damaged(cli, tiny_run, monkeypatch):
    """Every rank must make it together, and only rank 0 tries checkpoints."""
    shutil.copytree(tiny_run, "run")
    max(Path("run/state").glob("step-*")).write_bytes(b"damaged")
    calls = []
    monkeypatch.setattr(Ranks, "use", lambda self, device: calls.append(device))
    assert "is damaged" in cli("train", "--resume", "run", "--steps", 64).out
    assert len(calls) == 1


def test_a_killed_rank_restarts_the_job_from_its_checkpoint(spawn):
    flags = [*TINY, "--save-every", 0.1, "--check-every", 2000, "--steps", 12_000, "--out", "run", "--json"]
    process = spawn(*TORCHRUN, "--max-restarts", 1, ROOT / "train.py", *flags)
    wait_for(lambda: len(read_metrics(Path("run/metrics.jsonl"))) > 4)
    psutil.Process(process.pid).children()[-1].kill()
    assert any(line.startswith("Resuming from step") and "step 0:" not in line for line in process.stdout)
    assert finish(process)["steps"] >= 12_000
    steps = [row["steps"] for row in read_metrics(Path("run/metrics.jsonl"))]
    assert steps == sorted(set(steps))


def test_no_flag_is_a_prefix_of_one_of_torchruns():
    theirs = get_args_parser()._option_string_actions
    ours = command_line.make_parser("train", command_line.train)._option_string_actions.keys() - {
        "-h",
        "--help",
    }
    # The manual says to give this one in a config file.
    assert [flag for flag in ours if any(other.startswith(flag) for other in theirs)] == ["--start"]


def test_averaging_keeps_each_gradient_with_its_weight(monkeypatch):
    """Convolutions are channels-last in memory, so a flat message could scramble them alike on every rank."""
    network, ranks = Network(Settings(), (4, 84, 84), 6), Ranks()
    scores, _ = network(torch.randint(256, (3, 4, 84, 84), dtype=torch.uint8), torch.arange(3))
    scores.square().sum().backward()
    alone = [weights.grad.clone() for weights in network.parameters()]
    ranks.size = 2
    monkeypatch.setattr(torch.distributed, "all_reduce", lambda flat, group: None)  # the other rank has zeros
    ranks.average_gradients(list(network.parameters()))
    torch.testing.assert_close([2 * weights.grad for weights in network.parameters()], alone)

"""Devices and other people's machines. What cannot run here is mocked, or skipped without CUDA."""

import os
import threading
from concurrent.futures import Future
from contextlib import nullcontext
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import TINY, make_trainer
from torch.utils._pytree import tree_map

import mario_agent
from mario_agent import devices, hardware
from mario_agent.accelerate.frames import DeviceFrames, HostFrames
from mario_agent.algorithms import base
from mario_agent.formats import storage
from wrappers import threads

ON_THE_PROCESSOR = {"device": "cpu", "overlap": False, "mixed_precision": False}
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_the_devices_frames_match_the_ring_across_wraparound_and_late_syncs(device):
    random, ring, written = np.random.default_rng(0), np.zeros((40, 5, 5), np.uint8), 0
    host, mirror = HostFrames(ring), DeviceFrames(ring, torch.device(device))
    for count in (3, 1, 21, 90, 6, 60, 3):
        for number in range(written, written := written + count):
            ring[number % 40] = random.integers(256, size=(5, 5))
        mirror.sync(written)
        slots = random.integers(max(written - 40, 0), written, (50, 4)) % 40
        np.testing.assert_array_equal(host.stacks(slots), ring[slots])
        np.testing.assert_array_equal(mirror.stacks(slots).cpu(), ring[slots])


@pytest.fixture
def broken_gpu(monkeypatch):
    """torch is told of a device on which nothing runs, as with a card that is too old for it."""
    kind = "cuda" if torch.backends.mps.is_available() else "mps"
    monkeypatch.setattr(devices, "ACCELERATORS", {kind: lambda: True})
    devices.choose_device.cache_clear()
    yield kind
    devices.choose_device.cache_clear()


def test_a_device_on_which_no_update_runs_is_left_out(cli, broken_gpu):
    trained = cli("train", *TINY, "--device", "auto", "--steps", 96, "--json")
    assert f"cannot train on this {broken_gpu} device" in trained.err
    assert "on the cpu" in trained.out
    assert trained.result["device"] == "cpu"
    assert "--device cpu" in cli("train", "--device", broken_gpu, status=2).err


def test_learning_needs_no_kernel_that_apples_gpu_lacks(monkeypatch):
    """On MPS, torch refuses to be told to use its foreach kernels."""
    for check in ("_has_foreach_support", "_device_has_foreach_support"):
        monkeypatch.setattr(torch.nn.utils.clip_grad, check, lambda *_: False)
    clipped, clip = [], torch.nn.utils.clip_grad_norm_
    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", lambda *args, **more: clipped.append(clip(*args, **more)))
    devices.try_learning(torch.device("cpu"))
    assert len(clipped) > 3  # enough for a CUDA graph to be recorded


def test_a_file_that_another_program_holds_for_a_moment_is_still_replaced(cli, monkeypatch):
    """As on Windows, under a viewer or a virus scanner."""
    attempts, replace, unlink = [], os.replace, Path.unlink

    def busy_at_first(source, target):
        attempts.append(target)
        if len(attempts) % 2:
            raise PermissionError(13, "The process cannot access the file")
        replace(source, target)

    def held(path, missing_ok=False):
        if path.name.startswith("step-"):
            raise PermissionError(13, "The process cannot access the file")
        unlink(path, missing_ok)

    monkeypatch.setattr(os, "replace", busy_at_first)
    monkeypatch.setattr(Path, "unlink", held)
    assert cli("train", *TINY, "--steps", 96, "--save-every", 0.001, "--json").result["steps"] == 96
    monkeypatch.setattr(storage, "BUSY_SECONDS", 0)
    with pytest.raises(PermissionError):
        storage.write_text(Path("locked"), "")


def test_no_wait_on_a_thread_is_unbounded(cli, monkeypatch):
    """On Windows, Ctrl-C cannot interrupt one."""
    unbounded, result, wait = [], Future.result, threads.wait
    monkeypatch.setattr(Future, "result", lambda future: unbounded.append(not future.done()) or result(future))
    monkeypatch.setattr(threads, "wait", lambda futures, timeout: wait(futures, timeout))
    cli("train", *TINY, "--routes", "--steps", 96, "--cores", 2)
    assert unbounded
    assert not any(unbounded)


def test_training_works_outside_the_main_thread(cli):
    thread = threading.Thread(target=cli, args=("train", *TINY, "--steps", 32, "--out", "run"))
    thread.start()
    thread.join()
    assert Path("run/best.safetensors").exists()


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/", {"cpu.max": "50000 100000", "memory.max": "12345"}),
        (
            "0::/slurm/job/step",
            {"slurm/job/cpu.max": "1 1", "slurm/job/memory.max": "12345", "slurm/job/step/memory.max": "max"},
        ),
        (
            "4:memory:/slurm/job\n3:cpu,cpuacct:/slurm",
            {
                "memory/slurm/job/memory.limit_in_bytes": "12345",
                "memory/memory.limit_in_bytes": str(2**62),
                "cpu,cpuacct/slurm/cpu.cfs_quota_us": "100",
                "cpu,cpuacct/slurm/cpu.cfs_period_us": "100",
            },
        ),
    ],
    ids=["container", "job", "job with version 1"],
)
def test_limits_of_this_cgroup_and_those_above_it_are_respected(monkeypatch, tmp_path, own, files):
    monkeypatch.setattr(hardware, "CGROUP", tmp_path)
    monkeypatch.setattr(hardware, "OWN_CGROUPS", tmp_path / "own")
    Path("own").write_text(own)
    assert hardware.available_memory() > 10**8
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text + "\n")
    assert (hardware.available_cores(), hardware.available_memory()) == (1, 12345)


@pytest.mark.parametrize(
    "given", [{"algo": "ddqn"}, {"view": "state"}, {"algo": "distill", "hidden": [256] * 3}], ids=str
)
def test_a_loss_asks_nothing_that_a_cuda_graph_could_not_record(monkeypatch, given):
    """The meta device has shapes and no numbers, so it too refuses to read a result or to mix with the processor."""
    trainer = make_trainer(**given, num_envs=4, rollout=8, batch_size=8, learn_every=16, warmup=0, **ON_THE_PROCESSOR)
    algorithm, batches = trainer.algorithm, []
    if algorithm.needs_teacher:
        trainer.set_teacher(mario_agent.load("teacher").network)
    step = algorithm._step
    monkeypatch.setattr(algorithm, "_step", lambda batch: batches.append(batch) or step(batch))
    trainer.run_round()
    trainer.close()

    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # which does not know that device
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda _: False)
    for name, held in list(vars(algorithm).items()):
        if isinstance(held, torch.nn.Module | torch.Tensor):
            setattr(algorithm, name, deepcopy(held).to("meta"))
    loss, *_ = algorithm.loss(tree_map(lambda each: each.to("meta"), batches[0]))
    loss.backward()
    assert all(weights.grad.is_meta for weights in algorithm.network.parameters())


@needs_cuda
@pytest.mark.parametrize("given", [{"algo": "ddqn"}, {"algo": "ppo"}, {"algo": "dqn", "optimizer": "rmsprop"}], ids=str)
def test_a_recorded_graph_learns_what_ordinary_calls_do(monkeypatch, given):
    """The horizon is short, so a learning rate that the graph had frozen would show."""
    small = {"env": "CartPole-v1", "device": "cuda", "horizon": 1500, "warmup": 64, "overlap": True}

    def trained():
        trainer = make_trainer(**small, rollout=16, epochs=2, **given)
        for _ in range(10):
            trainer.run_round()
        trainer.close()
        return torch.cat([weights.flatten() for weights in trainer.algorithm.parameters])

    recorded = trained()
    monkeypatch.setattr(base, "graphed", lambda function, device: function)
    torch.testing.assert_close(recorded, trained(), atol=1e-4, rtol=0)


@needs_cuda
@pytest.mark.parametrize("algo", ["ddqn", "ppo"])
def test_a_run_moves_between_the_gpu_and_the_processor(cli, algo):
    cli("train", "--env", "CartPole-v1", "--algo", algo, "--steps", 2048, "--device", "cuda", "--no-report")
    for steps, device in ((3072, "cpu"), (4096, "cuda")):
        assert cli("train", "--resume", "--steps", steps, "--device", device, "--json").result["steps"] == steps

"""Chooses where the network runs. A device counts only if a real gradient step runs on it."""

import os
import sys
from collections.abc import Callable
from functools import cache

import numpy as np
import torch

from mario_agent.algorithms.dqn import DoubleDQN
from mario_agent.algorithms.schedules import Clock
from mario_agent.config import Settings
from mario_agent.networks.network import Network
from mario_agent.replay import Replay
from wrappers.errors import InputError
from wrappers.observations import Observation
from wrappers.stack import DEPTH, SIZE

ACCELERATORS: dict[str, Callable[[], bool]] = {"cuda": torch.cuda.is_available, "mps": torch.backends.mps.is_available}


@cache
def choose_device(name: str) -> torch.device:
    """With "auto", the first accelerator that works, or else the processor."""
    if name not in ("auto", "cpu") and not (name in ACCELERATORS and ACCELERATORS[name]()):
        raise InputError(f"This machine has no {name} device that torch can use. Try --device auto.")
    for kind in (kind for kind, is_there in ACCELERATORS.items() if name in ("auto", kind) and is_there()):
        try:
            device = _own_device(kind)
            try_learning(device)
        except Exception as error:  # such as a GPU that is too old for this build of torch
            problem = f"torch cannot train on this {kind} device ({str(error).strip().partition('\n')[0]:.200})"
            if name != "auto":
                raise InputError(f"{problem}. Try --device cpu.") from None
            print(f"{problem}, so it is left out.", file=sys.stderr)
        else:
            return device
    return torch.device("cpu")


def _own_device(kind: str) -> torch.device:
    """Under torchrun, the ranks of a machine take its GPUs in turn."""
    if kind == "cuda":
        return torch.device(kind, int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    return torch.device(kind)


def try_learning(device: torch.device) -> None:
    """A few gradient steps of the default algorithm and network, on blank frames."""
    settings = Settings(num_envs=2, rollout=1, batch_size=2, learn_every=0.4)
    zeros, never = np.zeros(2, np.int64), np.zeros(2, bool)
    observation: Observation = {
        "frames": np.zeros((2, DEPTH, SIZE, SIZE), np.uint8),
        "camera": np.zeros((2, DEPTH, 2), np.uint8),
        "previous_action": zeros,
    }
    make_current(device)
    network = Network(settings, (DEPTH, SIZE, SIZE), 2).to(device)
    network.low_precision = has_fast_bfloat16(device)
    replay = Replay(2, observation, device=device)
    replay.add(zeros, observation, zeros, never, never, {"discount": 1})
    DoubleDQN(settings, network, replay, np.random.default_rng(0)).learn(Clock())


def make_current(device: torch.device) -> None:
    """Each thread has a GPU of its own choosing, on which its streams and graphs are made."""
    if device.type == "cuda":
        torch.cuda.set_device(device)


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()

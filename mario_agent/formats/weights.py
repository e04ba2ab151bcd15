"""An agent's file: its weights, and all that is needed to build its network and preprocessing again."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mario_agent.agent import Agent, build_network
from mario_agent.config import AgentSettings
from mario_agent.formats import migrations, runs
from mario_agent.formats.storage import Tree, load_tree, reading, save_tree
from mario_agent.networks.network import Network
from mario_agent.networks.weights import frozen_copy
from mario_agent.parts import Parts
from wrappers.errors import InputError, PartError
from wrappers.observations import transformed
from wrappers.stack import SIZE

TOLERANCE = 0.01  # between the same code's results on two machines


def save_agent(agent: Agent, path: Path) -> None:
    network = agent.network
    tree = {
        "settings": agent.settings.model_dump(exclude={"rom"}),  # the file may travel, and that path is private
        "observation_shape": network.observation_shape,
        "actions": network.actions,
        "head": network.kind,
        "network": dict(network.state_dict()),
        "samples": _samples(network, agent.parts),
        "notes": agent.notes,
    }
    save_tree(path, "weights", tree)


def load_agent(path: Path, parts: Parts | None = None, device: torch.device | None = None) -> Agent:
    """`parts` must hold the transform and the encoder that it was trained with, if there were any."""
    parts, tree = parts or Parts(), read_weights(path)
    with reading(path):
        settings = AgentSettings(**tree["settings"])
        parts.check_has(settings, "transform", "encoder")
        shape, actions, weights = tuple(tree["observation_shape"]), tree["actions"], tree["network"]
        network = build_network(settings, parts, shape, actions, tree["head"])
        try:
            network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        except RuntimeError as error:
            if not parts.encoder:
                raise
            difference = str(error).splitlines()[1].strip()
            raise PartError("encoder", parts.encoder, f"has other layers than {path} holds. {difference}") from None
        check_same_code(tree["samples"], network, parts, path)
        agent = Agent(network.to(device).requires_grad_(False), settings, parts, tree["notes"])
    agent.path = path
    return agent


def read_weights(path: Path, arrays: bool = True) -> Tree:
    """Its tree in today's format. In a run folder, it learns from the run where the cartridge lies."""
    tree, run = load_tree(path, "weights", arrays), {}
    with suppress(InputError):
        run = runs.read_settings(path.parent).model_dump()
    with reading(path):
        tree = migrations.weights(tree, run)
        tree["settings"]["rom"] = run.get("rom")
    return tree


def check_same_code(saved: dict[str, np.ndarray], network: Network, parts: Parts, path: Path) -> None:
    """Names and shapes do not show that an activation or a crop has changed, but results do."""
    for kind, now in _samples(network, parts).items():
        before = saved.get(kind, now).astype(np.float32)
        if before.shape != now.shape or np.linalg.norm(before - now) > TOLERANCE * np.linalg.norm(before):
            problem = f"computes something else than the one that {path} was trained with. Give that version."
            raise PartError(kind, getattr(parts, kind), problem)


def _samples(network: Network, parts: Parts) -> dict[str, np.ndarray]:
    """What the user's code makes of a fixed input. A part that is random has no sample."""

    def pattern(*shape: int) -> np.ndarray:
        return (np.arange(np.prod(shape)) ** 2 % 251).astype(np.uint8).reshape(shape)

    calls: dict[str, Any] = {}
    if parts.transform:
        calls["transform"] = lambda: transformed(pattern(1, SIZE, SIZE), parts.transform)
    if parts.encoder:
        encoder = frozen_copy(network.encoder).cpu()
        calls["encoder"] = lambda: encoder(torch.from_numpy(pattern(2, *network.observation_shape))).numpy()
    with torch.random.fork_rng(devices=[]):
        twice = {kind: (call(), call()) for kind, call in calls.items()}
    return {kind: first for kind, (first, second) in twice.items() if np.array_equal(first, second)}

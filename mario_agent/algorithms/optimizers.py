"""Which optimizer takes which of a network's weights, and their state in a checkpoint."""

from typing import Any

import torch
from torch import nn

from mario_agent.algorithms.muon import Muon
from mario_agent.networks.network import Network


def make_optimizers(name: str, network: Network) -> dict[str, torch.optim.Optimizer]:
    """By the names that they are saved under. Muon takes the trunk's matrices, and leaves the rest to Adam."""
    recorded = network.device.type == "cuda"
    rate: Any = torch.ones((), device=network.device) if recorded else 1.0
    if name == "rmsprop":
        return {"optimizer": torch.optim.RMSprop(network.parameters(), rate, capturable=recorded)}
    matrices = _trunk_matrices(network) if name == "muon" else []
    rest = [weights for weights in network.parameters() if weights not in set(matrices)]
    adam = torch.optim.Adam(rest, rate, eps=1e-5, fused=True, capturable=recorded)
    dtype = torch.bfloat16 if network.low_precision else torch.float32
    return {"optimizer": adam, **({"muon": Muon(matrices, rate, dtype)} if matrices else {})}


def _trunk_matrices(network: Network) -> list[torch.Tensor]:
    layers = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]
    weights = {layer.weight for layer in layers if layer is not network.head}
    return [each for each in network.parameters() if each in weights]


def restore_optimizer(optimizer: torch.optim.Optimizer, saved: dict[str, Any]) -> None:
    state = optimizer.state_dict()
    for index, values in saved.items():
        # The moments must be laid out in memory as the weights are.
        like = optimizer.param_groups[0]["params"][int(index)].detach()
        state["state"][int(index)] = {
            name: torch.as_tensor(value) if name == "step" else like.clone().copy_(torch.as_tensor(value))
            for name, value in values.items()
        }
    optimizer.load_state_dict(state)

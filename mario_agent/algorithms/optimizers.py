"""Which optimizer takes which of a network's weights, and their state in a checkpoint."""

from typing import Any

import torch
from torch import nn

from mario_agent.algorithms.muon import Muon
from mario_agent.networks.network import Network

SMALL_BATCH, BLOCK = 512, 64  # samples, rows


def make_optimizers(
    name: str, network: Network, batch_size: int, parameters: list[nn.Parameter] | None = None
) -> dict[str, torch.optim.Optimizer]:
    """By the names that they are saved under. Muon takes the hidden layers' matrices, and leaves the rest to Adam."""
    parameters, recorded = parameters or list(network.parameters()), network.device.type == "cuda"

    def rate() -> Any:
        return torch.ones((), device=network.device) if recorded else 1.0

    if name == "rmsprop":
        return {"optimizer": torch.optim.RMSprop(parameters, rate(), capturable=recorded)}
    for_muon = _hidden_matrices(network) if name == "muon" else set()
    rest = [weights for weights in parameters if weights not in for_muon]
    optimizers: dict[str, torch.optim.Optimizer] = {
        "optimizer": torch.optim.Adam(rest, rate(), eps=1e-5, fused=True, capturable=recorded)
    }
    if matrices := [weights for weights in parameters if weights in for_muon]:
        dtype = torch.bfloat16 if network.low_precision else torch.float32
        # With a small batch, whole matrices would take a third of a gradient step's time, and learn no faster.
        optimizers["muon"] = Muon(matrices, rate(), dtype, block=BLOCK if batch_size <= SMALL_BATCH else batch_size)
    return optimizers


def _hidden_matrices(network: Network) -> set[torch.Tensor]:
    layers = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]
    return {layer.weight for layer in layers if layer not in network.output_layers()}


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

"""Muon (Jordan et al., 2024): momentum, with each weight matrix's step made equally long in every direction.

A gradient is dominated by a few directions, and the small things in a picture lie in the others.
torch's own Muon takes no convolutions, and always computes in bfloat16, which most processors lack.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from mario_agent.accelerate.halves import on_both

MOMENTUM = 0.9
ADAM_STEP = 0.2  # the usual size of Adam's step for one weight, in learning rates, so that one rate serves both
# Each (a, b, c) maps a singular value s to a s + b s^3 + c s^5 (Amsel et al., 2025).
POLYNOMIALS = ((8.2872, -23.5959, 17.3004), (4.1071, -2.9478, 0.5448), (3.9487, -2.9089, 0.5518))
MARGIN = 1.02  # they explode just past their range, where rounding could put a value


def orthogonalize(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """The same singular vectors, with the singular values brought roughly to 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalize(matrix.T, dtype).T
    x = (matrix / (matrix.norm() + 1e-12)).to(dtype)
    for a, b, c in POLYNOMIALS:
        x = x / MARGIN
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Sequence[Tensor], lr: float | Tensor, dtype: torch.dtype, block: int) -> None:
        """It orthogonalizes `block` rows at a time. Its work is in proportion to that."""
        super().__init__(matrices, {"lr": lr})
        self._dtype, self._block = dtype, block
        for weights in matrices:
            self.state[weights]["momentum"] = torch.zeros_like(weights)

    def step(self, closure: Any = None) -> Any:
        largest_first = sorted(self.param_groups[0]["params"], key=Tensor.numel, reverse=True)
        on_both(self._move, largest_first[:1], largest_first[1:])

    @torch.no_grad()
    def _move(self, matrices: list[Tensor]) -> None:
        [group] = self.param_groups
        for weights in matrices:
            if weights.grad is None:  # a layer that the network never calls
                continue
            momentum = self.state[weights]["momentum"].lerp_(weights.grad, 1 - MOMENTUM)
            ahead = momentum.lerp(weights.grad, 1 - MOMENTUM)  # Nesterov's
            # A row for each output. With channels last, as convolutions keep them, that copies nothing.
            rows, directions = weights.movedim(1, -1), ahead.movedim(1, -1).flatten(1)
            for block, direction in zip(rows.split(self._block), directions.split(self._block), strict=True):
                length = group["lr"] * ADAM_STEP * max(direction.shape) ** 0.5
                block.sub_(orthogonalize(direction, self._dtype).unflatten(1, block.shape[1:]) * length)

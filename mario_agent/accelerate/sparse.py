"""Most of a state's rows for objects are empty, and a processor can skip them."""

import torch
from torch import Tensor
from torch.nn import functional

MULTIPLE = 128  # oneDNN plans afresh for each size, so keep to a few


def rows_worth_computing(wanted: Tensor) -> tuple[Tensor, Tensor]:
    """The two indices of all the true entries of (batch, rows), and of some false ones, which must weigh nothing.

    On a GPU that is every entry, because a CUDA graph needs shapes that never vary.
    """
    entries = torch.arange(wanted.numel(), device=wanted.device)
    if wanted.is_cpu and not torch.compiler.is_compiling() and not wanted.all():
        flat = wanted.flatten()
        entries = flat.nonzero()[:, 0]
        entries = functional.pad(entries, (0, -len(entries) % MULTIPLE), value=int(flat.byte().argmin()))
    return entries // wanted.shape[1], entries % wanted.shape[1]

"""The settings that shape a network. This imports no torch, so that a size can be refused before it is built."""

import math
from itertools import pairwise
from typing import Annotated

from pydantic import Field

from mario_agent.options import Count, Options, setting
from wrappers.errors import InputError

MOST_WEIGHTS = 200_000_000
Width = Annotated[Count, Field(le=16_384)]
Layers = Field(max_length=64)


class Architecture(Options):
    """The network"""

    encoder: str | None = setting(None, "your own, in place of the convolutions", metavar="FILE.py:NAME")
    convolutions: Annotated[tuple[tuple[Annotated[Count, Field(le=1024)], Count, Count], ...], Layers] = setting(
        ((32, 4, 4), (64, 3, 3), (64, 3, 2)), "filters, size and stride of each layer"
    )
    hidden: Annotated[tuple[Width, ...], Field(min_length=1), Layers] = setting((256, 256), "units in each dense layer")
    layer_norm: bool = setting(True, "normalize the first dense layer")
    previous_action: bool = setting(True, "give the network its previous action")

    def check_size(self, shape: tuple[int, ...], actions: int) -> None:
        """Refuse what cannot be built over observations of this shape."""
        weights = 0
        for filters, size, stride in self.convolutions if len(shape) == 3 and not self.encoder else ():
            weights += filters * shape[0] * size**2
            shape = (filters, *((side - size) // stride + 1 for side in shape[1:]))
            if min(shape) < 1:
                raise InputError("These convolutions leave nothing of an 84x84 frame. Use fewer or smaller ones.")
        widths = (math.prod(shape), *self.hidden, actions)
        weights += sum(inputs * outputs for inputs, outputs in pairwise(widths)) + actions * self.hidden[0]
        if weights > MOST_WEIGHTS:
            raise InputError(
                f"This network would have {weights:,} weights, and the limit is {MOST_WEIGHTS:,}. "
                "Use smaller --hidden or --convolutions."
            )

"""What the adapters for Gymnasium and Stable-Baselines3 share."""

from collections.abc import Mapping
from typing import Any

from wrappers.errors import InputError
from wrappers.interface import Info


def refuse(options: Mapping[str, Any], caller: str, *names: str) -> None:
    """For the options of `make_vec` that an adapter must choose itself."""
    for name in names:
        if name in options:
            raise InputError(f"{caller} does not take {name}. Leave it out, or use wrappers.make_vec.")


def without_text(info: Info) -> Info:
    """For wrappers such as NumpyToTorch, which turn all of `info` into tensors."""
    return {key: values for key, values in info.items() if values.dtype.kind != "U"}


def split_info(info: Info) -> list[Info]:
    """From an array for each key to a dict for each game, with plain Python numbers."""
    columns = [values.tolist() if values.ndim == 1 else values for values in info.values()]
    return [dict(zip(info, row, strict=False)) for row in zip(*columns, strict=False)]

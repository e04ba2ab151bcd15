"""Reads and checks the arguments of a batch's `reset`."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from wrappers.errors import InputError, check_range, choose
from wrappers.interface import Info
from wrappers.simulator import Simulator
from wrappers.snapshots import SavedGames, check_fits

Seed = int | None


class Reset(NamedTuple):
    seed: Seed | list[Seed]
    mask: np.ndarray  # the games that begin again
    stages: list[int] | None  # for each game, an index into the stages of the mix
    snapshot: SavedGames | None


def read_reset(seed: Any, options: Info, simulator: Simulator) -> Reset:
    """Other options than ours are left alone, since they may be meant for a wrapper."""
    games = simulator.games
    mask = np.asarray(options.get("reset_mask", np.ones(games, bool)))
    if mask.shape != (games,) or mask.dtype != bool:
        raise InputError(f"reset_mask must be {games} booleans, not {mask}.")
    if "stage" in options and "snapshot" in options:
        raise InputError("A snapshot has its own stage. Leave one of them out.")
    if "snapshot" in options:
        check_fits(options["snapshot"], simulator.setup, games, 1)

    stages = None
    if "stage" in options:
        indices = {str(stage): index for index, stage in enumerate(simulator.setup.stages)}
        stages = [_read_stage(stage, indices) for stage in _for_each_game("stage", options["stage"], games)]
    seed = [_read_seed(own) for own in _for_each_game("seed", seed, games)] if _is_list(seed) else _read_seed(seed)
    return Reset(seed, mask, stages, options.get("snapshot"))


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range | np.ndarray)


def _for_each_game(name: str, value: Any, games: int) -> list[Any]:
    values = list(value) if _is_list(value) else [value] * games
    if len(values) != games:
        raise InputError(f"Give one {name}, or one for each of the {games} games, not {len(values)}.")
    return values


def _read_seed(seed: Any) -> Seed:
    if seed is None:
        return None
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"A seed is a whole number from 0 up, not {seed!r}.")
    return int(seed)


def _read_stage(stage: Any, indices: dict[str, int]) -> int:
    if isinstance(stage, str):
        return choose("stage in these games called", stage, indices)
    check_range("A stage's index", stage, 0, len(indices) - 1)
    return int(stage)

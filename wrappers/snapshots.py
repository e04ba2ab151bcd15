"""A saved moment of an environment, and the check that it fits the one that it is given to."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wrappers.errors import InputError
from wrappers.simulator import Setup, Simulator, Snapshot


def made_with(setup: Setup) -> dict[str, object]:
    """The options that decide what a simulator's snapshot means. Rendering counts as the rgb view."""
    return {
        "stage": ",".join(map(str, setup.stages)),
        "rom": setup.cartridge.digest,
        "engine": setup.engine,
        "view and render_mode": sorted(setup.views),
        "whole_game": setup.whole_game,
    }


@dataclass(frozen=True)
class SavedGames:
    """What `snapshot()` returns. Nothing changes it, so it can be used any number of times."""

    options: dict[str, object]
    games: Snapshot = field(repr=False)
    playing: np.ndarray
    shared_random: Any = field(repr=False)  # the state of the batch's generator
    own_randoms: dict[int, np.random.Generator] = field(repr=False)

    def begin(self, simulator: Simulator, index: int) -> None:
        """Make this the first moment of a new episode of game `index`. A snapshot of one game serves every game."""
        row = index if len(self.playing) > 1 else 0
        if not self.playing[row]:
            raise InputError("No episode can begin from a snapshot of a game that is over. Take an earlier one.")
        simulator.restore(index, {name: rows[row, ...] for name, rows in self.games.items()})
        simulator.steps[index], simulator.step_limit[index] = 0, simulator.setup.max_steps or 0
        simulator.start_distance[index], simulator.stuck.state[index] = simulator.progress.distance[index], 0


def check_fits(snapshot: object, setup: Setup, *counts: int) -> None:
    """`counts` are the numbers of games that it may hold."""
    if not isinstance(snapshot, SavedGames):
        raise InputError(f"A snapshot is what snapshot() returns, not {type(snapshot).__name__}.")
    for name, value in made_with(setup).items():
        if snapshot.options[name] != value:
            raise InputError(f"The snapshot has {snapshot.options[name]} as its {name}, and these games have {value}.")
    if len(snapshot.playing) not in counts:
        raise InputError(
            f"The snapshot holds {len(snapshot.playing)} games, not {counts[0]}. "
            'To begin every game from one, use reset(options={"snapshot": envs.snapshot(game)}).'
        )

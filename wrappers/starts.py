"""Where episodes begin."""

from typing import Any

import numpy as np

from wrappers.simulator import Setup, Simulator, Snapshot


class StageStarts:
    """At the beginning of any stage of the mix, after a random number of idle frames."""

    def __init__(self, setup: Setup, max_idle_frames: int) -> None:
        self._setup, self._max_idle_frames = setup, max_idle_frames
        self._snapshots: dict[int, list[Snapshot]] = {}

    def begin(self, simulator: Simulator, index: int, random: np.random.Generator) -> None:
        """Begin game `index`'s next episode."""
        simulator.restore(index, self.stage_start(int(random.integers(len(self._setup.stages))), random))

    def observe(self, simulator: Simulator, info: dict[str, Any], random: np.random.Generator) -> None:
        """Hears of every step, for a subclass that learns where to begin."""

    def state(self) -> dict[str, Any]:
        """What it has learned."""
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        pass

    def stage_start(self, stage: int, random: np.random.Generator) -> Snapshot:
        return self.after_idling(stage)[random.integers(self._max_idle_frames + 1)]

    def after_idling(self, stage: int) -> list[Snapshot]:
        """A stage after 0, 1, 2... idle frames. They come from a new simulator, so nothing of a live game gets in."""
        if stage not in self._snapshots:
            simulator, snapshots = Simulator(self._setup, 1), []
            simulator.engine.boot(0, self._setup.stages[stage])
            for idle_frames in range(self._max_idle_frames + 1):
                simulator.idle_frames[0] = idle_frames
                simulator.begin(0, stage)
                snapshots.append(simulator.snapshot(0))
                simulator.engine.advance(np.array([0]), np.zeros((1, 1), np.uint8), np.zeros(1, np.int8))
            self._snapshots[stage] = snapshots
        return self._snapshots[stage]

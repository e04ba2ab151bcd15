"""An observation is a dict of named arrays, with a row for each game. An observer keeps some of them up to date.

frames           uint8 (4, 84, 84), oldest first, each as its camera saw it
camera           uint8 (4, 2), where each frame was taken; only the steady and tiles views have it
focus            float32 (2,), the point in the newest frame that the camera follows; only the tiles view has it
state            float32, what is on screen as one vector
picture          uint8 (240, 256), the console's own, as indices into its colors
previous_action  int64
"""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from wrappers import tiles
from wrappers.engines import palette
from wrappers.errors import InputError, PartError, blaming, choose
from wrappers.frames import View, follow, full, steady
from wrappers.game import memory
from wrappers.stack import FrameStack, line_up
from wrappers.state import SIGHTINGS_SHAPE, STATE_SIZE, read_state

Observation = dict[str, np.ndarray]
Transform = Callable[[np.ndarray], np.ndarray]  # uint8 (n, 84, 84) to the same
STACKED = ("frames", "camera")  # their first axis runs over the last four steps

FRAME_VIEWS: dict[str, View] = {"steady": steady, "follow": follow, "full": full, "tiles": tiles.tiles}


class Observer(Protocol):
    needs_pictures: bool

    @property
    def state(self) -> dict[str, np.ndarray]:
        """All that it remembers, for snapshots."""

    @property
    def observation(self) -> Observation:
        """Live views."""

    def see(self, pictures: np.ndarray, ram: np.ndarray, games: np.ndarray, first: bool) -> None:
        """Take in these games' newest frame, which may be the `first` of an episode."""


class FrameObserver:
    """The picture, through a view and the user's transform, onto a stack."""

    needs_pictures = True

    def __init__(self, games: int, view: str, transform: Transform | None) -> None:
        self._view, self._transform, self._has_camera = FRAME_VIEWS[view], transform, view in ("steady", "tiles")
        self._stack = FrameStack(games)

    @property
    def state(self) -> dict[str, np.ndarray]:
        return {"stack": self._stack.words, "camera": self._stack.cameras}

    @property
    def observation(self) -> Observation:
        return {"frames": self._stack.frames} | ({"camera": self._stack.cameras} if self._has_camera else {})

    def see(self, pictures: np.ndarray, ram: np.ndarray, games: np.ndarray, first: bool) -> None:
        frames, cameras = self._view(pictures, ram, games)
        if self._transform:
            frames = transformed(frames, self._transform)
        if first:
            self._stack.fill(games, frames, cameras)
        else:
            self._stack.push(games, frames, cameras)


class TileObserver(FrameObserver):
    """This camera moves in jumps, so Mario is not always in one place."""

    def __init__(self, games: int, transform: Transform | None) -> None:
        super().__init__(games, "tiles", transform)
        self._focus = np.zeros((games, 2), np.float32)

    @property
    def state(self) -> dict[str, np.ndarray]:
        return super().state | {"focus": self._focus}

    @property
    def observation(self) -> Observation:
        return super().observation | {"focus": self._focus}

    def see(self, pictures: np.ndarray, ram: np.ndarray, games: np.ndarray, first: bool) -> None:
        super().see(pictures, ram, games, first)
        self._focus[games] = tiles.focus(ram)[games]


class StateObserver:
    needs_pictures = False

    def __init__(self, games: int) -> None:
        self.observation = {"state": np.zeros((games, STATE_SIZE), np.float32)}
        self.state = self.observation | {"sightings": np.zeros((games, *SIGHTINGS_SHAPE), np.int32)}

    def see(self, pictures: np.ndarray, ram: np.ndarray, games: np.ndarray, first: bool) -> None:
        if first:
            self.state["sightings"][games] = 0
        read_state(ram, ram, 0.0, games, self.state["sightings"], self.state["state"])


class LateStateObserver(StateObserver):
    """The state, with each object where the picture would lead one to expect it.

    RAM tells of a sudden jump, or a new hammer, before the picture does. A teacher that relied on that would take
    risks that kill its student.
    """

    FRAMES = 2  # that an enemy's move takes to get from RAM into the picture

    def __init__(self, games: int) -> None:
        super().__init__(games)
        self._earlier, self._lag = np.zeros((games, memory.SIZE), np.uint8), 0.0

    def glimpse(self, ram: np.ndarray, games: np.ndarray, lag: float) -> None:
        """Call it when `lag` of a step is still to be played."""
        self._earlier[games], self._lag = ram[games], lag

    def see(self, pictures: np.ndarray, ram: np.ndarray, games: np.ndarray, first: bool) -> None:
        if first:
            super().see(pictures, ram, games, first)
        else:
            read_state(ram, self._earlier, self._lag, games, self.state["sightings"], self.state["state"])


class PictureObserver:
    """An engine's own pictures are no part of a snapshot, so they are stale once one is restored."""

    needs_pictures = True

    def __init__(self, games: int) -> None:
        self.state = self.observation = {"picture": np.zeros((games, palette.HEIGHT, palette.WIDTH), np.uint8)}

    def see(self, pictures: np.ndarray, ram: np.ndarray, games: np.ndarray, first: bool) -> None:
        for index in games:
            self.state["picture"][index] = pictures[index]


def make_observer(view: str, games: int, transform: Transform | None = None) -> Observer:
    makers: dict[str, Callable[[int], Observer]] = {
        **{name: partial(FrameObserver, view=name, transform=transform) for name in FRAME_VIEWS},
        "tiles": partial(TileObserver, transform=transform),
        "state": StateObserver,
        "late_state": LateStateObserver,
        "rgb": PictureObserver,
    }
    return choose("view", view, makers)(games)


def check_takes_transform(view: str) -> None:
    if view not in FRAME_VIEWS:
        raise InputError(f"A transform works on frames, and the {view} view has none. Leave one of them out.")


def transformed(frames: np.ndarray, transform: Transform) -> np.ndarray:
    with blaming("transform", transform):
        result = np.asarray(transform(frames))
    if result.shape != frames.shape or result.dtype != np.uint8:
        raise PartError("transform", transform, f"returned {result.dtype} {result.shape}, not uint8 {frames.shape}.")
    return np.ascontiguousarray(result)


def as_array(observation: Observation) -> np.ndarray:
    """The one array that a network looks at: the frames, lined up if they have a camera; the state; or the screen."""
    if "camera" in observation:
        return line_up(observation["frames"], observation["camera"])
    if "frames" in observation:
        return observation["frames"]
    return observation["state"] if "state" in observation else palette.to_rgb(observation["picture"])

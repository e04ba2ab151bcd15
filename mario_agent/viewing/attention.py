"""What a network attends to: how much its choice depends on each part of its view."""

from typing import NamedTuple

import cv2
import numpy as np
import torch

from mario_agent.agent import Agent
from mario_agent.policies.controllers import Thought
from mario_agent.viewing.canvas import Box
from mario_agent.viewing.sight import object_places
from wrappers import frames, state, tiles
from wrappers.engines.palette import HEIGHT, WIDTH
from wrappers.game import memory

BLUR = 0.025  # of the view's width
COLOR, OPACITY = (255, 0, 200), 230


class Heat(NamedTuple):
    pixels: np.ndarray  # RGBA, to lay over the view
    box: Box | None  # where the view lies on the game's screen, if that is known


class Attention:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._last: tuple[Thought, Heat] | None = None

    def heat(self, thought: Thought, ram: np.ndarray) -> Heat:
        """Worked out once for each decision, however many frames show it."""
        if not self._last or self._last[0] is not thought:
            strength = saliency(self._agent, thought)
            pixels = np.full((*strength.shape, 4), (*COLOR, 0), np.uint8)
            pixels[..., 3] = OPACITY * strength**1.5  # steeply, or the faint noise would veil the picture
            self._last = thought, Heat(pixels, _place_of_view(self._agent.settings.view, strength.shape, ram))
        return self._last[1]


def saliency(agent: Agent, thought: Thought) -> np.ndarray:
    """From 0 to 1 for each pixel of the view: the input times the gradient of the best action's lead over the mean.

    The gradient alone would light up the empty sky, wherever an enemy might have been.
    """
    seen, *others = agent.network.inputs(thought.observation)
    seen = (seen / 255 if seen.dtype == torch.uint8 else seen.clone()).requires_grad_()
    [scores], _ = agent.network(seen, *others)
    lead = scores.max() - scores.mean()
    if lead.requires_grad:  # a user's encoder may cut the gradient off
        lead.backward()
    gradient = (torch.zeros_like(seen) if seen.grad is None else seen.grad * seen.detach())[0].abs().cpu().numpy()
    strength = _on_terrain(gradient, thought.observation["state"][0]) if agent.settings.reads_ram else gradient.sum(0)
    strength = cv2.GaussianBlur(strength, (0, 0), BLUR * strength.shape[1])
    return strength / max(strength.max(), 1e-12)


def _on_terrain(gradient: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """For the state view, in the game's pixels: each cell's gradient, and each object's on a tile at its place."""
    terrain, _, objects = state.split(gradient)
    strength = terrain.sum(axis=0).repeat(memory.TILE, axis=0).repeat(memory.TILE, axis=1)
    half = memory.TILE // 2
    for row, (_, x, y) in zip(objects, object_places(seen), strict=False):
        left, top = max(round(x) - half, 0), max(round(y) - half, 0)
        strength[top : top + memory.TILE, left : left + memory.TILE] += row[: len(state.OBJECT_FIELDS)].sum()
    return strength


def _place_of_view(view: str, shape: tuple[int, ...], ram: np.ndarray) -> Box | None:
    x, y, (rows, columns) = int(ram[memory.SCREEN_X]), int(memory.y_position(ram)), shape
    around_mario = (
        x - frames.BEHIND,
        y - frames.ABOVE,
        columns * frames.COLUMNS_PER_PIXEL,
        rows * frames.ROWS_PER_PIXEL,
    )
    places: dict[str, Box] = {
        "full": (0, 0, WIDTH, HEIGHT),
        "follow": around_mario,
        "steady": around_mario,
        "tiles": (x - float(tiles.focus(ram[None])[0, 0]), memory.FIRST_TILE_Y, tiles.SIDE, tiles.SIDE),
        "state": (x - state.BEHIND, y - state.ABOVE, columns, rows),
    }
    return places.get(view)

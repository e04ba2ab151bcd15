"""Draws the game and, beside it, what the agent sees and thinks. Windows and videos show this same picture."""

import math
from typing import NamedTuple

import numpy as np
import pygame

from mario_agent.agent import Agent
from mario_agent.probability import softmax
from mario_agent.viewing.canvas import ACCENT, BACKGROUND, BAD, DIM, GOOD, TEXT, TRACK, Canvas
from wrappers.actions import BUTTON_NAMES, describe
from wrappers.engines.palette import COLORS, HEIGHT, WIDTH
from wrappers.observations import as_array

SIZE = (768, 512)
PANEL, PANEL_WIDTH = 524, 232
PLAYERS = {"agent": "the agent plays", "person": "you play", "search": "search, not an agent"}
ENDINGS = {"flag": "Cleared", "death": "Died", "stuck": "Stuck", "time": "Out of time"}
WHOLE_GAME_ENDINGS = {"flag": "The princess is saved", "death": "Game over", "time": "Game over"}
_GAME_COLORS, _GRAYS = COLORS.tolist(), [(shade,) * 3 for shade in range(256)]


class Scene(NamedTuple):
    """One moment of a game."""

    picture: np.ndarray
    stage: str
    player: str  # one of PLAYERS
    end: str
    buttons: int
    share_of_area: float
    lives: int | None  # in a whole game
    agent: Agent | None


def draw(surface: pygame.Surface, scene: Scene, status: str) -> None:
    canvas = Canvas(surface, SIZE)
    canvas.image((0, 0, 2 * WIDTH, 2 * HEIGHT), scene.picture, _GAME_COLORS)
    if scene.end:
        words = (ENDINGS if scene.lives is None else WHOLE_GAME_ENDINGS)[scene.end]
        canvas.fill((116, 130, 280, 48), BACKGROUND)
        canvas.text(WIDTH, 154, words, GOOD if scene.end == "flag" else BAD, 34, "center")
    canvas.text(PANEL, 20, scene.stage, size=30)
    canvas.text(PANEL + PANEL_WIDTH, 20, PLAYERS[scene.player], ACCENT, anchor="midright")
    canvas.bar((PANEL, 38, PANEL_WIDTH, 8), scene.share_of_area, GOOD)
    if scene.lives is not None:
        canvas.text(PANEL + 52, 20, f"lives {scene.lives}", DIM)
    for place, (button, name) in enumerate(BUTTON_NAMES.items()):
        held, left = scene.buttons & button, PANEL + place * 39
        canvas.fill((left, 452, 37, 24), ACCENT if held else TRACK)
        canvas.text(left + 18.5, 464, name, BACKGROUND if held else DIM, 17, "center")
    if scene.agent:
        _draw_mind(canvas, scene.agent)
    canvas.text(8, 496, status, DIM, 17)


def _draw_mind(canvas: Canvas, agent: Agent) -> None:
    canvas.text(PANEL, 62, f"What it sees, after {agent.notes.get('steps', 0):,} steps", DIM, 17)
    frames = as_array(agent.observation)[0]
    canvas.image((PANEL, 74, 168, 168), frames[-1], _GRAYS)
    for age, frame in enumerate(frames[-2::-1]):
        canvas.image((PANEL + 178, 74 + 57 * age, 54, 54), frame, _GRAYS)

    scores = agent.scores
    if agent.network.kind == "policy":
        title, shares = "Probability of each action", softmax(scores)
        labels = [f"{share:.0%}" for share in shares]
    else:
        title, shares = (
            "Value of each action",
            0.05 + 0.95 * (scores - scores.min()) / max(np.ptp(scores), 1e-6),
        )
        labels = [f"{score:.2f}" for score in scores]
    canvas.text(PANEL, 262, title, DIM, 17)
    pitch = min(168 / len(scores), 28)
    for action, buttons in enumerate(agent.buttons):
        middle, color = 274 + pitch * (action + 0.5), ACCENT if action == scores.argmax() else DIM
        canvas.text(PANEL, middle, describe(buttons), color, 18)
        canvas.bar((PANEL + 76, middle - 5, 114, 10), float(shares[action]), color)
        canvas.text(PANEL + PANEL_WIDTH, middle, labels[action], color, 18, "midright")


def _columns(count: int) -> int:
    return count if count < 4 else math.ceil(count / max(round(math.sqrt(count / 2)), 2))


def tiled_size(count: int) -> tuple[int, int]:
    return _columns(count) * WIDTH, math.ceil(count / _columns(count)) * HEIGHT


def draw_tiles(surface: pygame.Surface, scenes: list[Scene]) -> None:
    canvas = Canvas(surface, tiled_size(len(scenes)))
    for index, scene in enumerate(scenes):
        row, column = divmod(index, _columns(len(scenes)))
        left, top = column * WIDTH, row * HEIGHT
        canvas.image((left, top, WIDTH, HEIGHT), scene.picture, _GAME_COLORS)
        canvas.fill((left, top, WIDTH, 15), BACKGROUND)
        color = TEXT if not scene.end else GOOD if scene.end == "flag" else BAD
        canvas.text(left + 4, top + 8, f"{scene.stage}  {ENDINGS.get(scene.end, '')}", color)
        canvas.text(left + WIDTH - 4, top + 8, PLAYERS[scene.player], DIM, 17, "midright")

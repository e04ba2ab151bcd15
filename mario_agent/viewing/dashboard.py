"""Draws the game and, beside it, what the agent sees and thinks. Windows and videos show this same picture."""

import math
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pygame

from mario_agent.learning.probability import softmax
from wrappers import game
from wrappers.actions import BUTTON_NAMES, describe
from wrappers.engines.palette import COLORS, HEIGHT, WIDTH

if TYPE_CHECKING:
    from mario_agent.agent import Agent
    from mario_agent.viewing.match import Match

SIZE = (768, 512)
PANEL, PANEL_WIDTH = 524, 232
BACKGROUND, TRACK, DIM, TEXT = (20, 20, 20), (52, 52, 52), (150, 150, 150), (240, 240, 240)
ACCENT, GOOD, BAD = (248, 184, 0), (88, 216, 84), (248, 120, 88)
PLAYERS = {"agent": "the agent plays", "person": "you play", "search": "search, not an agent"}
ENDINGS = {"flag": "Cleared", "death": "Died", "stuck": "Stuck", "time": "Out of time"}
WHOLE_GAME_ENDINGS = {"flag": "The princess is saved", "death": "Game over", "time": "Game over"}
_GAME_COLORS, _GRAYS = COLORS.tolist(), [(shade,) * 3 for shade in range(256)]

Color = tuple[int, int, int]
Box = tuple[float, float, float, float]


@lru_cache(maxsize=16)
def _font(size: int) -> pygame.font.Font:
    pygame.font.init()
    return pygame.font.Font(None, size)


class Canvas:
    """Fits a fixed layout into any surface, drawing at the surface's own resolution so that text stays sharp."""

    def __init__(self, surface: pygame.Surface, size: tuple[int, int]) -> None:
        self._surface = surface
        self._scale = min(surface.width / size[0], surface.height / size[1])
        self._left, self._top = (
            (surface.width - size[0] * self._scale) / 2,
            (surface.height - size[1] * self._scale) / 2,
        )
        surface.fill(BACKGROUND)

    def _place(self, box: Box) -> pygame.Rect:
        x, y, width, height = (value * self._scale for value in box)
        return pygame.Rect(round(self._left + x), round(self._top + y), round(width), round(height))

    def fill(self, box: Box, color: Color) -> None:
        self._surface.fill(color, self._place(box))

    def bar(self, box: Box, share: float, color: Color) -> None:
        self.fill(box, TRACK)
        self.fill((box[0], box[1], box[2] * share, box[3]), color)

    def text(
        self, x: float, y: float, words: str, color: Color = TEXT, size: int = 19, anchor: str = "midleft"
    ) -> None:
        image = _font(max(round(size * self._scale), 4)).render(words, True, color)
        self._surface.blit(image, image.get_rect(**{anchor: self._place((x, y, 0, 0)).topleft}))

    def image(self, box: Box, pixels: np.ndarray, palette: list | None = None) -> None:
        """RGB, or indices into a palette. Scaling repeats pixels and never blurs them."""
        image = pygame.image.frombytes(pixels.tobytes(), (pixels.shape[1], pixels.shape[0]), "P" if palette else "RGB")
        if palette:
            image.set_palette(palette)
        place = self._place(box)
        self._surface.blit(pygame.transform.scale(image, place.size), place)


def draw(surface: pygame.Surface, match: "Match", status: str) -> None:
    canvas = Canvas(surface, SIZE)
    canvas.image((0, 0, 2 * WIDTH, 2 * HEIGHT), match.picture, _GAME_COLORS)
    if match.end:
        words = (WHOLE_GAME_ENDINGS if match.whole_game else ENDINGS)[match.end]
        canvas.fill((116, 130, 280, 48), BACKGROUND)
        canvas.text(WIDTH, 154, words, GOOD if match.end == "flag" else BAD, 34, "center")
    canvas.text(PANEL, 20, match.stage, size=30)
    canvas.text(PANEL + PANEL_WIDTH, 20, PLAYERS[match.player], ACCENT, anchor="midright")
    canvas.bar((PANEL, 38, PANEL_WIDTH, 8), match.share_of_area, GOOD)
    if match.whole_game:
        canvas.text(PANEL + 52, 20, f"lives {(int(match.ram[game.LIVES]) + 1) % 256}", DIM)
    for place, (button, name) in enumerate(BUTTON_NAMES.items()):
        held, left = match.buttons & button, PANEL + place * 39
        canvas.fill((left, 452, 37, 24), ACCENT if held else TRACK)
        canvas.text(left + 18.5, 464, name, BACKGROUND if held else DIM, 17, "center")
    if match.agent:
        _draw_mind(canvas, match.agent)
    canvas.text(8, 496, status, DIM, 17)


def _draw_mind(canvas: Canvas, agent: "Agent") -> None:
    canvas.text(PANEL, 62, f"What it sees, after {agent.notes.get('steps', 0):,} steps", DIM, 17)
    frames = agent.stack.frames[0]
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


def draw_tiles(surface: pygame.Surface, matches: list["Match"]) -> None:
    canvas = Canvas(surface, tiled_size(len(matches)))
    for index, match in enumerate(matches):
        row, column = divmod(index, _columns(len(matches)))
        left, top = column * WIDTH, row * HEIGHT
        canvas.image((left, top, WIDTH, HEIGHT), match.picture, _GAME_COLORS)
        canvas.fill((left, top, WIDTH, 15), BACKGROUND)
        color = TEXT if not match.end else GOOD if match.end == "flag" else BAD
        canvas.text(left + 4, top + 8, f"{match.stage}  {ENDINGS.get(match.end, '')}", color)
        canvas.text(left + WIDTH - 4, top + 8, PLAYERS[match.player], DIM, 17, "midright")

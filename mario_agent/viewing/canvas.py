"""Drawing in a fixed layout, on a surface of any size."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import numpy as np
import pygame
from numpy.typing import ArrayLike

BACKGROUND, TRACK, DIM, TEXT = (20, 20, 20), (52, 52, 52), (150, 150, 150), (240, 240, 240)
ACCENT, GOOD, BAD = (248, 184, 0), (88, 216, 84), (248, 120, 88)
SMALLEST_FONT = 4

Color = tuple[int, int, int]
Box = tuple[float, float, float, float]


@lru_cache(maxsize=64)
def _font(size: int) -> pygame.font.Font:
    pygame.font.init()
    pygame.register_quit(_font.cache_clear)  # a font dies with pygame, which Gymnasium quits as it closes a task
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

    def line(self, points: ArrayLike, color: Color) -> None:
        placed = np.add(np.multiply(points, self._scale), (self._left, self._top)).round().tolist()
        if len(placed) > 1:
            pygame.draw.lines(self._surface, color, False, placed, max(round(2 * self._scale), 1))

    def text(
        self, x: float, y: float, words: str, color: Color = TEXT, size: int = 19, anchor: str = "midleft",
        width: float = math.inf,
    ) -> None:  # fmt: skip
        """Words that are wider than `width` shrink to fit."""
        height = max(round(size * self._scale), SMALLEST_FONT)
        while height > SMALLEST_FONT and _font(height).size(words)[0] > width * self._scale:
            height -= 1
        image = _font(height).render(words, True, color)
        self._surface.blit(image, image.get_rect(**{anchor: self._place((x, y, 0, 0)).topleft}))

    def image(self, box: Box, pixels: np.ndarray, palette: list | None = None) -> None:
        """RGB, or indices into a palette. Scaling repeats pixels and never blurs them."""
        image = pygame.image.frombytes(pixels.tobytes(), (pixels.shape[1], pixels.shape[0]), "P" if palette else "RGB")
        if palette:
            image.set_palette(palette)
        place = self._place(box)
        self._surface.blit(pygame.transform.scale(image, place.size), place)

    def overlay(self, box: Box, pixels: np.ndarray, within: Box) -> None:
        """RGBA, scaled smoothly, and cut off at the edges of `within`."""
        image = pygame.image.frombytes(pixels.tobytes(), (pixels.shape[1], pixels.shape[0]), "RGBA")
        place = self._place(box)
        with self.clipped(within):
            self._surface.blit(pygame.transform.smoothscale(image, place.size), place)

    @contextmanager
    def clipped(self, box: Box) -> Iterator[None]:
        """Meanwhile nothing is drawn outside it."""
        self._surface.set_clip(self._place(box))
        yield
        self._surface.set_clip(None)

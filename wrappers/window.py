"""The window of `render_mode="human"`: the games side by side, at the speed of the real game."""

import math
from collections.abc import Sequence

import numpy as np
import pygame

from wrappers.engines.palette import HEIGHT, WIDTH

MOST_SHOWN = 16


class Window:
    def __init__(self, games: int, steps_per_second: float) -> None:
        shown = min(games, MOST_SHOWN)
        columns = math.ceil(math.sqrt(shown))
        self._corners = [(game % columns * WIDTH, game // columns * HEIGHT) for game in range(shown)]
        self._size = (columns * WIDTH, math.ceil(shown / columns) * HEIGHT)
        self._clock, self._steps_per_second = pygame.time.Clock(), steps_per_second

    def show(self, screens: Sequence[np.ndarray]) -> None:
        surface = pygame.display.get_surface() or self._open()  # a process has one, which another game may have closed
        for screen, corner in zip(screens, self._corners, strict=False):
            surface.blit(pygame.surfarray.make_surface(screen.swapaxes(0, 1)), corner)
        pygame.event.pump()
        self._clock.tick(self._steps_per_second)
        pygame.display.flip()

    def close(self) -> None:
        pygame.display.quit()

    def _open(self) -> pygame.Surface:
        pygame.display.init()
        pygame.display.set_caption("Super Mario Bros.")
        return pygame.display.set_mode(self._size)

"""Several matches side by side."""

import math
from typing import Any

import pygame

from mario_agent.viewing.canvas import BACKGROUND, BAD, DIM, GOOD, TEXT, Canvas
from mario_agent.viewing.dashboard import ENDINGS, GAME_COLORS
from mario_agent.viewing.match import Match
from mario_agent.viewing.show import Show
from wrappers.engines.palette import HEIGHT, WIDTH
from wrappers.practice.routes import Routes


class Tiles(Show):
    """It ends when all of them have."""

    def __init__(self, matches: list[Match]) -> None:
        self._matches, self.fps, count = matches, matches[0].fps, len(matches)
        self._columns = count if count < 4 else math.ceil(count / max(round(math.sqrt(count / 2)), 2))
        self.size = self._columns * WIDTH, math.ceil(count / self._columns) * HEIGHT

    def restart(self, next_stage: bool = False) -> None:
        self.end = ""
        for match in self._matches:
            match.restart()

    def advance(self, keyboard: int | None = None) -> None:
        for match in self._matches:
            if not match.end:
                match.advance()
        self.end = "over" if all(match.end for match in self._matches) else ""

    def close(self) -> None:
        for match in self._matches:
            match.close()

    def draw(self, surface: pygame.Surface, status: str = "") -> None:
        canvas = Canvas(surface, self.size)
        for index, match in enumerate(self._matches):
            scene, (row, column) = match.scene(), divmod(index, self._columns)
            left, top = column * WIDTH, row * HEIGHT
            canvas.image((left, top, WIDTH, HEIGHT), scene.picture, GAME_COLORS)
            canvas.fill((left, top, WIDTH, 15), BACKGROUND)
            color = TEXT if not scene.end else GOOD if scene.end == "flag" else BAD
            canvas.text(left + 4, top + 8, f"{scene.stage}  {ENDINGS.get(scene.end, '')}", color)
            canvas.text(left + WIDTH - 4, top + 8, scene.label, DIM, 17, "midright", width=140)

    def results(self) -> list[dict[str, Any]]:
        return [result for match in self._matches for result in match.results()]

    def recordings(self) -> Routes:
        return {stage: route for match in self._matches for stage, route in match.recordings().items()}

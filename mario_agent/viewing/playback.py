"""Runs a show for some episodes: unseen, or into a video."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pygame

from mario_agent.viewing.show import Show
from mario_agent.viewing.video import recording

PAUSE = 1  # seconds for which an episode's last frame stays


@contextmanager
def filming(show: Show, video: Path | None) -> Iterator[Callable[[], None]]:
    """Gives a function that adds the show's present frame to the video, if there is one."""
    if not video:
        yield lambda: None
        return
    pixels = np.zeros((show.size[1], show.size[0], 4), np.uint8)  # pygame draws far faster on four bytes a pixel
    surface = pygame.image.frombuffer(pixels.data, show.size, "RGBX")

    def picture() -> np.ndarray:
        show.draw(surface)
        return cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)

    with recording(video, show.size, show.fps) as add:
        yield lambda: add(picture)


def play_through(show: Show, episodes: int, video: Path | None, finished: Callable[[], None]) -> None:
    """As fast as the machine allows. `finished` is called at the end of each episode."""
    with filming(show, video) as shoot:
        for episode in range(episodes):
            if episode:
                show.restart(next_stage=True)
            while not show.end:
                show.advance()
                shoot()
            for _ in range(PAUSE * show.fps):
                shoot()
            finished()

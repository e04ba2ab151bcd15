"""What a window or a video presents."""

from abc import ABC, abstractmethod
from typing import Any

import pygame

from wrappers.practice.routes import Routes


class Show(ABC):
    size: tuple[int, int]
    fps: int
    end = ""  # why the episode ended; empty while it goes on
    note = ""  # what must be said of it, such as that the cartridge is not the usual one
    stage_count = 1  # how many stages, or failures, it goes through in turn
    can_take_over = False  # whether a person may take the controller from an agent
    can_rewind = False
    can_show_attention = False
    shows_attention = False

    @abstractmethod
    def restart(self, next_stage: bool = False) -> None: ...

    @abstractmethod
    def advance(self, keyboard: int | None = None) -> None:
        """One frame. `keyboard` holds a person's buttons while they have control."""

    @abstractmethod
    def draw(self, surface: pygame.Surface, status: str = "") -> None: ...

    @abstractmethod
    def results(self) -> list[dict[str, Any]]: ...

    def recordings(self) -> Routes:
        """The episode's buttons so far."""
        return {}

    def advance_cutscene(self) -> bool:
        """One frame of the scene that the game has just skipped. Returns False if there is none left."""
        return False

    def close(self) -> None:  # noqa: B027
        """End whatever works in the background."""

    def mark(self) -> None:  # noqa: B027 - only a show that can rewind does anything here
        """Call before each frame that may be rewound."""

    def rewind(self) -> None:  # noqa: B027
        """Go back a few frames."""

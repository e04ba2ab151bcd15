"""What a window or a video presents."""

from typing import Any, Protocol

import pygame


class Show(Protocol):
    size: tuple[int, int]
    fps: int
    end: str  # why the episode ended; empty while it goes on
    note: str  # what must be said of it, such as that the cartridge is not the usual one
    stage_count: int  # how many it goes through in turn
    can_take_over: bool  # whether a person may take the controller from an agent

    def restart(self, next_stage: bool = False) -> None: ...

    def advance(self, keyboard: int | None = None) -> None:
        """One frame. `keyboard` holds a person's buttons while they have control."""

    def draw(self, surface: pygame.Surface, status: str = "") -> None: ...

    def results(self) -> list[dict[str, Any]]: ...

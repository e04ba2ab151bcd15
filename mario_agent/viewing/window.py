"""A resizable window that shows every frame at the game's own speed, and listens to the keyboard."""

import os
import time
from collections.abc import Callable

import pygame

from mario_agent.viewing.playback import PAUSE
from mario_agent.viewing.show import Show
from wrappers import actions

CONTROLLER = {
    pygame.K_LEFT: actions.LEFT,
    pygame.K_RIGHT: actions.RIGHT,
    pygame.K_UP: actions.UP,
    pygame.K_DOWN: actions.DOWN,
    pygame.K_x: actions.A,
    pygame.K_z: actions.B,
}
SPEEDS = (0.125, 0.25, 0.5, 1, 2, 4, 8)
KEYS = "Space pause    . step    - + speed    R restart    Esc quit"
PLAYING_KEYS = "    Arrows, X jump, Z run"


def has_display() -> bool:
    """Without one, SDL quietly falls back on a driver that shows nothing."""
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return "SDL_VIDEODRIVER" in os.environ or pygame.display.get_driver() not in ("offscreen", "dummy")


class Window:
    def __init__(self, show: Show, human: bool = False) -> None:
        self._show, self._human = show, human
        self._speed, self._paused, self._open = SPEEDS.index(1), False, True
        self._frames_due, self._frames_since_end = 0.0, 0
        screen = pygame.display.get_desktop_sizes()[0]
        room = 0.9 * min(screen[0] / show.size[0], screen[1] / show.size[1])
        scale = min(room, 1) if room < 1.5 else int(2 * room) / 2  # halves keep the game's doubled pixels whole
        pygame.display.set_caption("mario-agent")
        pygame.display.set_mode((int(show.size[0] * scale), int(show.size[1] * scale)), pygame.RESIZABLE)

    def run(self, episodes: int | None, finished: Callable[[], None]) -> None:
        """Until it is closed, or for this many episodes. `finished` is called at the end of each."""
        show, played, due = self._show, 0, time.perf_counter()
        try:
            while self._open:
                for event in pygame.event.get():
                    self._handle(event)
                self._frames_due += 0 if self._paused else SPEEDS[self._speed]
                while self._frames_due >= 1:
                    self._frames_due -= 1
                    if not show.end:
                        show.advance(self._keyboard() if self._human else None)
                        if show.end:
                            played += 1
                            finished()
                    elif self._frames_since_end < PAUSE * show.fps:
                        self._frames_since_end += 1
                    elif played == episodes:
                        return
                    else:
                        self._restart(next_stage=not self._human or show.end == "flag")
                surface = pygame.display.get_surface()
                assert surface
                show.draw(surface, self._status())
                pygame.display.flip()
                # pygame's own clock rounds to milliseconds, which would run the game 4% fast.
                due = max(due + 1 / show.fps, time.perf_counter() - 0.1)
                time.sleep(max(due - time.perf_counter(), 0))
        finally:
            pygame.display.quit()

    def _restart(self, next_stage: bool) -> None:
        self._show.restart(next_stage)
        self._frames_since_end, self._frames_due = (
            0,
            max(self._frames_due, 1),
        )  # a new episode has no picture yet

    def _handle(self, event: pygame.event.Event) -> None:
        match event.key if event.type == pygame.KEYDOWN else None:
            case pygame.K_ESCAPE | pygame.K_q:
                self._open = False
            case pygame.K_SPACE | pygame.K_p:
                self._paused = not self._paused
            case pygame.K_PERIOD:
                self._paused, self._frames_due = True, 1
            case pygame.K_MINUS | pygame.K_KP_MINUS:
                self._speed = max(self._speed - 1, 0)
            case pygame.K_PLUS | pygame.K_EQUALS | pygame.K_KP_PLUS:
                self._speed = min(self._speed + 1, len(SPEEDS) - 1)
            case pygame.K_r:
                self._restart(next_stage=False)
            case pygame.K_n if self._show.stage_count > 1:
                self._restart(next_stage=True)
            case pygame.K_TAB if self._show.can_take_over:
                self._human = not self._human
        if event.type == pygame.QUIT:
            self._open = False

    def _keyboard(self) -> int:
        pressed = pygame.key.get_pressed()
        return sum(button for key, button in CONTROLLER.items() if pressed[key])

    def _status(self) -> str:
        swap = ("    Tab hand back" if self._human else "    Tab take over") * self._show.can_take_over
        pace = "paused" if self._paused else f"{SPEEDS[self._speed]}x"
        return f"{pace}    {KEYS}{'    N next stage' * (self._show.stage_count > 1)}{swap}{PLAYING_KEYS * self._human}"

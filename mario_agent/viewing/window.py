"""A resizable window that shows every frame at the game's own speed, and listens to the keyboard and gamepads."""

import os
import time
from collections.abc import Callable

import pygame

from mario_agent.viewing.controls import Controls
from mario_agent.viewing.playback import PAUSE
from mario_agent.viewing.show import Show

SPEEDS = (0.125, 0.25, 0.5, 1, 2, 4, 8)
REWIND_EVERY = 2  # frames of the window's, while the key is held
TAP = 10  # frames for which the key may be down and still go back only once


def has_display() -> bool:
    """Without one, SDL quietly falls back on a driver that shows nothing."""
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return "SDL_VIDEODRIVER" in os.environ or pygame.display.get_driver() not in ("offscreen", "dummy")


class Window:
    def __init__(
        self, show: Show, human: bool, episodes: int | None, finished: Callable[[], None], shoot: Callable[[], None]
    ) -> None:
        """It stays open for `episodes`, or until it is closed. `shoot` is called after each frame.

        `finished` is called as it leaves an episode that has ended, since until then that may be rewound.
        """
        self._show, self._human, self._episodes, self._finished, self._shoot = show, human, episodes, finished, shoot
        self._speed, self._paused, self._open = SPEEDS.index(1), False, True
        self._played, self._frames_due, self._frames_since_end, self._frames_rewinding = 0, 0.0, 0, 0
        screen = pygame.display.get_desktop_sizes()[0]
        room = 0.9 * min(screen[0] / show.size[0], screen[1] / show.size[1])
        scale = min(room, 1) if room < 1.5 else int(2 * room) / 2  # halves keep the game's doubled pixels whole
        size = (int(show.size[0] * scale), int(show.size[1] * scale))
        self._window, self._full_screen = pygame.Window("mario-agent", size, resizable=True), False
        self._controls = Controls()

    def run(self) -> None:
        show, due = self._show, time.perf_counter()
        try:
            while self._open:
                for event in pygame.event.get():
                    self._handle(event)
                self._move()
                show.draw(self._window.get_surface(), self._status())
                self._window.flip()
                # pygame's own clock rounds to milliseconds, which would run the game 4% fast.
                due = max(due + 1 / show.fps, time.perf_counter() - 0.1)
                time.sleep(max(due - time.perf_counter(), 0))
        finally:
            self._window.destroy()
            pygame.display.quit()
            self._leave_episode()

    def _move(self) -> None:
        self._frames_rewinding = self._frames_rewinding + 1 if self._controls.rewinding() else 0
        if self._frames_rewinding and self._show.can_rewind:
            if self._frames_rewinding > TAP and self._frames_rewinding % REWIND_EVERY == 0:
                self._rewind()
            return
        self._frames_due += 0 if self._paused else SPEEDS[self._speed]
        while self._frames_due >= 1 and self._open:
            self._frames_due -= 1
            self._next_frame()

    def _next_frame(self) -> None:
        show = self._show
        if show.advance_cutscene():
            self._shoot()
        elif not show.end:
            show.mark()
            show.advance(self._controls.buttons() if self._human else None)
            self._shoot()
        elif self._frames_since_end < PAUSE * show.fps:
            self._frames_since_end += 1
            self._shoot()
        elif self._episodes and self._played + 1 >= self._episodes:
            self._open = False
        else:
            self._restart(next_stage=not self._human or show.end == "flag")

    def _rewind(self) -> None:
        self._show.rewind()
        self._frames_since_end = 0

    def _leave_episode(self) -> None:
        if self._show.end:
            self._played += 1
            self._finished()

    def _restart(self, next_stage: bool) -> None:
        self._leave_episode()
        self._show.restart(next_stage)
        self._frames_since_end = 0
        self._frames_due = max(self._frames_due, 1)  # a new episode has no picture yet

    def _toggle_full_screen(self) -> None:
        self._full_screen = not self._full_screen
        if self._full_screen:
            self._window.set_fullscreen(desktop=True)
        else:
            self._window.set_windowed()

    def _handle(self, event: pygame.event.Event) -> None:
        match self._controls.key_of(event):
            case pygame.K_ESCAPE | pygame.K_q:
                self._open = False
            case pygame.K_SPACE | pygame.K_p:
                self._paused = not self._paused
            case pygame.K_PERIOD:
                self._paused, self._frames_due = True, 1
            case pygame.K_BACKSPACE:
                self._rewind()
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
            case pygame.K_a:
                self._show.shows_attention = not self._show.shows_attention
            case pygame.K_f | pygame.K_F11:
                self._toggle_full_screen()
        if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
            self._open = False

    def _status(self) -> str:
        show, pace = self._show, "paused" if self._paused else f"{SPEEDS[self._speed]}x"
        always = [pace, "Space pause", ". step", "- + speed", "R restart", "F full screen", "Esc quit"]
        sometimes = {
            "Backspace rewind": show.can_rewind,
            "A attention": show.can_show_attention,
            "N next": show.stage_count > 1,
            "Tab hand back" if self._human else "Tab take over": show.can_take_over,
            "Arrows, X jump, Z run": self._human,
        }
        return "    ".join(always) + "\n" + "    ".join(words for words, applies in sometimes.items() if applies)

"""One game, played a frame at a time by an agent, a person or a route."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pygame

from mario_agent.routes import Routes
from mario_agent.viewing import dashboard
from wrappers import game
from wrappers.engines.rom import read_rom
from wrappers.env import REASONS, MarioVectorEnv
from wrappers.game import FRAMES_PER_SECOND

if TYPE_CHECKING:
    from mario_agent.agent import Agent

PATIENCE = 15 * FRAMES_PER_SECOND  # nobody wants to watch the clock run out
_ONLY_GAME = np.array([0])


class Show(Protocol):
    """What a window or a video presents."""

    size: tuple[int, int]
    fps: int
    end: str  # why the episode ended; empty while it goes on

    def restart(self, next_stage: bool = False) -> None: ...

    def advance(self, keyboard: int | None = None) -> None:
        """One frame. `keyboard` holds a person's buttons while they have control."""

    def draw(self, surface: pygame.Surface, status: str = "") -> None: ...

    def results(self) -> list[dict[str, Any]]: ...


class Match:
    size, fps = dashboard.SIZE, FRAMES_PER_SECOND

    def __init__(
        self, stage: str, agent: "Agent | None", routes: Routes, seed: int, engine: str, whole_game: bool,
        rom: Path | None,
    ) -> None:  # fmt: skip
        self.agent, self._routes, self.whole_game = agent, routes, whole_game
        self._envs = MarioVectorEnv(
            stage,
            1,
            engine=engine,
            rom=rom,
            whole_game=whole_game,
            view=agent.settings.view if agent else "follow",
            actions="controller",
            frame_skip=1,
            autoreset=False,
            patience=PATIENCE if agent and not whole_game else None,
        )
        self._envs.np_random = np.random.default_rng(seed)
        self._program = read_rom(rom, self._envs.stages[0].lost_levels)[0]
        self.ram, self.picture = self._envs.engine.ram[0], self._envs.engine.pictures[0]
        self._index = 0
        self.restart()

    def restart(self, next_stage: bool = False) -> None:
        envs = self._envs
        self._index = (self._index + next_stage) % len(envs.stages)
        self._route = self._routes.get(envs.stages[self._index])
        envs.restore(0, envs.starts(0, self._index)[0] if self._route else envs.stage_start(0, self._index))
        if self.agent:
            self.agent.reset()
        self.player = self._played_by = "search" if self._route else "agent" if self.agent else "person"
        self.end, self.buttons, self._wanted, self._frames = "", 0, 0, 0

    def advance(self, keyboard: int | None = None) -> None:
        envs, agent = self._envs, self.agent
        if agent and self._frames % agent.frame_skip == 0:
            if self.player == "person" and self.buttons in agent.buttons:
                agent.action = agent.buttons.index(self.buttons)
            self._wanted = agent.act_on_frame(envs.stack.frames[0, -1])
        if self._route:
            buttons = self._route.buttons[self._frames : self._frames + 1] or b"\0"
        elif keyboard is not None or not agent:
            self.player, envs.stuck.state[0] = "person", 0
            self._played_by = "agent and person" if agent else "person"
            buttons = bytes([keyboard or 0])
        else:
            self.player = "agent"
            buttons = envs.sticky.press(np.array([self._wanted], np.uint8), envs.np_random).tobytes()
        self.buttons = buttons[0]
        self.end = str(REASONS[envs.play(_ONLY_GAME, np.array([[self.buttons]], np.uint8))[1][0]])
        self._frames += 1

    @property
    def stage(self) -> str:
        stage = self._envs.stages[self._index]
        return f"{self.ram[game.WORLD] + 1}-{self.ram[game.LEVEL] + 1}" if self.whole_game else str(stage)

    @property
    def share_of_area(self) -> float:
        return min(int(game.x_position(self.ram)) / game.area_length(self.ram, self._program), 1.0)

    def draw(self, surface: pygame.Surface, status: str = "") -> None:
        dashboard.draw(surface, self, status)

    def results(self) -> list[dict[str, Any]]:
        seconds = round(self._frames / self.fps, 1)
        return [{"stage": self.stage, "player": self._played_by, "end": self.end, "seconds": seconds}]


class Tiles:
    """Several matches side by side. It ends when all of them have."""

    fps = FRAMES_PER_SECOND

    def __init__(self, matches: list[Match]) -> None:
        self._matches, self.size, self.end = matches, dashboard.tiled_size(len(matches)), ""

    def restart(self, next_stage: bool = False) -> None:
        self.end = ""
        for match in self._matches:
            match.restart()

    def advance(self, keyboard: int | None = None) -> None:
        for match in self._matches:
            if not match.end:
                match.advance()
        self.end = "over" if all(match.end for match in self._matches) else ""

    def draw(self, surface: pygame.Surface, status: str = "") -> None:
        dashboard.draw_tiles(surface, self._matches)

    def results(self) -> list[dict[str, Any]]:
        return [result for match in self._matches for result in match.results()]

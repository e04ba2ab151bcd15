"""One game, played a frame at a time by an agent, a person or a route."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pygame
from gymnasium.vector import AutoresetMode

from mario_agent.agent import Agent
from mario_agent.policies import Decision
from mario_agent.policies.controllers import AgentAtTheController, Person, Recording
from mario_agent.stepping import Stepper
from mario_agent.viewing import dashboard
from wrappers.game import memory
from wrappers.game.cartridges import Cartridge
from wrappers.game.stages import Stage
from wrappers.make import make_vec
from wrappers.noise import MAX_IDLE_FRAMES
from wrappers.observations import Observation
from wrappers.practice.routes import Routes
from wrappers.stuck import StuckDetector

PATIENCE = 15  # seconds. Nobody wants to watch the clock run out


class Match:
    size, note = dashboard.SIZE, ""

    def __init__(
        self, stages: Sequence[Stage], cartridge: Cartridge, agent: Agent | None, routes: Routes, seed: int,
        engine: str, whole_game: bool,
    ) -> None:  # fmt: skip
        self._agent, self._routes, self._cartridge, self._whole_game = agent, routes, cartridge, whole_game
        self.fps, self.stage_count, self.can_take_over = cartridge.frames_per_second, len(stages), bool(agent)
        # The noise and the stuck rule are for the agent alone, so the environment has neither.
        self._envs = make_vec(
            [str(stage) for stage in stages],
            num_envs=1,
            engine=engine,
            rom=cartridge.path,
            whole_game=whole_game,
            view="rgb",
            named=True,
            copy=False,
            actions="controller",
            frame_skip=1,
            sticky=0,
            max_idle_frames=0 if routes else MAX_IDLE_FRAMES,
            patience=None,
            autoreset_mode=AutoresetMode.DISABLED,
        )
        self._random = self._envs.np_random = np.random.default_rng(seed)
        self._simulator, self._index = self._envs.simulator, 0
        self.restart()

    def restart(self, next_stage: bool = False) -> None:
        self._index = (self._index + next_stage) % self.stage_count
        self._envs.reset(options={"stage": [self._index]})
        route, agent = self._routes.get(self._envs.stages[self._index]), self._agent
        self._recording = Recording(route.buttons) if route else None
        self._autopilot = AgentAtTheController(agent, self._simulator, self._random) if agent else None
        self._person = Person()
        self._player = self._played_by = "search" if route else "agent" if agent else "person"
        self._steps, self.end = Stepper(self._envs).play(self._decide), ""
        self._stuck = StuckDetector(1, PATIENCE * self.fps if agent and not self._whole_game else None)

    def advance(self, keyboard: int | None = None) -> None:
        if self._autopilot:
            self._player = "agent" if keyboard is None else "person"
            self._played_by = self._played_by if keyboard is None else "agent and person"
        self._person.buttons = keyboard or 0
        before = self._simulator.progress.distance.copy()
        info = next(self._steps).info
        moved_on = (info["distance"] > before) | (self._player == "person")
        _, [stuck] = self._stuck.update(self._simulator.ram, moved_on)
        self.end = str(info["reason"][0]) or ("stuck" if stuck else "")

    def _decide(self, observation: Observation) -> Decision:
        if self._recording:
            return self._recording(observation)
        if self._autopilot and self._player == "agent":
            return self._autopilot(observation)
        if self._autopilot:
            self._autopilot.look_on(observation)
        return self._person(observation)

    def scene(self) -> dashboard.Scene:
        ram = self._simulator.ram[0]
        stage = self._envs.stages[self._index]
        if self._whole_game:
            stage = stage._replace(world=int(ram[memory.WORLD]) + 1, level=int(ram[memory.LEVEL]) + 1)
        return dashboard.Scene(
            picture=self._simulator.observe()["picture"][0],
            stage=str(stage),
            player=self._player,
            end=self.end,
            buttons=int(self._simulator.held[0]),
            share_of_area=min(int(memory.x_position(ram)) / memory.area_length(ram, self._cartridge.program), 1.0),
            lives=(int(ram[memory.LIVES]) + 1) % 256 if self._whole_game else None,
            agent=self._agent,
        )

    def draw(self, surface: pygame.Surface, status: str = "") -> None:
        dashboard.draw(surface, self.scene(), status)

    def results(self) -> list[dict[str, Any]]:
        seconds = round(int(self._simulator.steps[0]) / self.fps, 1)
        return [{"stage": self.scene().stage, "player": self._played_by, "end": self.end, "seconds": seconds}]


class Tiles:
    """Several matches side by side. It ends when all of them have."""

    note, stage_count, can_take_over = "", 1, False

    def __init__(self, matches: list[Match]) -> None:
        self._matches, self.size, self.fps, self.end = matches, dashboard.tiled_size(len(matches)), matches[0].fps, ""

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
        dashboard.draw_tiles(surface, [match.scene() for match in self._matches])

    def results(self) -> list[dict[str, Any]]:
        return [result for match in self._matches for result in match.results()]

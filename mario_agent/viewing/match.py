"""One game, played a frame at a time by an agent, a person or a recording."""

from collections import deque
from collections.abc import Iterator, Sequence
from copy import deepcopy
from threading import Event
from typing import Any, NamedTuple

import numpy as np
import pygame
from gymnasium.vector import AutoresetMode

from mario_agent.agent import Agent
from mario_agent.formats.routes import AGENT, BOTH, PERSON
from mario_agent.policies import Decision
from mario_agent.policies.controllers import AgentAtTheController, Person, Recording
from mario_agent.stepping import Stepper
from mario_agent.viewing import dashboard
from mario_agent.viewing.attention import Attention
from mario_agent.viewing.cutscenes import cutscene
from mario_agent.viewing.head_start import LookAheadAtTheController
from mario_agent.viewing.show import Show
from wrappers.game import memory
from wrappers.game.cartridges import Cartridge
from wrappers.game.causes import CauseFinder
from wrappers.game.ends import End
from wrappers.game.stages import Stage
from wrappers.make import make_vec
from wrappers.observations import Observation
from wrappers.practice.routes import Route, Routes
from wrappers.simulator import Snapshot
from wrappers.stuck import StuckDetector

PATIENCE = 15  # seconds. Nobody wants to watch the clock run out
LEAD_IN = 4  # seconds of a failure that are shown
WARM_UP = 3  # seconds before those, for which the agent looks on to fill its frame stack and its plot
MARK_EVERY, MARKS = 4, 400  # frames, and how many of those marks rewinding can go back through


class Entry(NamedTuple):
    """One episode on the program. With a route and an agent too, it is a failure of that agent's."""

    stage: Stage
    route: Route | None = None


class Account:
    """What an episode has come to, beside the game's own state."""

    def __init__(self, patience: int | None, whole_game: bool) -> None:
        self.pressed = bytearray()
        self.players: set[str] = set()
        self.stuck, self.causes = StuckDetector(1, patience), CauseFinder(1, whole_game)


class _Mark(NamedTuple):
    game: Snapshot
    random: Any
    account: Account
    autopilot: tuple[Any, ...] | None


class Match(Show):
    size, can_rewind = dashboard.SIZE, True

    def __init__(
        self, program: Sequence[Entry], cartridge: Cartridge, agent: Agent | None, seed: int, engine: str,
        whole_game: bool, look_ahead: bool = False,
    ) -> None:  # fmt: skip
        self._look_ahead, self._closed = look_ahead, Event()
        self._program, self._agent, self._cartridge, self._whole_game = program, agent, cartridge, whole_game
        self.fps, self.stage_count = cartridge.frames_per_second, len(program)
        self.can_take_over, self.can_show_attention = bool(agent and not program[0].route), bool(agent)
        self._attention = Attention(agent) if agent else None
        # The noise and the stuck rule are for the agent alone, so the environment has neither.
        self._envs = make_vec(
            [str(entry.stage) for entry in program],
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
            patience=None,
            autoreset_mode=AutoresetMode.DISABLED,
        )
        self._random = self._envs.np_random = np.random.default_rng(seed)
        self._simulator, self._index, self._person = self._envs.simulator, 0, Person()
        self._marks: deque[_Mark] = deque(maxlen=MARKS)
        self._autopilot: AgentAtTheController | None = None
        self._cutscene: Iterator[np.ndarray] = iter(())
        self._cutscene_picture: np.ndarray | None = None
        self.restart()

    def restart(self, next_stage: bool = False) -> None:
        self._index = (self._index + next_stage) % self.stage_count
        self._stage, self._route = self._program[self._index]
        agent, route = self._agent, self._route
        self._begin()
        self._marks.clear()
        self._player = route.made_by if route else AGENT if agent else PERSON
        may_give_up = self.can_take_over and not (self._whole_game or self._look_ahead)
        self._account = Account(PATIENCE * self.fps if may_give_up else None, self._whole_game)
        self._recording = Recording(route.buttons, self._simulator) if route else None
        self._autopilot = None
        if route:
            starts = self._envs.starts.after_idling(self._envs.stages.index(self._stage))
            self._simulator.restore(0, starts[route.idle_frames])
        if agent:
            self._skip_to(LEAD_IN + WARM_UP)
            self._autopilot = self._seat(agent)
            self._skip_to(LEAD_IN)

    def close(self) -> None:
        self._closed.set()

    def advance(self, keyboard: int | None = None) -> None:
        simulator, account = self._simulator, self._account
        if self.can_take_over:
            self._player = AGENT if keyboard is None else PERSON
        self._person.buttons = keyboard or 0
        console, before = simulator.engine.state.copy(), simulator.facts()
        info = next(self._steps).info
        account.pressed.append(simulator.held[0])
        account.players.add(self._player)

        moved_on = (info["distance"] > before["distance"]) | (self._player == PERSON)
        _, [stuck] = account.stuck.update(simulator.ram, moved_on)
        self.end = str(info["reason"][0]) or ("stuck" if stuck else "")
        if not self.end and self._route and self._recording and not self._recording.frames_left:
            self.end = "stuck" if self._route.end == "stuck" else "stopped"
        account.causes.observe(simulator.ram, np.array([End.STUCK]) if self.end == "stuck" else info["end"])

        self._cutscene, self._cutscene_picture = iter(()), None
        if self._was_cut(before, info):
            self._cutscene = cutscene(simulator.setup, console, account.pressed[-1])

    def advance_cutscene(self) -> bool:
        picture = next(self._cutscene, None)
        if picture is not None:
            self._cutscene_picture = picture
        return picture is not None

    def mark(self) -> None:
        simulator = self._simulator
        if simulator.steps[0] and (simulator.steps[0] % MARK_EVERY == 0 or not self._marks):
            autopilot = self._autopilot.snapshot() if self._autopilot else None
            random, account = self._random.bit_generator.state, deepcopy(self._account)
            self._marks.append(_Mark(simulator.snapshot(0), random, account, autopilot))

    def rewind(self) -> None:
        """The noise goes back too, so an agent plays on exactly as it did: rewinding gives it no second try."""
        if not self._marks:
            return
        mark = self._marks.pop()
        self._begin()
        self._simulator.restore(0, mark.game)
        self._random.bit_generator.state, self._account = mark.random, mark.account
        if self._autopilot and mark.autopilot:
            self._autopilot.restore(mark.autopilot)

    def scene(self) -> dashboard.Scene:
        ram, stage = self._simulator.ram[0], self._stage
        if self._whole_game:
            stage = stage._replace(world=int(ram[memory.WORLD]) + 1, level=int(ram[memory.LEVEL]) + 1)
        thought = self._autopilot.thought if self._autopilot else None
        live, [failures] = self._cutscene_picture is None, self._account.causes.failures
        attention = self._attention if self.shows_attention and live else None
        return dashboard.Scene(
            picture=self._simulator.observe()["picture"][0]
            if self._cutscene_picture is None
            else self._cutscene_picture,
            stage=str(stage),
            label=dashboard.label(self._player, self._reads_ram, self._looks_ahead, recorded=bool(self._route)),
            end=self.end,
            cause=failures[-1].cause if failures and self.end not in ("", "flag") else None,
            buttons=int(self._simulator.held[0]) if live else 0,
            share_of_area=min(int(memory.x_position(ram)) / memory.area_length(ram, self._cartridge.program), 1.0),
            lives=(int(ram[memory.LIVES]) + 1) % 256 if self._whole_game else None,
            scroll=memory.scroll(ram) if live else None,
            agent=self._agent,
            thought=thought,
            heat=attention.heat(thought, ram) if attention and thought else None,
        )

    def draw(self, surface: pygame.Surface, status: str = "") -> None:
        dashboard.draw(surface, self.scene(), status)

    def results(self) -> list[dict[str, Any]]:
        scene, seconds = self.scene(), round(int(self._simulator.steps[0]) / self.fps, 1)
        who = {"player": self._played_by, "reads_ram": self._reads_ram, "look_ahead": self._looks_ahead}
        return [{"stage": scene.stage, **who, "end": self.end, "cause": scene.cause, "seconds": seconds}]

    def recordings(self) -> Routes:
        if not self._account.pressed:
            return {}
        idle_frames = int(self._simulator.idle_frames[0])
        route = Route(
            bytes(idle_frames) + self._account.pressed,
            maze=False,
            cartridge=self._cartridge.digest,
            made_by=self._played_by,
            reads_ram=self._reads_ram,
            end=self.end or "stopped",
            idle_frames=idle_frames,
            look_ahead=self._looks_ahead,
        )
        return {self._stage: route}

    @property
    def _played_by(self) -> str:
        players = self._account.players
        return BOTH if len(players) > 1 else next(iter(players), self._player)

    @property
    def _reads_ram(self) -> bool:
        if self._route:
            return bool(self._route.reads_ram)
        return bool(self._agent and self._agent.settings.reads_ram)

    @property
    def _looks_ahead(self) -> bool:
        return bool(self._route.look_ahead) if self._route else self._look_ahead

    def _seat(self, agent: Agent) -> AgentAtTheController:
        if self._route or not self._look_ahead:
            return AgentAtTheController(agent, self._simulator, self._random)
        self.close()  # the last episode's thread
        self._closed = Event()
        return LookAheadAtTheController(
            agent, self._simulator, self._random, lambda: bytes(self._account.pressed), self._closed
        )

    def _begin(self) -> None:
        self._envs.reset(options={"stage": [self._envs.stages.index(self._stage)]})
        self._steps, self.end = Stepper(self._envs).play(self._decide), ""
        self._cutscene, self._cutscene_picture = iter(()), None

    def _skip_to(self, seconds_before_end: int) -> None:
        while self._recording and self._recording.frames_left > seconds_before_end * self.fps and not self.end:
            self.advance()

    def _was_cut(self, before: dict[str, Any], after: dict[str, Any]) -> bool:
        """Whether this frame began a death or a flag. In a whole game, the engine has gone on past it."""
        if self._whole_game:
            lost_a_life = after["life"][0] == (before["life"][0] - 1) % 256
            return bool(lost_a_life or after["stages_cleared"][0] > before["stages_cleared"][0])
        return after["end"][0] in (End.FLAG, End.DEATH, End.TIME)

    def _decide(self, observation: Observation) -> Decision:
        if self._autopilot and self._player == AGENT and not self._recording:
            return self._autopilot(observation)
        if self._autopilot:
            self._autopilot.look_on(observation)
        return (self._recording or self._person)(observation)

"""Look-ahead in a window. One hard decision can take many frames, so a thread plays the episode some seconds early.

The window then presses the same buttons on its own console, which may be nes-py's.
"""

from collections.abc import Callable
from concurrent.futures import wait
from threading import Event
from typing import Any, NamedTuple, cast

import numpy as np

from mario_agent.agent import Agent
from mario_agent.environments import make_envs
from mario_agent.policies import Decision
from mario_agent.policies.controllers import AgentAtTheController, press
from mario_agent.policies.look_ahead import LookAhead
from mario_agent.policies.look_ahead.futures import Future
from mario_agent.stepping import Stepper
from wrappers.observations import Observation
from wrappers.practice.search import play_frames
from wrappers.simulator import Simulator
from wrappers.threads import shared_pool
from wrappers.vector import MarioVectorEnv

LEAD = 20  # seconds
DRAWN_FUTURES = 40  # of each look, the last


class Move(NamedTuple):
    action: int
    buttons: bytes  # as they reached the console, one for each frame
    futures: list[Future]


class HeadStart:
    def __init__(self, agent: Agent, shown: Simulator, pressed: bytes, seed: int, closed: Event) -> None:
        """Plays on from the game that is `shown`, whose buttons so far have been `pressed`."""
        setup = shown.setup
        options: dict[str, Any] = {"stage": str(setup.stages[shown.stage[0]]), "rom": setup.cartridge.path}
        options |= {"whole_game": setup.whole_game, "max_idle_frames": 0, "patience": None}
        envs = cast(MarioVectorEnv, make_envs(agent.settings, agent.parts, 1, autoreset=False, **options))
        envs.reset(seed=seed)
        if list(play_frames(envs.simulator.engine, bytes(int(shown.idle_frames[0])) + pressed, draw=True)):
            envs.simulator.begin(0, stage=0)
        envs.simulator.held[0], envs.simulator.previous_action[0] = shown.held[0], agent.action

        self._policy = LookAhead(agent.network, envs, seed, closed.is_set)
        self._envs, self._steps, self._closed = envs, Stepper(envs).play(self._policy), closed
        self._first_frame, self._frame_skip = len(pressed), agent.frame_skip
        self._moves: list[Move] = []  # all of them, for rewinding
        self._lead = self._wanted = LEAD * setup.cartridge.frames_per_second // agent.frame_skip
        self._job = shared_pool().submit(self._play)

    def move_at(self, frame: int) -> Move:
        """Waits, if the thread has not got that far."""
        step = (frame - self._first_frame) // self._frame_skip
        self._wanted = step + self._lead
        if self._job.done() and len(self._moves) < step + self._lead // 2:
            self._job.result()
            self._job = shared_pool().submit(self._play)
        while len(self._moves) <= step and not self._job.done():
            wait([self._job], timeout=0.002)
        if len(self._moves) <= step:
            self._job.result()  # which raises whatever stopped it
        return self._moves[step]

    def _play(self) -> None:
        while len(self._moves) < self._wanted and self._envs.playing[0] and not self._closed.is_set():
            step, futures = next(self._steps), self._policy.planners[0].futures[-DRAWN_FUTURES:]
            self._moves.append(Move(int(step.decision["action"][0]), step.info["buttons"][0].tobytes(), futures))


class LookAheadAtTheController(AgentAtTheController):
    """The agent still looks at each step, for its panel. The buttons come from the head start."""

    def __init__(
        self, agent: Agent, simulator: Simulator, random: np.random.Generator, pressed: Callable[[], bytes],
        closed: Event,
    ) -> None:  # fmt: skip
        super().__init__(agent, simulator, random)
        self._pressed, self._closed = pressed, closed
        self._head_start: HeadStart | None = None

    def __call__(self, observation: Observation) -> Decision:
        agent, frame = self._agent, int(self._simulator.steps[0])
        if frame % agent.frame_skip == 0 and not self._head_start:
            seed = int(self._random.integers(1 << 62))
            self._head_start = HeadStart(agent, self._simulator, self._pressed(), seed, self._closed)
        alone = super().__call__(observation)
        if not (self._head_start and self.thought):  # a person has handed back in the middle of a step
            return alone
        move = self._head_start.move_at(frame)
        if frame % agent.frame_skip == 0:
            agent.action, self.thought = move.action, self.thought._replace(action=move.action, futures=move.futures)
        return press(move.buttons[frame % agent.frame_skip])

    def look_on(self, observation: Observation) -> None:
        self._head_start = None  # the game is going another way
        super().look_on(observation)

    def snapshot(self) -> tuple[Any, ...]:
        return super().snapshot(), self._head_start

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        remembered, self._head_start = snapshot
        super().restore(remembered)

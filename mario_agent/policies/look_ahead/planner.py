"""Keeps a plan for one game, watches its futures, and improves it when one of them is lost or gets nowhere."""

import math
from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

import numpy as np

from mario_agent.policies.look_ahead.detours import Scout
from mario_agent.policies.look_ahead.futures import COPIES, Copies, Future, Origin, draw_luck
from mario_agent.policies.look_ahead.plans import TRUST_THE_NETWORK, Plan, first_steps, vary
from wrappers.game import memory
from wrappers.game.progress import Progress
from wrappers.game.trails import Trail
from wrappers.stuck import StuckDetector
from wrappers.vector import MarioVectorEnv

TRIALS = 8  # futures by which a plan is judged
ROUNDS = 4  # of improvement in one decision, at most
DARING, MOST_DARING = 0.1, 0.9  # the risk of death that it takes sooner than stand still: at first, and in the end
# In steps.
LOOK_EVERY = 6  # while the game goes as one of its futures did
UNLUCKY = 2 * LOOK_EVERY  # in which the worst slips are tried: so at each step twice, and once well before it
SOON = 14  # a death further off gets one round only, unless most futures meet it
PATIENCE = 20  # without progress, before it searches wider. Three times that, if its futures still promise some
RESTLESS = 200  # without progress, that raise its daring by 1
# In pixels.
REACH = 100  # progress beyond this adds less and less to a future's worth
STANDING_STILL, LAGGING = 8, 32

_ONLY = np.array([0])


class Tried(NamedTuple):
    plan: Plan
    futures: list[Future]

    @property
    def trouble(self) -> int | None:
        """The first step at which one of them is lost."""
        return min((len(future.path) for future in self.futures if future.lost), default=None)

    @property
    def losses(self) -> int:
        return sum(future.lost for future in self.futures)

    @property
    def gained(self) -> float:
        return fmean(future.gained for future in self.futures)


def worth(future: Future, daring: float) -> float:
    """From 0 to 1."""
    if future.lost:
        return 0.001 * len(future.path)  # a later death leaves more time to find a way out
    return 1 - daring * math.exp(-future.gained / REACH)


class Planner:
    """For one life in one stage."""

    def __init__(
        self, envs: MarioVectorEnv, game: int, copies: Copies, random: np.random.Generator, stop: Callable[[], bool]
    ) -> None:
        self._simulator, self._game, self._buttons = envs.simulator, game, envs.controller.buttons
        self._copies, self._random, self._scout = copies, random, Scout(envs.controller, random, stop)
        self._ram = self._simulator.ram[game : game + 1]
        self._made_for = self._stage_and_lives()
        self.futures: list[Future] = []  # all those of its latest look
        self._follow(TRUST_THE_NETWORK, trail=None)

    def _follow(self, plan: Plan, trail: Trail | None) -> None:
        self._plan, self._trail = plan, trail
        self._expected: list[np.ndarray] = []  # the coming steps of the safe futures that have held true so far
        self._stuck, self._progress = StuckDetector(1, None), Progress(1, [trail])
        if trail:
            self._progress.begin(0, self._ram[0])
        else:
            self._progress.state[0] = self._simulator.progress.state[self._game]

    def is_outdated(self) -> bool:
        return not self._simulator.steps[self._game] or self._stage_and_lives() != self._made_for

    def decide(self) -> int:
        """An action, or NETWORK. Call it once a step."""
        gained, [strayed] = self._progress.update(self._ram, _ONLY, _ONLY)
        self._stuck.update(self._ram, gained)
        if self._trail and (strayed or self._trail_left() <= 0):
            self._follow(TRUST_THE_NETWORK, trail=None)

        place = [self._progress.x[0], memory.y_position(self._ram[0])]
        self._expected = [path[1:] for path in self._expected if len(path) > 1 and path[0].tolist() == place]
        if self._ram[0, memory.PLAYER_STATE] != memory.IN_CONTROL:
            self.futures = []
        elif not self._expected and self._has_stalled(self._look()):
            self._follow(*self._scout.find_detour(self._simulator, self._game) or (TRUST_THE_NETWORK, None))
            self._look()
        [action], self._plan = first_steps(self._plan, 1), self._plan[1:]
        return int(action)

    def _look(self) -> Tried:
        """Try the plan, and keep the best that can be made of it."""
        self.futures = []
        origin = Origin(self._simulator.snapshot(self._game), self._trail, self._progress.state[0])
        [best] = self._try(origin, [self._plan], self._fresh_luck())
        for done in range(ROUNDS):
            lagging = self._trail and best.gained < min(LAGGING, self._trail_left())
            urgent = best.trouble and (best.trouble <= SOON or best.losses > TRIALS // 2)
            if not (urgent or (not done and (best.trouble or lagging))):
                break
            best = self._improve(origin, best)
        trusted_for = LOOK_EVERY if not best.trouble else 2 if best.trouble > SOON else 1
        self._plan = best.plan
        self._expected = [future.path[:trusted_for] for future in best.futures if not future.lost]
        return best

    def _improve(self, origin: Origin, best: Tried) -> Tried:
        """Many variants meet the luck of the plan's worst future. That proves little, so the best are tried afresh."""
        worst = min(best.futures, key=self._worth)
        variants = [vary(best.plan, worst.actions, self._buttons, self._random) for _ in range(COPIES)]
        if len(best.plan):
            variants[0] = TRUST_THE_NETWORK
        leaders = sorted(self._try(origin, variants, worst.luck[None]), key=self._score, reverse=True)[
            : COPIES // TRIALS
        ]
        finalists = [each.plan for each in leaders if self._score(each) > self._score(best)]
        return max([best, *self._try(origin, finalists, self._fresh_luck())], key=self._score)

    def _try(self, origin: Origin, plans: list[Plan], luck: np.ndarray) -> list[Tried]:
        futures, times = self._copies.play(origin, plans, luck) if plans else [], len(luck)
        self.futures += futures
        return [Tried(plan, futures[place * times : (place + 1) * times]) for place, plan in enumerate(plans)]

    def _fresh_luck(self) -> np.ndarray:
        return draw_luck(TRIALS, UNLUCKY, self._random)

    def _worth(self, future: Future) -> float:
        return worth(future, daring=min(DARING + self._simulator.stuck.state[self._game] / RESTLESS, MOST_DARING))

    def _score(self, tried: Tried) -> float:
        return fmean(map(self._worth, tried.futures))

    def _has_stalled(self, best: Tried) -> bool:
        return bool(self._stuck.state[0] > PATIENCE * (1 if best.gained < STANDING_STILL else 3))

    def _trail_left(self) -> int:
        return self._trail.length - int(self._progress.distance[0]) if self._trail else 0

    def _stage_and_lives(self) -> tuple[int, int]:
        return int(memory.stage_number(self._ram[0])), int(self._ram[0, memory.LIVES])

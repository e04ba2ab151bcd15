"""When no short look makes progress, the route search finds a way past the place, from where Mario stands."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mario_agent.policies.look_ahead.plans import Plan
from wrappers.controller import Controller
from wrappers.engines import make_engine
from wrappers.game.trails import Trail
from wrappers.practice.search import GAMES, Quest, find_way, trail_along
from wrappers.simulator import Simulator

BEYOND = 192  # pixels of new ground that a detour must reach
FIRST_ROUNDS, MOST_ROUNDS = 150, 2400  # each search that fails doubles the next one's


class Detour(NamedTuple):
    plan: Plan  # it works if no button sticks
    trail: Trail  # where it goes, to be followed when one does


class Scout:
    def __init__(self, controller: Controller, random: np.random.Generator, stop: Callable[[], bool]) -> None:
        self._controller, self._random, self._stop = controller, random, stop
        self._rounds = FIRST_ROUNDS

    def find_detour(self, simulator: Simulator, game: int) -> Detour | None:
        if self._rounds > MOST_ROUNDS:  # it has given up
            return None
        engine, progress = make_engine(simulator.setup.engine, GAMES, simulator.setup.cartridge), simulator.progress
        goal = progress.furthest(game) - progress.x[game] + BEYOND
        quest = Quest(simulator.engine.state[[game]], self._controller, goal)
        way = find_way(engine, quest, self._rounds, self._random, self._stop)
        if not way:
            self._rounds *= 2
            return None
        buttons = self._controller.buttons.tolist()
        return Detour(np.array([buttons.index(pressed) for pressed in way.path]), trail_along(engine, quest, way.path))

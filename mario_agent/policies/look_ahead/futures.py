"""Plays plans out on copies of a game. The copies draw their own sticky buttons, and never see the real game's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mario_agent.networks.network import Network
from mario_agent.policies.look_ahead.plans import HORIZON, NETWORK, Plan, first_steps
from wrappers.controller import Controller
from wrappers.game import memory
from wrappers.game.ends import End
from wrappers.game.progress import Progress, sent_back
from wrappers.game.stages import ALL_STAGES, LOST_STAGES
from wrappers.game.trails import Trail
from wrappers.simulator import Setup, Simulator, Snapshot

COPIES = 16
LONGEST = HORIZON + 12  # steps. A copy that is in mid-air at the horizon plays on, to see how its jump ends
WHOLE_STAGE = 10_000  # pixels that the flag counts for


class Origin(NamedTuple):
    """The moment from which the copies begin."""

    game: Snapshot
    trail: Trail | None  # with one, only moving along it is progress
    progress: np.ndarray  # a row of Progress.state


class Future(NamedTuple):
    path: np.ndarray  # Mario's x and y after each step
    lost: bool
    gained: int  # pixels of progress within the horizon


class Copies:
    def __init__(self, network: Network, setup: Setup, controller: Controller, random: np.random.Generator) -> None:
        """`setup` is the real game's. A copy ends with its stage, even if that is a whole game."""
        stages = LOST_STAGES if setup.cartridge.lost_levels else ALL_STAGES
        self._simulator = Simulator(replace(setup, stages=stages, whole_game=False, patience=None, trails={}), COPIES)
        self._network, self._controller, self._random = network, controller, random

    def play(self, origin: Origin, plans: Sequence[Plan], times: int) -> list[Future]:
        """So many futures for each plan in turn, and at most COPIES in all."""
        actions = np.stack([first_steps(plan, LONGEST) for plan in plans]).repeat(times, axis=0)
        games, ram, luck = np.arange(len(actions)), self._simulator.ram, self._draw_luck(times)
        progress, only_trail = self._begin(origin, len(actions)), np.zeros(COPIES, np.int64)
        paths = np.zeros((COPIES, LONGEST, 2), np.int32)
        steps, gained, lost = np.zeros(COPIES, int), np.zeros(COPIES, int), np.zeros(COPIES, bool)

        for step in range(LONGEST):
            area, x, on_course = progress.area.copy(), progress.x.copy(), ~memory.took_wrong_turn(ram)
            end = self._step(games, actions[games, step], luck[step])
            gained += progress.update(ram, games, only_trail)[0] * (step < HORIZON)
            paths[:, step, 0], paths[:, step, 1] = progress.x, memory.y_position(ram)
            steps[games] += 1

            looped = sent_back(progress, area, x) | (on_course & memory.took_wrong_turn(ram))
            gained[looped], gained[end == End.FLAG] = 0, WHOLE_STAGE
            lost |= (end != End.NONE) & (end != End.FLAG)
            over = looped | (end != End.NONE) | (memory.has_footing(ram) & (step + 1 >= HORIZON))
            games = games[~over[games]]
            if not len(games):
                break
        return [Future(paths[i, : steps[i]], bool(lost[i]), int(gained[i])) for i in range(len(actions))]

    def _begin(self, origin: Origin, count: int) -> Progress:
        simulator, progress = self._simulator, Progress(COPIES, [origin.trail])
        simulator.restore(slice(count), origin.game)
        simulator.stage[:], simulator.step_limit[:] = memory.stage_number(simulator.ram[0]), 0
        progress.state[:] = origin.progress
        return progress

    def _draw_luck(self, times: int) -> np.ndarray:
        """Uniform, (steps, COPIES). A plan's futures get one from each stratum, so no likely slip is missed."""
        shape = (LONGEST, times)
        strata = self._random.permuted(np.broadcast_to(np.arange(times), shape), axis=1)
        return ((strata + self._random.random(shape)) / times)[:, np.arange(COPIES) % times]

    def _step(self, games: np.ndarray, actions: np.ndarray, luck: np.ndarray) -> np.ndarray:
        """Returns every copy's End."""
        simulator, controller, asking = self._simulator, self._controller, actions == NETWORK
        if asking.any():
            seen = {name: array[games[asking]] for name, array in simulator.observe().items()}
            actions[asking] = self._network.predict(seen)[0].argmax(axis=1)
        simulator.previous_action[games] = actions
        buttons = controller.press(simulator.previous_action, simulator.held, controller.draws_for(luck))
        return simulator.play(games, buttons).end

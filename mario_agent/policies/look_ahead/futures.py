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
    actions: np.ndarray  # that were taken, the network's too
    luck: np.ndarray  # its noise, as `draw_luck` gives it
    lost: bool
    gained: int  # pixels of progress within the horizon


def draw_luck(futures: int, unlucky_steps: int, random: np.random.Generator) -> np.ndarray:
    """A number from 0 to 1 for each future and step. The lower it is, the longer the old buttons stick.

    Each step shares its range out evenly among the futures, so that a few of them miss no likely slip. In the first
    steps slips are longer, and one future meets the longest, because no later look would come in time to allow for it.
    """
    strata = random.permuted(np.arange(futures)[:, None].repeat(LONGEST, axis=1), axis=0)
    luck = (strata + random.random(strata.shape)) / futures
    luck[:, :unlucky_steps] = np.where(strata == 0, 0, luck**2)[:, :unlucky_steps]
    return luck


class Copies:
    def __init__(self, network: Network, setup: Setup, controller: Controller) -> None:
        """`setup` is the real game's. A copy ends with its stage, even if that is a whole game."""
        stages = LOST_STAGES if setup.cartridge.lost_levels else ALL_STAGES
        self._simulator = Simulator(replace(setup, stages=stages, whole_game=False, patience=None, trails={}), COPIES)
        self._network, self._controller = network, controller

    def play(self, origin: Origin, plans: Sequence[Plan], luck: np.ndarray) -> list[Future]:
        """Each plan in turn with each row of `luck`: at most COPIES futures in all."""
        actions = np.stack([first_steps(plan, LONGEST) for plan in plans]).repeat(len(luck), axis=0)
        games, ram, luck = np.arange(len(actions)), self._simulator.ram, np.resize(luck, (COPIES, LONGEST))
        progress, only_trail = self._begin(origin, len(actions)), np.zeros(COPIES, np.int64)
        paths = np.zeros((COPIES, LONGEST, 2), np.int32)
        steps, gained, lost = np.zeros(COPIES, int), np.zeros(COPIES, int), np.zeros(COPIES, bool)

        for step in range(LONGEST):
            area, x, on_course = progress.area.copy(), progress.x.copy(), ~memory.took_wrong_turn(ram)
            end = self._step(games, actions[games, step], luck[:, step])
            actions[games, step] = self._simulator.previous_action[games]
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
        return [
            Future(paths[i, :length], actions[i, :length], luck[i], bool(lost[i]), int(gained[i]))
            for i, length in enumerate(steps[: len(actions)])
        ]

    def _begin(self, origin: Origin, count: int) -> Progress:
        simulator, progress = self._simulator, Progress(COPIES, [origin.trail])
        simulator.restore(slice(count), origin.game)
        stage = min(int(memory.stage_number(simulator.ram[0])), len(simulator.setup.stages) - 1)  # glitches pass 8-4
        simulator.stage[:], simulator.step_limit[:] = stage, 0
        progress.state[:] = origin.progress
        return progress

    def _step(self, games: np.ndarray, actions: np.ndarray, luck: np.ndarray) -> np.ndarray:
        """Returns every copy's End."""
        simulator, controller, asking = self._simulator, self._controller, actions == NETWORK
        if asking.any():
            seen = {name: array[games[asking]] for name, array in simulator.observe().items()}
            actions[asking] = self._network.predict(seen)[0].argmax(axis=1)
        simulator.previous_action[games] = actions
        buttons = controller.press(simulator.previous_action, simulator.held, controller.draws_for(luck))
        return simulator.play(games, buttons).end

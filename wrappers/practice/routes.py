"""Routes found by search: finding many at once, and what training takes from them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from wrappers.controller import Controller
from wrappers.engines import Engine, make_engine
from wrappers.game.cartridges import Cartridge
from wrappers.game.ends import End
from wrappers.game.stages import Stage
from wrappers.game.trails import Trail, make_trail
from wrappers.practice.retries import RUN_UP
from wrappers.practice.search import GAMES, Quest, find_way, frames_of, play_frames
from wrappers.simulator import Setup, Simulator, Snapshot
from wrappers.skip import FRAME_SKIP

ROUNDS = 3000  # of the search
START_EVERY = 2  # steps along a route


class Route(NamedTuple):
    """What search found, or a recording of an episode, which need not reach the flag."""

    buttons: bytes  # one for each frame, from the stock environment's reset()
    maze: bool  # whether the game ever sent the search back
    cartridge: str | None = None  # the digest of the one that it was found on, if that is known
    made_by: str = "search"  # or "agent", "person", or "agent and person"
    reads_ram: bool = False  # whether that agent does
    end: str = "flag"  # or "death", "time", "stuck", or "stopped" if it was left unfinished
    idle_frames: int = 0  # how many of the buttons come before the player's first
    look_ahead: bool = False  # whether that agent tried its moves in the emulator first


Routes = dict[Stage, Route]


def play_back(engine: Engine, stage: Stage, buttons: bytes, draw: bool = False) -> Iterator[End]:
    engine.boot(0, stage)
    yield from play_frames(engine, buttons, draw)


def find_route(
    stage: Stage, seed: int, engine_name: str, cartridge: Cartridge, stop: Callable[[], bool]
) -> Route | None:
    engine = make_engine(engine_name, GAMES, cartridge)
    engine.boot(0, stage)
    quest = Quest(engine.state[[0]], Controller("run", FRAME_SKIP, sticky=0))
    way = find_way(engine, quest, ROUNDS, np.random.default_rng([seed, stage.number]), stop)
    if not way:
        return None
    buttons = frames_of(way.path, FRAME_SKIP)
    until_flag = sum(1 for _ in play_back(engine, stage, buttons))
    return Route(buttons[:until_flag], way.maze, cartridge.digest)


def find_routes(
    stages: Iterable[Stage],
    cartridge: Cartridge,
    seed: int = 0,
    cores: int = 1,
    found: Callable[[Stage, Route | None], None] = lambda stage, route: None,
    engine: str = "fast",
) -> Routes:
    """Leaves out stages where the search gave up. `found` hears of each as it is done."""
    routes, stopping = {}, False
    longest_first = sorted(stages, reverse=True)
    with ThreadPoolExecutor(cores) as pool:
        jobs = {
            pool.submit(find_route, stage, seed, engine, cartridge, lambda: stopping): stage for stage in longest_first
        }
        try:
            while jobs:  # with a time limit, or Ctrl-C would not end the wait on Windows
                for job in wait(jobs, timeout=0.1, return_when=FIRST_COMPLETED).done:
                    stage, route = jobs.pop(job), job.result()
                    found(stage, route)
                    if route:
                        routes[stage] = route
        finally:
            stopping = True  # on Ctrl-C
    return dict(sorted(routes.items()))


def is_from(cartridge: Cartridge, stage: Stage, route: Route) -> bool:
    """A route that does not name its cartridge shows it by winning."""
    if route.cartridge:
        return route.cartridge == cartridge.digest
    return End.FLAG in play_back(make_engine("fast", 1, cartridge), stage, route.buttons)


def trails_of(routes: Mapping[Stage, Route], cartridge: Cartridge) -> dict[Stage, Trail]:
    return {stage: _trail(stage, route, cartridge) for stage, route in routes.items()}


@lru_cache(maxsize=64)  # every batch of every check asks for them
def _trail(stage: Stage, route: Route, cartridge: Cartridge) -> Trail:
    engine = make_engine("fast", 1, cartridge)
    return make_trail(np.array([engine.ram[0].copy() for _ in play_back(engine, stage, route.buttons)]), route.maze)


def starts_along(route: Route, start: Snapshot, setup: Setup, controller: Controller) -> list[Snapshot]:
    """Snapshots on a route, with the frames, progress and previous action that playing it from `start` gives."""
    simulator, skip = Simulator(setup, 1), controller.frame_skip
    simulator.restore(0, start)
    actions = {buttons: action for action, buttons in enumerate(controller.buttons.tolist())}
    frames = np.frombuffer(route.buttons, np.uint8)
    starts = []
    for step, first in enumerate(range(0, len(frames) - skip, skip), start=1):
        buttons = frames[None, first : first + skip].copy()
        [end] = simulator.play(np.array([0]), buttons).end
        if end in (End.DEATH, End.TIME):
            break
        simulator.previous_action[0] = actions.get(int(buttons[0, -1]), 0)
        if step % START_EVERY == 0:
            starts.append(simulator.snapshot(0))
    if End.FLAG in play_back(make_engine("fast", 1, setup.cartridge), setup.stages[int(start["stage"])], route.buttons):
        return starts
    return starts[: -RUN_UP // START_EVERY]  # its last moments may be past saving

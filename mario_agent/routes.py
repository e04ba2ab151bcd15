"""Routes found by search: finding many at once, their file, and what training takes from them."""

import json
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import numpy as np

from mario_agent.search import Route, find_route, trail_of
from mario_agent.storage import FORMAT_VERSION, check_version, reading, write_text
from wrappers.engines import make_engine
from wrappers.env import MarioVectorEnv, Snapshot
from wrappers.game import Stage, parse_stages
from wrappers.progress import Trail

Routes = dict[Stage, Route]
START_EVERY = 2  # steps along a route


def find_routes(
    stages: Iterable[Stage],
    seed: int,
    cores: int,
    rom: Path | None = None,
    found: Callable[[Stage, Route | None], None] = lambda stage, route: None,
    engine: str = "fast",
) -> Routes:
    """Leaves out stages where the search gave up. `found` hears of each as it is done."""
    routes, stopping = {}, False
    with ThreadPoolExecutor(cores) as pool:
        # Later stages take longer, so they go first.
        jobs = {
            pool.submit(find_route, stage, seed, engine, rom, lambda: stopping): stage for stage in sorted(stages)[::-1]
        }
        try:
            for job in as_completed(jobs):
                found(jobs[job], route := job.result())
                if route:
                    routes[jobs[job]] = route
        finally:
            stopping = True  # on Ctrl-C
    return dict(sorted(routes.items()))


def save_routes(path: Path, routes: Routes) -> None:
    stages = {str(stage): {"maze": route.maze, "buttons": list(route.buttons)} for stage, route in routes.items()}
    write_text(path, json.dumps({"version": FORMAT_VERSION, "made_by": "search", "stages": stages}))


def load_routes(path: Path) -> Routes:
    with reading(path):
        saved = json.loads(path.read_bytes())
        check_version(saved["version"], path)
        return {
            parse_stages(name)[0]: Route(bytes(list(route["buttons"])), bool(route["maze"]))
            for name, route in saved["stages"].items()
        }


def trails_of(routes: Routes, rom: Path | None) -> dict[Stage, Trail]:
    return {
        stage: trail_of(make_engine("fast", 1, stage.lost_levels, rom), stage, route) for stage, route in routes.items()
    }


def starts_along(route: Route, stage: int, envs: MarioVectorEnv) -> list[Snapshot]:
    """Snapshots on a route, with the frames, progress and previous action that playing it on game 0 gives."""
    envs.restore(0, envs.starts(0, stage)[0])
    actions = {buttons: action for action, buttons in enumerate(envs.buttons.tolist())}
    frames = np.frombuffer(route.buttons, np.uint8)
    starts = []
    for step, first in enumerate(range(0, len(frames) - envs.frame_skip, envs.frame_skip), start=1):
        buttons = frames[None, first : first + envs.frame_skip].copy()
        envs.play(np.array([0]), buttons)
        envs.sticky.state[0], envs.previous_action[0] = buttons[0, -1], actions.get(int(buttons[0, -1]), 0)
        if step % START_EVERY == 0:
            starts.append(envs.snapshot(0))
    return starts

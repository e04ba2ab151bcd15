"""Routes found by search: finding many at once, their file, and what training takes from them."""

import json
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import numpy as np

from mario_agent.config import Settings
from mario_agent.learning.replay import Replay
from mario_agent.search import Route, find_route, trail_of
from mario_agent.storage import FORMAT_VERSION, check_version, reading, write_text
from wrappers.engines import make_engine
from wrappers.env import MarioVectorEnv, Snapshot
from wrappers.game import Stage, parse_stages
from wrappers.progress import Trail

Routes = dict[Stage, Route]
START_EVERY = 6  # steps along a route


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


def walk(route: Route, stage: int, envs: MarioVectorEnv) -> Iterator[int]:
    """Play a route on one game, as if an agent did. Yields at the start and after each step, with its number."""
    envs.restore(0, envs.starts(0, stage)[0])
    actions = {buttons: action for action, buttons in enumerate(envs.buttons.tolist())}
    frames = np.frombuffer(route.buttons, np.uint8)
    yield 0
    for step, first in enumerate(range(0, len(frames) - envs.frame_skip, envs.frame_skip), start=1):
        buttons = frames[None, first : first + envs.frame_skip].copy()
        envs.play(np.array([0]), buttons)
        envs.sticky.state[0], envs.previous_action[0] = buttons[0, -1], actions.get(int(buttons[0, -1]), 0)
        yield step


def starts_along(routes: Routes, envs: MarioVectorEnv) -> dict[int, list[Snapshot]]:
    """Snapshots for each stage of `envs`, with the frames, progress and previous action that playing gives."""
    return {
        index: [envs.snapshot(0) for step in walk(routes[stage], index, envs) if step and step % START_EVERY == 0]
        for index, stage in enumerate(envs.stages)
        if stage in routes
    }


def examples_along(routes: Routes, settings: Settings, rom: Path | None) -> Replay:
    """Every step of the routes, as an agent with these settings would have seen it."""
    envs = MarioVectorEnv(settings.stage, 1, view=settings.view, frame_skip=settings.frame_skip, rom=rom)
    steps, frames = sum(len(route.buttons) for route in routes.values()) // envs.frame_skip, envs.stack.frames
    examples, going = Replay(steps, 1, 1, frames.shape[1:], frames.dtype), np.array([False])
    previous = envs.previous_action.copy()
    for stage, route in routes.items():
        for step in walk(route, envs.stages.index(stage), envs):
            if step:
                examples.add(envs.newest, frames, previous_action=previous, action=envs.previous_action, done=going)
            else:
                examples.begin(frames)
            previous = envs.previous_action.copy()
    return examples

"""A file of routes or of recordings: JSON that maps each stage to its buttons, and says who pressed them."""

import json
from pathlib import Path
from typing import Any

from filelock import FileLock

from mario_agent.formats.storage import FORMAT_VERSION, check_output, check_version, reading, write_text
from wrappers.errors import InputError
from wrappers.game.stages import Stage, parse_stages
from wrappers.noise import MAX_IDLE_FRAMES
from wrappers.practice.routes import Route, Routes

SEARCH, AGENT, PERSON, BOTH = MAKERS = ("search", "agent", "person", "agent and person")
ENDS = ("flag", "death", "time", "stuck", "stopped")


def save_routes(path: Path, routes: Routes) -> None:
    stages = {str(stage): route._asdict() | {"buttons": list(route.buttons)} for stage, route in sorted(routes.items())}
    makers = ", ".join(sorted({route.made_by for route in routes.values()}))
    write_text(path, json.dumps({"version": FORMAT_VERSION, "made_by": makers, "stages": stages}))


def load_routes(path: Path) -> Routes:
    with reading(path):
        saved = json.loads(path.read_bytes())
        check_version(saved["version"], path)
        usual = {"made_by": saved.get("made_by", SEARCH)}
        return {parse_stages(name)[0]: _read_route(usual | route) for name, route in saved["stages"].items()}


def _read_route(saved: dict[str, Any]) -> Route:
    known = {name: saved[name] for name in Route._fields if name in saved}
    route = Route(**known)._replace(buttons=bytes(list(saved["buttons"])), maze=bool(saved["maze"]))
    if route.made_by not in MAKERS or route.end not in ENDS:
        raise ValueError(f"it is by {route.made_by!r:.40} and ends in {route.end!r:.40}")
    if not 0 <= route.idle_frames <= MAX_IDLE_FRAMES or any(route.buttons[: route.idle_frames]):
        raise ValueError("its idle frames are not idle")
    if len(route.buttons) <= route.idle_frames:
        raise ValueError("it has no buttons")
    return route


def add_route(path: Path, stage: Stage, route: Route) -> None:
    """Of two routes for one stage, the shorter stays, and of two recordings, the newer.

    Other processes may be adding to the same file.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        routes = routes_to_add_to(path, recording=route.made_by != SEARCH)
        if route.made_by == SEARCH:
            route = min(route, routes.get(stage, route), key=lambda each: len(each.buttons))
        save_routes(path, routes | {stage: route})


def routes_to_add_to(path: Path, recording: bool) -> Routes:
    """What the file holds so far. Routes and recordings keep to separate files, so that neither replaces the other."""
    check_output(path)
    routes = load_routes(path) if path.exists() else {}
    if any((route.made_by != SEARCH) != recording for route in routes.values()):
        raise InputError(f"{path} holds {'routes from search' if recording else 'recordings'}. Choose another file.")
    return routes

"""A file of routes: JSON that maps each stage to its buttons."""

import json
from pathlib import Path

from filelock import FileLock

from mario_agent.formats.storage import FORMAT_VERSION, check_version, reading, write_text
from wrappers.game.stages import Stage, parse_stages
from wrappers.practice.routes import Route, Routes


def save_routes(path: Path, routes: Routes) -> None:
    stages = {str(stage): route._asdict() | {"buttons": list(route.buttons)} for stage, route in sorted(routes.items())}
    write_text(path, json.dumps({"version": FORMAT_VERSION, "made_by": "search", "stages": stages}))


def load_routes(path: Path) -> Routes:
    with reading(path):
        saved = json.loads(path.read_bytes())
        check_version(saved["version"], path)
        return {
            parse_stages(name)[0]: Route(bytes(list(route["buttons"])), bool(route["maze"]), route.get("cartridge"))
            for name, route in saved["stages"].items()
        }


def add_route(path: Path, stage: Stage, route: Route) -> None:
    """Of two for one stage, the shorter stays. Other processes may be adding to the same file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        routes = load_routes(path) if path.exists() else {}
        routes[stage] = min(route, routes.get(stage, route), key=lambda each: len(each.buttons))
        save_routes(path, routes)

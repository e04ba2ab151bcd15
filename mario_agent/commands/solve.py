"""Search for a route through each stage. A route is a list of buttons found by trial, not an agent's play."""

import time
from pathlib import Path
from typing import Any

from mario_agent import hardware, runs
from mario_agent.commands.common import Everywhere, UserPath, check_writable, quote
from mario_agent.config import Count, Options, Stages, Whole, setting
from wrappers.engines import EngineName
from wrappers.engines.rom import check_engine
from wrappers.game import FRAMES_PER_SECOND, parse_stages


class Search(Options):
    """The search"""

    stage: Stages = setting("1-1", "a stage, a list, or all", metavar="STAGES")
    seed: Whole = setting(0, "seeds the search")
    out: UserPath = setting(
        runs.RUNS / runs.ROUTES, "routes are added to this file; of two, the shorter stays", metavar="FILE"
    )
    engine: EngineName = setting("fast", "the emulator")
    cores: Count | None = setting(None, "processor cores to use; None for all")


class Call(Everywhere, Search):
    pass


GROUPS = (Search, Everywhere)


def run(flags: dict[str, Any]) -> dict[str, Any]:
    started, call = time.monotonic(), Call(**flags)
    stages, out = parse_stages(call.stage), Path(call.out)
    check_engine(call.engine, call.rom, stages[0].lost_levels)
    check_writable(out)

    from mario_agent.routes import find_routes, load_routes, save_routes

    saved = load_routes(out) if out.exists() else {}

    def found(stage: Any, route: Any) -> None:
        if not route:
            print(f"{stage}: no route found. Try another --seed.", flush=True)
            return
        seconds = len(route.buttons) / FRAMES_PER_SECOND
        print(f"{stage}: a route of {seconds:.1f} s{', through a maze' if route.maze else ''}", flush=True)
        saved[stage] = min(route, saved.get(stage, route), key=lambda each: len(each.buttons))
        save_routes(out, dict(sorted(saved.items())))

    routes = find_routes(stages, call.seed, call.cores or hardware.available_cores(), call.rom, found, call.engine)
    seconds = time.monotonic() - started
    print(f"Search found {len(routes)} of {len(stages)} in {seconds:.0f} s.")
    if routes:
        print(f"Watch: mario-agent play --route {quote(out)} --stage {next(iter(routes))}")
    results = {str(stage): {"buttons": list(routes[stage].buttons) if stage in routes else None} for stage in stages}
    return call.finish({"stages": results, "routes": str(out), "seconds": seconds})

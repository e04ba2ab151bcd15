"""Search for a route through each stage. A route is a list of buttons found by trial, not an agent's play."""

import time
from typing import Any

from mario_agent import hardware
from mario_agent.calls import WhichCartridge
from mario_agent.commands.common import Output, quote
from mario_agent.formats import runs
from mario_agent.options import Cores, Options, Stages, UserPath, Whole, setting
from wrappers.engines import EngineName
from wrappers.errors import InputError
from wrappers.game.cartridges import load_cartridge
from wrappers.game.stages import parse_stages


class Search(Options):
    """The search"""

    stage: Stages = setting("1-1", "a stage, a list, or all", metavar="STAGES")
    seed: Whole = setting(0, "seeds the search")
    out: UserPath = setting(
        runs.RUNS / runs.ROUTES, "routes are added to this file; of two, the shorter stays", metavar="FILE"
    )
    engine: EngineName = setting("fast", "the emulator")
    cores: Cores | None = setting(None, "processor cores to use; None for all")


class Call(Output, WhichCartridge, Search):
    pass


GROUPS = (Search, WhichCartridge, Output)


def run(flags: dict[str, Any]) -> dict[str, Any]:
    started, call = time.monotonic(), Call.read(flags)
    stages, out = parse_stages(call.stage), call.out
    cartridge = load_cartridge(call.rom, stages[0].lost_levels)

    from mario_agent.formats.routes import add_route, routes_to_add_to
    from wrappers.practice.routes import find_routes, is_from

    for stage, route in routes_to_add_to(out, recording=False).items():
        if stage in stages and not is_from(cartridge, stage, route):
            raise InputError(f"{out} has a route for {stage} from another cartridge. Choose another --out.")

    def found(stage: Any, route: Any) -> None:
        if not route:
            print(f"{stage}: no route found. Try another --seed.", flush=True)
            return
        add_route(out, stage, route)
        seconds = len(route.buttons) / cartridge.frames_per_second
        print(f"{stage}: a route of {seconds:.1f} s{', through a maze' if route.maze else ''}", flush=True)

    routes = find_routes(stages, cartridge, call.seed, call.cores or hardware.available_cores(), found, call.engine)
    seconds = time.monotonic() - started
    print(f"Search found {len(routes)} of {len(stages)} in {seconds:.0f} s.")
    if routes:
        rom = f" --rom {quote(call.rom)}" if call.rom else ""
        print(f"Watch: mario-agent play --route {quote(out)} --stage {next(iter(routes))}{rom}")
    results = {str(stage): {"buttons": list(routes[stage].buttons) if stage in routes else None} for stage in stages}
    return call.finish({"stages": results, "routes": str(out), "cartridge": cartridge.digest, "seconds": seconds})

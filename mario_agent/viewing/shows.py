"""Chooses the show for an agent, a person or a file of routes."""

from pathlib import Path

from mario_agent.agent import Agent
from mario_agent.calls import Playing
from mario_agent.environments import cartridge_note, find_cartridge
from mario_agent.formats.routes import load_routes
from mario_agent.viewing.match import Match, Tiles
from mario_agent.viewing.show import Show
from mario_agent.viewing.tasks import TaskMatch
from wrappers.errors import InputError
from wrappers.game.cartridges import Cartridge, load_cartridge
from wrappers.game.stages import Stage, parse_stages
from wrappers.practice.routes import Routes, is_from


def make_show(call: Playing, agent: Agent | None, route_file: Path | None = None, tile: bool = False) -> Show:
    if agent and agent.settings.env:
        return TaskMatch(agent, call.seed)
    routes = load_routes(route_file) if route_file else {}
    usual = ",".join(map(str, routes)) if routes else agent.settings.stage if agent else "all"
    names = "1-1" if call.game else call.stage or usual
    stages = parse_stages(names)
    if agent:
        cartridge = find_cartridge(agent.settings, call.rom, names)
    else:
        cartridge = load_cartridge(call.rom, stages[0].lost_levels)
    if route_file:
        _check_routes(routes, route_file, stages, cartridge)

    def match(played: tuple[Stage, ...]) -> Match:
        return Match(played, cartridge, agent and agent.twin(), routes, call.seed, call.engine, call.game)

    show: Show = Tiles([match((stage,)) for stage in stages]) if tile else match(stages)
    show.note = cartridge_note(agent.settings, cartridge) if agent else ""
    return show


def _check_routes(routes: Routes, file: Path, stages: tuple[Stage, ...], cartridge: Cartridge) -> None:
    for stage in stages:
        if stage not in routes:
            raise InputError(f"{file} has no route for {stage}. Find one: mario-agent solve --stage {stage}")
        if not is_from(cartridge, stage, routes[stage]):
            raise InputError(f"The route for {stage} in {file} was not found on {cartridge}. Give its own with --rom.")

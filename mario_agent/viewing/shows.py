"""Chooses the show for an agent, its failures, a person, or a file of routes or recordings."""

import math
from pathlib import Path

from mario_agent import hardware
from mario_agent.agent import Agent
from mario_agent.calls import Playing
from mario_agent.environments import cartridge_note, find_cartridge
from mario_agent.evaluation import failures_of, play_episodes
from mario_agent.formats.routes import AGENT, load_routes
from mario_agent.viewing.match import PATIENCE, Entry, Match
from mario_agent.viewing.show import Show
from mario_agent.viewing.tasks import TaskMatch
from mario_agent.viewing.tiles import Tiles
from wrappers.errors import InputError
from wrappers.game.cartridges import Cartridge, load_cartridge
from wrappers.game.ends import REASONS
from wrappers.game.stages import Stage, parse_stages
from wrappers.practice.routes import Route, Routes, is_from

ROUND = 16  # episodes that are played at a time in the search for failures, or one of each stage
TRIES = 40  # episodes for each failure wanted, before that search gives up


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
    return _present([Entry(stage, routes.get(stage)) for stage in stages], call, agent, cartridge, tile)


def make_failures_show(call: Playing, agent: Agent, wanted: int, tile: bool) -> tuple[Show | None, int]:
    """Plays unseen until it has lost `wanted` episodes. Gives a show of those, if any, and how many it played."""
    names = call.stage or agent.settings.stage
    cartridge, each = find_cartridge(agent.settings, call.rom, names), math.ceil(ROUND / len(parse_stages(names)))
    program: list[Entry] = []
    played = 0
    while len(program) < wanted and played < TRIES * wanted:
        episodes = play_episodes(
            agent,
            each,
            names,
            seed=(call.seed, played),
            cores=hardware.available_cores(),
            batch=ROUND,
            look_ahead=call.look_ahead,
            engine=call.engine,
            rom=cartridge.path,
            patience=PATIENCE * cartridge.frames_per_second // agent.frame_skip,
        )
        played += len(episodes)
        for episode in filter(failures_of, episodes):
            route = Route(
                episode.buttons,
                maze=False,
                made_by=AGENT,
                reads_ram=agent.settings.reads_ram,
                end=str(REASONS[episode.end]),
                idle_frames=episode.facts["idle_frames"],
                look_ahead=call.look_ahead,
            )
            program.append(Entry(parse_stages(episode.stage)[0], route))
    return _present(program[:wanted], call, agent, cartridge, tile) if program else None, played


def _present(program: list[Entry], call: Playing, agent: Agent | None, cartridge: Cartridge, tile: bool) -> Show:
    def match(entries: list[Entry]) -> Match:
        return Match(entries, cartridge, agent and agent.twin(), call.seed, call.engine, call.game, call.look_ahead)

    show = Tiles([match([entry]) for entry in program]) if tile else match(program)
    show.note = cartridge_note(agent.settings, cartridge) if agent else ""
    return show


def _check_routes(routes: Routes, file: Path, stages: tuple[Stage, ...], cartridge: Cartridge) -> None:
    for stage in stages:
        if stage not in routes:
            raise InputError(f"{file} has no route for {stage}. Find one: mario-agent solve --stage {stage}")
        if not is_from(cartridge, stage, routes[stage]):
            raise InputError(f"The route for {stage} in {file} was not found on {cartridge}. Give its own with --rom.")

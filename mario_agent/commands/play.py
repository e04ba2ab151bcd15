"""Watch an agent in a window, record it, or play yourself."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mario_agent import runs
from mario_agent.commands.common import Everywhere, Playing, UserPath, check_writable
from mario_agent.config import Count, Device, Options, setting
from wrappers.errors import InputError
from wrappers.game import parse_stages

if TYPE_CHECKING:
    from mario_agent.agent import Agent
    from mario_agent.viewing.match import Show


class Watching(Options):
    """Watching"""

    episodes: Count | None = setting(None, "stop after this many; a window otherwise plays until it is closed")
    video: UserPath | None = setting(None, "record instead of opening a window", metavar="FILE.mp4|.gif")
    headless: bool = setting(False, "open no window")
    tile: bool = setting(False, "show all the stages at once, side by side")
    follow: bool = setting(False, "pick up a training run's newest weights at each episode")
    human: bool = setting(False, "play yourself, with no agent")
    route: UserPath | None = setting(None, "replay routes that solve found", metavar="FILE")
    device: Device = setting("cpu", "where the network runs")


class Call(Everywhere, Watching, Playing):
    pass


GROUPS = (Playing, Watching, Everywhere)
EXCLUSIVE = {
    "human": ("checkpoint", "video", "headless", "tile", "follow", "route"),
    "route": ("checkpoint", "follow", "game"),
    "tile": ("follow", "game"),
}


def run(flags: dict[str, Any]) -> dict[str, Any]:
    call = Call(**flags)
    _check(call)
    weights = None if call.human or call.route else runs.find_weights(call.checkpoint, newest=call.follow)

    from mario_agent.viewing.playback import play_through
    from mario_agent.viewing.window import Window, has_display

    windowed = not (call.video or call.headless) and has_display()
    if call.human and not windowed:
        raise InputError("--human needs a display, and there is none here.")
    agent = _load(weights, call) if weights else None
    show, stages = _make_show(call, agent)
    print(
        f"Playing {weights}" if weights else f"Replaying search from {call.route}" if call.route else "Over to you.",
        flush=True,
    )
    results: list[dict[str, Any]] = []

    def finished() -> None:
        for result in show.results():
            print("{stage}: {end} after {seconds} s ({player})".format(**result), flush=True)
            results.append(result)
        if call.follow and weights and agent and (newer := _load(weights, call)).notes != agent.notes:
            print(f"Now at step {newer.notes['steps']:,} of training", flush=True)
            agent.network.load_state_dict(newer.network.state_dict())
            agent.notes.update(newer.notes)

    video = call.video
    if windowed:
        can_take_over = bool(agent and not agent.settings.env and not call.tile)
        Window(show, call.human, can_take_over).run(call.episodes or (1 if call.game else None), finished)
    else:
        if not (video or call.headless):
            check_writable(video := Path(f"mario-{time.strftime('%Y%m%d-%H%M%S')}.mp4"))
            print("There is no display, so this goes to a video.", flush=True)
        play_through(show, call.episodes or (stages if call.stage and not call.tile else 1), video, finished)
        if video:
            print(f"Recorded {video}")
    return call.finish({"weights": weights and str(weights), "video": video and str(video), "episodes": results})


def _check(call: Call) -> None:
    for name, others in EXCLUSIVE.items():
        for other in others:
            if getattr(call, name) and getattr(call, other):
                clash = "a CHECKPOINT" if other == "checkpoint" else f"--{other}"
                raise InputError(f"--{name} does not go with {clash}. Leave one out.")
    if call.video:
        if call.video.suffix.lower() not in (".mp4", ".gif"):
            raise InputError(f"Cannot record to {call.video}: the name must end in .mp4 or .gif.")
        check_writable(call.video)


def _load(weights: Path, call: Call) -> "Agent":
    import torch

    from mario_agent.agent import Agent

    torch.set_num_threads(1)  # one game's network is too small to share out, and a trainer may need the cores
    agent = Agent.load(weights, call.device)
    call.check_suits(agent.settings)
    return agent


def _make_show(call: Call, agent: "Agent | None") -> tuple["Show", int]:
    """The show, and how many stages it goes through."""
    from mario_agent.routes import load_routes
    from mario_agent.viewing.match import Match, Tiles

    if agent and agent.settings.env:
        from mario_agent.viewing.tasks import TaskMatch

        return TaskMatch(agent, call.seed), 1
    routes = load_routes(call.route) if call.route else {}
    usual = ",".join(map(str, routes)) if routes else agent.settings.stage if agent else "all"
    stages = parse_stages("1-1" if call.game else call.stage or usual)
    if call.route and (missing := [stage for stage in stages if stage not in routes]):
        raise InputError(
            f"{call.route} has no route for {missing[0]}. Find one: mario-agent solve --stage {missing[0]}"
        )

    def match(stage: str) -> Match:
        return Match(stage, agent and agent.twin(), routes, call.seed, call.engine, call.game, call.rom)

    return Tiles([match(str(stage)) for stage in stages]) if call.tile else match(",".join(map(str, stages))), len(
        stages
    )

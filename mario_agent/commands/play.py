"""Watch an agent in a window, record it, or play yourself."""

import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mario_agent.calls import OwnCode, Playing, WhichCartridge
from mario_agent.commands.common import Output, WhichAgent, quote
from mario_agent.formats.storage import check_output, reserve
from mario_agent.options import Episodes, Options, UserPath, flag, setting
from wrappers.errors import InputError

if TYPE_CHECKING:
    from mario_agent.agent import Agent
    from mario_agent.viewing.show import Show

FAILURES = 5


class Watching(Options):
    """Watching"""

    episodes: Episodes | None = setting(None, "stop after this many; a window otherwise plays until it is closed")
    video: UserPath | None = setting(None, "record instead of opening a window", metavar="FILE.mp4|.gif")
    headless: bool = setting(False, "open no window")
    tile: bool = setting(False, "show all the stages at once, side by side")
    follow: bool = setting(False, "pick up a training run's newest weights at each episode")
    human: bool = setting(False, "play yourself, with no agent")
    failures: bool = setting(False, f"show only the last seconds of lost episodes; {FAILURES} unless --episodes says")
    record: UserPath | None = setting(None, "keep the episode's buttons, for --route or train --start", metavar="FILE")
    route: UserPath | None = setting(None, "replay a recording, or routes that solve found", metavar="FILE")


class Call(Output, Watching, Playing, WhichAgent):
    pass


GROUPS = (WhichAgent, Playing, Watching, OwnCode, WhichCartridge, Output)
EXCLUSIVE = {
    "human": ("checkpoint", "headless", "tile", "follow", "route"),
    "route": ("checkpoint", "follow", "game"),
    "tile": ("follow", "game"),
    "failures": ("human", "route", "follow", "game"),
    "record": ("route", "game"),
    "look_ahead": ("human", "route"),
}


def run(flags: dict[str, Any]) -> dict[str, Any]:
    call = Call.read(flags)
    _check(call)
    agent = None if call.human or call.route else _load(call)

    from mario_agent.viewing.window import has_display

    windowed = (call.human or not (call.video or call.headless)) and has_display()
    if call.human and not windowed:
        raise InputError("--human needs a display, and there is none here.")
    result: dict[str, Any] = {"weights": agent and str(agent.path), "video": None, "recording": None, "episodes": []}
    show = _make_show(call, agent)
    if show:
        with closing(show):
            result |= _present(show, call, agent, windowed)
    reads_ram = agent.settings.reads_ram if agent else any(episode["reads_ram"] for episode in result["episodes"])
    look_ahead = call.look_ahead or any(episode["look_ahead"] for episode in result["episodes"])
    return call.finish(result | {"reads_ram": reads_ram, "look_ahead": look_ahead, "note": show.note if show else ""})


def _make_show(call: Call, agent: "Agent | None") -> "Show | None":
    from mario_agent.viewing.shows import make_failures_show, make_show

    if agent and call.failures:
        print(f"Looking for episodes that {agent.path} loses", flush=True)
        show, played = make_failures_show(call, agent, call.episodes or FAILURES, call.tile)
        what = f"It played {played} to find these." if show else f"It lost none of {played}. Try another --seed."
    else:
        show = make_show(call, agent, call.route, call.tile)
        what = (
            f"Playing {agent.path}{' with look-ahead' * call.look_ahead}"
            if agent
            else f"Replaying {call.route}"
            if call.route
            else "Over to you."
        )
    print(f"{what}\n{show.note if show else ''}".strip(), flush=True)
    return show


def _present(show: "Show", call: Call, agent: "Agent | None", windowed: bool) -> dict[str, Any]:
    from mario_agent.formats.routes import add_route
    from mario_agent.viewing.playback import filming, play_through
    from mario_agent.viewing.window import Window

    results: list[dict[str, Any]] = []

    def keep_buttons() -> None:
        if call.record:
            for stage, route in show.recordings().items():
                add_route(call.record, stage, route)

    def finished() -> None:
        for result in show.results():
            print(_describe(result), flush=True)
            results.append(result)
        keep_buttons()
        if call.follow and agent:
            _take_newest_weights(agent, call)

    video = call.video or (None if windowed or call.headless else _name_a_video())
    try:
        if windowed:
            with filming(show, video) as shoot:
                Window(show, call.human, _episodes(call, show, endless=True), finished, shoot).run()
        else:
            play_through(show, _episodes(call, show, endless=False) or 1, video, finished)
    finally:
        if not show.end:  # closed or interrupted in mid-episode
            keep_buttons()
    if video:
        print(f"Recorded {video}")
    recording = call.record if call.record and call.record.exists() else None
    if recording:
        print(f"Kept the buttons. Replay: mario-agent play --route {quote(recording)}")
    return {"video": video and str(video), "recording": recording and str(recording), "episodes": results}


def _episodes(call: Call, show: "Show", endless: bool) -> int | None:
    """A window goes on until it is closed, unless the next episode would replace a recording."""
    if call.episodes and not call.failures:
        return call.episodes
    if endless and not (call.episodes or call.game or call.record or call.video):
        return None
    return show.stage_count if call.stage or call.failures else 1


def _describe(result: dict[str, Any]) -> str:
    player = result["player"] + ", look-ahead" * result["look_ahead"] + ", reads RAM" * result["reads_ram"]
    cause = f", cause: {result['cause']}" if result["cause"] else ""
    return f"{result['stage']}: {result['end']} after {result['seconds']} s ({player}){cause}"


def _check(call: Call) -> None:
    for name, others in EXCLUSIVE.items():
        for other in others:
            if getattr(call, name) and getattr(call, other):
                clash = "a CHECKPOINT" if other == "checkpoint" else flag(other)
                raise InputError(f"{flag(name)} does not go with {clash}. Leave one out.")
    if call.video:
        check_output(call.video, ".mp4", ".gif")
    if call.record:
        from mario_agent.formats.routes import routes_to_add_to

        if call.record.suffix.lower() in (".mp4", ".gif"):
            raise InputError("--record keeps buttons, as JSON. For a video, give --video.")
        routes_to_add_to(call.record, recording=True)


def _load(call: Call) -> "Agent":
    agent = call.load(call.follow, call.shipped_agent)
    call.check_suits(agent.settings)
    if agent.settings.env and (call.failures or call.record):
        raise InputError(f"This agent plays {agent.settings.env}, not Mario. Leave out --failures and --record.")

    import torch

    torch.set_num_threads(1)  # one game's network is too small to share out, and a trainer may need the cores
    return agent


def _take_newest_weights(agent: "Agent", call: Call) -> None:
    newer = call.model_copy(update={"checkpoint": str(agent.path)}).load()
    if newer.notes != agent.notes:
        print(f"Now at step {newer.notes['steps']:,} of training", flush=True)
        agent.network.load_state_dict(newer.network.state_dict())
        agent.notes.update(newer.notes)


def _name_a_video() -> Path:
    check_output(wanted := Path(f"mario-{time.strftime('%Y%m%d-%H%M%S')}.mp4"))
    print("There is no display, so this goes to a video.", flush=True)
    return reserve(wanted, lambda path: path.touch(exist_ok=False))

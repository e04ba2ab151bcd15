"""Watch an agent in a window, record it, or play yourself."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mario_agent.calls import OwnCode, Playing, WhichCartridge
from mario_agent.commands.common import Output, WhichAgent
from mario_agent.formats.storage import check_output, reserve
from mario_agent.options import Episodes, Options, UserPath, setting
from wrappers.errors import InputError

if TYPE_CHECKING:
    from mario_agent.agent import Agent


class Watching(Options):
    """Watching"""

    episodes: Episodes | None = setting(None, "stop after this many; a window otherwise plays until it is closed")
    video: UserPath | None = setting(None, "record instead of opening a window", metavar="FILE.mp4|.gif")
    headless: bool = setting(False, "open no window")
    tile: bool = setting(False, "show all the stages at once, side by side")
    follow: bool = setting(False, "pick up a training run's newest weights at each episode")
    human: bool = setting(False, "play yourself, with no agent")
    route: UserPath | None = setting(None, "replay routes that solve found", metavar="FILE")


class Call(Output, Watching, Playing, WhichAgent):
    pass


GROUPS = (WhichAgent, Playing, Watching, OwnCode, WhichCartridge, Output)
EXCLUSIVE = {
    "human": ("checkpoint", "video", "headless", "tile", "follow", "route"),
    "route": ("checkpoint", "follow", "game"),
    "tile": ("follow", "game"),
}


def run(flags: dict[str, Any]) -> dict[str, Any]:
    call = Call.read(flags)
    _check(call)
    agent = None if call.human or call.route else _load(call)

    from mario_agent.viewing.playback import play_through
    from mario_agent.viewing.shows import make_show
    from mario_agent.viewing.window import Window, has_display

    windowed = not (call.video or call.headless) and has_display()
    if call.human and not windowed:
        raise InputError("--human needs a display, and there is none here.")
    show = make_show(call, agent, call.route, call.tile)
    what = f"Playing {agent.path}" if agent else f"Replaying search from {call.route}" if call.route else "Over to you."
    print(f"{what}\n{show.note}".strip(), flush=True)
    results: list[dict[str, Any]] = []

    def finished() -> None:
        for result in show.results():
            print("{stage}: {end} after {seconds} s ({player})".format(**result), flush=True)
            results.append(result)
        if call.follow and agent:
            _take_newest_weights(agent, call)

    video = call.video
    if windowed:
        Window(show, call.human).run(call.episodes or (1 if call.game else None), finished)
    else:
        if not (video or call.headless):
            video = _name_a_video()
        play_through(show, call.episodes or (show.stage_count if call.stage else 1), video, finished)
        if video:
            print(f"Recorded {video}")
    weights = agent and str(agent.path)
    return call.finish({"weights": weights, "video": video and str(video), "episodes": results, "note": show.note})


def _check(call: Call) -> None:
    for name, others in EXCLUSIVE.items():
        for other in others:
            if getattr(call, name) and getattr(call, other):
                clash = "a CHECKPOINT" if other == "checkpoint" else f"--{other}"
                raise InputError(f"--{name} does not go with {clash}. Leave one out.")
    if call.video:
        check_output(call.video, ".mp4", ".gif")


def _load(call: Call) -> "Agent":
    agent = call.load(newest=call.follow)
    call.check_suits(agent.settings)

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

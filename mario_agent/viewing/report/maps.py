"""Where an agent loses: its failures gathered into spots, on maps of its stages, each spot with a clip."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import batched, groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mario_agent.environments import find_cartridge
from mario_agent.formats import runs
from mario_agent.formats.routes import load_routes
from mario_agent.viewing.report.scenery import MAP_HEIGHT, STRIP, Replayer, Strips, png
from mario_agent.viewing.report.subjects import Subject
from wrappers.errors import InputError
from wrappers.frames import SCORE_BAR
from wrappers.game import causes, memory
from wrappers.game.buttons import unpack_buttons
from wrappers.game.causes import Failure
from wrappers.game.stages import Stage, parse_stages
from wrappers.practice.routes import Routes
from wrappers.state import CENTER_X, CENTER_Y

SAME_SPOT = 64  # pixels
MARK = 28  # pixels that a spot's mark takes up
PANE = 16  # strips in one picture. A map is a row of these, which can wrap on paper
CLIP_SECONDS, BEST_SECONDS = 3, 60
MOST_CLIPS = 300  # in a report, at about 30 KB each
KINDS = {causes.PIT: "pit", causes.FIRE: "fire"} | dict.fromkeys(
    (causes.CLOCK, causes.WRONG_TURN, causes.STUCK), "lost"
)


@dataclass
class Spot:
    """Failures of one cause at one place."""

    stage: Stage
    first: Failure
    episodes: list[bytes] = field(default_factory=list)  # the buttons of each
    top: int = 0  # of its mark, on the map
    clip: str = ""

    @property
    def count(self) -> int:
        return len(self.episodes)

    @property
    def kind(self) -> str:
        return kind_of(self.first.cause)

    @property
    def x(self) -> int:
        return self.first.x + CENTER_X

    @property
    def place(self) -> str:
        return f"{_area_name(self.first.area)}, x = {self.first.x:,}"


class Pane(NamedTuple):
    image: str
    left: int
    width: int
    spots: list[Spot]


class Stretch(NamedTuple):
    """A part of an area that was seen without a break."""

    title: str
    panes: list[Pane]


class StageMap(NamedTuple):
    stretches: list[Stretch]
    spots: list[Spot]  # the commonest first


def kind_of(cause: str) -> str:
    """Which of the map's colors it has."""
    return KINDS.get(cause, "enemy")


def _area_name(area: int) -> str:
    return memory.AREA_TYPES[area * len(memory.AREA_TYPES) // memory.AREAS]


def draw_maps(subject: Subject, rom: Path | None, clips: int) -> dict[str, Any]:
    """A map for each stage, with clips for the commonest spots, and a clip of its best episode."""
    stages = subject.check["stages"] if subject.check and not subject.settings.env else {}
    stages = {parse_stages(name)[0]: figures for name, figures in stages.items() if "buttons" in figures}
    if not stages:
        return {"maps": {}, "best": None}
    cartridge = find_cartridge(subject.settings, rom, str(next(iter(stages))))
    if not subject.fresh_check and subject.settings.cartridge not in (None, cartridge.digest):
        raise InputError(
            f"{subject.name} was not trained on {cartridge}, so its episodes would not replay. Check --rom."
        )
    replayer, routes, maps, bests = Replayer(cartridge), _routes_of(subject), {}, {}
    for stage, figures in stages.items():
        bests[stage], *lost = unpack_buttons(figures["buttons"])
        spots = _gather(stage, [Failure(*failure) for failure in figures["failures"]], lost)
        # A route shows the part of the stage that the agent has not reached.
        guide = routes[stage].buttons if stage in routes and not figures["clears"] else b""
        maps[str(stage)] = StageMap(
            list(_stretches(_survey(replayer, stage, [bests[stage], guide], spots), spots)), spots
        )

    for spot in sorted((spot for each in maps.values() for spot in each.spots), key=lambda spot: -spot.count)[:clips]:
        spot.clip = replayer.clip(spot.stage, spot.episodes[0], CLIP_SECONDS)
    stage = max(stages, key=lambda stage: (stages[stage]["clears"] > 0, stages[stage]["distance"]))
    return {"maps": maps, "best": {"stage": stage, "clip": replayer.clip(stage, bests[stage], BEST_SECONDS)}}


def _routes_of(subject: Subject) -> Routes:
    if subject.folder and not subject.fresh_check:
        with suppress(InputError):  # the run may have had none
            return load_routes(subject.folder / runs.ROUTES)
    return {}


def _gather(stage: Stage, failures: list[Failure], episodes: list[bytes]) -> list[Spot]:
    spots: list[Spot] = []
    for failure, buttons in sorted(zip(failures, episodes, strict=True)):
        last = spots[-1].first if spots else None
        if not last or (last.cause, last.area) != (failure.cause, failure.area) or failure.x - last.x > SAME_SPOT:
            spots.append(Spot(stage, failure))
        spots[-1].episodes.append(buttons)
    spots.sort(key=lambda spot: -spot.count)
    for index, spot in enumerate(spots):
        near = [each for each in spots[:index] if each.first.area == spot.first.area and abs(each.x - spot.x) < MARK]
        wanted = spot.first.y + CENTER_Y - SCORE_BAR
        heights = sorted(range(MARK // 2, MAP_HEIGHT - MARK // 2 + 1), key=lambda top: abs(top - wanted))
        # No mark may hide another.
        spot.top = next((top for top in heights if all(abs(top - each.top) >= MARK for each in near)), heights[0])
    return spots


def _survey(replayer: Replayer, stage: Stage, episodes: list[bytes], spots: list[Spot]) -> Strips:
    strips: Strips = {}
    for buttons in episodes:
        replayer.survey(stage, buttons, strips)
    for spot in spots:
        if (spot.first.area, spot.x // STRIP) not in strips:
            replayer.survey(stage, spot.episodes[0], strips)
    return strips


def _stretches(strips: Strips, spots: list[Spot]) -> Iterator[Stretch]:
    for area in dict.fromkeys(area for area, _ in strips):  # in the order of their first visits
        columns = sorted(column for where, column in strips if where == area)
        for _, unbroken in groupby(enumerate(columns), key=lambda pair: pair[1] - pair[0]):
            panes = []
            for batch in batched((column for _, column in unbroken), PANE):
                inside = [spot for spot in spots if spot.first.area == area and spot.x // STRIP in batch]
                image = png(np.hstack([strips[area, column] for column in batch]))
                panes.append(Pane(image, batch[0] * STRIP, len(batch) * STRIP, inside))
            span = f"x from {panes[0].left:,} to {panes[-1].left + panes[-1].width:,}"
            yield Stretch(f"{_area_name(area).capitalize()}, {span}", panes)

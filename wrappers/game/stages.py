"""The stages of Super Mario Bros. and of The Lost Levels, and the ways that people write them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from wrappers.errors import InputError


class Stage(NamedTuple):
    """A stage of the original game, such as 1-1, or of The Lost Levels, such as L1-1."""

    world: int
    level: int
    lost_levels: bool = False

    def __str__(self) -> str:
        return f"{'L' * self.lost_levels}{self.world}-{self.level}"

    @property
    def number(self) -> int:
        return (self.world - 1) * 4 + self.level - 1

    @property
    def area_number(self) -> int:
        """The game counts the walk into an entrance pipe as an area of its own."""
        worlds_with_walk = (1, 3) if self.lost_levels else (1, 2, 4, 7)
        return self.level + (self.level > 1 and self.world in worlds_with_walk)


ALL_STAGES = tuple(Stage(world, level) for world in range(1, 9) for level in range(1, 5))
# The stock environment's table of areas is right for only the first four worlds of The Lost Levels.
LOST_STAGES = tuple(stage._replace(lost_levels=True) for stage in ALL_STAGES[:16])
_GROUPS: dict[str, tuple[Stage, ...]] = {str(stage): (stage,) for stage in ALL_STAGES + LOST_STAGES}
_GROUPS |= {"all": ALL_STAGES, "lost": LOST_STAGES}


def stage_names(stages: str | Sequence[object]) -> list[str]:
    """The plain spelling of each stage or group in a text such as "World 1-1, 4_2", or in a list of such texts."""
    text = ",".join(map(str, stages)) if isinstance(stages, list | tuple) else str(stages)
    text = re.sub(r"(?i)\bworld[\s_-]*|\bSuperMarioBros-(?=\d-\d-v0\b)|(?<=\d-\d)-v0\b", "", text)
    words = re.split(r"[,\s]+", text.strip().strip(","))
    names = [re.sub(r"^l(?=\d)", "L", word.lower().replace("_", "-")) for word in words]
    for word, name in zip(words, names, strict=True):
        if name not in _GROUPS:
            raise InputError(f"There is no stage {word!r}. {_hint(name)}")
    return names


def _hint(name: str) -> str:
    if re.match(r"L\d", name):
        return "Only the first four worlds of The Lost Levels can be played: L1-1 to L4-4, or lost for them all."
    digits = [int(digit) for digit in re.findall(r"\d", name)[:2]]
    nearest = digits and Stage(min(max(digits[0], 1), 8), min(max(digits[-1], 1), 4))
    known = "Stages are 1-1 to 8-4 or all, and L1-1 to L4-4 or lost for The Lost Levels."
    return f"Did you mean {nearest or 'all'}? {known}"


def parse_stages(stages: str | Sequence[object]) -> tuple[Stage, ...]:
    """Read "1-1", "1-1,4-2", ["1-1", "4-2"], "all", "L2-1" or "lost"."""
    found = [stage for name in stage_names(stages) for stage in _GROUPS[name]]
    if len({stage.lost_levels for stage in found}) > 1:
        raise InputError("The Lost Levels is another cartridge: give its stages in a command of their own.")
    return tuple(dict.fromkeys(found))

"""Gathers runs that repeat one experiment with different seeds, and finds the settings that tell groups apart."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mario_agent import config
from mario_agent.algorithms import ALGORITHMS, find_algorithm
from mario_agent.algorithms.settings import Learning
from mario_agent.viewing.report.subjects import Subject

# Okabe and Ito's, which color-blind readers can tell apart, then four more. All show on white and on black.
COLORS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#808080", "#a0674b", "#9467bd", "#9a9a00", "#e0245e", "#17a2a2"),
)
# They say where, or for how long, a run went on. The replay's size may change on resuming too, but it shapes learning.
INCIDENTAL = {"seed", "rom", *config.CHANGEABLE} - {"replay_size"}
_MARIO_GROUPS = (config.Controls, config.Rewards, config.TrainingEpisodes)
MARIO_ONLY = {"stage", "engine", "cartridge", *(name for group in _MARIO_GROUPS for name in group.model_fields)}
NAMED_SETTINGS = 2  # in a group's label


@dataclass
class Group:
    subjects: list[Subject]
    color: str
    label: str = ""

    @property
    def settings(self) -> dict[str, Any]:
        return _defining(self.subjects[0])


def used_settings(subject: Subject) -> dict[str, Any]:
    """Without those of other algorithms, and those that its environment has no use for."""
    settings, unused = subject.settings, {"rom"}
    if settings.algo in ALGORITHMS:  # a user's own is never imported, so it keeps them all
        of_any = {name for group in config.GROUPS if issubclass(group, Learning) for name in group.model_fields}
        unused |= of_any - find_algorithm(settings.algo).own_settings.model_fields.keys()
    unused |= MARIO_ONLY - {"transform"} if settings.env else {"env", "episode_limit"}
    if settings.encoder or settings.reads_ram:
        unused.add("convolutions")
    return settings.model_dump(exclude=unused)


def _defining(subject: Subject) -> dict[str, Any]:
    return {name: value for name, value in used_settings(subject).items() if name not in INCIDENTAL}


def make_groups(subjects: Sequence[Subject]) -> list[Group]:
    groups: list[Group] = []
    for subject in subjects:
        alike = (group for group in groups if group.subjects[0].folder and group.settings == _defining(subject))
        if subject.folder and (group := next(alike, None)):
            group.subjects.append(subject)
        else:
            groups.append(Group([subject], COLORS[len(groups) % len(COLORS)]))
    seen: Counter[str] = Counter()
    for group in groups:
        seen[label := _label(group, groups)] += 1
        group.label = label if seen[label] == 1 else f"{label} #{seen[label]}"
    return groups


def _label(group: Group, groups: list[Group]) -> str:
    """Its algorithm, and what sets it apart from other groups of that algorithm."""
    first, own = group.subjects[0], group.settings
    if not first.folder:
        return first.label
    rivals = [other.settings for other in groups if other.settings["algo"] == own["algo"]]
    tasks = {other.subjects[0].settings.env or other.subjects[0].settings.stage for other in groups}
    names = [name for name in _differing(rivals) if name in own and name not in ("stage", "env")]
    names.sort(key=lambda name: name in config.NOTED)  # a digest or a path says least
    title = f"{own['algo']} on {first.settings.env or first.settings.stage}" if len(tasks) > 1 else own["algo"]
    words = ", ".join([title, *(f"{name}={own[name]}" for name in names[:NAMED_SETTINGS])])
    return words + " (reads RAM)" * first.settings.reads_ram


def _differing(settings: list[dict[str, Any]]) -> list[str]:
    """The names that have more than one value, among those that have them at all."""
    names = dict.fromkeys(name for each in settings for name in each)
    return [name for name in names if len({str(each[name]) for each in settings if name in each}) > 1]


def settings_tables(groups: list[Group]) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """The settings that differ, and then the others, with a cell for each group. Where one is unused, it is empty."""
    used = [[used_settings(subject) for subject in group.subjects] for group in groups]
    everyone = [each for members in used for each in members]
    differing = sorted(_differing(everyone), key=lambda name: (name != "algo", name in INCIDENTAL, name))
    others = sorted({name for each in everyone for name in each} - set(differing))

    def cells(name: str) -> list[str]:
        return [", ".join(dict.fromkeys(str(each[name]) for each in members if name in each)) for members in used]

    return {name: cells(name) for name in differing}, {name: cells(name) for name in others}

"""What a report is about: runs, and weights files. Reading them executes nothing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mario_agent.config import AgentSettings
from mario_agent.environments import find_cartridge
from mario_agent.formats import runs
from mario_agent.formats.metrics import Row, read_metrics
from mario_agent.formats.storage import load_tree, reading
from mario_agent.parts import Parts

FRESH_EPISODES = 20  # of each stage
FRESH_PATIENCE = 200  # steps


@dataclass(frozen=True)
class Fresh:
    """How to play new episodes. That happens if they are asked for, or if the weights hold none to replay."""

    episodes: int | None = None
    stage: str | None = None
    rom: Path | None = None
    parts: Parts = field(default_factory=Parts)


@dataclass
class Subject:
    name: str
    settings: AgentSettings
    folder: Path | None  # None for a lone weights file
    rows: list[Row]
    weights_steps: int = 0  # for how long the weights that are shown had trained
    best_check: dict[str, Any] | None = None  # the one that chose them, as `evaluation.record` gives it
    fresh_check: dict[str, Any] | None = None  # likewise, of episodes that were played for this report

    @property
    def check(self) -> dict[str, Any] | None:
        return self.fresh_check or self.best_check

    @property
    def label(self) -> str:
        return self.name + " (reads RAM)" * self.settings.reads_ram


def find_sources(names: Sequence[str | Path]) -> list[Path | str]:
    """Runs, weights files and shipped agents. A folder of runs stands for them all, and a run brings its teacher."""
    sources: list[Path | str] = []
    for name in names:
        path = Path(name).expanduser()
        if str(name) in runs.SHIPPED:
            sources.append(str(name))
        elif path.is_file():
            sources.append(path)
        else:
            inside = sorted((file.parent for file in path.glob(f"*/{runs.SETTINGS}")), key=_in_natural_order)
            for run in [runs.check_run(path)] if (path / runs.SETTINGS).exists() or not inside else inside:
                sources += [run, *(file.parent for file in run.glob(f"{runs.TEACHER_RUN}/{runs.SETTINGS}"))]
    return list(dict.fromkeys(sources))


def _in_natural_order(folder: Path) -> tuple[str, int, str]:
    """So that seed-10 comes after seed-9."""
    return folder.name.rstrip("0123456789"), len(folder.name), folder.name


def read_subject(source: Path | str, fresh: Fresh) -> Subject:
    if isinstance(source, Path) and source.is_dir():
        weights = source / runs.BEST
        subject = Subject(
            str(source), runs.read_settings(source), source, _numbers(read_metrics(source / runs.METRICS))
        )
    else:
        from mario_agent.formats.weights import read_weights

        weights = runs.find_weights(source)
        with reading(weights):
            subject = Subject(str(source), AgentSettings(**read_weights(weights, arrays=False)["settings"]), None, [])
    if weights.exists():
        with reading(weights):
            notes = load_tree(weights, "weights", arrays=False)["notes"]
            subject.weights_steps, subject.best_check = int(notes.get("steps", 0)), notes.get("check")
            needs_episodes = not _can_be_replayed(subject) and not _lacks_code(subject, fresh.parts)
        if fresh.episodes or fresh.stage or needs_episodes:
            subject.fresh_check = _play(weights, fresh)
    return subject


def _numbers(rows: list[Row]) -> list[Row]:
    """Without anything that cannot be plotted."""
    rows = [
        {name: value for name, value in row.items() if isinstance(value, int | float) and math.isfinite(value)}
        for row in rows
    ]
    return [row for row in rows if "steps" in row and "seconds" in row]


def _can_be_replayed(subject: Subject) -> bool:
    check = subject.best_check
    return bool(check and (subject.settings.env or all("buttons" in stage for stage in check["stages"].values())))


def _lacks_code(subject: Subject, parts: Parts) -> bool:
    """A run then gets its report without the episodes. A lone file would have nothing else to show."""
    needed = [kind for kind in ("transform", "encoder") if getattr(subject.settings, kind)]
    return bool(subject.folder) and not all(getattr(parts, kind) for kind in needed)


def _play(weights: Path, fresh: Fresh) -> dict[str, Any]:
    from mario_agent import hardware
    from mario_agent.calls import Playing
    from mario_agent.evaluation import play_episodes, record
    from mario_agent.formats.weights import load_agent

    agent = load_agent(weights, fresh.parts)
    Playing(stage=fresh.stage).check_suits(agent.settings)
    rom = None if agent.settings.env else find_cartridge(agent.settings, fresh.rom, fresh.stage).path
    episodes, cores = fresh.episodes or FRESH_EPISODES, hardware.available_cores()
    print(f"Playing {episodes} episodes of each stage with {weights}", flush=True)
    return record(play_episodes(agent, episodes, fresh.stage, cores=cores, rom=rom, patience=FRESH_PATIENCE))

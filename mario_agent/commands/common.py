"""Flags that several commands share."""

import json
import os
import shlex
import subprocess
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from mario_agent.config import Options, Settings, Stages, Whole, setting
from wrappers.engines import EngineName
from wrappers.errors import InputError

UserPath = Annotated[Path, AfterValidator(Path.expanduser)]


class Everywhere(Options):
    """Input and output"""

    rom: UserPath | None = setting(None, "the game, if not the installed package's copy", metavar="FILE")
    as_json: bool = setting(False, "make the last line of output one JSON object")

    def finish(self, result: dict[str, Any]) -> dict[str, Any]:
        if self.as_json:
            print(json.dumps(result), flush=True)
        return result


class Playing(Options):
    """What plays, and where"""

    checkpoint: str | None = setting(
        None,
        "a run folder, a weights file, or pretrained; by default the newest run, else pretrained",
        positional=True,
        nargs="?",
        metavar="CHECKPOINT",
    )
    stage: Stages | None = setting(None, "by default, those that the agent was trained on", metavar="STAGES")
    game: bool = setting(False, "play the whole game, from 1-1 with three lives")
    seed: Whole = setting(0, "seeds the idle frames and sticky buttons")
    engine: EngineName = setting("fast", "the emulator")

    def check_suits(self, settings: Settings) -> None:
        if settings.env and (self.stage or self.game):
            raise InputError(f"This agent plays {settings.env}, not Mario. Leave out --stage and --game.")
        if self.game and self.stage not in (None, "1-1", "all"):
            raise InputError("--game always begins at 1-1. Leave out --stage.")


def quote(path: Path | str) -> str:
    """A path as it must be typed in this system's shell."""
    text = f".{os.sep}{path}" if str(path).startswith("-") else str(path)
    return subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(text)


def check_writable(path: Path) -> None:
    """Find out now, not after the work is done."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write a file at {path}. Choose another path.")

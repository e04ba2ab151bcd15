"""Flags that several commands share."""

import json
import os
import shlex
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mario_agent import api
from mario_agent.calls import OwnCode
from mario_agent.formats import runs
from mario_agent.options import Device, Options, setting

if TYPE_CHECKING:
    from mario_agent.agent import Agent


class Output(Options):
    """Output"""

    as_json: bool = setting(False, "make the last line of output one JSON object")

    def finish(self, result: dict[str, Any]) -> dict[str, Any]:
        if self.as_json:
            print(json.dumps(result), flush=True)
        return result


class WhichAgent(OwnCode):
    """The agent"""

    checkpoint: str | None = setting(
        None,
        "a run folder, a weights file, pretrained or teacher; by default the newest run, else a shipped one",
        positional=True,
        nargs="?",
        metavar="CHECKPOINT",
    )
    device: Device = setting("cpu", "where the network runs")

    def load(self, newest: bool = False, otherwise: str = "pretrained") -> "Agent":
        own_code = self.model_dump(include=set(OwnCode.model_fields))
        return api.load(runs.find_weights(self.checkpoint, newest, otherwise), self.device, **own_code)


def quote(path: Path | str) -> str:
    """A path as it must be typed in this system's shell."""
    text = f".{os.sep}{path}" if str(path).startswith("-") else str(path)
    return subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(text)

"""Agents that play Super Mario Bros. from pixels."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

if sys.version_info < (3, 12):  # noqa: UP036 - or the first sign would be a SyntaxError
    print("error: mario-agent and its game need Python 3.13. `uv run train.py` fetches it.", file=sys.stderr)
    raise SystemExit(2)

if TYPE_CHECKING:
    from mario_agent.agent import Agent


def load(checkpoint: str | Path = "pretrained", device: str = "cpu") -> "Agent":
    """The agent in a run folder (its best), in a weights file, or "pretrained" for the shipped one."""
    from mario_agent.agent import Agent  # torch is slow to import, and --help does not need it
    from mario_agent.runs import find_weights

    return Agent.load(find_weights(checkpoint), device)

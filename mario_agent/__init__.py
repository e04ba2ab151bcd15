"""Agents that play Super Mario Bros. from pixels."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mario_agent.agent import Agent


def load(checkpoint: str | Path = "pretrained", device: str = "cpu") -> "Agent":
    """The agent in a run folder (its best), in a weights file, or "pretrained" for the shipped one."""
    from mario_agent.agent import Agent  # torch is slow to import, and --help does not need it
    from mario_agent.runs import find_weights

    return Agent.load(find_weights(checkpoint), device)

"""Train an agent. With no flags: a Double DQN on 1-1, until it is good."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mario_agent import api, config
from mario_agent.calls import TrainCall, WhichCartridge
from mario_agent.commands.common import Output, quote
from mario_agent.presets import read_config

if TYPE_CHECKING:
    from mario_agent.agent import Agent

GROUPS = (*config.GROUPS[:2], TrainCall, WhichCartridge, Output, *config.GROUPS[2:])
OUTCOMES = {"solved": "Solved", "interrupted": "Interrupted and saved"}


def run(flags: dict[str, Any]) -> dict[str, Any]:
    in_file = read_config(Path(flags["config"]).expanduser()) if "config" in flags else {}
    output = Output.read({"as_json": flags.pop("as_json", in_file.get("json", False))})
    try:
        agent = api.train(**flags)
    except api.Interrupted as interruption:
        agent = interruption.agent
    result = agent.result if agent else {}
    if "run" in result:  # under torchrun, only rank 0 has one
        with suppress(OSError):  # the terminal may be what interrupted it
            _say_what_next(agent, result)
            output.finish(result)
    return result


def _say_what_next(agent: "Agent", result: dict[str, Any]) -> None:
    print(
        f"{OUTCOMES.get(result['stopped'], 'Stopped')} at {result['steps']:,} steps, after {result['seconds']:.0f} s."
    )
    if result["stopped"] == "stalled":
        print("Its best check had long stopped improving. With --target-clear-rate None it never gives up.")
    if "clip" in result:
        print(f"Recorded {result['clip']}")
    if "report" in result:
        print(f"Report:   {result['report']}")

    script = Path(sys.argv[0]).name == "train.py"
    train, play = ("python train.py", "python play.py") if script else ("mario-agent train", "mario-agent play")
    print(f"Watch:    {play} {quote(result['run'])}{_own_files(agent, 'transform', 'encoder')}")
    if not result["solved"]:
        more = f" --steps {2 * result['steps']}" if result["steps"] >= (result["step_limit"] or float("inf")) else ""
        print(f"Continue: {train} --resume {quote(result['run'])}{more}{_own_files(agent, *agent.parts.files)}")


def _own_files(agent: "Agent", *kinds: str) -> str:
    """The flags for the cartridge and for these parts, where they were the user's own."""
    files = {kind: file for kind, file in agent.parts.files.items() if kind in kinds}
    files["rom"] = getattr(agent.settings, "rom", "")
    return "".join(f" --{name} {quote(file)}" for name, file in files.items() if file)

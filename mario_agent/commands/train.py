"""Train an agent. With no flags: a Double DQN on 1-1, until it is good."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from mario_agent import api, config
from mario_agent.calls import TrainCall, WhichCartridge
from mario_agent.commands.common import Output, quote
from mario_agent.formats import runs
from mario_agent.presets import read_config, read_preset

GROUPS = (*config.GROUPS[:2], TrainCall, WhichCartridge, Output, *config.GROUPS[2:])
DEFAULTS = read_preset("survival")["dqn"]
OUTCOMES = {"solved": "Solved", "interrupted": "Interrupted and saved"}


def run(flags: dict[str, Any]) -> dict[str, Any]:
    in_file = read_config(Path(flags["config"]).expanduser()) if "config" in flags else {}
    output = Output.read({"as_json": flags.pop("as_json", in_file.get("json", False))})
    result, parts = api.train_for_result(flags)
    if "run" in result:  # under torchrun, only rank 0 has one
        with suppress(OSError):  # the terminal may be what interrupted it
            if "runs" in result:
                _sum_up_experiment(result, parts.files)
            else:
                _sum_up_run(result, parts.files)
            output.finish(result)
    return result


def _sum_up_run(result: dict[str, Any], files: dict[str, str]) -> None:
    outcome = OUTCOMES.get(result["stopped"], "Stopped")
    print(f"{outcome} at {result['steps']:,} steps, after {result['seconds']:.0f} s.")
    if result["stopped"] == "stalled":
        print("Its best check had long stopped improving. With --target-clear-rate None it never gives up.")
    if "clip" in result:
        print(f"Recorded {result['clip']}")
    if "report" in result:
        print(f"Report:   {result['report']}")
    if result["steps"] == result["teacher_steps"] > 0:
        print("Its teacher has had all the steps so far, so the pixel network has learned nothing yet.")
    to_play = {kind: files.get(kind) for kind in ("transform", "encoder")} | {"rom": result["rom"]}
    print(f"Watch:    {_command('play')} {quote(result['run'])}{_as_flags(to_play)}")
    if _fell_short_on_pixels(result):
        flags = {"algo": "distill", "stage": runs.read_settings(Path(result["run"])).stage, "rom": result["rom"]}
        print(f"Try:      {_command('train')}{_as_flags(flags)}")
    if not result["solved"]:
        _say_how_to_continue(result["run"], [result], files)


def _fell_short_on_pixels(result: dict[str, Any]) -> bool:
    settings = runs.read_settings(Path(result["run"]))
    could_use_one = not (settings.env or settings.reads_ram or settings.reward or settings.view == "tiles")
    return could_use_one and settings.target_clear_rate is not None and not (result["solved"] or result["interrupted"])


def _sum_up_experiment(result: dict[str, Any], files: dict[str, str]) -> None:
    solved = sum(each["solved"] for each in result["runs"])
    print(f"{solved} of {len(result['runs'])} seeds solved, after {result['seconds']:.0f} s.")
    print(f"Compare:  mario-agent report {quote(result['run'])}")
    if not result["solved"]:
        _say_how_to_continue(result["run"], result["runs"], files)


def _say_how_to_continue(folder: str, results: list[dict[str, Any]], files: dict[str, str]) -> None:
    flags: dict[str, Any] = {"resume": folder}
    if results and all(each["steps"] >= (each["step_limit"] or float("inf")) for each in results):
        flags["steps"] = str(2 * results[0]["steps"])
    flags |= files | {"rom": results and results[0]["rom"]}
    print(f"Continue: {_command('train')}{_as_flags(flags)}")


def _command(name: str) -> str:
    """As the user calls it."""
    return f"python {name}.py" if Path(sys.argv[0]).name == "train.py" else f"mario-agent {name}"


def _as_flags(values: dict[str, Any]) -> str:
    return "".join(f" --{name} {quote(value)}" for name, value in values.items() if value)

"""Measure an agent's clear rate on each stage, by the standard test."""

from typing import Any

from mario_agent import api
from mario_agent.calls import EvaluateCall, OwnCode, Playing, WhichCartridge
from mario_agent.commands.common import Output, WhichAgent
from wrappers.noise import STICKY

GROUPS = (WhichAgent, Playing, EvaluateCall, OwnCode, WhichCartridge, Output)


def run(flags: dict[str, Any]) -> dict[str, Any]:
    output, which, call = Output.take(flags), WhichAgent.take(flags), EvaluateCall.read(flags)
    agent = which.load(otherwise=call.shipped_agent)
    call.check_suits(agent.settings)
    changes = ["look-ahead"] * call.look_ahead + [f"sticky buttons at {call.sticky}"] * (call.sticky != STICKY)
    test = f"with {' and '.join(changes)}, not the standard test" if changes else "by the standard test"
    print(f"{agent.path}, {'greedy' if agent.settings.env else f'on the {call.engine} engine, {test}'}", flush=True)
    if call.look_ahead:
        print("Each stage that it plays takes a second or more.", flush=True)

    result = api.evaluate(agent, **flags)
    if call.game:
        _show_games(result["game"])
    else:
        stages = result["stages"]
        _show_stages(stages | ({"all": result["all"]} if len(stages) > 1 else {}), mario=not agent.settings.env)
    if call.look_ahead:
        print("These figures are with look-ahead: the agent tried its moves in the emulator first.")
    if result["reads_ram"]:
        print("This network reads the game's state from RAM. It is no pixel agent.")
    if result.get("note"):
        print(result["note"])
    return output.finish(result)


def _show_stages(stages: dict[str, dict[str, Any]], mario: bool) -> None:
    measure, width = "distance" if mario else "reward", max(5, *map(len, stages))
    print(f"{'stage':{width}}  {'clears':>11}  rate  95% interval  {measure:>8}{'  lost to' * mario}")
    for stage, row in stages.items():
        clears, (low, high) = f"{row['clears']}/{row['episodes']}", row["interval"]
        line = f"{stage:{width}}  {clears:>11}  {row['clear_rate']:4.0%}  {low:4.0%} to {high:4.0%}"
        print(f"{line}  {row[measure]:8.{0 if mario else 1}f}  {_listed(row['causes'])}".rstrip())


def _show_games(figures: dict[str, Any]) -> None:
    mean, most = figures["mean_stages"], max(figures["stages_cleared"])
    print(f"{figures['games']} games with three lives: {mean:.1f} stages cleared on average, at most {most}.")
    print(f"{figures['finished']} reached the end of 8-4.")
    if figures["causes"]:
        print(f"Lives were lost to: {_listed(figures['causes'])}")


def _listed(causes: dict[str, int]) -> str:
    return ", ".join(f"{count} {cause}" for cause, count in causes.items())

"""Measure an agent's clear rate on each stage, by the standard test."""

import time
from statistics import fmean
from typing import Annotated, Any

from pydantic import Field

from mario_agent import hardware, runs
from mario_agent.commands.common import Everywhere, Playing
from mario_agent.config import Count, Device, Options, setting
from wrappers.game import End
from wrappers.noise import STICKY


class Test(Options):
    """The test"""

    episodes: Count | None = setting(None, "for each stage (100), or whole games with --game (50)")
    sticky: Annotated[float, Field(ge=0, lt=1)] = setting(STICKY, "chance that a frame keeps the last frame's buttons")
    device: Device = setting("cpu", "where the network runs")
    cores: Count | None = setting(None, "processor cores to use; None for all")


class Call(Everywhere, Test, Playing):
    pass


GROUPS = (Playing, Test, Everywhere)


def run(flags: dict[str, Any]) -> dict[str, Any]:
    started, call = time.monotonic(), Call(**flags)
    weights = runs.find_weights(call.checkpoint)

    from mario_agent.agent import Agent
    from mario_agent.evaluation import BATCH, by_stage, evaluate, summarize

    agent = Agent.load(weights, call.device)
    call.check_suits(agent.settings)
    test = "the standard test" if call.sticky == STICKY else f"sticky buttons at {call.sticky}, not the standard test"
    print(
        f"{weights}, {'greedy' if agent.settings.env else f'on the {call.engine} engine, by {test}'}",
        flush=True,
    )
    cores = call.cores or hardware.available_cores()
    episodes = evaluate(
        agent,
        call.episodes or (50 if call.game else 100),
        "1-1" if call.game else call.stage,
        seed=(call.seed,),
        cores=cores,
        batch=5 if call.game else BATCH,
        whole_game=call.game,
        **call.model_dump(include={"engine", "rom", "sticky"}),
    )
    result: dict[str, Any] = {"weights": str(weights)}
    if call.game:
        result["game"] = _show_games(episodes)
    else:
        stages = {stage: summarize(played) for stage, played in by_stage(episodes).items()}
        total = summarize(episodes)
        _show_stages(stages | ({"all": total} if len(stages) > 1 else {}), mario=not agent.settings.env)
        result |= {"stages": stages, "clear_rate": total["clear_rate"]}
    return call.finish(result | {"seconds": time.monotonic() - started})


def _show_stages(stages: dict[str, dict[str, Any]], mario: bool) -> None:
    measure, width = "distance" if mario else "reward", max(5, *map(len, stages))
    print(f"{'stage':{width}}  {'clears':>11}  rate  95% interval  {measure:>8}{'  other ends' * mario}")
    for stage, row in stages.items():
        clears, (low, high) = f"{row['clears']}/{row['episodes']}", row["interval"]
        ends = ", ".join(f"{count} {end}" for end, count in sorted(row["ends"].items()) if end != "flag" and mario)
        line = f"{stage:{width}}  {clears:>11}  {row['clear_rate']:4.0%}  {low:4.0%} to {high:4.0%}"
        print(f"{line}  {row[measure]:8.{0 if mario else 1}f}  {ends}".rstrip())


def _show_games(games: list[Any]) -> dict[str, Any]:
    cleared = [game.stages_cleared for game in games]
    finished = sum(game.end == End.FLAG for game in games)
    print(
        f"{len(games)} games with three lives: {fmean(cleared):.1f} stages cleared on average, at most {max(cleared)}."
    )
    print(f"{finished} reached the end of 8-4.")
    return {
        "games": len(games),
        "finished": finished,
        "mean_stages": fmean(cleared),
        "stages_cleared": cleared,
    }

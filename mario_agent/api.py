"""`train`, `load`, `evaluate` and `clip`. The commands call these too.

Each imports what it needs when it is called, because torch is slow to import and --help needs none of it.
"""

import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mario_agent import hardware
from mario_agent.calls import EvaluateCall, Playing, TrainCall
from mario_agent.config import check_each
from mario_agent.formats import runs
from mario_agent.parts import KINDS, Parts
from mario_agent.presets import read_config

if TYPE_CHECKING:
    from mario_agent.agent import Agent
    from mario_agent.viewing.clips import Clip

# What a run's settings.toml holds beside settings, and a new run finds out for itself.
_NOTED = (runs.VERSION, "cartridge", "started_from")
GAMES_BATCH = 5


class Interrupted(KeyboardInterrupt):
    """Training was interrupted, and is saved. `agent` is what `train` would have returned."""

    def __init__(self, agent: Any) -> None:
        super().__init__("The run is saved, and train(resume=...) goes on with it.")
        self.agent = agent


def train(**options: Any) -> Any:
    """Train, and return the best Agent, or with `seeds` a list of them. Takes any flag, with underscores.

    `reward`, `transform`, `encoder` and `algo` may be your own functions and classes. An agent's `result`
    says where its run is and how it ended.
    """
    result, parts = train_for_result(options)
    agents = [_best_agent(each, parts) for each in result.get("runs", [result]) if "run" in each]
    trained = agents if "runs" in result else next(iter(agents), None)  # under torchrun, only rank 0 has one
    if result["interrupted"]:
        raise Interrupted(trained)
    return trained


def train_for_result(options: dict[str, Any]) -> tuple[dict[str, Any], Parts]:
    """What `train --json` prints, and the user's code that `options` name."""
    started = time.monotonic()
    call, given, parts = _read(options)

    from mario_agent.training import launch, seeds

    if call.seeds or seeds.experiment_to_resume(call):
        result = seeds.run_experiment(call, given, parts, lambda each: train_for_result(each)[0])
    else:
        result = launch.train(call, given, parts, started)
        if "run" in result:
            result |= _show_results(result, parts)
    return result | {"seconds": time.monotonic() - started}, parts


def _read(options: dict[str, Any]) -> tuple[TrainCall, dict[str, Any], Parts]:
    """The call's own options, the settings that were given, and the user's code."""
    config = TrainCall.take(dict(options)).config
    given = (read_config(config) if config else {}) | options
    given = {name: value for name, value in given.items() if name not in (*_NOTED, "json")}
    given = {name: str(value) if name in ("start", "teacher") and value else value for name, value in given.items()}
    call = TrainCall.take(given)
    check_each({name: value for name, value in given.items() if name not in KINDS})
    parts = Parts.load(given)
    if hasattr(call.init, "network"):  # an agent brings its own
        parts = replace(parts, **{kind: getattr(call.init.parts, kind) for kind in KINDS if kind not in given})
    return call, given | parts.names, parts


def _best_agent(result: dict[str, Any], parts: Parts) -> "Agent":
    from mario_agent.formats.weights import load_agent

    agent = load_agent(runs.find_weights(result["run"], newest=not result["best_check"]), parts)
    agent.result = result
    return agent


def _show_results(result: dict[str, Any], parts: Parts) -> dict[str, str]:
    """Writes a run's clip and report, where its settings ask for them, and returns their paths."""
    run, written = Path(result["run"]), {}
    settings = runs.read_settings(run)
    if settings.solved_streak and result["solved"]:
        from mario_agent.formats.weights import load_agent
        from mario_agent.viewing.tasks import can_be_shown

        if not settings.env or can_be_shown(settings.env):
            written["clip"] = str(clip(load_agent(run / runs.LATEST, parts), file=run / "solved.gif").path)
    if settings.report and not result["interrupted"]:
        from mario_agent.viewing.report import write_report

        written["report"] = str(write_report([run], run / runs.REPORT))
    return written


def load(
    checkpoint: str | Path = "pretrained", device: str = "cpu", *, transform: Any = None, encoder: Any = None,
    reward: Any = None,
) -> "Agent":  # fmt: skip
    """The agent in a run folder (its best), in a weights file, or "pretrained" for the shipped one.

    Nothing in the file is executed, so a transform or an encoder that it was trained with must be given again.
    """
    path = runs.find_weights(checkpoint)
    parts = Parts.load({"transform": transform, "encoder": encoder, "reward": reward})

    from mario_agent.devices import choose_device
    from mario_agent.formats.weights import load_agent

    return load_agent(path, parts, choose_device(device))


def evaluate(agent: "Agent | str | Path | None" = None, **options: Any) -> dict[str, Any]:
    """The standard test. Takes `stage`, `episodes`, `game`, `seed`, `sticky`, `engine`, `cores` and `rom`.

    With `look_ahead` it is no longer that test, and the agent is by default "teacher", not "pretrained".
    """
    started, call = time.monotonic(), EvaluateCall.read(options)
    agent = _agent_for(call, agent)

    from mario_agent.environments import cartridge_note, find_cartridge
    from mario_agent.evaluation import BATCH, by_stage, play_episodes, summarize, summarize_games

    result: dict[str, Any] = {"weights": agent.path and str(agent.path), "reads_ram": agent.settings.reads_ram}
    result["look_ahead"] = call.look_ahead
    stage, rom = "1-1" if call.game else call.stage, None
    if not agent.settings.env:
        cartridge = find_cartridge(agent.settings, call.rom, stage)
        result |= {"cartridge": cartridge.digest, "note": cartridge_note(agent.settings, cartridge)}
        rom = cartridge.path
    episodes = play_episodes(
        agent,
        call.episode_count,
        stage,
        seed=(call.seed,),
        cores=call.cores or hardware.available_cores(),
        batch=GAMES_BATCH if call.game else BATCH,
        look_ahead=call.look_ahead,
        whole_game=call.game,
        engine=call.engine,
        sticky=call.sticky,
        rom=rom,
    )
    if call.game:
        result["game"] = summarize_games(episodes)
    else:
        total = summarize(episodes)
        stages = {stage: summarize(played) for stage, played in by_stage(episodes).items()}
        result |= {"stages": stages, "all": total, "clear_rate": total["clear_rate"]}
    return result | {"seconds": time.monotonic() - started}


def clip(agent: "Agent | str | Path | None" = None, file: str | Path | None = None, **options: Any) -> "Clip":
    """A video of one episode, which a notebook shows inline. `file` keeps it as an .mp4 or a .gif.

    Takes `stage`, `game`, `seed`, `look_ahead`, `engine` and `rom`.
    """
    call = Playing.read(options)
    agent = _agent_for(call, agent)

    from mario_agent.viewing.clips import record_clip
    from mario_agent.viewing.shows import make_show

    return record_clip(make_show(call, agent), Path(file).expanduser() if file else None)


def _agent_for(call: Playing, agent: "Agent | str | Path | None") -> "Agent":
    agent = call.shipped_agent if agent is None else agent
    agent = load(agent) if isinstance(agent, str | Path) else agent
    call.check_suits(agent.settings)
    return agent

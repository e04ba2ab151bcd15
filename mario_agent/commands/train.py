"""Train an agent. With no flags: a Double DQN on 1-1, until it is good."""

import os
import sys
import time
from pathlib import Path
from typing import Any

from mario_agent import config, hardware, runs
from mario_agent.commands.common import Everywhere, UserPath, quote
from mario_agent.config import CHANGEABLE, Options, Positive, Settings, setting
from mario_agent.presets import PRESETS, read_config, resolve
from mario_agent.storage import load_tree
from wrappers.engines.rom import check_engine
from wrappers.errors import InputError
from wrappers.game import parse_stages

NEWEST = ""  # --resume without a folder
BYTES_PER_TRANSITION = {"pixels": 8_000, "vector": 200}
BYTES_PER_GAME = 500_000


class ThisCall(Options):
    """This call"""

    resume: str | None = setting(None, "continue the newest run, or DIR", nargs="?", const=NEWEST, metavar="DIR")
    out: UserPath | None = setting(None, "the new run's folder; by default, one under checkpoints/", metavar="DIR")
    minutes: Positive | None = setting(None, "stop after this much wall time", metavar="M")
    init: str | None = setting(None, "start a new run from these weights", metavar="CHECKPOINT")
    preset: str | None = setting(None, f"one of {', '.join(PRESETS)}", metavar="NAME")
    config: UserPath | None = setting(
        None, "a file of flags, as seed = 3; flags beat it, and it beats the preset", metavar="FILE.toml"
    )


class Call(Everywhere, ThisCall):
    pass


GROUPS = (config.GROUPS[0], ThisCall, Everywhere, *config.GROUPS[1:])


def run(flags: dict[str, Any]) -> dict[str, Any]:
    started = time.monotonic()
    given = (read_config(Path(flags["config"]).expanduser()) if "config" in flags else {}) | flags
    given = {"as_json" if key == "json" else key: value for key, value in given.items()}
    call = Call(**{key: given.pop(key) for key in Call.model_fields if key in given})
    if int(os.environ.get("RANK", 0)):
        from mario_agent.training.launch import follow

        return {"interrupted": follow(call.rom)}

    resumed = _run_to_resume(call)
    init = runs.find_weights(call.init) if call.init and not resumed else None
    if resumed:
        settings = _resumed_settings(resumed, given, call)
    else:
        settings = resolve(given, call.preset, load_tree(init, "weights", arrays=False)["settings"] if init else {})
        if "replay_size" not in given:  # a default should fit the machine
            fitting = hardware.available_memory() // 2 // BYTES_PER_TRANSITION["pixels"]
            settings = settings.model_copy(
                update={"replay_size": max(min(settings.replay_size, fitting), settings.round_size)}
            )
        if call.out:
            runs.check_unused(call.out)
    _check_fit(settings, call)

    from mario_agent.training.launch import Launch, lead

    try:
        result = lead(Launch(settings, resumed or call.out, bool(resumed), init, call.minutes, call.rom), started)
    except OSError as error:
        raise OSError(f"{error}. The run's last checkpoint is intact: put that right, then --resume.") from None
    _wrap_up(result, settings, call.rom)
    return call.finish(result | {"seconds": time.monotonic() - started})


def _run_to_resume(call: Call) -> Path | None:
    if int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0)) and not call.resume:  # the same command, after a crash
        return (call.out if (call.out / runs.SETTINGS).exists() else None) if call.out else runs.newest_run()
    if call.resume is None:
        return None
    run = Path(call.resume).expanduser() if call.resume else call.out or runs.newest_run()
    if run is None:
        raise InputError(f"There is no run under {runs.RUNS}/ to resume. Give its folder: --resume DIR.")
    if call.init or (call.out and call.out.resolve() != run.resolve()):
        raise InputError(
            "--resume continues a run in its own folder. For a new run from its weights, use --init alone."
        )
    return run


def _resumed_settings(run: Path, given: dict[str, Any], call: Call) -> Settings:
    saved = runs.read_settings(run)
    if call.preset:
        given = resolve(given, call.preset).model_dump(exclude_unset=True, exclude=CHANGEABLE) | given
    settings = Settings(**saved.model_dump() | given)
    for name in sorted(Settings.model_fields.keys() - CHANGEABLE):
        if (before := getattr(saved, name)) != (now := getattr(settings, name)):
            raise InputError(
                f"{run} was started with {name} = {before}, not {now}. "
                f"Leave that out, or start a new run from its weights with --init {quote(run)}."
            )
    return settings


def _check_fit(settings: Settings, call: Call) -> None:
    if not settings.env:
        check_engine(settings.engine, call.rom, parse_stages(settings.stage)[0].lost_levels)
    memory, each = hardware.available_memory(), BYTES_PER_TRANSITION["vector" if settings.env else "pixels"]
    have = f"but {memory / 1e9:.1f} GB of memory is free"
    if (rounds := 10 * settings.round_size * each + settings.num_envs * BYTES_PER_GAME) > memory:
        raise InputError(f"These games need {rounds / 1e9:,.1f} GB, {have}. Lower --num-envs or --rollout.")
    if settings.algo != "ppo" and settings.replay_size * each > memory:
        raise InputError(
            f"A replay of {settings.replay_size:,} needs {settings.replay_size * each / 1e9:,.1f} GB, {have}. "
            f"Try --replay-size {float(f'{memory // 2 // each:.1g}'):.0f}."
        )


def _wrap_up(result: dict[str, Any], settings: Settings, rom: Path | None) -> None:
    run = Path(result["run"])
    script = Path(sys.argv[0]).name == "train.py"
    train, play = ("python train.py", "python play.py") if script else ("mario-agent train", "mario-agent play")
    outcome = "Solved" if result["solved"] else "Interrupted and saved" if result["interrupted"] else "Stopped"
    print(f"{outcome} at {result['steps']:,} steps, after {result['seconds']:.0f} s.")
    if not result["interrupted"]:
        if settings.solved_streak and result["solved"]:
            from mario_agent.viewing.tasks import record_task

            print(f"Recorded {record_task(run / runs.LATEST, run / 'solved.gif')}")
        if settings.report:
            from mario_agent.viewing.report import write_report

            print(f"Report:   {write_report([run], run / runs.REPORT, rom)}")
    print(f"Watch:    {play} {quote(run)}")
    if not result["solved"]:
        print(f"Continue: {train} --resume {quote(run)}")

"""An experiment: the same run with several seeds, each in a numbered folder, as many at once as there are cores."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

from mario_agent import hardware
from mario_agent.calls import TrainCall
from mario_agent.config import CHANGEABLE, NOTED, Machine
from mario_agent.formats import runs
from mario_agent.formats.storage import write_text
from mario_agent.parts import KINDS, Parts
from mario_agent.presets import config_text, read_config
from mario_agent.training.display import Display
from mario_agent.training.plan import plan_run
from mario_agent.training.stopping import catching_signals
from wrappers.errors import InputError

Options = dict[str, Any]
Result = dict[str, Any]


def experiment_to_resume(call: TrainCall) -> Path | None:
    folder = call.resume if isinstance(call.resume, Path) else call.resume and (call.out or runs.newest_training())
    return folder if folder and (folder / runs.EXPERIMENT).is_file() else None


def run_experiment(call: TrainCall, given: Options, parts: Parts, train_here: Callable[[Options], Result]) -> Result:
    """Its result holds that of each seed, under "runs"."""
    resumed = experiment_to_resume(call)
    recipe = read_config(resumed / runs.EXPERIMENT) if resumed else {}
    seeds = TrainCall.read({"seeds": recipe.get("seeds", call.seeds)}).seeds or ()
    if "seed" in given or "RANK" in os.environ or (call.resume and not resumed) or call.seeds not in (None, seeds):
        raise InputError("--seeds begins a new experiment. It does not go with --seed, --resume or torchrun.")

    # Code that exists only in this process cannot be handed to another.
    in_this_process = parts.names.keys() != parts.files.keys() or hasattr(call.init, "network")
    cores = Machine.take(dict(given)).cores or hardware.available_cores()
    at_once = 1 if in_this_process else min(cores, len(seeds))
    given = given | {"cores": cores // at_once}
    if resumed:
        _check_changes(recipe, given, resumed)
        folder, recipe = resumed, recipe | given
    else:
        folder, recipe = _begin(call, given, parts)
    with runs.claimed(folder):
        write_text(folder / runs.EXPERIMENT, config_text(recipe))
        own_code = {kind: parts.files.get(kind, getattr(parts, kind)) for kind in parts.names}
        for_this_call = own_code | call.model_dump(include={"minutes", "rom"}, exclude_none=True)
        calls = {seed: _options_for(seed, folder, recipe, given, call) | for_this_call for seed in seeds}
        results = _train_in_turn(calls, train_here) if in_this_process else _train_in_processes(calls, at_once)
    interrupted = len(results) < len(seeds) or any(result["interrupted"] for result in results)
    solved = not interrupted and all(result["solved"] for result in results)
    return {"run": str(folder), "runs": results, "solved": solved, "interrupted": interrupted}


def _begin(call: TrainCall, given: Options, parts: Parts) -> tuple[Path, Options]:
    """The recipe holds every setting, so that a seed which begins in a later call is like the others."""
    plan = plan_run(call, given, parts, restarted=False)
    recipe = plan.settings.model_dump(exclude={"seed", *NOTED}) | {"seeds": call.seeds}
    if plan.cartridge and plan.cartridge.path:
        recipe["rom"] = plan.settings.rom
    if plan.origin:
        recipe["init"] = call.init if str(call.init) in runs.SHIPPED else str(Path(plan.origin.path or "").resolve())
    return runs.new_run(plan.settings, call.out), recipe


def _check_changes(recipe: Options, given: Options, folder: Path) -> None:
    if fixed := sorted(given.keys() - CHANGEABLE - set(KINDS)):
        raise InputError(f"{folder} was started with {fixed[0]} = {recipe.get(fixed[0])}. Leave that out to resume it.")


def _options_for(seed: int, folder: Path, recipe: Options, given: Options, call: TrainCall) -> Options:
    run = folder / f"seed-{seed}"
    if (run / runs.SETTINGS).exists():
        return given | {"resume": run}
    first_weights = {"init": call.init} if call.init else {}
    return (
        {name: value for name, value in recipe.items() if name != "seeds"} | {"seed": seed, "out": run} | first_weights
    )


def _train_in_turn(calls: dict[int, Options], train: Callable[[Options], Result]) -> list[Result]:
    results = []
    for options in calls.values():
        results.append(train(options))
        if results[-1]["interrupted"]:
            break
    return results


def _train_in_processes(calls: dict[int, Options], at_once: int) -> list[Result]:
    """Each is an ordinary `train` command, which saves when it is interrupted."""
    interrupted, processes = Event(), []
    with (
        catching_signals(interrupted),
        closing(Display(lost=interrupted.set)) as display,
        TemporaryDirectory() as scratch,
        ThreadPoolExecutor(at_once) as pool,
    ):

        def train(seed: int) -> Result | None:
            if interrupted.is_set():
                return None
            write_text(config := Path(scratch) / f"{seed}.toml", config_text(calls[seed]))
            command = [sys.executable, "-P", "-m", "mario_agent", "train", "--config", str(config), "--json"]
            output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8", "errors": "replace"}
            with subprocess.Popen(command, env=_environment(), **output) as process:  # type: ignore[call-overload]
                processes.append(process)
                return _relay(process, seed, display, interrupted)

        jobs = [pool.submit(train, seed) for seed in calls]
        while not all(job.done() for job in jobs):
            time.sleep(0.1)
            # Windows gives Ctrl-C to them all itself, and has no gentle way to end a process.
            while interrupted.is_set() and processes and os.name == "posix":
                processes.pop().terminate()
        return [result for job in jobs if (result := job.result())]


def _environment() -> dict[str, str]:
    """The child finds this very package, whether or not it is installed."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONIOENCODING": "utf-8"}


def _relay(process: subprocess.Popen[str], seed: int, display: Display, interrupted: Event) -> Result | None:
    result, line = None, ""
    for line in process.stdout or ():
        if line.startswith('{"run"'):
            result = json.loads(line)
        elif not line.startswith(("Watch:", "Continue:")):
            display.say(f"seed {seed}: {line.rstrip()}")
    if not result and not interrupted.is_set():
        kind = InputError if process.wait() == 2 else ChildProcessError
        raise kind(f"Seed {seed} failed: {line.strip().removeprefix('error: ')}")
    return result

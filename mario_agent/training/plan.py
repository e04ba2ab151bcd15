"""From what the user asked for to a plan for the run. Whatever can be refused is refused here, before any work."""

from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mario_agent import hardware
from mario_agent.agent import Agent
from mario_agent.algorithms.base import Algorithm
from mario_agent.calls import TrainCall
from mario_agent.config import CHANGEABLE, GROUPS, Controls, Settings, Stopping
from mario_agent.devices import choose_device
from mario_agent.environments import find_cartridge, make_envs
from mario_agent.formats import runs
from mario_agent.formats.routes import load_routes
from mario_agent.formats.storage import DamagedError
from mario_agent.formats.weights import load_agent, read_weights
from mario_agent.networks.architecture import Architecture
from mario_agent.networks.network import Network
from mario_agent.options import flag, is_none
from mario_agent.parts import KINDS, Parts
from mario_agent.training.defaults import TERMS, resolve, resolve_from_weights
from mario_agent.training.trainer import make_network
from wrappers.errors import InputError, PartError
from wrappers.game.cartridges import Cartridge
from wrappers.game.stages import parse_stages
from wrappers.practice.routes import Routes, is_from

BYTES_PER_TRANSITION = {"frames": 8_000, "state": 200}
SHARED_WITH_TEACHER = {"actions", "frame_skip", "hidden", "layer_norm", "previous_action"}
BYTES_PER_MARIO_STATE = 5_000
BYTES_PER_GAME = 500_000
BYTES_PER_SAMPLE = {"frames": 300_000, "state": 10_000}  # in a gradient step
COPIES_OF_WEIGHTS = 8  # networks, gradients and the optimizer's moments


@dataclass(frozen=True)
class Plan:
    settings: Settings
    parts: Parts
    cartridge: Cartridge | None  # None for another environment than Mario
    folder: Path | None  # the run to resume, or where to make one
    resumes: bool
    origin: Agent | None  # the weights that a new run starts from
    teacher: Agent | None  # the one that a new run was given
    recordings: Routes  # to practice from
    minutes: float | None
    new_limits: bool  # whether this call said anything of when to stop


def plan_run(call: TrainCall, given: dict[str, Any], parts: Parts, restarted: bool) -> Plan:
    """`restarted` says that torchrun has started the same command again, after a crash."""
    if parts.algo and not (isinstance(parts.algo, type) and issubclass(parts.algo, Algorithm)):
        raise PartError("algorithm", parts.algo, "is no subclass of mario_agent.algorithms.base.Algorithm.")
    resumed, origin, teacher = _run_to_resume(call, restarted), None, None
    if resumed:
        settings = _resumed_settings(resumed, given, call, parts)
        recordings = load_routes(resumed / runs.START) if settings.start else {}
    else:
        recordings = {} if is_none(given.get("start")) else load_routes(Path(given["start"]).expanduser())
        if recordings:
            given = {"stage": [str(stage) for stage in recordings]} | given
        origin = _origin(call.init, parts) if call.init else None
        if not is_none(given.get("teacher")):
            teacher = _teacher(given["teacher"])
            taken = {"algo": "distill"} | teacher.settings.model_dump(include=SHARED_WITH_TEACHER)
            given = taken | given
        settings = _new_settings(given, call, parts, origin)
        _check_terms(settings, given)
        if call.out:
            runs.check_unused(call.out)
    parts.check_has(settings, *KINDS)
    _check_teaching(settings, parts, teacher)
    _check_frozen_eyes(settings, parts)
    choose_device(settings.device)

    cartridge = None
    if not settings.env:
        cartridge = _cartridge(settings, call.rom, resumed, origin)
        rom = cartridge.path and str(cartridge.path.resolve())
        settings = settings.model_copy(update={"cartridge": cartridge.digest, "rom": rom})
    if settings.start:
        _check_recordings(recordings, settings, cartridge)
    network = _try_out(settings, parts, cartridge)
    _check_memory(settings, parts, network)
    if origin:
        _check_fits_weights(settings, network, origin)
    new_limits = bool(call.minutes or given.keys() & Stopping.model_fields.keys())
    folder = resumed or call.out
    return Plan(
        settings, parts, cartridge, folder, bool(resumed), origin, teacher, recordings, call.minutes, new_limits
    )


def _run_to_resume(call: TrainCall, restarted: bool) -> Path | None:
    if restarted and not call.resume:
        return (call.out if (call.out / runs.SETTINGS).exists() else None) if call.out else runs.newest_run()
    if not call.resume:
        return None
    run = call.resume if isinstance(call.resume, Path) else call.out or runs.newest_run()
    if run is None:
        raise InputError(f"There is no run under {runs.RUNS}/ to resume. Give its folder: --resume DIR.")
    if call.init or (call.out and call.out.resolve() != run.resolve()):
        raise InputError(
            "--resume continues a run in its own folder. For a new run from its weights, use --init alone."
        )
    return run


def _resumed_settings(run: Path, given: dict[str, Any], call: TrainCall, parts: Parts) -> Settings:
    saved = runs.read_settings(run)
    if call.preset:
        given = resolve(given, call.preset, parts=parts).model_dump(exclude_unset=True, exclude=CHANGEABLE) | given
    if "target_clear_rate" in given:
        given = {"target_reward": None} | given
    settings = Settings.read(saved.model_dump() | given)
    for name in sorted({name for group in GROUPS for name in group.model_fields} - CHANGEABLE):
        if (before := getattr(saved, name)) != (now := getattr(settings, name)):
            raise InputError(
                f"{run} was started with {name} = {before}, not {now}. "
                "Leave that out, or start a new run from its weights with --init."
            )
    if parts.encoder or parts.transform:
        with suppress(DamagedError):
            load_agent(run / runs.LATEST, parts)  # which refuses code that has changed
    return settings


def _origin(init: Agent | str | Path, parts: Parts) -> Agent:
    if isinstance(init, Agent):
        return init
    path = runs.find_weights(init)
    # A new run may add a transform, as it may change the view.
    has_transform = read_weights(path, arrays=False)["settings"].get("transform")
    return load_agent(path, parts if has_transform else replace(parts, transform=None))


def _teacher(checkpoint: str) -> Agent:
    teacher = load_agent(runs.find_weights(checkpoint))
    if not (teacher.settings.reads_ram and teacher.network.kind == "policy"):
        raise InputError(f"{checkpoint} cannot teach. A teacher is trained with --view state --algo ppo.")
    return teacher


def _check_terms(settings: Settings, given: dict[str, Any]) -> None:
    if given.keys() >= TERMS["distance"] | TERMS["survival"]:  # a run's own settings, which list them all
        return
    for name in sorted(TERMS["survival" if settings.objective == "distance" else "distance"]):
        if given.get(name):
            raise InputError(
                f"{flag(name)} has no part in the {settings.objective} objective. Leave it out, or change --objective."
            )


def _check_teaching(settings: Settings, parts: Parts, teacher: Agent | None) -> None:
    if not parts.algorithm(settings.algo).needs_teacher:
        if settings.teacher:
            raise InputError(f"--teacher is for --algo distill, not for {settings.algo}.")
        if (settings.misreading or settings.late_state) and not settings.reads_ram:
            given = "--misreading" if settings.misreading else "--late-state"
            raise InputError(f"{given} is for --view state, or for the teacher that --algo distill trains.")
    elif settings.env or settings.reward:
        raise InputError("A student learns Mario, and from no reward. Leave out --env and --reward.")
    elif settings.reads_ram and not settings.teacher:
        raise InputError("A student learns from pixels, unless it is to outgrow a --teacher. Leave out --view.")
    must_match = SHARED_WITH_TEACHER if settings.has_eyes else SHARED_WITH_TEACHER & Controls.model_fields.keys()
    for name in sorted(must_match) if teacher else ():
        if (now := getattr(settings, name)) != (theirs := getattr(teacher and teacher.settings, name)):
            raise InputError(f"{flag(name)} is {now}, but the teacher has {name} = {theirs}. Leave that out.")


def _check_frozen_eyes(settings: Settings, parts: Parts) -> None:
    if settings.freeze_eyes and not (settings.has_eyes and settings.started_from):
        raise InputError("--freeze-eyes needs a student to start from, as in --init pretrained.")
    if settings.freeze_eyes and parts.algorithm(settings.algo).needs_teacher:
        raise InputError("--freeze-eyes is for learning from reward. Leave out --teacher and --algo.")


def _new_settings(given: dict[str, Any], call: TrainCall, parts: Parts, origin: Agent | None) -> Settings:
    if origin:
        source = (origin.path or "an agent in memory") if isinstance(call.init, Agent) else call.init
        given = given | {"started_from": str(source)}
        settings = resolve_from_weights(given, call.preset, origin.settings, parts, origin.notes.get("steps", 0))
    else:
        settings = resolve(given, call.preset, parts=parts)
    if "replay_size" in given:
        return settings
    fitting = hardware.available_memory() // 2 // BYTES_PER_TRANSITION["frames"]
    return settings.model_copy(update={"replay_size": max(min(settings.replay_size, fitting), settings.round_size)})


def _cartridge(settings: Settings, rom: Path | None, resumed: Path | None, origin: Agent | None) -> Cartridge:
    cartridge = find_cartridge(origin.settings if origin else settings, rom, settings.stage)
    if resumed and settings.cartridge not in (None, cartridge.digest):
        own = f"the cartridge {settings.rom}. Give that file with --rom" if settings.rom else "the packaged cartridge"
        raise InputError(f"{resumed} cannot go on with {cartridge}: it was trained on {own}.")
    return cartridge


def _check_recordings(recordings: Routes, settings: Settings, cartridge: Cartridge | None) -> None:
    stages = [stage for stage in parse_stages(settings.stage) if stage in recordings]
    if not (cartridge and stages):
        raise InputError(f"{settings.start} has nothing for {settings.env or settings.stage}.")
    if not all(is_from(cartridge, stage, recordings[stage]) for stage in stages):
        raise InputError(f"{settings.start} was not made on {cartridge}. Give its own with --rom.")
    if not settings.route_starts:
        raise InputError("--start needs some episodes to begin there. Raise --route-starts.")


def _try_out(settings: Settings, parts: Parts, cartridge: Cartridge | None) -> Network:
    """Two games take a step, and a network looks at them. That shows most faults in the user's own code."""
    rom = cartridge and cartridge.path
    with closing(make_envs(settings, parts, 2, engine=settings.engine, rom=rom, max_idle_frames=0)) as envs:
        network = make_network(settings, parts, envs)
        envs.reset(seed=0)
        network.predict(envs.step(np.zeros(2, np.int64))[0])
    return network


def _check_memory(settings: Settings, parts: Parts, network: Network) -> None:
    replay_size, each = parts.algorithm(settings.algo).replay_size(settings), BYTES_PER_TRANSITION[network.reads]
    if settings.reads_ram or parts.algorithm(settings.algo).needs_teacher:
        each += BYTES_PER_MARIO_STATE
    if replay_size < settings.round_size:
        raise InputError(f"replay-size must be at least num-envs times rollout, {settings.round_size}.")
    memory, largest_batch = hardware.available_memory(), max(settings.batch_size, settings.late_batch_size or 0)
    needs = [
        (
            "These games need",
            10 * settings.round_size * each + settings.num_envs * BYTES_PER_GAME,
            "Lower --num-envs or --rollout",
        ),
        (
            f"A replay of {replay_size:,} needs",
            replay_size * each,
            f"Try --replay-size {float(f'{memory // 2 // each:.1g}'):.0f}",
        ),
        ("Such a batch needs", largest_batch * BYTES_PER_SAMPLE[network.reads], "Lower --batch-size"),
        (
            "This network needs",
            COPIES_OF_WEIGHTS * sum(weights.nbytes for weights in network.parameters()),
            "Use smaller --hidden or --convolutions",
        ),
    ]
    for what, size, fix in needs:
        if size > memory:
            raise InputError(f"{what} {size / 1e9:,.1f} GB, but {memory / 1e9:.1f} GB of memory is free. {fix}.")


def _check_fits_weights(settings: Settings, network: Network, origin: Agent) -> None:
    theirs = origin.network
    suspects = list(Architecture.model_fields)
    if network.kind != theirs.kind:
        suspects += ["algo", "dueling"]
    if (network.observation_shape, network.actions) != (theirs.observation_shape, theirs.actions):
        suspects += ["env", "actions", "view"]
    if type(network) is not type(theirs):
        suspects += ["view"]
    for name in suspects:
        now = getattr(settings, name)
        if (before := getattr(origin.settings, name, now)) != now:
            raise InputError(
                f"{flag(name)} is {now}, but the weights given to --init are of another network, "
                f"with {name} = {before}. Leave that out."
            )

"""Starts a run or resumes one, in one process or under torchrun."""

import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mario_agent import hardware, runs
from mario_agent.agent import Agent
from mario_agent.config import Settings
from mario_agent.learning.learner import copy_weights
from mario_agent.routes import Routes, find_routes, load_routes, save_routes
from mario_agent.storage import DamagedError
from mario_agent.training.checkpoints import Checkpoints
from mario_agent.training.ranks import Ranks
from mario_agent.training.supervisor import Supervisor, assist, catching_signals
from mario_agent.training.trainer import Trainer
from wrappers.errors import InputError
from wrappers.game import parse_stages


@dataclass(frozen=True)
class Launch:
    settings: Settings
    folder: Path | None = None  # the run to resume, or where to make one
    resume: bool = False
    init: Path | None = None
    minutes: float | None = None
    rom: Path | None = None


def lead(launch: Launch, started: float) -> dict[str, Any]:
    """Train, as the only process or as rank 0. A new run's folder appears only once all is set to go."""
    settings, folder = launch.settings, launch.folder
    with ExitStack() as stack:
        ranks = stack.enter_context(closing(Ranks()))
        if folder and launch.resume:
            stack.enter_context(runs.claimed(folder))
        start_from = Agent.load(launch.init) if launch.init else None
        hardware.choose_device(settings.device)  # a missing one is reported before the search, not after
        routes = _routes(launch)

        def make_trainer() -> Trainer:
            return Trainer(settings, ranks, routes, launch.rom)

        restored = None
        if folder and launch.resume:
            checkpoints = Checkpoints(folder / runs.STATE)
            restored = checkpoints.restore(make_trainer, print)
            if not restored:
                raise InputError(f"{folder} has lost its {runs.STATE} folder. Start anew with --init {folder}.")
        trainer, progress = restored or (make_trainer(), {})
        stack.callback(trainer.close)
        if start_from:
            _start_from(start_from, trainer)
        interrupted = stack.enter_context(catching_signals())
        if not (folder and launch.resume):
            folder = runs.new_run(settings, folder)
            stack.enter_context(runs.claimed(folder))
            runs.check_unused(folder)
            checkpoints = Checkpoints(folder / runs.STATE)
        if routes:
            save_routes(folder / runs.ROUTES, routes)
        supervisor = Supervisor(
            trainer, folder, checkpoints, progress, started, launch.minutes, launch.rom, interrupted
        )
        if not restored:
            supervisor.save()
        runs.write_settings(folder, settings)  # last, so that whatever looks like a run has a checkpoint

        steps = trainer.clock.steps
        done = steps >= (settings.steps or steps + 1)
        ranks.from_leader(None if done else (settings, routes, trainer.shared_state()))
        if done:
            print(f"{folder} has already taken {steps:,} steps. Give a larger --steps to go on.")
        else:
            doing = f"Resuming from step {steps:,}:" if launch.resume else "Training"
            print(f"{doing} {settings.algo} on {settings.env or settings.stage}, in {folder}", flush=True)
            supervisor.train()
        best = supervisor.checker.best
        return {
            "run": str(folder),
            "steps": trainer.clock.steps,
            "episodes": trainer.clock.episodes,
            "seconds": time.monotonic() - started,
            "seconds_saving": supervisor.seconds_saving,
            "solved": supervisor.solved,
            "interrupted": interrupted.is_set(),
            "weights": str(folder / runs.LATEST),
            "best_check": best and {name: best[name] for name in ("episodes", "clears")},
        }


def follow(rom: Path | None) -> bool:
    """Train as another rank, with what the leader sends. Returns whether the run was interrupted."""
    with closing(Ranks()) as ranks, catching_signals() as interrupted:
        orders: Any = ranks.from_leader(None)
        if not orders:
            return False
        settings, routes, state = orders
        with closing(Trainer(settings, ranks, routes, rom, first_step=state["clock"]["steps"])) as trainer:
            trainer.restore_shared(state)
            return assist(trainer, interrupted)


def _routes(launch: Launch) -> Routes:
    settings = launch.settings
    if settings.env or not settings.routes:
        return {}
    if launch.folder and launch.resume:
        with suppress(DamagedError):  # the same seed finds the same routes again
            return load_routes(launch.folder / runs.ROUTES)
    stages = parse_stages(settings.stage)
    print(f"Searching for {'a route' if len(stages) == 1 else 'routes'} to practice on", flush=True)
    return find_routes(stages, settings.seed, settings.cores or hardware.available_cores(), launch.rom)


def _start_from(agent: Agent, trainer: Trainer) -> None:
    theirs, ours = agent.network, trainer.learner.network
    shapes = [[weights.shape for weights in network.parameters()] for network in (theirs, ours)]
    if theirs.kind != ours.kind or shapes[0] != shapes[1]:
        raise InputError(
            f"The weights given to --init are of another network, made by {agent.settings.algo}. "
            "Leave out the settings that differ."
        )
    for network in trainer.learner.networks.values():
        copy_weights(network, theirs)

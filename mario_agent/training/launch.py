"""Starts a run or resumes one, in one process or under torchrun."""

from contextlib import ExitStack, closing, suppress
from pathlib import Path
from threading import Event
from typing import Any

from mario_agent import hardware
from mario_agent.calls import TrainCall
from mario_agent.environments import cartridge_note, find_cartridge
from mario_agent.formats import runs
from mario_agent.formats.routes import load_routes, save_routes
from mario_agent.formats.storage import DamagedError, Tree
from mario_agent.networks.weights import copy_weights
from mario_agent.parts import Parts
from mario_agent.training.checkpoints import Checkpoints
from mario_agent.training.display import Display
from mario_agent.training.distributed import Ranks
from mario_agent.training.loop import TrainingLoop, run_as_other_rank
from mario_agent.training.plan import Plan, plan_run
from mario_agent.training.stopping import Limits, Reason, catching_signals
from mario_agent.training.trainer import Trainer
from wrappers.errors import InputError
from wrappers.game.stages import parse_stages
from wrappers.practice.routes import Routes, find_routes, is_from


def train(call: TrainCall, given: dict[str, Any], parts: Parts, started: float) -> dict[str, Any]:
    """One run's result. Under torchrun, the other ranks than 0 say only whether it was interrupted."""
    with closing(Ranks()) as ranks:
        if ranks.rank:
            return {"interrupted": _join(ranks, parts, call.rom)}
        plan = plan_run(call, given, parts, ranks.restarted)
        try:
            result = _launch(plan, ranks, started)
        except OSError as error:
            raise OSError(f"{error}. The run's last checkpoint is intact: put that right, then --resume.") from None
        ranks.broadcast(None)
        return result


def _launch(plan: Plan, ranks: Ranks, started: float) -> dict[str, Any]:
    """Train, as the only process or as rank 0. A new run's folder appears only once all is set to go."""
    interrupted = Event()
    with ExitStack() as stack:
        display = stack.enter_context(closing(Display(lost=interrupted.set)))
        if plan.resumes and plan.folder:
            stack.enter_context(runs.claimed(folder := plan.folder))
            trainer, progress = _restore(plan, ranks, checkpoints := Checkpoints(folder / runs.STATE), display)
            stack.callback(trainer.close)
            stack.enter_context(catching_signals(interrupted))
        else:
            trainer, progress = stack.enter_context(closing(_begin(plan, ranks, display))), {}
            stack.enter_context(catching_signals(interrupted))
            stack.enter_context(runs.claimed(folder := runs.new_run(plan.settings, plan.folder)))
            runs.check_unused(folder)
            checkpoints = Checkpoints(folder / runs.STATE)

        loop = TrainingLoop(trainer, folder, checkpoints, progress, started, display, interrupted)
        if trainer.routes:
            save_routes(folder / runs.ROUTES, trainer.routes)
        if plan.recordings:
            save_routes(folder / runs.START, plan.recordings)
        if not plan.resumes:
            loop.save()
        runs.write_settings(folder, plan.settings)  # last, so that whatever looks like a run has a checkpoint

        reason = _nothing_to_do(plan, loop, trainer.clock.steps, display)
        if not reason:
            _announce(plan, trainer, folder, display)
            _call_other_ranks(trainer)
            reason = loop.run(Limits(plan.settings, started, plan.minutes))
        best = loop.checker.best
        return {
            "run": str(folder),
            "steps": trainer.clock.steps,
            "step_limit": plan.settings.steps,
            "episodes": trainer.clock.episodes,
            "rom": plan.settings.rom,
            "seconds_saving": loop.seconds_saving,
            "device": trainer.device.type,
            "stopped": reason,
            "solved": reason == "solved",
            "interrupted": reason == "interrupted",
            "weights": str(folder / runs.LATEST),
            "best_check": best and {name: best[name] for name in ("episodes", "clears")},
        }


def _begin(plan: Plan, ranks: Ranks, display: Display) -> Trainer:
    trainer = Trainer(plan.settings, plan.parts, ranks, _routes(plan, display), plan.recordings)
    if plan.origin:
        for network in trainer.algorithm.networks.values():
            copy_weights(network, plan.origin.network)
    return trainer


def _restore(plan: Plan, ranks: Ranks, checkpoints: Checkpoints, display: Display) -> tuple[Trainer, Tree]:
    routes = _routes(plan, display)
    restored = checkpoints.restore(
        lambda: Trainer(plan.settings, plan.parts, ranks, routes, plan.recordings), display.say
    )
    if not restored:
        raise InputError(f"{plan.folder} has lost its {runs.STATE} folder. Start anew with --init {plan.folder}.")
    return restored


def _routes(plan: Plan, display: Display) -> Routes:
    settings, cartridge = plan.settings, plan.cartridge
    if not (cartridge and settings.routes):
        return {}
    if plan.folder and plan.resumes:
        with suppress(DamagedError):  # the same seed finds the same routes again
            routes = load_routes(plan.folder / runs.ROUTES)
            if not all(is_from(cartridge, stage, route) for stage, route in routes.items()):
                raise InputError(f"{plan.folder} was not trained on {cartridge}. Give its own with --rom.")
            return {stage: route._replace(cartridge=cartridge.digest) for stage, route in routes.items()}
    stages = parse_stages(settings.stage)
    display.say(f"Searching for {'a route' if len(stages) == 1 else 'routes'} to practice on")
    return find_routes(stages, cartridge, settings.seed, settings.cores or hardware.available_cores())


def _nothing_to_do(plan: Plan, loop: TrainingLoop, steps: int, display: Display) -> Reason:
    out_of_steps = plan.settings.steps is not None and steps >= plan.settings.steps
    if loop.was_solved():
        if out_of_steps or not plan.new_limits:
            display.say(f"{plan.folder} was already solved. To go on, give --target-clear-rate None and a limit.")
            return "solved"
        display.say(f"{plan.folder} was already solved, so it may stop again at its next check.")
    if out_of_steps:
        display.say(f"{plan.folder} has already taken {steps:,} steps. Give a larger --steps to go on.")
    return "steps" if out_of_steps else ""


def _announce(plan: Plan, trainer: Trainer, folder: Path, display: Display) -> None:
    settings = plan.settings
    doing = f"Resuming from step {trainer.clock.steps:,}:" if plan.resumes else "Training"
    display.say(f"{doing} {settings.algo} on {settings.env or settings.stage}, on the {trainer.device}, in {folder}")
    if plan.origin:
        display.say(f"It starts from {settings.started_from}, at a learning rate of {settings.learning_rate:g}.")
    if plan.cartridge and (note := cartridge_note(plan.origin.settings if plan.origin else settings, plan.cartridge)):
        display.say(note)


def _call_other_ranks(trainer: Trainer) -> None:
    curriculum = {"starts": trainer.collector.envs.state().get("starts", {})}
    trainer.ranks.broadcast((trainer.settings, trainer.routes, trainer.recordings, trainer.shared_state(), curriculum))
    trainer.ranks.use(trainer.device)


def _join(ranks: Ranks, parts: Parts, rom: Path | None) -> bool:
    """Train as another rank than 0, on whatever that one sends, until it sends None."""
    reason: Reason = ""
    orders: Any
    with catching_signals(interrupted := Event()):
        while orders := ranks.broadcast(None):
            settings, routes, recordings, state, curriculum = orders
            if not settings.env:  # this machine may keep the cartridge elsewhere
                cartridge = find_cartridge(settings, rom)
                if cartridge.digest != settings.cartridge:
                    raise InputError(f"Rank {ranks.rank} has {cartridge}, and rank 0 another. Give both one --rom.")
                settings = settings.model_copy(update={"rom": cartridge.path and str(cartridge.path)})
            with closing(Trainer(settings, parts, ranks, routes, recordings, state["clock"]["steps"])) as trainer:
                ranks.use(trainer.device)
                trainer.restore_shared(state)
                trainer.collector.envs.load_state(curriculum)
                reason = run_as_other_rank(trainer, interrupted)
    return reason == "interrupted"

"""Starts a run or resumes one, in one process or under torchrun."""

from contextlib import ExitStack, closing, suppress
from pathlib import Path
from threading import Event
from typing import Any

from mario_agent import hardware
from mario_agent.calls import TrainCall
from mario_agent.environments import cartridge_note
from mario_agent.formats import runs
from mario_agent.formats.routes import load_routes, save_routes
from mario_agent.formats.storage import DamagedError
from mario_agent.networks.weights import copy_weights
from mario_agent.parts import Parts
from mario_agent.training import teaching
from mario_agent.training.checkpoints import Checkpoints
from mario_agent.training.display import Display
from mario_agent.training.distributed import Ranks
from mario_agent.training.loop import TrainingLoop
from mario_agent.training.other_ranks import call_other_ranks, serve_rank_0
from mario_agent.training.plan import Plan, plan_run
from mario_agent.training.stopping import Limits, Reason, catching_signals
from mario_agent.training.trainer import Trainer
from wrappers.errors import InputError
from wrappers.game.stages import parse_stages
from wrappers.practice.routes import Routes, find_routes, is_from

Result = dict[str, Any]


def train(call: TrainCall, given: dict[str, Any], parts: Parts, started: float) -> Result:
    """One run's result. Under torchrun, the other ranks than 0 say only whether it was interrupted."""
    with closing(Ranks()) as ranks:
        if ranks.rank:
            return {"interrupted": serve_rank_0(ranks, parts, call.rom)}
        plan = plan_run(call, given, parts, ranks.restarted)
        try:
            with closing(Launcher(ranks, started)) as launcher:
                result = launcher.run(plan)
        except OSError as error:
            raise OSError(f"{error}. The run's last checkpoint is intact: put that right, then --resume.") from None
        ranks.broadcast(None)
        return result


class Launcher:
    """One call of `train`, as the only process or as rank 0. A student's run may hold its teacher's."""

    def __init__(self, ranks: Ranks, started: float) -> None:
        self._ranks, self._started, self._interrupted = ranks, started, Event()
        self._display = Display(lost=self._interrupted.set)

    def run(self, plan: Plan, routes: Routes | None = None) -> Result:
        with ExitStack() as stack:
            folder, loop = (self._resume if plan.resumes else self._begin)(plan, routes, stack)
            trainer, spent = loop.trainer, 0
            reason: Reason = ""
            if trainer.algorithm.needs_teacher:
                spent, reason = self._find_teacher(plan, trainer, folder)
            reason = reason or self._nothing_to_do(plan, loop, spent + trainer.clock.steps)
            if not reason:
                self._announce(plan, trainer, folder)
                call_other_ranks(trainer)
                reason = loop.run(Limits(plan.settings, self._started, plan.minutes, spent))
        best = loop.checker.best
        return {
            "run": str(folder),
            "steps": spent + trainer.clock.steps,
            "teacher_steps": spent,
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

    def close(self) -> None:
        self._display.close()

    def _begin(self, plan: Plan, routes: Routes | None, stack: ExitStack) -> tuple[Path, TrainingLoop]:
        """The folder appears only once all is set to go."""
        trainer = stack.enter_context(closing(self._make_trainer(plan, routes or self._search(plan))))
        if plan.origin:
            for network in trainer.algorithm.networks.values():
                copy_weights(network, plan.origin.network)
        stack.enter_context(catching_signals(self._interrupted))
        folder = runs.new_run(plan.settings, plan.folder)
        stack.enter_context(runs.claimed(folder))
        runs.check_unused(folder)

        for name, kept in ((runs.ROUTES, trainer.routes), (runs.START, plan.recordings)):
            if kept:
                save_routes(folder / name, kept)
        if plan.teacher:
            teaching.keep_teacher(plan.teacher, folder, steps_spent=0)
        loop = self._make_loop(trainer, folder, Checkpoints(folder / runs.STATE), progress={})
        loop.save()
        runs.write_settings(folder, plan.settings)  # last, so that whatever looks like a run has a checkpoint
        return folder, loop

    def _resume(self, plan: Plan, routes: Routes | None, stack: ExitStack) -> tuple[Path, TrainingLoop]:
        folder = Path(str(plan.folder))
        stack.enter_context(runs.claimed(folder))
        found = routes or self._saved_routes(plan, folder) or self._search(plan)  # a seed finds the same ones again
        checkpoints = Checkpoints(folder / runs.STATE)
        restored = checkpoints.restore(lambda: self._make_trainer(plan, found), self._display.say)
        if not restored:
            raise InputError(f"{folder} has lost its {runs.STATE} folder. Start anew with --init {folder}.")
        trainer, progress = restored
        stack.callback(trainer.close)
        stack.enter_context(catching_signals(self._interrupted))
        if found:
            save_routes(folder / runs.ROUTES, found)
        runs.write_settings(folder, plan.settings)
        return folder, self._make_loop(trainer, folder, checkpoints, progress)

    def _make_trainer(self, plan: Plan, routes: Routes) -> Trainer:
        return Trainer(plan.settings, plan.parts, self._ranks, routes, plan.recordings)

    def _make_loop(self, trainer: Trainer, folder: Path, checkpoints: Checkpoints, progress: Result) -> TrainingLoop:
        return TrainingLoop(trainer, folder, checkpoints, progress, self._started, self._display, self._interrupted)

    def _saved_routes(self, plan: Plan, folder: Path) -> Routes:
        routes: Routes = {}
        with suppress(DamagedError):
            routes = load_routes(folder / runs.ROUTES)
        if not (cartridge := plan.cartridge):
            return {}
        if not all(is_from(cartridge, stage, route) for stage, route in routes.items()):
            raise InputError(f"{folder} was not trained on {cartridge}. Give its own with --rom.")
        return {stage: route._replace(cartridge=cartridge.digest) for stage, route in routes.items()}

    def _search(self, plan: Plan) -> Routes:
        settings = plan.settings
        if not (plan.cartridge and settings.routes):
            return {}
        stages = parse_stages(settings.stage)
        self._display.say(f"Searching for {'a route' if len(stages) == 1 else 'routes'} to practice on")
        return find_routes(stages, plan.cartridge, settings.seed, settings.cores or hardware.available_cores())

    def _find_teacher(self, plan: Plan, student: Trainer, folder: Path) -> tuple[int, Reason]:
        """The steps that this run has spent on a teacher, and why it stops if that one is not ready yet."""
        if teaching.must_train_one(plan, folder):
            self._display.begin("teacher: ")
            result = self.run(teaching.plan_teacher(plan, folder), student.routes)
            self._display.begin("")
            if not teaching.keep_if_ready(plan, folder, result):
                return result["steps"], result["stopped"]
        teacher = teaching.load_teacher(folder)
        student.set_teacher(teacher.network)
        return teacher.notes["steps_spent"], ""

    def _nothing_to_do(self, plan: Plan, loop: TrainingLoop, steps: int) -> Reason:
        say, out_of_steps = self._display.say, plan.settings.steps is not None and steps >= plan.settings.steps
        if loop.was_solved():
            if out_of_steps or not plan.new_limits:
                say(f"{plan.folder} was already solved. To go on, give --target-clear-rate None and a limit.")
                return "solved"
            say(f"{plan.folder} was already solved, so it may stop again at its next check.")
        if out_of_steps:
            say(f"The run has already taken {steps:,} steps. Give a larger --steps to go on.")
        return "steps" if out_of_steps else ""

    def _announce(self, plan: Plan, trainer: Trainer, folder: Path) -> None:
        settings, say = plan.settings, self._display.say
        doing = f"Resuming from step {trainer.clock.steps:,}:" if plan.resumes else "Training"
        say(f"{doing} {settings.algo} on {settings.env or settings.stage}, on the {trainer.device}, in {folder}")
        if settings.reads_ram:
            say("This network reads the game's state from RAM, and sees no pixels.")
        if plan.origin:
            say(f"It starts from {settings.started_from}, at a learning rate of {settings.learning_rate:g}.")
        if plan.cartridge and (note := cartridge_note((plan.origin or plan).settings, plan.cartridge)):
            say(note)

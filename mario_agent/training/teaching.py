"""A student's teacher: the copy that its run keeps, and the run that trains one when none was named."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from mario_agent.agent import Agent
from mario_agent.config import Machine
from mario_agent.formats import runs
from mario_agent.formats.metrics import read_metrics
from mario_agent.formats.weights import load_agent, save_agent
from mario_agent.parts import Parts
from mario_agent.training.defaults import resolve
from mario_agent.training.plan import SHARED_WITH_TEACHER, Plan

MARGIN = 0.4  # of the way from the student's target to 100%, since a student seldom beats its teacher
NOISE = {"noise", "sticky", "misreading", "late_state"}


def keep_teacher(teacher: Agent, run: Path, steps_spent: int) -> None:
    notes = {"steps": teacher.notes.get("steps", 0), "steps_spent": steps_spent}
    save_agent(Agent(teacher.network, teacher.settings, notes=notes), run / runs.TEACHER)


def load_teacher(run: Path) -> Agent:
    return load_agent(run / runs.TEACHER)


def must_train_one(student: Plan, run: Path) -> bool:
    return not (student.settings.teacher or (run / runs.TEACHER).exists())


def plan_teacher(student: Plan, run: Path) -> Plan:
    """An ordinary run on the state view, in a folder inside the student's. It lasts one cycle of its schedules."""
    settings, folder = student.settings, run / runs.TEACHER_RUN
    resumes = (folder / runs.SETTINGS).exists()
    if resumes:
        own = runs.read_settings(folder)
    else:
        shutil.rmtree(folder, ignore_errors=True)  # left by a kill before its first save
        shared = {"stage", "seed", "mixed_precision", "routes", "start", "cartridge", *NOISE, *SHARED_WITH_TEACHER}
        fixed = {"view": "state", "horizon": settings.teacher_steps, "report": False}
        own = resolve(settings.model_dump(include=shared) | fixed)
    target = settings.target_clear_rate
    now = settings.model_dump(include={"rom", "save_every", "check_episodes", *Machine.model_fields}) | {
        "steps": min(settings.teacher_steps, settings.steps or settings.teacher_steps),
        "target_clear_rate": None if target is None else round(target + MARGIN * (1 - target), 6),
    }
    own = own.model_copy(update=now)
    return replace(student, settings=own, parts=Parts(), folder=folder, resumes=resumes, origin=None, new_limits=False)


def choose_teacher(folder: Path) -> Agent:
    """A run's newest weights, which have annealed, unless they check worse than its best by more than luck."""
    rates = [row["check_clear_rate"] for row in read_metrics(folder / runs.METRICS) if "check_clear_rate" in row]
    if rates and (best := load_agent(folder / runs.BEST)).notes["check"]["interval"][0] > rates[-1]:
        return best
    return load_agent(folder / runs.LATEST)


def keep_if_ready(student: Plan, run: Path, result: dict[str, Any]) -> bool:
    """`result` is that of the teacher's run, which a limit on the whole run may have cut short."""
    ready = result["solved"] or (result["steps"] >= student.settings.teacher_steps and not result["interrupted"])
    if ready:
        keep_teacher(choose_teacher(Path(result["run"])), run, result["steps"])
    return ready

"""Whether a run met its target, in plain words."""

from contextlib import suppress
from typing import NamedTuple

from mario_agent.config import Settings
from mario_agent.formats import runs
from mario_agent.formats.storage import DamagedError, load_tree, reading
from mario_agent.viewing.report.subjects import Subject


class Verdict(NamedTuple):
    met: bool | None  # None if there was no target
    words: str


def verdict(subject: Subject) -> Verdict:
    settings, check = subject.settings, subject.best_check
    if not isinstance(settings, Settings):
        return Verdict(None, "Weights alone, with no record of a target")
    if settings.solved_streak:
        met, target = _streak(subject) >= settings.solved_streak, f"{settings.solved_streak} clears in a row"
    else:
        rate, reward = settings.target_clear_rate, settings.target_reward
        targets = {}
        if rate is not None:
            targets[f"a clear rate of {rate:.0%}"] = bool(check and check["clear_rate"] >= rate)
        if reward is not None:
            targets[f"a mean reward of {reward:g}"] = bool(check and check["reward"] >= reward)
        if not targets:
            return Verdict(None, "It had no target")
        # A check that reaches the target is always played again at length, and only that one is kept.
        reached = [words for words, is_reached in targets.items() if is_reached]
        met, target = bool(reached), " or ".join(reached[:1] or targets)
    return Verdict(met, f"{'Met' if met else 'Did not meet'} its target, {target}")


def _streak(subject: Subject) -> int:
    """Of clears, when the run was last saved."""
    saves = sorted(subject.folder.glob(f"{runs.STATE}/step-*.safetensors")) if subject.folder else []
    for save in reversed(saves):
        with suppress(DamagedError), reading(save):
            return int(load_tree(save, "checkpoint", arrays=False)["progress"].get("streak", 0))
    return 0

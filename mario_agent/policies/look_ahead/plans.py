"""A plan is an action for each coming step. Any of them may be left to the network, as are all after the plan's end."""

import numpy as np

from wrappers.practice.search import HURRYING, LONGEST_HOLD, WANDERING, random_actions

Plan = np.ndarray
NETWORK = -1
TRUST_THE_NETWORK: Plan = np.zeros(0, np.int64)
HORIZON = 24  # steps that a plan is tried for


def first_steps(plan: Plan, steps: int) -> Plan:
    return np.concatenate([plan[:steps], np.full(max(steps - len(plan), 0), NETWORK)])


def vary(plan: Plan, taken: np.ndarray, buttons: np.ndarray, random: np.random.Generator) -> Plan:
    """A plan that parts from this one during the actions that were `taken` under it, more often soon than late."""
    start = int(min(len(taken), HORIZON) * random.random() ** 2)
    before, after = first_steps(plan, start), plan[start:]
    short = np.full(random.integers(1, LONGEST_HOLD + 1), random.integers(len(buttons)))
    match random.integers(7 if len(after) else 4):
        case 0 | 1:  # one move, and then the network
            changed = [short]
        case 2:  # several, for a place that the network does not know
            taste = HURRYING if random.random() < 0.5 else WANDERING
            changed = [random_actions(buttons, int(random.integers(LONGEST_HOLD, HORIZON)), taste, random)]
        case 3:  # what came next, a step sooner
            changed = [taken[start + 1 :][: len(short)]]
        case 4:  # the same moves, a little sooner or later
            changed = [after[1:]] if random.random() < 0.5 else [after[:1], after]
        case 5:  # one of them held for more steps or fewer, and the rest on time
            changed = [after[:1].repeat(2), after[2:]]
        case _:
            short = short[: random.integers(1, 4)]
            changed = [short, after[random.integers(len(short) + 1) :]]
    return np.concatenate([before, *changed])

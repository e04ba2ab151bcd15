"""The learning algorithms. Each owns its settings, its network's head, and what it stores with a step."""

from importlib import import_module
from typing import Any

from wrappers.errors import InputError, suggestion

ALGORITHMS = {
    "ddqn": ("dqn", "DoubleDQN"),
    "dqn": ("dqn", "DQN"),
    "ppo": ("ppo", "PPO"),
    "distill": ("distill", "Distill"),
}


def find_algorithm(name: str) -> Any:
    """Its subclass of `base.Algorithm`. That is imported only now, because --help needs no torch."""
    if name not in ALGORITHMS:
        known = f"Choose from {', '.join(ALGORITHMS)}, or give your own as FILE.py:NAME."
        raise InputError(f"There is no algorithm {name!r}.{suggestion(name, ALGORITHMS)} {known}")
    module, attribute = ALGORITHMS[name]
    return getattr(import_module(f"{__name__}.{module}"), attribute)

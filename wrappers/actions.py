"""Action sets: each action is a controller byte."""

from collections.abc import Sequence
from typing import Literal

from wrappers.errors import InputError, choose

A, B, SELECT, START, UP, DOWN, LEFT, RIGHT = (1 << bit for bit in range(8))
BUTTON_NAMES = {LEFT: "left", RIGHT: "right", UP: "up", DOWN: "down", A: "A", B: "B"}

ActionSet = Literal["run", "walk", "right-only", "simple", "complex"]

_RIGHT_ONLY = (0, RIGHT, RIGHT | A, RIGHT | B, RIGHT | A | B)
_SIMPLE = (*_RIGHT_ONLY, A, LEFT)
ACTION_SETS: dict[str, tuple[int, ...]] = {
    # Some gaps need a running jump, and some pipes need down, which otherwise stands still.
    "run": (DOWN, LEFT | B, RIGHT | B, A, LEFT | A | B, RIGHT | A | B),
    "walk": (0, LEFT, RIGHT, A, LEFT | A, RIGHT | A),
    # The three sets of gym-super-mario-bros, in its order.
    "right-only": _RIGHT_ONLY,
    "simple": _SIMPLE,
    "complex": (*_SIMPLE, LEFT | A, LEFT | B, LEFT | A | B, DOWN, UP),
    "controller": tuple(range(256)),  # for a person, or a route
}

_JOYPAD = {"noop": 0, "start": START, "select": SELECT} | {name.lower(): byte for byte, name in BUTTON_NAMES.items()}
MOST_ACTIONS = 256

Actions = str | Sequence[Sequence[str]]


def buttons_of(actions: Actions) -> tuple[int, ...]:
    """From a set's name, or from a list in the form that JoypadSpace takes, such as [["right"], ["right", "A"]]."""
    if isinstance(actions, str):
        return choose("action set", actions, ACTION_SETS)
    is_list = isinstance(actions, list | tuple) and all(isinstance(action, list | tuple) for action in actions)
    if not is_list or not 1 <= len(actions) <= MOST_ACTIONS:
        raise InputError(f'Give 1 to {MOST_ACTIONS} actions, each a list of buttons: [["right"], ["right", "A"]].')
    return tuple(sum({choose("button", str(name).lower(), _JOYPAD) for name in action}) for action in actions)


def describe(buttons: int) -> str:
    return "+".join(name for button, name in BUTTON_NAMES.items() if buttons & button) or "nothing"

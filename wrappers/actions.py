"""Action sets: each action is a controller byte."""

from typing import Literal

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


def describe(buttons: int) -> str:
    return "+".join(name for button, name in BUTTON_NAMES.items() if buttons & button) or "nothing"

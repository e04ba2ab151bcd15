"""The error for input that the user can put right."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches


class InputError(ValueError):
    """Its message names the cause and the fix, and is shown without a traceback."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or nothing when none is near."""
    nearest = get_close_matches(word, list(known), n=1)
    return f" Did you mean {nearest[0]}?" if nearest else ""


def choose[T](kind: str, name: str, options: Mapping[str, T]) -> T:
    if name not in options:
        raise InputError(f"There is no {kind} {name!r}.{suggestion(name, options)} Choose from {', '.join(options)}.")
    return options[name]

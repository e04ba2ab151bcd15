"""The errors for input that the user can put right."""

import sysconfig
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from functools import partial
from numbers import Integral
from pathlib import Path

_OURS = [str(Path(__file__).parent.parent / package) for package in ("wrappers", "mario_agent")]
_LIBRARY_FOLDERS = (*_OURS, *map(sysconfig.get_path, ("stdlib", "purelib")), "<frozen")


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


def check_range(name: str, value: object, least: int, most: int) -> None:
    """For the arguments of Python calls that count something."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}.")


class PartError(InputError):
    """The user's own reward, transform or encoder raised, or returned something that cannot be used."""

    def __init__(self, kind: str, part: object, problem: str) -> None:
        super().__init__(f"The {kind} {name_of(part)} {problem}")
        self._arguments = (kind, name_of(part), problem)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), self._arguments


def name_of(part: object) -> str:
    part = part.func if isinstance(part, partial) else part
    return part if isinstance(part, str) else getattr(part, "__name__", type(part).__name__)


@contextmanager
def blaming(kind: str, part: object) -> Iterator[None]:
    """Whatever the user's code raises inside is reported under its name, with the line that raised."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if not frame.filename.startswith(_LIBRARY_FOLDERS)]
        place = f" at {theirs[-1].filename}, line {theirs[-1].lineno}" if theirs else ""
        raise PartError(kind, part, f"raised {type(error).__name__}{place}: {error}") from error

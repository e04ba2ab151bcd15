"""The command line. Flags come from the commands' option classes, which also validate them."""

import argparse
import gc
import json
import os
import sys
import typing
from collections.abc import Sequence
from contextlib import suppress
from types import ModuleType
from typing import Any, NoReturn

from pydantic.fields import FieldInfo

from mario_agent.commands import evaluate, export, play, report, solve, train
from mario_agent.config import Settings
from mario_agent.options import Options, flag
from wrappers.errors import InputError, choose, suggestion

COMMANDS = {"train": train, "play": play, "evaluate": evaluate, "solve": solve, "report": report, "export": export}
DONE, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]:.200}. See --help.")


def json_list(text: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise argparse.ArgumentTypeError("it is nested too deeply") from None


def _argument(name: str, field: FieldInfo, default: Any) -> tuple[str, dict[str, Any]]:
    """A field may hold argparse's own options in `json_schema_extra`."""
    extra: Any = field.json_schema_extra or {}
    options: dict[str, Any] = {"help": field.description}
    if field.annotation is bool:
        # A preset, a config file or --init may have turned on a setting that is off by default.
        can_be_on = field.default or name in Settings.model_fields
        options["action"] = argparse.BooleanOptionalAction if can_be_on else "store_true"
    elif typing.get_origin(field.annotation) is typing.Literal:
        options["metavar"] = "|".join(typing.get_args(field.annotation))
    elif typing.get_origin(field.annotation) is tuple:
        options |= {"type": json_list, "metavar": "[...]"}
    else:
        options["metavar"] = "N" if isinstance(field.default, int | float) or "int" in str(field.annotation) else "X"
    if default is not None and default is not False and not field.is_required():
        options["help"] += f" ({json.dumps(default, default=str).strip('"')})"
    options |= extra
    return (name, options) if options.pop("positional", False) else (flag(name), options | {"dest": name})


def make_parser(name: str, command: ModuleType) -> Parser:
    parser = Parser(
        f"mario-agent {name}",
        usage=f"mario-agent {name} [options]",
        description=command.__doc__,
        allow_abbrev=False,
        argument_default=argparse.SUPPRESS,
    )
    defaults = getattr(command, "DEFAULTS", {})  # where they are not the fields' own
    group: type[Options]
    for group in command.GROUPS:
        section = parser.add_argument_group(group.__doc__)
        for key, field in group.own_fields().items():
            spelling, options = _argument(key, field, defaults.get(key, field.default))
            section.add_argument(spelling, **options)
    return parser


def _run(arguments: Sequence[str]) -> dict[str, Any]:
    if not arguments or arguments[0] in ("-h", "--help"):
        print("usage: mario-agent COMMAND [--help]\n")
        print("\n".join(f"  {name:10}{command.__doc__}" for name, command in COMMANDS.items()))
        return {}
    command = choose("command", arguments[0], COMMANDS)
    flags, unknown = make_parser(arguments[0], command).parse_known_args(arguments[1:])
    if unknown:
        word, known = (
            unknown[0].partition("=")[0],
            (flag(key) for group in command.GROUPS for key in group.model_fields),
        )
        raise InputError(f"{word} is not understood.{suggestion(word, known)} See --help.")
    return command.run(vars(flags))


def _complain(message: str) -> None:
    with suppress(OSError):  # the terminal may be gone
        print(message, file=sys.stderr)


def _drop_unread_output() -> None:
    """After `| head`, Python would complain at exit of what it could not write."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(arguments: Sequence[str] | None = None) -> int:
    gc.set_threshold(50_000)  # importing torch makes a million objects, and none of them is garbage
    try:
        result = _run(sys.argv[1:] if arguments is None else arguments)
    except (KeyboardInterrupt, BrokenPipeError):
        _complain("Interrupted.")
        return INTERRUPTED
    except (InputError, ArithmeticError, OSError) as error:
        _complain(f"error: {error}")
        return BAD_INPUT if isinstance(error, InputError) else FAILED
    finally:
        _drop_unread_output()
    return INTERRUPTED if result.get("interrupted") else DONE

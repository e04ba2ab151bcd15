"""Named settings and config files."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomli_w

from mario_agent.options import DOTTED_THOUSANDS
from wrappers.errors import InputError, choose

PRESETS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
LARGEST_CONFIG = 1 << 20  # bytes


def _read_float(text: str) -> float | str:
    """100.000 stays text, so that a setting which counts can refuse it as ambiguous."""
    return text if DOTTED_THOUSANDS.fullmatch(text) else float(text)


def read_config(path: Path) -> dict[str, Any]:
    """A TOML file's keys, which may be spelled with dashes as the flags are."""
    try:
        if path.stat().st_size > LARGEST_CONFIG:
            raise InputError(f"{path} is over 1 MB, which is the limit for a config file.")
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"), parse_float=_read_float)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f'{path} is not valid TOML: {error}. Write lines like seed = 3 or stage = "1-1".') from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. No setting goes further than a list of lists.") from None
    return {key.replace("-", "_"): value for key, value in values.items()}


def config_text(values: dict[str, Any]) -> str:
    """As `read_config` reads it. TOML has no null."""
    plain = {name: str(value) if value is None or isinstance(value, Path) else value for name, value in values.items()}
    return tomli_w.dumps(plain)


def read_preset(name: str) -> dict[str, Any]:
    return read_config(choose("preset", name, PRESETS))


def flatten(table: dict[str, Any], applies: Callable[[str], bool], cores: int) -> dict[str, Any]:
    """A preset's tables, such as [ppo] or [cuda], count only where they apply. [per_core] is multiplied."""
    values = {}
    for name, value in table.items():
        if not isinstance(value, dict):
            values[name] = value
        elif name == "per_core":
            values |= {key: each * cores for key, each in value.items()}
        elif applies(name):
            values |= flatten(value, applies, cores)
    return values

"""Named settings, config files, and the order in which they override each other."""

import tomllib
from pathlib import Path
from typing import Any

from mario_agent import hardware
from mario_agent.config import Machine, Settings
from wrappers.errors import InputError, choose
from wrappers.game import parse_stages

_FOLDER = Path(__file__).parent
PRESETS = {path.stem: path for path in sorted(_FOLDER.glob("*.toml"))}
MANY_STAGES = 8


def read_config(path: Path) -> dict[str, Any]:
    """A TOML file's keys, which may be spelled with dashes as the flags are."""
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f'{path} is not valid TOML: {error}. Write lines like seed = 3 or stage = "1-1".') from None
    return {key.replace("-", "_"): value for key, value in values.items()}


def resolve(given: dict[str, Any], preset: str | None = None, inherited: dict[str, Any] | None = None) -> Settings:
    """`given` beats the preset, which beats what is `inherited` from the weights that a run starts with.

    Beneath them all lie the defaults for this kind of environment.
    """
    chosen = [dict(inherited or {}), read_config(choose("preset", preset, PRESETS)) if preset else {}]
    wanted = chosen[0] | chosen[1] | given
    if wanted.get("env") not in (None, "None", "none"):
        kinds = ["gymnasium"]
    else:
        many = not preset and len(parse_stages(str(wanted.get("stage", "1-1")))) >= MANY_STAGES
        kinds = ["one-stage", "all-stages"] if many else ["one-stage"]
    layers = [*(read_config(PRESETS[kind]) for kind in kinds), *chosen]
    algo = next((layer["algo"] for layer in [given, *reversed(layers)] if "algo" in layer), "ddqn")
    machine = Machine(**{name: given[name] for name in Machine.model_fields if name in given})
    values: dict[str, Any] = {}
    for layer in layers:
        values |= _flatten(layer, "ppo" if algo == "ppo" else "dqn", machine)
    return Settings(**values | given)


def _flatten(table: dict[str, Any], algo: str, machine: Machine) -> dict[str, Any]:
    """In a preset, [ppo], [dqn] and [cuda] apply to that algorithm or device alone, and [per_core] is multiplied."""
    values = {}
    for name, value in table.items():
        if not isinstance(value, dict):
            values[name] = value
        elif name == "per_core":
            values |= {key: each * (machine.cores or hardware.available_cores()) for key, each in value.items()}
        elif name == algo or (name == "cuda" and hardware.choose_device(machine.device).type == "cuda"):
            values |= _flatten(value, algo, machine)
    return values

"""The user's own code. A run records each part's name, and never imports it: the user gives it again."""

import sys
from dataclasses import dataclass, field, replace
from hashlib import sha256
from importlib import util
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from mario_agent.algorithms import ALGORITHMS, find_algorithm
from mario_agent.options import is_none
from wrappers.errors import InputError, blaming, choose, name_of

KINDS = ("reward", "transform", "encoder", "algo")
_modules: dict[tuple[Path, bytes], ModuleType] = {}


@dataclass(frozen=True)
class Parts:
    reward: Any = None  # (facts before, facts after) to a reward for each game
    transform: Any = None  # uint8 frames to the same
    encoder: Any = None  # an observation's shape to a torch module
    algo: Any = None  # a subclass of Algorithm
    files: dict[str, str] = field(default_factory=dict)  # FILE.py:NAME, for those that were given so

    @classmethod
    def load(cls, given: dict[str, Any]) -> Self:
        """From objects or FILE.py:NAME. A bare name, as a run's settings hold, stands for nothing here."""
        wanted = {kind: given[kind] for kind in KINDS if not _is_only_a_name(given.get(kind))}
        files = {kind: part for kind, part in wanted.items() if isinstance(part, str)}
        return cls(**{kind: _load(kind, part) for kind, part in wanted.items()}, files=files)

    @property
    def names(self) -> dict[str, str]:
        return {kind: name_of(getattr(self, kind)) for kind in KINDS if getattr(self, kind) is not None}

    def algorithm(self, name: str) -> Any:
        return self.algo or find_algorithm(name)

    def named_by(self, settings: Any) -> Self:
        """Those that these settings use. A teacher's run has none of its student's."""
        unused: dict[str, Any] = {kind: None for kind, name in self.names.items() if getattr(settings, kind) != name}
        return replace(self, **unused)

    def check_has(self, settings: Any, *kinds: str) -> None:
        """Refuse unless, of these kinds, there are exactly the parts that `settings` name."""
        for kind in kinds:
            name, given = getattr(settings, kind, None), self.names.get(kind)
            if kind == "algo" and name in ALGORITHMS and not given:
                continue
            if name and not given:
                raise InputError(
                    f"This needs the {kind} {name}, which is not imported unless you give it: "
                    f"--{kind} FILE.py:{name}, or {kind}={name} in Python."
                )
            if given and not name:
                raise InputError(f"This agent was trained with no {kind} of your own. Leave out {given}.")


def _is_only_a_name(part: Any) -> bool:
    return is_none(part) or (isinstance(part, str) and ":" not in part and not part.endswith(".py"))


def _load(kind: str, part: Any) -> Any:
    if isinstance(part, str):
        file, _, name = part.rpartition(":")
        if not name.isidentifier():
            raise InputError(f"Give --{kind} as FILE.py:NAME, where NAME is a function or class in that file: {part}")
        module = _import(kind, Path(file).expanduser())
        known = {key: value for key, value in vars(module).items() if callable(value) and not key.startswith("__")}
        part = choose(f"{kind} in {file} named", name, known)
    if not callable(part):
        raise InputError(f"The {kind} must be a function or a class, not {part!r:.60}.")
    return part


def _import(kind: str, path: Path) -> ModuleType:
    """Once for each version of the file. As when it is run as a script, it can import its neighbors."""
    try:
        path, source = path.resolve(), path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the {kind}'s file {path}: {error.strerror}.") from None
    if (path, source) not in _modules:
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        # Under its own name a spawned process can import it too, but that name must not hide another module.
        taken = sys.modules.get(path.stem) or (path.stem.isidentifier() and util.find_spec(path.stem))
        elsewhere = taken and str(path) not in (getattr(taken, "__file__", None), getattr(taken, "origin", None))
        module = ModuleType(f"{path.stem}_{sha256(bytes(path)).hexdigest()[:8]}" if elsewhere else path.stem)
        module.__file__ = str(path)
        sys.modules[module.__name__] = module
        with blaming(kind, f"file {path.name}"):
            exec(compile(source, path, "exec"), vars(module))
        _modules[path, source] = module
    return _modules[path, source]

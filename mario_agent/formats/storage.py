"""Files that are whole or absent, carry a format version, and hold no code."""

import json
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from wrappers.errors import InputError

FORMAT_VERSION = 2
BUSY_SECONDS = 10  # for which another program may hold a file
Tree = dict[str, Any]  # nested dicts whose leaves are arrays or JSON


class DamagedError(InputError):
    def __init__(self, path: Path, reason: str, fix: str = "Use another copy.") -> None:
        super().__init__(f"{path} is damaged, or is not from mario-agent ({reason}). {fix}")
        self.path = path


def patiently(change: Callable[[], object]) -> None:
    """Windows refuses to replace or delete a file while a viewer or a virus scanner has it open."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            change()
            return
        except PermissionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A name to write to. The file takes `path`'s place only once it is complete and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{secrets.token_hex(4)}{path.suffix}")  # another process may be writing too
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        patiently(lambda: partial.replace(path))
    finally:
        partial.unlink(missing_ok=True)


def reserve(path: Path, create: Callable[[Path], object]) -> Path:
    """Make `path`, or if that is taken, the same with a number. `create` must raise FileExistsError if it is."""
    candidate, number = path, 1
    while True:
        try:
            create(candidate)
            return candidate
        except FileExistsError:
            number += 1
            candidate = path.with_stem(f"{path.stem}-{number}")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def check_version(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, from a newer mario-agent. Upgrade to open it.")


def save_tree(path: Path, kind: str, tree: Tree) -> None:
    """As safetensors: arrays under their paths in the tree, and the rest as JSON in the header."""
    arrays: dict[str, np.ndarray] = {}

    def without_arrays(branch: Tree, prefix: str) -> Tree:
        rest = {}
        for name, value in branch.items():
            value = value.detach().cpu().numpy() if hasattr(value, "detach") else value
            if isinstance(value, np.ndarray):
                arrays[prefix + name] = np.asarray(value, order="C")
            else:
                rest[name] = without_arrays(value, f"{prefix}{name}/") if isinstance(value, dict) else value
        return rest

    # One header entry, because safetensors writes several in no fixed order.
    header = json.dumps({"kind": kind, "version": FORMAT_VERSION, "tree": without_arrays(tree, "")})
    with replacing(path) as partial:
        partial.touch()
        usual = partial.stat().st_mode  # safetensors would leave a file that only its owner can read
        try:
            save_file(arrays, partial, {"mario-agent": header})
            partial.chmod(usual)
        except SafetensorError as error:
            raise OSError(f"Cannot write {path}: {error}") from None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns whatever goes wrong while making sense of a file into one clear error."""
    try:
        yield
    except InputError:
        raise
    except (
        OSError,
        SafetensorError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
    ) as error:
        raise DamagedError(path, str(error).partition("\n")[0]) from None


def load_tree(path: Path, kind: str, arrays: bool = True) -> Tree:
    """The tree, with the file's format as its "version"."""
    with reading(path), safe_open(path, "np") as file:
        header = json.loads(file.metadata()["mario-agent"])
        check_version(header["version"], path)
        if header["kind"] != kind:
            raise ValueError(f"it holds {header['kind']}, not {kind}")
        for key in file.keys() if arrays else ():
            *branches, name = key.split("/")
            branch = header["tree"]
            for step in branches:
                branch = branch[step]
            branch[name] = file.get_tensor(key)
        return header["tree"] | {"version": header["version"]}


def check_output(path: Path, *suffixes: str) -> None:
    """Find out now, not after the work is done. With the right suffix, it can replace only a file of its own kind."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write a file at {path}. Choose another path.")
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write this to {path}: the name must end in {' or '.join(suffixes)}.")

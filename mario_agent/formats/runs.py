"""Run folders: their layout, and how to make, find and claim one."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from mario_agent.config import Settings
from mario_agent.formats import migrations
from mario_agent.formats.storage import FORMAT_VERSION, check_version, reading, reserve, write_text
from mario_agent.presets import config_text, read_config
from wrappers.errors import InputError

RUNS = Path("checkpoints")
SETTINGS, BEST, LATEST = "settings.toml", "best.safetensors", "latest.safetensors"
METRICS, ROUTES, REPORT, STATE, LOCK = "metrics.jsonl", "routes.json", "report.html", "state", ".lock"
START = "start.json"  # a copy of what --start named
TEACHER, TEACHER_RUN = "teacher.safetensors", "teacher"  # a student's copy of its teacher, and where it trained one
EXPERIMENT = "experiment.toml"  # in the folder that holds a run for each seed
SHIPPED = ("pretrained", "teacher")
VERSION = "format"  # the key in settings.toml


def shipped(name: str = "pretrained") -> Path:
    """Inside the package once installed, and beside it in a checkout."""
    package = Path(__file__).parent.parent
    installed = package / name
    return (installed if installed.is_dir() else package.parent / RUNS / name) / BEST


def newest_run(holding: str = SETTINGS) -> Path | None:
    """Of the runs under checkpoints/ that hold such a file, the one trained most recently."""
    runs = [path.parent for path in RUNS.glob(f"*/{SETTINGS}") if any(path.parent.glob(holding))]
    return max(runs, key=_last_trained, default=None)


def newest_training() -> Path | None:
    """The newest run, or experiment of several seeds."""
    folders = [path.parent for name in (SETTINGS, EXPERIMENT) for path in RUNS.glob(f"*/{name}")]
    return max(folders, key=_last_trained, default=None)


def _last_trained(folder: Path) -> float:
    return max(path.stat().st_mtime for name in (SETTINGS, EXPERIMENT, LATEST) for path in folder.glob(name))


def find_weights(checkpoint: str | Path | None, newest: bool = False, otherwise: str = "pretrained") -> Path:
    """The file that CHECKPOINT names. For a run that is its best weights, or with `newest` its latest."""
    if checkpoint is None:
        checkpoint = newest_run(holding="*.safetensors") or otherwise
    if str(checkpoint) in SHIPPED:
        return shipped(str(checkpoint))
    path = Path(checkpoint).expanduser()
    for candidate in (path, *(path / name for name in ((LATEST, BEST) if newest else (BEST, LATEST)))):
        if candidate.is_file():
            return candidate
    problem = "holds no weights" if path.is_dir() else "does not exist"
    raise InputError(f"{path} {problem}. Give a run folder, a .safetensors file, pretrained or teacher.")


def check_run(run: Path) -> Path:
    if not (run / SETTINGS).is_file():
        raise InputError(f"{run} is not a run folder: it has no {SETTINGS}. Runs are under {RUNS}/ by default.")
    return run


def read_settings(run: Path) -> Settings:
    with reading(check_run(run) / SETTINGS):
        values = read_config(run / SETTINGS)
        check_version(version := values.pop(VERSION, 1), run / SETTINGS)
        return Settings(**migrations.settings(values, version))


def write_settings(run: Path, settings: Settings) -> None:
    write_text(run / SETTINGS, config_text({VERSION: FORMAT_VERSION} | settings.model_dump()))


def check_unused(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and all(path.name == LOCK for path in folder.iterdir())):
        raise InputError(f"{folder} is already in use. Choose another --out, or continue a run with --resume.")


def new_run(settings: Settings, out: Path | None) -> Path:
    """Make `out`, or a folder under checkpoints/ that no other run has."""
    try:
        if out:
            out.mkdir(parents=True, exist_ok=True)
            return out
        RUNS.mkdir(exist_ok=True)
        return reserve(RUNS / f"{time.strftime('%Y%m%d-%H%M%S')}-{settings.algo}", Path.mkdir)
    except OSError as error:
        raise InputError(f"Cannot make {out or RUNS}: {error.strerror}. Choose another --out.") from None


@contextmanager
def claimed(run: Path) -> Iterator[None]:
    """Keeps other trainers out. The system frees the lock however this process ends."""
    for path in run.rglob("*"):
        if path.is_symlink():  # writing through it would reach outside the folder
            raise InputError(f"{path} is a link. Replace it with a copy to train in {run}.")
    try:
        lock = FileLock(run / LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another trainer is using {run}. Stop it, or choose another folder.") from None
    with lock:
        for leftover in (*run.glob(".partial-*"), *run.glob(".tmp??????")) if (run / SETTINGS).exists() else ():
            leftover.unlink()  # from a kill in mid-write
        yield

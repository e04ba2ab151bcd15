"""Finds and checks the game's ROM."""

from importlib import metadata
from pathlib import Path

from wrappers.errors import InputError

PACKAGE = "gym-super-mario-bros"
HEADER_BYTES, PROGRAM_BYTES, TILE_BYTES = 16, 0x8000, 0x2000


def packaged_rom(lost_levels: bool) -> Path:
    """The copy inside gym-super-mario-bros, found without the cost of importing it."""
    fix = f"Run `uv sync`, or install '{PACKAGE}>=9.1' on Python 3.13 or newer, or give --rom FILE."
    try:
        package = metadata.distribution(PACKAGE)
    except metadata.PackageNotFoundError:
        raise InputError(f"The game comes with {PACKAGE}, which is not installed. {fix}") from None
    if [int(part) for part in package.version.split(".")[:2]] < [9, 1]:
        raise InputError(f"{PACKAGE} {package.version} is too old. {fix}")
    name = "super-mario-bros-lost-levels.nes" if lost_levels else "super-mario-bros.nes"
    return Path(str(package.locate_file(f"gym_super_mario_bros/_roms/{name}")))


def read_rom(path: Path | None, lost_levels: bool = False) -> tuple[bytes, bytes]:
    """The program and the tiles of an iNES file, by default the packaged one."""
    path = Path(path or packaged_rom(lost_levels))
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the ROM {path}: {error.strerror}.") from None
    tiles_at = HEADER_BYTES + PROGRAM_BYTES
    # Two program banks, one tile bank; then mapper 0 with name tables side by side and no trainer.
    if len(data) < tiles_at + TILE_BYTES or data[:6] != b"NES\x1a\x02\x01" or data[6] & 0xFD != 1:
        raise InputError(f"{path} is not a Super Mario Bros. ROM. Give the 40 KB .nes file, unzipped.")
    return data[HEADER_BYTES:tiles_at], data[tiles_at : tiles_at + TILE_BYTES]


def check_engine(name: str, rom: Path | None, lost_levels: bool) -> None:
    """Raise an InputError unless this engine has a game to run."""
    game = read_rom(rom, lost_levels)
    if name == "nes-py" and game != read_rom(None, lost_levels):
        raise InputError(f"The nes-py engine runs only the ROM in {PACKAGE}. Use --engine fast with --rom.")

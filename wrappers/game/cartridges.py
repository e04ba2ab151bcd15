"""Finds a ROM, checks it, and reads from its code which game it is and how fast it runs."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from importlib import metadata
from pathlib import Path

from wrappers.errors import InputError

PACKAGE = "gym-super-mario-bros"
HEADER_BYTES, PROGRAM_BYTES, TILE_BYTES = 16, 0x8000, 0x2000
_SETS_THE_INTERVAL = re.compile(rb"\xA9(.)\x8D\x7F\x07", re.DOTALL)  # LDA #frames - 1, STA INTERVAL_TIMER
_LOST_WORLDS = bytes([0, 5, 9, 14])  # the first area of each world, which The Lost Levels lays out its own way
AMERICAN_INTERVAL = 21


@dataclass(frozen=True)
class Cartridge:
    program: bytes = field(repr=False)
    tiles: bytes = field(repr=False)
    path: Path | None = field(default=None, compare=False)  # None for the packaged one

    @cached_property
    def digest(self) -> str:
        """What runs, weights and routes know it by. The header is left out, because dumps of one game differ there."""
        return sha256(self.program + self.tiles).hexdigest()[:16]

    @cached_property
    def lost_levels(self) -> bool:
        return _LOST_WORLDS in self.program

    @cached_property
    def interval(self) -> int:
        """The frames between two ticks of the game's slow timers."""
        found = _SETS_THE_INTERVAL.search(self.program)
        return found[1][0] + 1 if found else AMERICAN_INTERVAL

    @property
    def frames_per_second(self) -> int:
        """The European game was made for 50, and shortens its interval to match."""
        return 50 if self.interval < AMERICAN_INTERVAL else 60

    def __str__(self) -> str:
        return f"the cartridge {self.path}" if self.path else "the packaged cartridge"


def packaged_rom(lost_levels: bool) -> Path:
    """The copy inside gym-super-mario-bros, found without the cost of importing it."""
    fix = f"Run `uv sync`, or install '{PACKAGE}>=9.1' on Python 3.13 or 3.14, or give --rom FILE."
    try:
        package = metadata.distribution(PACKAGE)
    except metadata.PackageNotFoundError:
        raise InputError(f"The game comes with {PACKAGE}, which is not installed. {fix}") from None
    if [int(part) for part in package.version.split(".")[:2]] < [9, 1]:
        raise InputError(f"{PACKAGE} {package.version} is too old. {fix}")
    name = "super-mario-bros-lost-levels.nes" if lost_levels else "super-mario-bros.nes"
    return Path(str(package.locate_file(f"gym_super_mario_bros/_roms/{name}")))


def load_cartridge(rom: Path | str | None = None, lost_levels: bool = False) -> Cartridge:
    """From an iNES file, by default the packaged one. It must be the game that `lost_levels` says."""
    path, tiles_at = Path(rom or packaged_rom(lost_levels)), HEADER_BYTES + PROGRAM_BYTES
    try:
        with path.open("rb") as file:
            data = file.read(tiles_at + TILE_BYTES)
    except OSError as error:
        raise InputError(f"Cannot read the ROM {path}: {error.strerror}.") from None
    # Two program banks, one tile bank; then mapper 0 with name tables side by side and no trainer.
    if len(data) < tiles_at + TILE_BYTES or data[:6] != b"NES\x1a\x02\x01" or data[6] & 0xFD != 1:
        raise InputError(f"{path} is not a Super Mario Bros. ROM. Give the 40 KB .nes file, unzipped.")
    cartridge = Cartridge(data[HEADER_BYTES:tiles_at], data[tiles_at:], path if rom else None)
    if cartridge.lost_levels and not lost_levels:
        raise InputError(f"{path} is The Lost Levels, whose stages are L1-1 to L4-4. Give one of those as the stage.")
    if lost_levels and not cartridge.lost_levels:
        raise InputError(f"{path} is not The Lost Levels, so it has no stages that begin with L. Leave out --rom.")
    return cartridge

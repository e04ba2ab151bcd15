"""The processor's memory map: RAM, the picture unit, the controller and the cartridge. There is no sound."""

from typing import Any

from numpy import int64

from wrappers.engines.fast import ppu
from wrappers.engines.fast.state import Record, compiled, inlined, never_inline

DEVICES, SOUND, SPRITE_DMA, CONTROLLER, SECOND_CONTROLLER, PROGRAM = (
    0x2000,
    0x4000,
    0x4014,
    0x4016,
    0x4017,
    0x8000,
)


@inlined
def read_memory(console: Record, cartridge: Record, address: int) -> Any:
    return int64(console.ram[address & 0x7FF] if address < DEVICES else cartridge.program[address & 0x7FFF])


@inlined
def read_word(console: Record, cartridge: Record, address: int) -> Any:
    """The 6502 does not carry into the next page for a pointer's second byte."""
    second = address & 0xFF00 | (address + 1) & 0xFF
    return read_memory(console, cartridge, address) | read_memory(console, cartridge, second) << 8


@inlined
def read(console: Record, cartridge: Record, screen: Record, clock: int, address: int) -> Any:
    if address < DEVICES or address >= PROGRAM:
        return read_memory(console, cartridge, address)
    return read_device(console, cartridge, screen, clock, address)


@inlined
def write(console: Record, cartridge: Record, screen: Record, clock: int, address: int, value: int) -> int:
    """Returns the cycles for which the write stalls the processor."""
    if address < DEVICES:
        console.ram[address & 0x7FF] = value
        return 0
    return write_device(console, cartridge, screen, clock, address, value)


@compiled
def read_device(console: Record, cartridge: Record, screen: Record, clock: int, address: int) -> int:
    never_inline()
    if address < SOUND:
        ppu.catch_up(console, cartridge, screen, clock)
        return ppu.read_register(console, cartridge, address & 0x2007)
    if address == CONTROLLER:
        pressed = (console.buttons if console.strobe else console.unread_buttons) & 1
        console.unread_buttons >>= 1
        return 0x40 | pressed
    return 0x40 if address == SECOND_CONTROLLER else 0


@compiled
def write_device(console: Record, cartridge: Record, screen: Record, clock: int, address: int, value: int) -> int:
    never_inline()
    if address < SOUND:
        ppu.catch_up(console, cartridge, screen, clock)
        ppu.write_register(console, address & 0x2007, value)
    elif address == SPRITE_DMA:
        ppu.catch_up(console, cartridge, screen, clock)
        ppu.load_sprites(console, value)
        return 513 + ((clock + console.odd_cycle) & 1)
    elif address == CONTROLLER:
        console.strobe = value & 1
        console.unread_buttons = console.buttons
    return 0

"""Joins processor and picture unit into a console that runs a frame at a time."""

import numpy as np

from wrappers.engines.fast import cpu, opcodes, ppu
from wrappers.engines.fast.state import CARTRIDGE, CONSOLE, Record, compiled, never_inline

CYCLES_PER_FRAME = 29781  # nes-py's frame: a little longer than a picture, so the two drift


def make_cartridge(program: bytes, tiles: bytes) -> np.ndarray:
    cartridge = np.zeros(1, CARTRIDGE)
    cartridge["program"] = np.frombuffer(program, np.uint8)
    cartridge["decoded"] = opcodes.decode(program)
    cartridge["tiles"] = np.frombuffer(tiles, np.uint8)
    cartridge["tile_masks"] = (np.unpackbits(cartridge["tiles"]) * np.uint8(0xFF)).view(np.int64)
    return cartridge


def power_on(cartridge: np.ndarray) -> np.ndarray:
    console = np.zeros((), CONSOLE)
    console["pc"] = cartridge["program"][0].view("<u2")[(cpu.RESET_VECTOR & 0x7FFF) // 2]
    console["sp"], console["nz"], console["status"], console["clock"] = 0xFD, 1, cpu.NO_INTERRUPTS, 1
    console["line"], console["mask"], console["strobe"] = ppu.PRE_RENDER_LINE, 0x1E, 1
    return console


@compiled
def run_frame(console: Record, cartridge: Record, screen: Record, buttons: int) -> None:
    """The clock counts cycles from the start of the frame, and points at the next instruction."""
    never_inline()
    console.buttons = buttons
    while True:
        vblank_cycle = (console.tick + ppu.dots_until(console, ppu.VBLANK_LINE, 1)) // 3 + 1
        cpu.run(console, cartridge, screen, min(vblank_cycle, CYCLES_PER_FRAME + 1))
        ppu.catch_up(console, cartridge, screen, min(console.clock, CYCLES_PER_FRAME))
        if console.nmi:
            console.nmi = 0
            cpu.interrupt(console, cartridge)
        elif console.clock > CYCLES_PER_FRAME:
            break
    console.clock -= CYCLES_PER_FRAME
    console.tick = 0
    console.odd_cycle ^= CYCLES_PER_FRAME & 1

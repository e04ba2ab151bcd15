"""The picture unit's registers and timing. It lags behind the processor until something looks at it."""

from typing import Any

from numpy import int64

from wrappers.engines.fast.draw import SHOW_BACKGROUND, SHOW_SPRITES, draw_span, mix_inks, scroll_right
from wrappers.engines.fast.state import Record, compiled, inlined, never_inline
from wrappers.engines.palette import HEIGHT, WIDTH

CONTROL, MASK, STATUS, OAM_ADDRESS, OAM_DATA, SCROLL, ADDRESS, DATA = range(0x2000, 0x2008)
DOTS, LINES, VBLANK_LINE, PRE_RENDER_LINE = 341, 262, 241, 261
SHOW_BOTH = SHOW_BACKGROUND | SHOW_SPRITES
# The video address doubles as the scroll position: fine y (3 bits), name table (2), tile y (5), tile x (5).
HORIZONTAL, VERTICAL = 0x041F, 0x7BE0
NAME_TABLES, PALETTE = 0x2000, 0x3F00


@inlined
def dots_until(console: Record, line: int, dot: int) -> int:
    """How many dots can surely pass before this one. It allows for the dot that odd pictures drop."""
    dots = (line - console.line) * DOTS + dot - console.dot
    if dots < 0:
        dots += LINES * DOTS - 1
    return dots


@inlined
def dots_until_flag_may_change(console: Record) -> int:
    """The sprite-hit flag falls on the pre-render line, and can rise only within sprite 0's square."""
    if console.sprite_hit:
        return dots_until(console, PRE_RENDER_LINE, 1)
    top, left = int64(console.oam[0]) + 1, int64(console.oam[3]) + 1
    if console.line_sprites & 1 and console.line < HEIGHT and console.dot < left + 8:
        return max(0, left - console.dot)
    line = console.line + 1 if top <= console.line < top + 7 else top
    return dots_until(console, line, left)


@inlined
def scroll_down(address: int) -> int:
    if address & 0x7000 != 0x7000:
        return address + 0x1000
    tile_y = address >> 5 & 31
    address &= ~0x73E0
    return address ^ 0x800 if tile_y == 29 else address | ((tile_y + 1) & 31) << 5


@compiled
def catch_up(console: Record, cartridge: Record, screen: Record, clock: int) -> None:
    """Run up to processor cycle `clock`, a line or a part of one at a time."""
    never_inline()
    c = console
    remaining = 3 * clock - c.tick
    c.tick = 3 * clock
    line, first, address = c.line, c.dot, c.address
    background, both = c.mask & SHOW_BACKGROUND != 0, c.mask & SHOW_BOTH == SHOW_BOTH
    inks_mixed = False
    while remaining > 0:
        length = DOTS - 1 if line == PRE_RENDER_LINE and c.odd_picture and both and first < DOTS else DOTS
        last = min(length, first + remaining - 1)
        remaining -= last - first + 1

        if 0 <= line < HEIGHT:
            if 1 <= first <= WIDTH:
                start, stop = first - 1, min(last, WIDTH)
                if screen.drawing or (c.line_sprites & 1 and not c.sprite_hit):
                    if not inks_mixed:
                        mix_inks(c, screen)
                        inks_mixed = True
                    draw_span(c, cartridge, screen, address, line, start, stop)
                if background:
                    address = scroll_right(address, ((c.fine_x + stop) >> 3) - ((c.fine_x + start) >> 3))
            if background and first <= 257 <= last:
                address = scroll_down(address)
            if both and first <= 258 <= last:
                address = address & ~HORIZONTAL | c.next_address & HORIZONTAL
            if last == DOTS:
                c.line_sprites = c.sprites_on_line[line] & (-1 << (c.oam_address >> 2))
        elif line == VBLANK_LINE and first == 1:
            c.vblank = 1
            c.nmi = c.control >> 7
        elif line == PRE_RENDER_LINE:
            if first <= 1 <= last:
                c.vblank = c.sprite_hit = 0
            if both and first <= 258 <= last:
                address = address & ~HORIZONTAL | c.next_address & HORIZONTAL
            if both and first <= 304 and last >= 281:
                address = address & ~VERTICAL | c.next_address & VERTICAL

        first = last + 1
        if last == length:
            line, first = (0 if line == PRE_RENDER_LINE else line + 1), 1
            if line == PRE_RENDER_LINE:
                c.odd_picture ^= 1
    c.line, c.dot, c.address = line, first, address


@inlined
def palette_slot(address: int) -> int:
    """The sprites' transparent entries are the background's."""
    return address & (0x1F if address & 3 else 0x0F)


@inlined
def next_data_address(console: Record) -> int:
    address = console.address & 0x3FFF
    console.address = (console.address + (32 if console.control & 4 else 1)) & 0xFFFF
    return address


@inlined
def read_register(console: Record, cartridge: Record, register: int) -> Any:
    c = console
    if register == STATUS:
        status = c.vblank << 7 | c.sprite_hit << 6
        c.vblank = c.second_write = 0
        return status
    if register == DATA:
        address = next_data_address(c)
        if address >= PALETTE:
            return int64(c.palette[palette_slot(address)])
        value = c.read_buffer
        c.read_buffer = cartridge.tiles[address] if address < NAME_TABLES else c.name_tables[address & 0x7FF]
        return value
    return 0


@inlined
def write_register(console: Record, register: int, value: int) -> None:
    c = console
    if register == CONTROL:
        c.control = value
        c.next_address = c.next_address & ~0xC00 | (value & 3) << 10
    elif register == MASK:
        c.mask = value
    elif register == OAM_ADDRESS:
        c.oam_address = value
    elif register == SCROLL:
        if c.second_write:
            c.next_address = c.next_address & ~0x73E0 | (value & 7) << 12 | (value & 0xF8) << 2
        else:
            c.next_address = c.next_address & ~0x1F | value >> 3
            c.fine_x = value & 7
        c.second_write ^= 1
    elif register == ADDRESS:
        if c.second_write:
            c.address = c.next_address = c.next_address & 0xFF00 | value
        else:
            c.next_address = c.next_address & 0xFF | (value & 0x3F) << 8
        c.second_write ^= 1
    elif register == DATA:
        address = next_data_address(c)
        if address >= PALETTE:
            c.palette[palette_slot(address)] = value & 0x3F
        elif address >= NAME_TABLES:
            c.name_tables[address & 0x7FF] = value


@inlined
def load_sprites(console: Record, page: int) -> None:
    """Copy a page of RAM into sprite memory, and note which lines each sprite covers."""
    for offset in range(256):
        console.oam[(console.oam_address + offset) & 0xFF] = console.ram[(page & 7) << 8 | offset]
    for line in range(256):
        console.sprites_on_line[line] = 0
    for sprite in range(64):
        top = int64(console.oam[4 * sprite])
        if top < HEIGHT:
            for row in range(8):
                console.sprites_on_line[top + row] |= 1 << sprite

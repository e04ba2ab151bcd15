"""Draws part of one line: the background eight pixels at a time, then sprites over it."""

from typing import Any

from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import int64, uint64

from wrappers.engines.fast.state import Record, compiled, inlined

SPRITE_TILES, BACKGROUND_TILES = 0x08, 0x10  # bits of the control register
EDGE_BACKGROUND, EDGE_SPRITES, SHOW_BACKGROUND, SHOW_SPRITES = 0x02, 0x04, 0x08, 0x10  # of the mask
BEHIND, FLIP_X, FLIP_Y = 0x20, 0x40, 0x80  # of a sprite's attributes
CLEAR, SPRITE, BACKGROUND = 0, 1, 0xFF  # what covers a pixel so far
EVERY_BYTE = 0x0101010101010101


@inlined
def scroll_right(address: int, tiles: int) -> int:
    """Tile x carries into the name table's bit."""
    tile_x = (address & 31) + tiles
    return (address & ~31 | tile_x & 31) ^ (tile_x & 32) << 5


@inlined
def mix_inks(console: Record, screen: Record) -> None:
    """Arrange each palette so that XOR under a tile's two bit planes picks each pixel's color."""
    backdrop = int64(console.palette[0])
    for at in range(0, 16, 4):
        one, two, three = console.palette[at + 1], console.palette[at + 2], console.palette[at + 3]
        screen.inks[at] = backdrop * EVERY_BYTE
        screen.inks[at + 1] = (backdrop ^ one) * EVERY_BYTE
        screen.inks[at + 2] = (backdrop ^ two) * EVERY_BYTE
        screen.inks[at + 3] = (backdrop ^ one ^ two ^ three) * EVERY_BYTE


@inlined
def draw_tiles(console: Record, cartridge: Record, screen: Record, address: int, count: int) -> None:
    tile_row = (console.control & BACKGROUND_TILES) << 8 | address >> 12 & 7
    row, attribute_row, attribute_shift = address & 0x3E0, 0x3C0 | address >> 4 & 0x38, address >> 4 & 4
    first = address & 31 | address >> 5 & 32
    backdrop = screen.inks[0]
    for word in range(count):
        column = first + word
        table = (column & 32) << 5
        pattern = tile_row | int64(console.name_tables[table | row | column & 31]) << 4
        low, high = cartridge.tile_masks[pattern], cartridge.tile_masks[pattern | 8]
        colors = backdrop
        if low | high:
            attribute = int64(console.name_tables[table | attribute_row | column >> 2 & 7])
            at = (attribute >> (attribute_shift | column & 2) & 3) << 2
            colors ^= low & screen.inks[at + 1] ^ high & screen.inks[at + 2] ^ low & high & screen.inks[at + 3]
        screen.color_words[word], screen.cover_words[word] = colors, low | high


@inlined
def draw_sprites(
    console: Record, cartridge: Record, screen: Record, line: int, start: int, stop: int, shift: int
) -> None:
    """The first eight sprites on the line. Where they overlap, the first one wins."""
    waiting = console.line_sprites
    for _ in range(8):
        if not waiting:
            break
        at = 4 * (trailing_zeros(waiting) & 63)
        waiting &= waiting - 1
        attributes = int64(console.oam[at + 2])
        left: Any = int64(console.oam[at + 3])
        row = line - ((int64(console.oam[at]) + 1) & 0xFF)
        row = row & 7 if row >= 0 else -(-row & 7)  # line 0 inherits line 239's sprites, as in nes-py
        if attributes & FLIP_Y:
            row ^= 7
        pattern = ((console.control & SPRITE_TILES) << 9) + (int64(console.oam[at + 1]) << 4) + row
        low, high = int64(cartridge.tiles[pattern & 0x1FFF]), int64(cartridge.tiles[(pattern + 8) & 0x1FFF])
        for x in range(max(start, left), min(stop, left + 8)):
            bit = x - left if attributes & FLIP_X else 7 - (x - left)
            color = low >> bit & 1 | (high >> bit & 1) << 1
            pixel = uint64(x + shift)
            cover = screen.cover[pixel]
            if color and cover != SPRITE:
                if at == 0 and cover == BACKGROUND:
                    console.sprite_hit = 1
                if cover == CLEAR or not attributes & BEHIND:
                    screen.colors[pixel] = console.palette[0x10 | (attributes & 3) << 2 | color]
                screen.cover[pixel] = SPRITE


@compiled
def draw_span(
    console: Record, cartridge: Record, screen: Record, address: int, line: int, start: int, stop: int
) -> None:
    """Pixels `start` to `stop` of a line. Also finds sprite 0's hit, so it runs on undrawn frames too."""
    shift = ((console.fine_x + start) & 7) - start  # from x to a place in the line buffers
    blank_until = stop
    if console.mask & SHOW_BACKGROUND:
        draw_tiles(console, cartridge, screen, address, (stop + shift + 7) >> 3)
        blank_until = 0 if console.mask & EDGE_BACKGROUND else min(stop, 8)
    for x in range(start, blank_until):
        screen.colors[uint64(x + shift)], screen.cover[uint64(x + shift)] = console.palette[0], CLEAR
    if console.line_sprites and console.mask & SHOW_SPRITES:
        first = start if console.mask & EDGE_SPRITES else max(start, 8)
        draw_sprites(console, cartridge, screen, line, first, stop, shift)
    if screen.drawing:
        for x in range(start, stop):
            screen.pixels[uint64(line), uint64(x)] = screen.colors[uint64(x + shift)]

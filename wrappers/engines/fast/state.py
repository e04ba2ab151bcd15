"""The machine's state as NumPy records, which Numba passes around as bare pointers."""

from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

from wrappers.engines.palette import HEIGHT, WIDTH

Record = Any  # one element of an array of the types below

# Nothing here allocates, so reference counting is switched off. Nor does Python call these functions.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
compiled = njit(**_OPTIONS, forceinline=False)  # unless told, Numba inherits this from the caller
inlined = njit(**_OPTIONS, forceinline=True)


@intrinsic
def never_inline(typing: Any) -> Any:
    """Keeps the calling function whole. Copies of the large ones would multiply the compile time by five."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.function.attributes.add("noinline")

    return types.none(), generate


_PROCESSOR = "pc a x y sp nz carry status clock odd_cycle"
_PICTURE_UNIT = (
    "tick line dot odd_picture control mask vblank sprite_hit nmi address next_address fine_x second_write "
    "read_buffer oam_address line_sprites"
)
_CONTROLLER = "buttons strobe unread_buttons"

CONSOLE = np.dtype(
    [(name, np.int64) for name in f"{_PROCESSOR} {_PICTURE_UNIT} {_CONTROLLER}".split()]
    + [
        ("ram", np.uint8, 0x800),
        ("name_tables", np.uint8, 0x800),
        ("palette", np.uint8, 32),
        ("oam", np.uint8, 256),  # four bytes for each of 64 sprites: y, tile, attributes, x
        ("sprites_on_line", np.int64, 256),  # bit i is set where sprite i covers the following line
    ],
    align=True,
)

CARTRIDGE = np.dtype(
    [
        ("program", np.uint8, 0x8000),
        ("decoded", np.int32, 0x10000),  # for each address: the opcode, then its operand
        ("translation", np.int64),  # the address of its host code, or 0
        ("heat", np.int64, 0x10000),  # how often each address has run, while there is no translation
        ("tiles", np.uint8, 0x2000),
        ("tile_masks", np.int64, 0x2000),  # each bit of `tiles` widened to a byte, leftmost pixel first
    ],
    align=True,
)

_LINE_WORDS = WIDTH // 8 + 2
_LINE_BYTES = 8 * _LINE_WORDS
# The picture and the scratch space for drawing it. The line buffers are seen as words and as bytes.
_SCREEN_FIELDS = {
    "color_words": ((np.int64, _LINE_WORDS), 0),
    "colors": ((np.uint8, _LINE_BYTES), 0),
    "cover_words": ((np.int64, _LINE_WORDS), _LINE_BYTES),
    "cover": ((np.uint8, _LINE_BYTES), _LINE_BYTES),
    "inks": ((np.int64, 16), 2 * _LINE_BYTES),
    "drawing": (np.int64, 2 * _LINE_BYTES + 128),
    "pixels": ((np.uint8, (HEIGHT, WIDTH)), 768),
}
SCREEN = np.dtype(_SCREEN_FIELDS, align=True)  # type: ignore[call-overload]

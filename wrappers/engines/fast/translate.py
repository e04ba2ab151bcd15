"""Translates the busiest parts of a ROM into host code, which runs them several times faster.

The interpreter spends most of its time guessing which instruction comes next. Here the order is
known, so this lays copies of the same `execute` end to end, with their operands as constants.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import cfunc, types
from numba.extending import intrinsic

from wrappers.engines.fast.bus import SPRITE_DMA
from wrappers.engines.fast.caching import fingerprint
from wrappers.engines.fast.cpu import MACHINE, emit
from wrappers.engines.fast.opcodes import INSTRUCTIONS, Mode, Op
from wrappers.engines.fast.state import Record

COVERAGE = 0.998  # of the instructions executed; the rare rest would only lengthen the compile
_LENGTHS = {Mode.IMPLIED: 1, Mode.ABSOLUTE: 3, Mode.ABSOLUTE_X: 3, Mode.ABSOLUTE_Y: 3}
MOST_CYCLES = 8  # that one instruction takes
_I64 = ir.IntType(64)


def _successors(address: int, word: int) -> tuple[list[int], bool]:
    """Where an instruction is known to lead, and whether a block must end with it."""
    (op, mode, _), operand = INSTRUCTIONS[word & 0xFF], word >> 8
    following = address + _LENGTHS.get(Mode(mode), 2)
    if Op.BPL <= op <= Op.BEQ:
        return [following, following + ((operand & 0xFF) ^ 0x80) - 0x80], True
    if op in (Op.JMP, Op.JSR):
        return [operand], True
    if op in (Op.JMP_POINTER, Op.RTS, Op.RTI):
        return [], True
    may_stall = mode >= Mode.POINTER_X or (mode >= Mode.ABSOLUTE and SPRITE_DMA - 256 < operand <= SPRITE_DMA)
    return [following], may_stall


def find_blocks(decoded: np.ndarray, heat: np.ndarray) -> dict[int, list[int]]:
    """Straight runs of instructions, by their first address. `heat` counts how often each address ran."""
    order = np.argsort(-heat, kind="stable")
    busiest = order[: np.searchsorted(heat[order].cumsum(), COVERAGE * heat.sum()) + 1].tolist()
    hot = {at for at in busiest if INSTRUCTIONS[decoded[at] & 0xFF][0] not in (Op.IDLE, Op.POLL)}
    leads_to = {at: _successors(at, int(decoded[at])) for at in hot}
    targets = {target for places, ends in leads_to.values() if ends for target in places}
    blocks: dict[int, list[int]] = {}
    while hot:
        at = min(hot)
        block = blocks[at] = []
        while at in hot and not (block and at in targets):
            hot.remove(at)
            block.append(at)
            places, ends = leads_to[at]
            if ends:
                break
            at = places[0]
    return blocks


def _write_blocks(context: Any, module: Any, kind: Any, decoded: np.ndarray, blocks: dict[int, list[int]]) -> Any:
    """A function for each block, which ends by jumping to the next. Returns one that finds the block at pc."""

    def declare(name: str) -> Any:
        function = ir.Function(module, kind, name)
        function.linkage = "internal"
        function.attributes.add("noinline")  # LLVM is quick on many small functions, and slow on one large
        return function

    def read(builder: Any, field: str) -> Any:
        offset = _I64(MACHINE[0].offset(field))
        return builder.load(
            builder.bitcast(builder.gep(builder.function.args[0], [_I64(0), offset]), _I64.as_pointer())
        )

    def jump(builder: Any, function: Any) -> None:
        if function:
            builder.call(function, builder.function.args, tail="musttail")
        builder.ret_void()

    def jump_to_pc(builder: Any, places: Iterable[int]) -> None:
        table = builder.switch(read(builder, "pc"), elsewhere := builder.append_basic_block())
        jump(ir.IRBuilder(elsewhere), None)
        for place in sorted(functions.keys() & places):
            table.add_case(place, case := builder.append_basic_block())
            jump(ir.IRBuilder(case), functions[place])

    anywhere, functions = declare("anywhere"), {first: declare(f"block_{first:04X}") for first in blocks}
    jump_to_pc(ir.IRBuilder(anywhere.append_basic_block()), blocks)
    for first, block in blocks.items():
        builder, machine = ir.IRBuilder(functions[first].append_basic_block()), functions[first].args
        latest_end = builder.add(read(builder, "clock"), _I64(MOST_CYCLES * len(block)))
        with builder.if_then(builder.icmp_signed(">", latest_end, machine[-1]), likely=False):
            builder.ret_void()  # the interpreter takes the last few, and stops on the right cycle
        for at in block:
            word = int(decoded[at])
            emit(context, builder, word & 0xFF, _I64(word >> 8), _I64(at), machine)
        if places := _successors(at, word)[0]:
            jump_to_pc(builder, places)
        else:
            jump(builder, anywhere)
    return anywhere


# What `_run_blocks` needs if it is compiled. It cannot come by closure, which would spoil the cache's key.
_sources: dict[int, tuple[np.ndarray, Callable[[], np.ndarray]]] = {}


@intrinsic(prefer_literal=True)
def _run_blocks(typing: Any, key: Any, console: Any, cartridge: Any, screen: Any, limit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        decoded, measure_heat = _sources[key.literal_value]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments[1:]])
        blocks = find_blocks(decoded, measure_heat())
        builder.call(_write_blocks(context, builder.module, kind, decoded, blocks), arguments[1:])

    return types.none(key, *MACHINE), generate


def translate(decoded: np.ndarray, measure_heat: Callable[[], np.ndarray]) -> Any:
    """A C function that runs blocks until it meets an address without one, or nears `limit`.

    It is cached on disk for each ROM, and `measure_heat` is called only when it is not there.
    """
    key = fingerprint(decoded.tobytes())
    _sources[key] = decoded, measure_heat

    @cfunc(types.void(*MACHINE), cache=True, _nrt=False)
    def translation(console: Record, cartridge: Record, screen: Record, limit: int) -> None:
        _run_blocks(key, console, cartridge, screen, limit)

    return translation

"""The 6502. As in nes-py, an instruction takes effect on its first cycle."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import from_dtype, types
from numba.extending import intrinsic
from numpy import int64

from wrappers.engines.fast import ppu
from wrappers.engines.fast.bus import read, read_word, write
from wrappers.engines.fast.opcodes import INSTRUCTIONS, Mode, Op
from wrappers.engines.fast.state import CARTRIDGE, CONSOLE, SCREEN, Record, compiled, inlined, never_inline

NMI_VECTOR, RESET_VECTOR = 0xFFFA, 0xFFFC
NO_INTERRUPTS, DECIMAL, BREAK, UNUSED, OVERFLOW = 0x04, 0x08, 0x10, 0x20, 0x40

MACHINE = (*map(from_dtype, (CONSOLE, CARTRIDGE, SCREEN)), types.int64)  # the last is `limit`


@inlined
def push(console: Record, value: Any) -> None:
    console.ram[0x100 | console.sp & 0xFF] = value
    console.sp = (console.sp - 1) & 0xFF


@inlined
def pull(console: Record) -> Any:
    console.sp = (console.sp + 1) & 0xFF
    return int64(console.ram[0x100 | console.sp])


@inlined
def pack_flags(console: Record, nz: int, carry: int) -> int:
    """`nz` is the last result: zero if its low byte is, and negative if bit 7 or 8 is set."""
    return console.status | UNUSED | carry | (0 if nz & 0xFF else 2) | (0x80 if nz & 0x180 else 0)


@inlined
def unpack_flags(console: Record, flags: int) -> tuple[int, int]:
    console.status = flags & (NO_INTERRUPTS | DECIMAL | OVERFLOW)
    return (flags & 0x80) << 1 | (~flags & 2), flags & 1


@inlined
def locate(console: Record, mode: int, operand: int, x: int, y: int) -> tuple[Any, int, Any]:
    """An operand's address, the length of its instruction, and 1 if indexing crossed a page."""
    low = operand & 0xFF
    if mode == Mode.IMPLIED:
        return 0, 1, 0
    if mode == Mode.IMMEDIATE or mode == Mode.ZERO:
        return low, 2, 0
    if mode == Mode.ZERO_X or mode == Mode.ZERO_Y:
        return (low + (x if mode == Mode.ZERO_X else y)) & 0xFF, 2, 0
    if mode == Mode.ABSOLUTE:
        return operand, 3, 0
    if mode == Mode.ABSOLUTE_X or mode == Mode.ABSOLUTE_Y:
        index = x if mode == Mode.ABSOLUTE_X else y
        return (operand + index) & 0xFFFF, 3, (low + index) >> 8
    before, after = (x, 0) if mode == Mode.POINTER_X else (0, y)
    page, offset = int64(console.ram[(low + before + 1) & 0xFF]), int64(console.ram[(low + before) & 0xFF])
    return ((page << 8) + offset + after) & 0xFFFF, 2, (offset + after) >> 8


@inlined
def modify(op: int, value: int, carry: int) -> tuple[int, int]:
    """The result and the carry of a shift, an increment or a decrement."""
    if op == Op.ASL or op == Op.ROL:
        return (value << 1 | (carry if op == Op.ROL else 0)) & 0xFF, value >> 7
    if op == Op.LSR or op == Op.ROR:
        return value >> 1 | (carry << 7 if op == Op.ROR else 0), value & 1
    return (value + (1 if op == Op.INC else -1)) & 0xFF, carry


@inlined
def branches(console: Record, op: int, nz: int, carry: int) -> bool:
    if op == Op.BPL or op == Op.BMI:
        return (nz & 0x180 != 0) == (op == Op.BMI)
    if op == Op.BVC or op == Op.BVS:
        return (console.status & OVERFLOW != 0) == (op == Op.BVS)
    if op == Op.BCC or op == Op.BCS:
        return (carry != 0) == (op == Op.BCS)
    return (nz & 0xFF == 0) == (op == Op.BEQ)


@inlined
def execute(
    op: int,
    mode: int,
    cycles: int,
    operand: int,
    pc: int,
    c: Record,
    cartridge: Record,
    screen: Record,
    limit: int,
) -> None:
    """One instruction. It is only ever compiled with a constant opcode, so all but that one's lines fold away."""
    clock = c.clock
    address, length, crossed = locate(c, mode, operand, c.x, c.y)
    pc += length

    if op == Op.STA or op == Op.STX or op == Op.STY:
        value = c.a if op == Op.STA else c.x if op == Op.STX else c.y
        cycles += write(c, cartridge, screen, clock, address, value)
    elif op <= Op.CPX.value:
        cycles += crossed
        if mode == Mode.IMPLIED:
            value = c.a
        elif mode == Mode.IMMEDIATE:
            value = address
        else:
            value = read(c, cartridge, screen, clock, address)

        if op == Op.LDA:
            c.nz = c.a = value
        elif op == Op.LDX:
            c.nz = c.x = value
        elif op == Op.LDY:
            c.nz = c.y = value
        elif op == Op.ORA:
            c.nz = c.a = c.a | value
        elif op == Op.AND:
            c.nz = c.a = c.a & value
        elif op == Op.EOR:
            c.nz = c.a = c.a ^ value
        elif op == Op.ADC or op == Op.SBC:
            addend = value if op == Op.ADC else value ^ 0xFF
            total = c.a + addend + c.carry
            c.status = c.status & ~OVERFLOW | ((c.a ^ total) & (addend ^ total) & 0x80) >> 1
            c.carry = total >> 8
            c.nz = c.a = total & 0xFF
        elif op == Op.CMP or op == Op.CPX or op == Op.CPY:
            total = (c.a if op == Op.CMP else c.x if op == Op.CPX else c.y) + 0x100 - value
            c.nz, c.carry = total & 0xFF, total >> 8
        elif op == Op.BIT:
            c.status = c.status & ~OVERFLOW | value & OVERFLOW
            c.nz = c.a & value | (value & 0x80) << 1
        else:
            c.nz, c.carry = modify(op, value, c.carry)
            if mode == Mode.IMPLIED:
                c.a = c.nz
            else:
                cycles += write(c, cartridge, screen, clock, address, c.nz)
    elif op <= Op.BEQ.value:
        if branches(c, op, c.nz, c.carry):
            target = pc + (address ^ 0x80) - 0x80
            cycles += 1 if target >> 8 == pc >> 8 else 3
            pc = target
    elif op == Op.JMP:
        pc = address
    elif op == Op.JMP_POINTER:
        pc = read_word(c, cartridge, address)
    elif op == Op.JSR:
        push(c, (pc - 1) >> 8)
        push(c, pc - 1)
        pc = address
    elif op == Op.RTS:
        pc = (pull(c) | pull(c) << 8) + 1
    elif op == Op.RTI:
        c.nz, c.carry = unpack_flags(c, pull(c))
        pc = pull(c) | pull(c) << 8
    elif op == Op.PHP:
        push(c, pack_flags(c, c.nz, c.carry) | BREAK)
    elif op == Op.PLP:
        c.nz, c.carry = unpack_flags(c, pull(c))
    elif op == Op.PHA:
        push(c, c.a)
    elif op == Op.PLA:
        c.nz = c.a = pull(c)
    elif op == Op.CLC or op == Op.SEC:
        c.carry = 1 if op == Op.SEC else 0
    elif op == Op.SEI or op == Op.SED:
        c.status |= NO_INTERRUPTS if op == Op.SEI else DECIMAL
    elif op == Op.CLI or op == Op.CLD or op == Op.CLV:
        c.status &= ~(NO_INTERRUPTS if op == Op.CLI else DECIMAL if op == Op.CLD else OVERFLOW)
    elif op == Op.TXA or op == Op.TYA:
        c.nz = c.a = c.x if op == Op.TXA else c.y
    elif op == Op.TAX or op == Op.TSX:
        c.nz = c.x = c.a if op == Op.TAX else c.sp
    elif op == Op.TAY:
        c.nz = c.y = c.a
    elif op == Op.TXS:
        c.sp = c.x
    elif op == Op.INX or op == Op.DEX:
        c.nz = c.x = (c.x + (1 if op == Op.INX else -1)) & 0xFF
    elif op == Op.INY or op == Op.DEY:
        c.nz = c.y = (c.y + (1 if op == Op.INY else -1)) & 0xFF
    elif op == Op.IDLE:  # a jump to itself: take all its turns at once
        pc = address
        clock += (limit - 1 - clock) // cycles * cycles
    elif op == Op.POLL:  # skip the turns of the loop that are sure to read the same flag
        c.a = read(c, cartridge, screen, clock, ppu.STATUS)
        if c.a == operand & 0xFF:
            period = operand >> 8
            last = min(limit - 1, clock + ppu.dots_until_flag_may_change(c) // 3)
            clock += (last - clock) // period * period
        c.nz = c.a
    c.pc, c.clock = pc, clock + cycles


def emit(context: Any, builder: Any, opcode: int, operand: Any, pc: Any, machine: Sequence[Any]) -> None:
    """Put a copy of `execute` into the code that `builder` is writing. `machine` is its last four arguments."""
    argument_types = (*[types.int64] * 5, *MACHINE)
    execute.compile(argument_types)
    callee = execute.overloads[argument_types]
    context.add_linking_libs([callee.library])
    arguments = [*map(ir.IntType(64), INSTRUCTIONS[opcode]), operand, pc, *machine]
    context.call_internal_no_propagate(builder, callee.fndesc, callee.signature, arguments)


@intrinsic
def dispatch(
    typing: Any, opcode: Any, operand: Any, pc: Any, console: Any, cartridge: Any, screen: Any, limit: Any
) -> Any:
    """`execute(*INSTRUCTIONS[opcode], ...)` as one jump table, which Python has no way to write."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        done = builder.append_basic_block()
        table = builder.switch(arguments[0], done)
        for code in INSTRUCTIONS:
            table.add_case(code, case := builder.append_basic_block())
            builder.position_at_end(case)
            emit(context, builder, code, arguments[1], arguments[2], arguments[3:])
            builder.branch(done)
        builder.position_at_end(done)

    return types.none(opcode, operand, pc, *MACHINE), generate


@intrinsic
def call(typing: Any, address: Any, console: Any, cartridge: Any, screen: Any, limit: Any) -> Any:
    """Call the host code at an address."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        function = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments[1:]])
        builder.call(builder.inttoptr(arguments[0], function.as_pointer()), arguments[1:])

    return types.none(address, *MACHINE), generate


@compiled
def run(console: Record, cartridge: Record, screen: Record, limit: int) -> None:
    """Execute the instructions that begin before cycle `limit`, by the ROM's translation where it has one."""
    never_inline()
    while console.clock < limit:
        pc = console.pc & 0xFFFF
        word = int64(cartridge.decoded[pc])
        dispatch(word & 0xFF, word >> 8 & 0xFFFF, pc, console, cartridge, screen, limit)
        if cartridge.translation:
            call(cartridge.translation, console, cartridge, screen, limit)
        else:
            cartridge.heat[pc] += 1


@compiled
def interrupt(console: Record, cartridge: Record) -> None:
    """Take the non-maskable interrupt that begins the vertical blank."""
    push(console, console.pc >> 8)
    push(console, console.pc)
    push(console, pack_flags(console, console.nz, console.carry))
    console.status |= NO_INTERRUPTS
    console.pc = read_word(console, cartridge, NMI_VECTOR)
    console.clock += 7

"""The 6502. As in nes-py, an instruction takes effect on its first cycle."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import int8, int64

from wrappers.engines.fast import ppu
from wrappers.engines.fast.bus import read, read_word, write
from wrappers.engines.fast.opcodes import INSTRUCTIONS, Mode, Op
from wrappers.engines.fast.state import Record, compiled, inlined, never_inline

NMI_VECTOR, RESET_VECTOR = 0xFFFA, 0xFFFC
NO_INTERRUPTS, DECIMAL, BREAK, UNUSED, OVERFLOW = 0x04, 0x08, 0x10, 0x20, 0x40

# The busiest registers travel as a tuple, which keeps them in the host's own: pc, a, x, y, nz, carry, clock.
# `nz` is the last result. Zero is set when its low byte is 0, and negative when bit 7 or 8 is.
Registers = Any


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
    op: int, mode: int, cycles: int, operand: int, registers: Registers, limit: int,
    console: Record, cartridge: Record, screen: Record,
) -> Registers:  # fmt: skip
    """One instruction. `dispatch` makes a copy for each opcode, in which all but its own lines fold away."""
    pc, a, x, y, nz, carry, clock = registers
    address, length, crossed = locate(console, mode, operand, x, y)
    pc += length

    if op == Op.STA or op == Op.STX or op == Op.STY:
        value = a if op == Op.STA else x if op == Op.STX else y
        cycles += write(console, cartridge, screen, clock, address, value)
    elif op <= Op.CPX.value:
        cycles += crossed
        if mode == Mode.IMPLIED:
            value = a
        elif mode == Mode.IMMEDIATE:
            value = address
        else:
            value = read(console, cartridge, screen, clock, address)

        if op == Op.LDA:
            nz = a = value
        elif op == Op.LDX:
            nz = x = value
        elif op == Op.LDY:
            nz = y = value
        elif op == Op.ORA:
            nz = a = a | value
        elif op == Op.AND:
            nz = a = a & value
        elif op == Op.EOR:
            nz = a = a ^ value
        elif op == Op.ADC or op == Op.SBC:
            addend = value if op == Op.ADC else value ^ 0xFF
            total = a + addend + carry
            console.status = console.status & ~OVERFLOW | ((a ^ total) & (addend ^ total) & 0x80) >> 1
            carry = total >> 8
            nz = a = total & 0xFF
        elif op == Op.CMP or op == Op.CPX or op == Op.CPY:
            total = (a if op == Op.CMP else x if op == Op.CPX else y) + 0x100 - value
            nz, carry = total & 0xFF, total >> 8
        elif op == Op.BIT:
            console.status = console.status & ~OVERFLOW | value & OVERFLOW
            nz = a & value | (value & 0x80) << 1
        else:
            nz, carry = modify(op, value, carry)
            if mode == Mode.IMPLIED:
                a = nz
            else:
                cycles += write(console, cartridge, screen, clock, address, nz)
    elif op <= Op.BEQ.value:
        if branches(console, op, nz, carry):
            target = pc + int8(address)
            cycles += 1 if target >> 8 == pc >> 8 else 3
            pc = target
    elif op == Op.JMP:
        pc = address
    elif op == Op.JMP_POINTER:
        pc = read_word(console, cartridge, address)
    elif op == Op.JSR:
        push(console, (pc - 1) >> 8)
        push(console, pc - 1)
        pc = address
    elif op == Op.RTS:
        pc = (pull(console) | pull(console) << 8) + 1
    elif op == Op.RTI:
        nz, carry = unpack_flags(console, pull(console))
        pc = pull(console) | pull(console) << 8
    elif op == Op.PHP:
        push(console, pack_flags(console, nz, carry) | BREAK)
    elif op == Op.PLP:
        nz, carry = unpack_flags(console, pull(console))
    elif op == Op.PHA:
        push(console, a)
    elif op == Op.PLA:
        nz = a = pull(console)
    elif op == Op.CLC or op == Op.SEC:
        carry = 1 if op == Op.SEC else 0
    elif op == Op.SEI or op == Op.SED:
        console.status |= NO_INTERRUPTS if op == Op.SEI else DECIMAL
    elif op == Op.CLI or op == Op.CLD or op == Op.CLV:
        console.status &= ~(NO_INTERRUPTS if op == Op.CLI else DECIMAL if op == Op.CLD else OVERFLOW)
    elif op == Op.TXA or op == Op.TYA:
        nz = a = x if op == Op.TXA else y
    elif op == Op.TAX or op == Op.TSX:
        nz = x = a if op == Op.TAX else console.sp
    elif op == Op.TAY:
        nz = y = a
    elif op == Op.TXS:
        console.sp = x
    elif op == Op.INX or op == Op.DEX:
        nz = x = (x + (1 if op == Op.INX else -1)) & 0xFF
    elif op == Op.INY or op == Op.DEY:
        nz = y = (y + (1 if op == Op.INY else -1)) & 0xFF
    elif op == Op.IDLE:  # a jump to itself: take all its turns at once
        pc = address
        clock += (limit - 1 - clock) // cycles * cycles
    elif op == Op.POLL:  # skip the turns of the loop that are sure to read the same flag
        a = read(console, cartridge, screen, clock, ppu.STATUS)
        if a == operand & 0xFF:
            period = operand >> 8
            last = min(limit - 1, clock + ppu.dots_until_flag_may_change(console) // 3)
            clock += (last - clock) // period * period
        nz = a
    return pc, a, x, y, nz, carry, clock + cycles


@intrinsic
def dispatch(
    typing: Any,
    opcode: Any,
    operand: Any,
    registers: Any,
    limit: Any,
    console: Any,
    cartridge: Any,
    screen: Any,
) -> Any:
    """`execute(*INSTRUCTIONS[opcode], ...)` as one jump table, which Python has no way to write."""
    rest = (operand, registers, limit, console, cartridge, screen)
    callee = types.Dispatcher(execute)
    callee_signature = callee.get_call_type(typing, (types.int64,) * 3 + rest, {})

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        call = context.get_function(callee, callee_signature)
        result = cgutils.alloca_once(builder, context.get_value_type(registers))
        never, done = builder.append_basic_block(), builder.append_basic_block()
        table = builder.switch(arguments[0], never)
        for code, instruction in INSTRUCTIONS.items():
            case = builder.append_basic_block()
            table.add_case(code, case)
            builder.position_at_end(case)
            constants = [ir.IntType(64)(value) for value in instruction]
            builder.store(call(builder, [*constants, *arguments[1:]]), result)
            builder.branch(done)
        builder.position_at_end(never)
        builder.unreachable()  # the decoder lets no other opcode through
        builder.position_at_end(done)
        return builder.load(result)

    return registers(opcode, *rest), generate


@compiled
def run(console: Record, cartridge: Record, screen: Record, limit: int) -> None:
    """Execute the instructions that begin before cycle `limit`."""
    never_inline()
    c = console
    registers = (c.pc, c.a, c.x, c.y, c.nz, c.carry, c.clock)
    while registers[6] < limit:
        word = int64(cartridge.decoded[registers[0] & 0xFFFF])
        registers = dispatch(word & 0xFF, word >> 8 & 0xFFFF, registers, limit, c, cartridge, screen)
    c.pc, c.a, c.x, c.y, c.nz, c.carry, c.clock = registers


@compiled
def interrupt(console: Record, cartridge: Record) -> None:
    """Take the non-maskable interrupt that begins the vertical blank."""
    push(console, console.pc >> 8)
    push(console, console.pc)
    push(console, pack_flags(console, console.nz, console.carry))
    console.status |= NO_INTERRUPTS
    console.pc = read_word(console, cartridge, NMI_VECTOR)
    console.clock += 7

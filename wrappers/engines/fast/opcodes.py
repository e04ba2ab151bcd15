"""The 6502's instruction set, and a decoder that reads the whole ROM ahead of time."""

from enum import IntEnum

import numpy as np

Mode = IntEnum("Mode", "IMPLIED IMMEDIATE ZERO ZERO_X ZERO_Y ABSOLUTE ABSOLUTE_X ABSOLUTE_Y POINTER_X POINTER_Y")
Op = IntEnum(
    "Op",
    "ORA AND EOR ADC STA LDA CMP SBC ASL ROL LSR ROR STX LDX DEC INC BIT STY LDY CPY CPX "
    "BPL BMI BVC BVS BCC BCS BNE BEQ JMP JMP_POINTER JSR RTS RTI PHP PLP PHA PLA "
    "CLC SEC CLI SEI CLV CLD SED TAX TAY TXA TYA TSX TXS INX INY DEX DEY NOP IDLE POLL",
)

# One column for each Mode, in order. An entry is opcode:cycles.
_WITH_OPERAND = """
    ORA  -     09:2  05:3  15:4  -     0D:4  1D:4  19:4  01:6  11:5
    AND  -     29:2  25:3  35:4  -     2D:4  3D:4  39:4  21:6  31:5
    EOR  -     49:2  45:3  55:4  -     4D:4  5D:4  59:4  41:6  51:5
    ADC  -     69:2  65:3  75:4  -     6D:4  7D:4  79:4  61:6  71:5
    STA  -     -     85:3  95:4  -     8D:4  9D:5  99:5  81:6  91:6
    LDA  -     A9:2  A5:3  B5:4  -     AD:4  BD:4  B9:4  A1:6  B1:5
    CMP  -     C9:2  C5:3  D5:4  -     CD:4  DD:4  D9:4  C1:6  D1:5
    SBC  -     E9:2  E5:3  F5:4  -     ED:4  FD:4  F9:4  E1:6  F1:5
    ASL  0A:2  -     06:5  16:6  -     0E:6  1E:7
    ROL  2A:2  -     26:5  36:6  -     2E:6  3E:7
    LSR  4A:2  -     46:5  56:6  -     4E:6  5E:7
    ROR  6A:2  -     66:5  76:6  -     6E:6  7E:7
    DEC  -     -     C6:5  D6:6  -     CE:6  DE:7
    INC  -     -     E6:5  F6:6  -     EE:6  FE:7
    STX  -     -     86:3  -     96:4  8E:4
    STY  -     -     84:3  94:4  -     8C:4
    LDX  -     A2:2  A6:3  -     B6:4  AE:4  -     BE:4
    LDY  -     A0:2  A4:3  B4:4  -     AC:4  BC:4
    CPX  -     E0:2  E4:3  -     -     EC:4
    CPY  -     C0:2  C4:3  -     -     CC:4
    BIT  -     -     24:3  -     -     2C:4
"""
_ONE_MODE = {
    Mode.IMPLIED: """
        RTS 60:6  RTI 40:6  PHP 08:3  PLP 28:4  PHA 48:3  PLA 68:4  CLC 18:2  SEC 38:2
        CLI 58:2  SEI 78:2  CLV B8:2  CLD D8:2  SED F8:2  TAX AA:2  TAY A8:2  TXA 8A:2
        TYA 98:2  TSX BA:2  TXS 9A:2  INX E8:2  INY C8:2  DEX CA:2  DEY 88:2  NOP EA:2""",
    Mode.IMMEDIATE: "BPL 10:2  BMI 30:2  BVC 50:2  BVS 70:2  BCC 90:2  BCS B0:2  BNE D0:2  BEQ F0:2",
    # IDLE and POLL are not the 6502's. The decoder puts them, as unused opcodes, on loops that only wait.
    Mode.ABSOLUTE: "JMP 4C:3  JMP_POINTER 6C:5  JSR 20:6  IDLE 02:3  POLL 12:4",
}
_NOP, _JMP, _BNE, _BEQ, _IDLE, _POLL = 0xEA, 0x4C, 0xD0, 0xF0, 0x02, 0x12


def _instructions() -> dict[int, tuple[int, int, int]]:
    entries = [
        (name, mode, entry)
        for name, *row in map(str.split, _WITH_OPERAND.strip().splitlines())
        for mode, entry in zip(Mode, row, strict=False)
        if entry != "-"
    ]
    for mode, text in _ONE_MODE.items():
        words = text.split()
        entries += [(name, mode, entry) for name, entry in zip(words[::2], words[1::2], strict=True)]
    return {int(entry[:2], 16): (int(Op[name]), int(mode), int(entry[3:])) for name, mode, entry in entries}


INSTRUCTIONS = _instructions()  # opcode: (operation, mode, cycles)


def decode(program: bytes) -> np.ndarray:
    """For every address, `opcode | operand << 8` of the instruction that would start there."""
    memory = np.zeros(0x10000, np.int32)
    memory[0x8000:] = np.frombuffer(program, np.uint8)
    byte = [np.roll(memory, -offset) for offset in range(7)]
    address = np.arange(0x10000)
    real = np.isin(memory, [code for code in INSTRUCTIONS if code not in (_IDLE, _POLL)])
    opcode = np.where(real, memory, _NOP)
    operand = byte[1] | byte[2] << 8

    opcode[(opcode == _JMP) & (operand == address)] = _IDLE

    # LDA $2002, AND #$40, then a branch back: a wait for the sprite-hit flag to rise or to fall.
    reads_flag = (opcode == 0xAD) & (operand == 0x2002) & (byte[3] == 0x29) & (byte[4] == 0x40)
    polls = reads_flag & np.isin(byte[5], (_BNE, _BEQ)) & (byte[6] == 0x100 - 7)
    cycles_a_turn = np.where(address >> 8 == (address + 7) >> 8, 9, 11)
    flag_that_repeats = np.where(byte[5] == _BNE, 0x40, 0)
    opcode[polls] = _POLL
    operand[polls] = (flag_that_repeats | cycles_a_turn << 8)[polls]
    return opcode | operand << 8

"""Avoids two faults of NVIDIA's assembler with 8- and 16-bit integers. The pass runs on PTX.

It negates a short, or takes its magnitude, in 32 bits and forgets to wrap, so -(-32768) is then
32768. And it folds a signed field's extraction into an unsigned conversion, so float(uint(c)) is
negative for a negative char. Each instruction is replaced by ones that it compiles rightly.

Before:
    neg.s16 %rs2, %rs1;
    bfe.s32 %r2, %r1, 16, 8;
    cvt.rn.f32.u32 %r3, %r2;
After:
    mul.lo.s16 %rs2, %rs1, -1;
    shl.b32 %r2, %r1, 8; shr.s32 %r2, %r2, 24;
    cvt.rn.f32.u32 %r3, %r2;
"""

import re

from numetal._compiler.ir.postconditions import ensure_none
from numetal._compiler.nvptx.ptx import PtxInstruction, instructions

_NEGATION = re.compile(r"\bneg\.s16\s+(%\w+), (%\w+);")
_MAGNITUDE = re.compile(r"\babs\.s16\s+(%\w+), (%\w+);")
_WIDE_MAGNITUDE = (
    r"{ .reg .b32 %wide; cvt.s32.s16 %wide, \2; abs.s32 %wide, %wide; cvt.u16.u32 \1, %wide; }"
)
_SIGNED_FIELD = re.compile(r"\bbfe\.s32\s+(%\w+), (%\w+), (\d+), (8|16);")
_FROM_UNSIGNED = re.compile(r"\bcvt\.\S*f\d+\.u")


def _as_shifts(field: re.Match[str]) -> str:
    result, word, start, bits = field[1], field[2], int(field[3]), int(field[4])
    if start + bits >= 32:
        return f"shr.s32 {result}, {word}, {start};"
    return (
        f"shl.b32 {result}, {word}, {32 - start - bits}; shr.s32 {result}, {result}, {32 - bits};"
    )


def _is_unsafe(instruction: PtxInstruction, converts_unsigned: bool) -> bool:
    if instruction.opcode == "bfe":
        is_narrow = instruction.operands.rpartition(",")[2].strip() in ("8", "16")
        return converts_unsigned and is_narrow and instruction.types == ["s32"]
    return instruction.opcode in ("neg", "abs") and instruction.types == ["s16"]


def guard_narrow_integers(ptx: str) -> str:
    ptx = _MAGNITUDE.sub(_WIDE_MAGNITUDE, _NEGATION.sub(r"mul.lo.s16 \1, \2, -1;", ptx))
    if converts_unsigned := bool(_FROM_UNSIGNED.search(ptx)):
        ptx = _SIGNED_FIELD.sub(_as_shifts, ptx)
    code = instructions(ptx) if ".s16" in ptx or "bfe." in ptx else []
    left = (str(each) for each in code if _is_unsafe(each, converts_unsigned))
    ensure_none("narrow_integers", "an instruction that the assembler gets wrong", left)
    return ptx

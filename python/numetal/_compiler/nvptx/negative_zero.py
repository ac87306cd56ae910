"""Keeps NVIDIA's assembler from losing the sign of `-float(false)`.

It may fold the conversion and the negation into a choice between -1 and +0. So where the operand
was an integer, the sign bit is flipped instead:

    cvt.rn.f32.u32 %r2, %r1;    cvt.rn.f32.u32 %r2, %r1;
    neg.f32 %r3, %r2;           xor.b32 %r3, %r2, 0x80000000;
"""

import re

_FROM_INTEGER = re.compile(r"\bcvt\.rn\.b?f(?:16|32)\.[us]\d+\s+(%\w+),")
# LLVM writes some conversions of a bool as a choice between two constants.
_FROM_BOOL = re.compile(r"\bselp\.\w+\s+(%\w+), 0\w+, 0\w+,")
_NEGATION = re.compile(r"\bneg\.b?f(16|32)\s+(%\w+), (%\w+);")


def keep_negative_zero(ptx: str) -> str:
    converted = {*_FROM_INTEGER.findall(ptx), *_FROM_BOOL.findall(ptx)}

    def negation(found: re.Match[str]) -> str:
        bits, result, operand = found.groups()
        flip = f"xor.b{bits} {result}, {operand}, {1 << int(bits) - 1:#x};"
        return flip if operand in converted else found[0]

    return _NEGATION.sub(negation, ptx)

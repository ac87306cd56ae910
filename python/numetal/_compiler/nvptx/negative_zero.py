"""Keeps NVIDIA's assembler from losing the sign of `-float(false)`.

It may fold the conversion and the negation into a choice between -1 and +0. So where the operand
was an integer, the sign bit is flipped instead. The pass runs on PTX.

Before:
    cvt.rn.f32.u32 %r2, %r1;
    neg.f32 %r3, %r2;
After:
    cvt.rn.f32.u32 %r2, %r1;
    xor.b32 %r3, %r2, 0x80000000;
"""

import re
from collections.abc import Iterator

from numetal._compiler.ir.postconditions import ensure_none
from numetal._compiler.nvptx.ptx import PtxInstruction, instructions

_FROM_INTEGER = re.compile(r"\bcvt\.rn\.b?f(?:16|32)\.[us]\d+\s+(%\w+),")
# LLVM writes some conversions of a bool as a choice between two constants.
_FROM_BOOL = re.compile(r"\bselp\.\w+\s+(%\w+), 0\w+, 0\w+,")
_NEGATION = re.compile(r"\bneg\.b?f(16|32)\s+(%\w+), (%\w+);")


def _may_convert_a_bool(instruction: PtxInstruction) -> bool:
    if instruction.opcode == "cvt":
        result, source = instruction.types[0], instruction.types[-1]
        # MSL's own conversions never round in a chosen direction.
        is_directed = not {"rz", "rm", "rp"}.isdisjoint(instruction.modifiers.split("."))
        return result[0] in "bf" and source[0] in "su" and not is_directed
    if instruction.opcode != "selp":
        return False
    choices = [choice.strip(" -") for choice in instruction.operands.split(",")[1:3]]
    return all(choice[0].isdigit() for choice in choices) and not all(map(str.isdigit, choices))


def _foldable_negations(ptx: str) -> Iterator[str]:
    code = instructions(ptx) if "neg." in ptx else []
    converted = {each.result for each in code if _may_convert_a_bool(each)}
    for each in code:
        is_negation = each.opcode == "neg" and each.types in (["f16"], ["bf16"], ["f32"])
        if is_negation and not converted.isdisjoint(each.sources):
            yield str(each)


def keep_negative_zero(ptx: str) -> str:
    converted = {*_FROM_INTEGER.findall(ptx), *_FROM_BOOL.findall(ptx)}

    def negation(found: re.Match[str]) -> str:
        bits, result, operand = found.groups()
        flip = f"xor.b{bits} {result}, {operand}, {1 << int(bits) - 1:#x};"
        return flip if operand in converted else found[0]

    ptx = _NEGATION.sub(negation, ptx)
    ensure_none("negative_zero", "a negation that may lose its sign", _foldable_negations(ptx))
    return ptx

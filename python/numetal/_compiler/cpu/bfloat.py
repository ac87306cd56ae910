"""Does bfloat arithmetic on the CPU in float, and rounds it with integer instructions.

Left to itself, LLVM calls the C runtime for each value on x86. On arm64 it rounds the ties of a
vectorised operation by a bit of an operand, and not of the result.

Before:
    %7 = fadd bfloat %5, %6
    %9 = fptrunc float %8 to bfloat
After:
    %7 = call bfloat @numetal.bfloat.fadd(bfloat %5, bfloat %6)
    %9 = call bfloat @numetal.bfloat.round(float %8)
"""

import re

from numetal._compiler.ir.module import Module
from numetal._compiler.ir.postconditions import ensure_none, lines_with

_OPCODES = ("fadd", "fsub", "fmul", "fdiv")
_OPERATION = re.compile(rf"= ({'|'.join(_OPCODES)})(?: [a-z]+)* bfloat ([^\s,]+), ([^\s,]+)")
# If this were left, LLVM would fold it and a float operation back into a bfloat operation.
_NARROWING = re.compile(r"= fptrunc(?: [a-z]+)* float (\S+) to bfloat\b")
_MULTIPLY_ADD = "llvm.fmuladd.bf16"
# Clang's own vector types, as in `<4 x bfloat>`, are left to LLVM. The standard library has none.
_ANY_ROUNDING = re.compile(
    r" (?:f(?:add|sub|mul|div)\b|fptrunc\b.* float\b|@llvm\.fmuladd).*[ (]bfloat\b(?!>)"
)

# To nearest, with ties to even. A NaN is made quiet, so that it stays a NaN without its low bits.
_ROUND = """(float %value) ATTRIBUTES {
  %bits = bitcast float %value to i32
  %high = lshr i32 %bits, 16
  %odd = and i32 %high, 1
  %bias = add i32 %odd, 32767
  %biased = add i32 %bits, %bias
  %rounded = lshr i32 %biased, 16
  %quiet = or i32 %high, 64
  %is_nan = fcmp uno float %value, 0.0
  %chosen = select i1 %is_nan, i32 %quiet, i32 %rounded
  %narrow = trunc i32 %chosen to i16
  %result = bitcast i16 %narrow to bfloat
  ret bfloat %result
}
"""
_IN_FLOAT = """
define internal bfloat @numetal.bfloat.OPCODE(bfloat %a, bfloat %b) alwaysinline {
  %x = fpext bfloat %a to float
  %y = fpext bfloat %b to float
  %z = OPCODE float %x, %y
  %result = call bfloat @numetal.bfloat.round(float %z)
  ret bfloat %result
}
"""
_UNFUSED = """
define internal bfloat @numetal.bfloat.fmuladd(bfloat %a, bfloat %b, bfloat %c) alwaysinline {
  %product = call bfloat @numetal.bfloat.fmul(bfloat %a, bfloat %b)
  %result = call bfloat @numetal.bfloat.fadd(bfloat %product, bfloat %c)
  ret bfloat %result
}
"""


def _has_bfloat(module: Module) -> bool:
    return any("bfloat" in text for text in module.symbols.values())


def expand_bfloat_arithmetic(module: Module) -> None:
    if not _has_bfloat(module):
        return
    module.symbols.pop(_MULTIPLY_ADD, None)
    for name, text in module.symbols.items():
        text = _OPERATION.sub(r"= call bfloat @numetal.bfloat.\1(bfloat \2, bfloat \3)", text)
        text = _NARROWING.sub(r"= call bfloat @numetal.bfloat.round(float \1)", text)
        module.symbols[name] = text.replace(f"@{_MULTIPLY_ADD}(", "@numetal.bfloat.fmuladd(")
    inlined = _ROUND.replace("ATTRIBUTES", "alwaysinline")
    module.add(f"define internal bfloat @numetal.bfloat.round{inlined}{_UNFUSED}")
    module.add("".join(_IN_FLOAT.replace("OPCODE", opcode) for opcode in _OPCODES))
    left = lines_with(_ANY_ROUNDING, module.symbols.values())
    ensure_none("bfloat", "an operation that LLVM may round wrongly", left)


def define_runtime_rounding(module: Module) -> None:
    """Defines __truncsfbf2. LLVM calls it to convert an integer, and few C runtimes have it."""
    if _has_bfloat(module):
        module.add(f"define hidden bfloat @__truncsfbf2{_ROUND.replace('ATTRIBUTES ', '')}")

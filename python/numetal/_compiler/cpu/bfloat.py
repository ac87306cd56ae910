"""Does bfloat arithmetic on the CPU in float, and rounds it with integer instructions.

Left to itself, LLVM calls the C runtime for each value on x86. On arm64 it rounds the ties of a
vectorised operation by a bit of an operand, and not of the result.

    %z = fadd bfloat %x, %y    %z = call bfloat @numetal.bfloat.fadd(bfloat %x, bfloat %y)
"""

import re

from numetal._compiler.ir.module import Module

_OPCODES = ("fadd", "fsub", "fmul", "fdiv")
_OPERATION = re.compile(rf"= ({'|'.join(_OPCODES)})(?: [a-z]+)* bfloat ([^\s,]+), ([^\s,]+)")
# LLVM would turn a narrowed operation on floats into one on bfloats.
_NARROWING = re.compile(r"= fptrunc(?: [a-z]+)* float (\S+) to bfloat\b")
_MULTIPLY_ADD = "llvm.fmuladd.bf16"

# To nearest even.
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


def define_runtime_rounding(module: Module) -> None:
    """LLVM still calls this to convert an integer, and few C runtimes have it."""
    if _has_bfloat(module):
        module.add(f"define hidden bfloat @__truncsfbf2{_ROUND.replace('ATTRIBUTES ', '')}")

"""Writes out the saturating conversion from float to integer, on x86. This is only for speed.

LLVM converts a vector lane by lane there. The same result from comparisons, selects and a plain
conversion is vectorised.

Before:
    %22 = call i32 @llvm.fptosi.sat.i32.f32(float %21)
After, with the function that `_float_to_integer` writes:
    %22 = call i32 @numetal.fptosi.sat.i32.f32(float %21)
"""

import re

from numetal._compiler.ir.module import Module

_SATURATING = re.compile(r"llvm\.fpto([su])i\.sat\.i(8|16|32|64)\.(f32|f16|bf16)")
_FLOATS = {"f32": "float", "f16": "half", "bf16": "bfloat"}


def _float_to_integer(name: str, is_signed: bool, bits: int, source: str) -> str:
    low, end = (-(1 << bits - 1), 1 << bits - 1) if is_signed else (0, 1 << bits)
    # The processor's own conversion is signed, and at least 32 bits wide.
    opcode, wide = "fptosi" if is_signed or bits < 32 else "fptoui", f"i{max(bits, 32)}"
    return f"""
define internal i{bits} @{name}({source} %value) alwaysinline {{
  %x = {"bitcast" if source == "float" else "fpext"} {source} %value to float
  %is_number = fcmp ord float %x, 0.0
  %number = select i1 %is_number, float %x, float 0.0
  %is_above = fcmp ogt float %number, {low}.0
  %raised = select i1 %is_above, float %number, float {low}.0
  %converted = {opcode} float %raised to {wide}
  %overflows = fcmp oge float %x, {end}.0
  %limited = select i1 %overflows, {wide} {end - 1}, {wide} %converted
  %result = {"trunc" if bits < 32 else "bitcast"} {wide} %limited to i{bits}
  ret i{bits} %result
}}"""


def expand_float_to_integer(module: Module) -> None:
    for found in filter(None, map(_SATURATING.fullmatch, list(module.symbols))):
        intrinsic, name = found[0], found[0].replace("llvm", "numetal")
        del module.symbols[intrinsic]
        for user, text in module.symbols.items():
            module.symbols[user] = text.replace(f"@{intrinsic}(", f"@{name}(")
        module.add(_float_to_integer(name, found[1] == "s", int(found[2]), _FLOATS[found[3]]))

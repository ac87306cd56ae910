"""Applies `#pragma METAL fp contract(off)` to the standard library's operators.

They are precompiled before clang sees any pragma, with a flag on each instruction that lets LLVM
fuse a multiply and an add. This pass removes the flag.

Before:
    %16 = fmul contract float %12, %15
After:
    %16 = fmul float %12, %15
"""

import re

from numetal._compiler.ir.module import Module
from numetal._compiler.ir.postconditions import ensure_none, lines_with

# With fast maths it is one of several flags.
_FLAG = re.compile(r"(= f(?:add|sub|mul)(?: [a-z]+)*?) contract ")
# `fast` stands for all the flags.
_FAST = re.compile(r"(= f(?:add|sub|mul)) fast ")
_FAST_BUT_UNFUSED = r"\1 reassoc nnan ninf nsz arcp afn "
_MAY_FUSE = re.compile(r" f(?:add|sub|mul)\b.* (?:contract|fast)\b")


def forbid_contraction(module: Module) -> None:
    for name, text in module.symbols.items():
        module.symbols[name] = _FLAG.sub(r"\1 ", _FAST.sub(_FAST_BUT_UNFUSED, text))
    left = lines_with(_MAY_FUSE, module.symbols.values())
    ensure_none("contraction", "an operation that may be fused", left)

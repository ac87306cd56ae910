"""Lets a vector be at the address of any float.

A misaligned float4 is a fault for the checker to report. It must not crash the process, as x86's
aligned moves would. So alignments of 16 bytes and more become 4, except those of local variables.

Before:
    call void @llvm.memcpy.p0.p0.i64(ptr align 16 %9, ptr align 16 %7, i64 16, i1 false)
After:
    call void @llvm.memcpy.p0.p0.i64(ptr align 4 %9, ptr align 4 %7, i64 16, i1 false)
"""

import re

from numetal._compiler.ir.module import Module
from numetal._compiler.ir.postconditions import ensure_none, lines_with

_POINTEE_ALIGNMENT = re.compile(r", !align !\d+")
_WIDE_ALIGNMENT = re.compile(r"align(?<!\walign) \d\d+\b")
# The lookbehind follows "align", because `re` searches fastest for a pattern that starts with text.
_ANY_WIDE_ALIGNMENT = re.compile(r"align(?<=[ !]align)(?: !|\W+\d\d)")


def _narrowed(found: re.Match[str]) -> str:
    before = found.string[found.string.rfind("\n", 0, found.start()) + 1 : found.start()]
    return found[0] if "= alloca " in before else "align 4"


def allow_misalignment(module: Module) -> None:
    functions = list(filter(module.is_function, module.symbols))
    for name in functions:
        text = _POINTEE_ALIGNMENT.sub("", module.symbols[name])
        module.symbols[name] = _WIDE_ALIGNMENT.sub(_narrowed, text)
    aligned = lines_with(_ANY_WIDE_ALIGNMENT, (module.symbols[name] for name in functions))
    left = (line for line in aligned if " alloca " not in line)
    ensure_none("alignment", "an access that crashes if it is misaligned", left)

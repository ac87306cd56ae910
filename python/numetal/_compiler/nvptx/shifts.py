"""Hides the count of each variable shift from LLVM 22, which miscompiles a guarded one.

In `n < 64 ? x << n : 0` it drops the test, since PTX's shift gives 0 for a large count. But PTX
takes only the low half of a 64-bit count. So a count passes through an empty `asm`, unless it turns
out to be a constant.

Before:
    %27 = shl i64 %25, %26
After:
    %count.27.known = call i1 @llvm.is.constant.i64(i64 %26)
    %count.27.hidden = call i64 asm "", "=l,0"(i64 %26) nounwind willreturn memory(none)
    %count.27 = select i1 %count.27.known, i64 %26, i64 %count.27.hidden
    %27 = shl i64 %25, %count.27
"""

import re

from numetal._compiler.ir.module import split_list
from numetal._compiler.ir.postconditions import ensure_none, lines_with
from numetal._compiler.nvptx.entry import PURE

_VARIABLE_SHIFT = re.compile(r"^  %([-\w$.]+) = ((?:shl|lshr) (i32|i64) .+), (%[-\w$.]+)$", re.M)
_ANY_SCALAR_SHIFT = re.compile(r" (?:shl|lshr)\b[^<\n]*? i(?:32|64) ")


def _with_hidden_count(shift: re.Match[str]) -> str:
    result, operation, type_, count = shift.groups()
    name, move = f"%count.{result}", {"i32": '"=r,0"', "i64": '"=l,0"'}[type_]
    return (
        f"  {name}.known = call i1 @llvm.is.constant.{type_}({type_} {count})\n"
        f'  {name}.hidden = call {type_} asm "", {move}({type_} {count}) {PURE}\n'
        f"  {name} = select i1 {name}.known, {type_} {count}, {type_} {name}.hidden\n"
        f"  %{result} = {operation}, {name}"
    )


def _has_visible_count(shift: str) -> bool:
    count = [part for part in split_list(shift) if not part.startswith("!")][-1]
    return count.startswith("%") and not count.startswith("%count.")


def hide_shift_counts(ir: str) -> str:
    ir = _VARIABLE_SHIFT.sub(_with_hidden_count, ir)
    left = filter(_has_visible_count, lines_with(_ANY_SCALAR_SHIFT, [ir]))
    ensure_none("shifts", "a shift whose guard LLVM may drop", left)
    return ir

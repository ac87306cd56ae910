"""Removes two promises that clang makes about pointers, and that a CUDA launch does not keep.

Clang puts `device` and `constant` in the global address space, but a `constant` reference may point
into the launch's parameters. So pointers become generic, and LLVM infers the global space again
wherever it holds. Clang also lets LLVM read through a reference early, but an unbound one is null.

Before:
    define internal void @f(ptr addrspace(1) align 4 dereferenceable(4) %0) {
      %3 = load i32, ptr addrspace(1) %2, align 4
After:
    define internal void @f(ptr align 4 %0) {
      %3 = load i32, ptr %2, align 4
"""

import re

from numetal._compiler.ir.postconditions import ensure_none, lines_with

_QUOTED = r'"[^"\n]*"'
_GLOBAL_SPACE = re.compile(rf"({_QUOTED})| addrspace\(1\)")
_INTRINSIC = re.compile(r"@llvm\.[\w.]+")
_EMPTY_CAST = re.compile(
    r"addrspacecast(?= \(ptr (?!addrspace)| ptr (?!addrspace).* to ptr$)", re.M
)
_FROM_INTEGER = re.compile(r"^  %([-\w$.]+) = (inttoptr i64 \S+) to ptr addrspace\(1\)$", re.M)
_DEREFERENCEABLE = re.compile(rf"({_QUOTED})| dereferenceable\(\d+\)| nonnull")
# LLVM can also write a space as a quoted name, and then we could not tell which it is.
_ANY_GLOBAL_SPACE = re.compile(r"addrspace(?<= addrspace)\s*\(\s*(?:1\b|[^\d\s])")
_ANY_DEREFERENCEABLE = re.compile(r"dereferenceable(?<=[ !]dereferenceable)\b")


def use_generic_pointers(ir: str) -> str:
    # A pointer that is made from an integer stays global, since LLVM could not infer that. Its
    # space is spelled 01, which the next step does not match.
    ir = _FROM_INTEGER.sub(
        r"  %global.\1 = \2 to ptr addrspace(01)\n"
        r"  %\1 = addrspacecast ptr addrspace(01) %global.\1 to ptr",
        ir,
    )
    ir = _GLOBAL_SPACE.sub(r"\1", ir)
    ir = _INTRINSIC.sub(lambda name: re.sub(r"\.p1\b", ".p0", name[0]), ir)
    ensure_none("pointers", "a pointer in the global space", lines_with(_ANY_GLOBAL_SPACE, [ir]))
    return _EMPTY_CAST.sub("bitcast", ir)


def allow_null_references(ir: str) -> str:
    ir = _DEREFERENCEABLE.sub(r"\1", ir)
    left = lines_with(_ANY_DEREFERENCEABLE, [ir])
    ensure_none("pointers", "a reference that may be read while it is null", left)
    return ir

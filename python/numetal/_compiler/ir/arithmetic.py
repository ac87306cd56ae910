"""Makes shifts and integer division safe for every operand, before LLVM optimises them.

In C++ a shift by the type's width or more is undefined, and so is a division by zero or of the
least integer by -1. LLVM deletes code on that assumption, and x86 traps. On a GPU each just gives
some value. So a shift's count wraps to the width, and a divisor that could trap is replaced by 1. A
signed division by -1 then negates its dividend. Operands that are safe constants are left alone.

Before:
    %17 = shl i32 %13, %16
    %26 = udiv i32 %22, %25
After:
    %defined.17.right = and i32 %16, 31
    %17 = shl i32 %13, %defined.17.right
    %defined.26.next = add i32 %25, 0
    %defined.26.traps = icmp ule i32 %defined.26.next, 0
    %defined.26.right = select i1 %defined.26.traps, i32 1, i32 %25
    %26 = udiv i32 %22, %defined.26.right
"""

import re

from numetal._compiler.ir.module import Module, split_list
from numetal._compiler.ir.postconditions import ensure_none, lines_with

_OPERATION = re.compile(
    r"^  %(?P<result>[-\w$.]+) = (?P<opcode>shl|lshr|ashr|[us]div|[us]rem)(?: nuw| nsw| exact)* "
    r"(?P<type>(?P<vector><\d+ x )?i(?P<bits>\d+)>?) (?P<operands>.+)$",
    re.MULTILINE,
)
_ANY_OPERATION = re.compile(r" (?:shl|[al]shr|[su]div|[su]rem)\b")


def _define(found: re.Match[str]) -> str:
    result, opcode, type_, vector, bits, operands = found.groups()
    left, right, *metadata = split_list(operands)
    is_shift = opcode in ("shl", "lshr", "ashr")
    if right.isdigit() and 0 < int(right) < (int(bits) if is_shift else 1 << 64):
        return found[0]

    def constant(value: int) -> str:
        return f"splat (i{bits} {value})" if vector else str(value)

    flag = f"{vector}i1>" if vector else "i1"
    name, safe = f"%defined.{result}", f"%defined.{result}.right"
    if is_shift:  # The count wraps to the width.
        lines = [f"{safe} = and {type_} {right}, {constant(int(bits) - 1)}"]
    else:  # Adding 1 to a signed divisor lets one unsigned comparison find both -1 and 0.
        is_signed = opcode[0] == "s"
        lines = [
            f"{name}.next = add {type_} {right}, {constant(int(is_signed))}",
            f"{name}.traps = icmp ule {type_} {name}.next, {constant(int(is_signed))}",
            f"{safe} = select {flag} {name}.traps, {type_} {constant(1)}, {type_} {right}",
        ]
    if opcode == "sdiv":
        lines += [
            f"{name}.negates = icmp eq {type_} {right}, {constant(-1)}",
            f"{name}.negated = sub {type_} {constant(0)}, {left}",
            f"{name}.left = select {flag} {name}.negates, {type_} {name}.negated, {type_} {left}",
        ]
        left = f"{name}.left"
    lines.append(", ".join([f"%{result} = {opcode} {type_} {left}", safe, *metadata]))
    return "\n".join("  " + line for line in lines)


def _is_defined(line: str) -> bool:
    """Whether the last operand is one that `_define` made, or a constant that needs no help."""
    right = [part for part in split_list(line) if not part.startswith("!")][-1]
    if not right.isdigit():
        return right.startswith("%defined.")
    width = re.search(r"sh[lr] .*?\bi(\d+)", line)
    return int(right) < int(width[1]) if width else int(right) > 0


def define_arithmetic(module: Module) -> None:
    for name, text in module.symbols.items():
        if module.is_function(name):
            module.symbols[name] = _OPERATION.sub(_define, text)
    operations = lines_with(_ANY_OPERATION, module.symbols.values())
    left = (line for line in operations if not _is_defined(line))
    ensure_none("arithmetic", "a shift or a division that may be undefined", left)

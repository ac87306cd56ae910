"""Defines what C++ leaves undefined and Metal does not, before LLVM can take advantage of it."""

import re

from numetal._compiler.ir.module import Module

_OPERATION = re.compile(
    r"^  %(?P<result>[-\w$.]+) = (?P<opcode>shl|lshr|ashr|[us]div|[us]rem)(?: nuw| nsw| exact)* "
    r"(?P<type>(?P<vector><\d+ x )?i(?P<bits>\d+)>?) (?P<left>.+), (?P<right>%[-\w$.]+|-?\d+)"
    r"(?P<metadata>(?:, !.*)?)$",
    re.MULTILINE,
)


def _define(found: re.Match[str]) -> str:
    result, opcode, type_, vector, bits, left, right, metadata = found.groups()
    is_shift = opcode in ("shl", "lshr", "ashr")
    if right[0] != "%" and 0 < int(right) < (int(bits) if is_shift else 1 << 64):
        return found[0]

    def constant(value: int) -> str:
        return f"splat (i{bits} {value})" if vector else str(value)

    flag = f"{vector}i1>" if vector else "i1"
    name, safe = f"%defined.{result}", f"%defined.{result}.right"
    if is_shift:  # The count wraps to the width.
        lines = [f"{safe} = and {type_} {right}, {constant(int(bits) - 1)}"]
    else:  # Neither a divisor of 0, nor one of -1 that overflows, may trap. Both become 1.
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
    lines.append(f"%{result} = {opcode} {type_} {left}, {safe}{metadata}")
    return "\n".join("  " + line for line in lines)


def define_arithmetic(module: Module) -> None:
    for name, text in module.symbols.items():
        if module.is_function(name):
            module.symbols[name] = _OPERATION.sub(_define, text)


def forbid_contraction(module: Module) -> None:
    """The standard library's vector operators allow it, and are compiled before any pragma."""
    for name, text in module.symbols.items():
        module.symbols[name] = re.sub(r"(= f(?:add|sub|mul)) contract ", r"\1 ", text)

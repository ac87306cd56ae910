"""Undoes x86-64's packing of a struct's floats into short vectors. This is only for speed.

The calling convention passes `struct { float x, y; }` as one vector, and LLVM keeps it two lanes
wide even after inlining. A struct of the same layout falls apart into scalars, which can then be
vectorised across threads. Its empty array gives it the vector's alignment.

Before:
    %12 = call <2 x float> @_Z1f1P(<2 x float> %11)
After:
    %12 = call { [0 x i64], float, float } @_Z1f1P({ [0 x i64], float, float } %11)
"""

import re

from numetal._compiler.ir.module import Module

_PACKED = re.compile(r"<([234]) x (float|half|bfloat)>")
_ONLY_MOVES = re.compile(
    r"define |  (?:%\S+ = )?(?:call(?!.*@llvm)|ret|load|store|alloca|getelementptr|extractvalue) "
)


def separate_paired_floats(module: Module) -> None:
    """Does nothing if the module computes on any such vector, which a struct could not do."""
    lines = (line for text in module.symbols.values() for line in text.split("\n"))
    if all(_ONLY_MOVES.match(line) for line in lines if " x " in line and _PACKED.search(line)):
        for name, text in module.symbols.items():
            module.symbols[name] = _PACKED.sub(_as_struct, text)


def _as_struct(vector: re.Match[str]) -> str:
    count, element = int(vector[1]), vector[2]
    bits = (32 if element == "float" else 16) * (4 if count == 3 else count)
    return f"{{ [0 x i{bits}], {', '.join([element] * count)} }}"

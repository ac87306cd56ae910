"""What the stand-in does to a kernel's unoptimised IR, which the portable front end does not."""

import re
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from numetal import _compiler
from numetal._compiler import cache
from numetal._compiler.source.comments import blank_comments
from numetal._compiler.types import Source

if TYPE_CHECKING:
    from numetal._compiler.compiler import Compiler
    from numetal._compiler.ir.module import Module

_THIS_FILE = Path(__file__).read_bytes()
# On a GPU, what the standard library does in loops or in 64 bits is an instruction or two.
_STANDARD_LIBRARY = re.compile(r"_ZZ?N[A-Z]*(?:5metal|9__numetal)")
_BACK_EDGE = re.compile(r"^  br .*!llvm\.loop", re.MULTILINE)
_TURN = """
@standin_turn_hook = global ptr null
define internal void @standin_turn() noinline nounwind {
start:
  %hook = load ptr, ptr @standin_turn_hook
  call void %hook()
  ret void
}
"""
_INT64_TOKEN = re.compile(r"\b(?:(?:packed_)?u?long[234]?|u?int64_t|\d\w*[lL][uU]?)\b")
# Moves do not count: subscripts have 64 bits on every GPU, and the ABI passes pairs as one i64.
_COMPUTATION = re.compile(
    r"= (?:add|sub|mul|[su]div|[su]rem|shl|[al]shr|and|or|xor|icmp|[su]itofp)(?: [a-z]+)* i64 "
    r"|= fpto[su]i .* to i64|@llvm\.fpto[su]i\.sat\.i64"
    r"|call .*@_ZN[A-Z]*(?:5metal|9__numetal)\w*(?:I[lm][LE]|E[lm]+\()"  # A library call on `long`.
)
_OPERATIONS = {
    "add": r"add (?:n[su]w )*i64",
    "multiply": r"mul (?:n[su]w )*i64",
    "divide": r"[su]div i64",
    "shift": r"(?:shl|[al]shr) i64",
    "convert": r"(?:fpto[su]i float \S+ to i64|call i64 @llvm\.fpto[su]i)",
}


def _own_functions(module: "Module") -> list[str]:
    return [n for n in module.symbols if module.is_function(n) and not _STANDARD_LIBRARY.match(n)]


def _count_turns(module: "Module") -> None:
    """Each loop calls program.cpp's hook as it goes round."""
    for name in _own_functions(module):
        module.symbols[name] = _BACK_EDGE.sub(
            r"  call void @standin_turn()\n\g<0>", module.symbols[name]
        )
    module.add(_TURN)


def _miscompile(operation: str, module: "Module") -> None:
    """That 64-bit operation loses the high half of its result."""
    instruction = re.compile(rf"^  %(\S+) = ({_OPERATIONS[operation]}.*)", re.MULTILINE)
    for name in _own_functions(module):
        module.symbols[name] = instruction.sub(
            r"  %whole.\1 = \2\n  %\1 = and i64 %whole.\1, 4294967295", module.symbols[name]
        )


PASSES: dict[str, Callable[["Module"], None]] = {
    "counted turns": _count_turns,
    **{f"wrong {operation}": partial(_miscompile, operation) for operation in _OPERATIONS},
}


class Variant(_compiler.CompiledLibrary):
    """A library whose images have been through one of PASSES."""

    def __init__(self, source: Source, builtin: bool, name: str) -> None:
        self._name = name
        super().__init__(source, "host", builtin)
        self._key = cache.key(self._key, name, _THIS_FILE)

    @cached_property
    def _compiler(self) -> "Compiler":
        compiler = super()._compiler
        lower = compiler._lower

        def lower_and_change(*arguments):
            kernel = lower(*arguments)
            PASSES[self._name](kernel.module)
            return kernel

        compiler._lower = lower_and_change
        return compiler


def computes_with_int64(
    library: _compiler.CompiledLibrary, name: str, constants: dict[int, bytes]
) -> bool:
    """Whether the preprocessed source names such a type, and this kernel computes with one.

    The IR alone would not do: it also has 64 bits wherever the source has size_t.
    """

    def look() -> bool:
        compiler = library._compiler
        if not _INT64_TOKEN.search(blank_comments(compiler._text)):
            return False
        used = library.constants(name)
        values = [(c, constants[c["index"]]) for c in used if c["index"] in constants]
        module = compiler._lower(name, values, False).module
        return any(_COMPUTATION.search(module.symbols[n]) for n in _own_functions(module))

    if not _INT64_TOKEN.search(library._source.text):
        return False
    key = cache.key(library._key, "int64", name, sorted(constants.items()), _THIS_FILE)
    return (cache.fetch(key) or cache.store(key, {"int64": look()}))["int64"]

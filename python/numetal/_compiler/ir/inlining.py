"""Chooses what LLVM must inline, and stops it from assuming that nothing recurses."""

import collections
import graphlib
import re
from collections.abc import Collection

from numetal._compiler.ir.module import Module
from numetal._errors import CompileError

# A call keeps a loop from being vectorised, but each copy of a function costs compile time. These
# are lines of unoptimised IR: how many the copies of one function may add, and what a loop counts
# for, since it may be unrolled. LLVM still weighs the calls that are left.
_MAX_GROWTH = 12_000
_LOOP_LINES = 1000
_ATTRIBUTE_GROUP = re.compile(r"( #\d+)((?: [^#]*)? \{)$")


def _without_cycles(calls: dict[str, list[str]]) -> tuple[list[str], set[str]]:
    """The functions, callees first, and those that are recursive."""
    graph = {name: set(callees) for name, callees in calls.items()}
    recursive: set[str] = set()
    while True:
        try:
            return list(graphlib.TopologicalSorter(graph).static_order()), recursive
        except graphlib.CycleError as error:
            callee, caller, *rest = error.args[1]
            recursive.update((callee, caller, *rest))
            graph[caller].remove(callee)


def mark_for_inlining(
    module: Module, primitives: Collection[str] = (), *, everything: bool = False
) -> None:
    """Whatever leads to a call of one of `primitives` is inlined, whatever its size."""
    functions = [name for name in module.symbols if module.is_function(name)]
    mentions = {name: module.references(name) for name in functions}
    calls = {name: [other for other in mentions[name] if other in mentions] for name in functions}
    callers = collections.Counter(callee for callees in calls.values() for callee in callees)
    order, recursive = _without_cycles(calls)
    lines: dict[str, int] = {}
    required = set(primitives)
    for name in order:
        text = module.symbols[name]
        size = text.count("\n") + _LOOP_LINES * text.count("!llvm.loop")
        size += sum(lines.get(callee, 0) for callee in calls[name])
        if not required.isdisjoint(mentions[name]):
            required.add(name)
        if name in recursive:
            if name in required:
                raise CompileError(
                    "the CPU driver does not support a barrier or a SIMD-group function "
                    f"in a recursive function ({name}); use a loop"
                )
        elif everything or name in required or size * (callers[name] - 1) <= _MAX_GROWTH:
            lines[name] = size
            header, _, body = text.partition("\n")
            module.symbols[name] = _ATTRIBUTE_GROUP.sub(r" alwaysinline\1\2", header) + "\n" + body
    module.preamble = [
        re.sub(r" (?:norecurse|noinline|optnone)\b", "", line) for line in module.preamble
    ]

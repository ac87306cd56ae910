"""Replaces the last of the placeholder functions that metal/stdlib/numetal/host.h declares.

Before:
    call void @__numetal_fence(i32 1)
    %5 = call i32 (i32, ptr, ...) @__numetal_dprintf(i32 1, ptr %4)
After:
    fence seq_cst
    %5 = call i32 (i32, ptr, ...) @dprintf(i32 1, ptr %4)
"""

import re

from numetal._compiler.ir.module import SYMBOL, Module
from numetal._compiler.ir.postconditions import ensure_none, lines_with

_FENCE = re.compile(r"(?:tail )?call void @__numetal_fence\(.*")
_OUR_SYMBOL = re.compile(r"@__numetal_")


def bind_runtime_calls(module: Module) -> None:
    """Runs after every other pass that replaces a placeholder, so none may be left in use."""
    for name, text in module.symbols.items():
        if "@__numetal_" in text:
            text = _FENCE.sub("fence seq_cst", text)
            module.symbols[name] = text.replace("@__numetal_dprintf(", "@dprintf(")

    declared = (name for name, text in module.symbols.items() if text.startswith("declare"))
    placeholders = {name for name in declared if name.startswith("__numetal_")}
    functions = (text for name, text in module.symbols.items() if module.is_function(name))
    uses = lines_with(_OUR_SYMBOL, functions)
    left = (line for line in uses if not placeholders.isdisjoint(SYMBOL.findall(line)))
    ensure_none("runtime_calls", "a call to a function that nothing defines", left)

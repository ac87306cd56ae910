"""Replaces each threadgroup variable by a tagged pointer, since the checker keeps their memory.

Before, with the name shortened:
    %17 = getelementptr inbounds nuw float, ptr @s, i64 %16
After:
    %17 = getelementptr inbounds nuw float, ptr inttoptr (i64 12682140948721827840 to ptr), i64 %16
"""

import re

from numetal._compiler.instrument.checks import tagged_pointer
from numetal._compiler.ir.module import SYMBOL, Module
from numetal._compiler.ir.postconditions import ensure_none
from numetal._compiler.target import THREADGROUP_PREFIX, threadgroup_variables

_MANGLED_VARIABLE = re.compile(rf"(\d+)({THREADGROUP_PREFIX}.*)")


def variable_pointer(region: int) -> str:
    return f"inttoptr (i64 {tagged_pointer(region)} to ptr)"


def tag_threadgroup_variables(module: Module) -> list[tuple[str, int, int]]:
    """Returns Checks.variables. A variable's position there is the number of its region."""
    variables: list[tuple[str, int, int]] = []
    pointers = {}
    for symbol, text in list(module.symbols.items()):
        if text[0] == "@" and (found := _MANGLED_VARIABLE.search(symbol)):
            name = found[2][: int(found[1])].removeprefix(THREADGROUP_PREFIX)
            array = module.elements(module.value_type(symbol))[0]
            element_bytes = module.layout(module.elements(array)[0])[0]
            pointers[symbol] = variable_pointer(len(variables))
            variables.append((name, module.layout(array)[0] // element_bytes, element_bytes))
            del module.symbols[symbol]
    for symbol, text in module.symbols.items():
        if THREADGROUP_PREFIX in text:
            module.symbols[symbol] = SYMBOL.sub(lambda use: pointers.get(use[1], use[0]), text)
    left = threadgroup_variables(module)
    ensure_none("threadgroup_variables", "a variable that the checker cannot watch", left)
    return variables

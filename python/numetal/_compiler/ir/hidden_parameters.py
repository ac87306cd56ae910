"""Passes a kernel's program-scope inputs and bindings down to the functions that use them.

Each thread has its own, so they cannot stay globals. The entry point loads them, and every function
on the way to a use gets one more parameter for each. So no target need know of them.

Before, for `uint i [[thread_position_in_grid]];`:
    call void @__numetal_load_variables(ptr %3)
    ...
    define i32 @_Z5twicev() {
      %1 = load ptr, ptr @__numetal_variable_65536
After:
    %__numetal_variable_65536.storage = alloca [4 x i8], align 16
    %__numetal_variable_65536 = call ptr @__numetal_load_65536(ptr %3, ptr %__numetal_...storage)
    ...
    define i32 @_Z5twicev(ptr %__numetal_variable_65536) {
      %1 = bitcast ptr %__numetal_variable_65536 to ptr
"""

import re
from collections.abc import Iterator, Sequence

from numetal._compiler.ir.graph import closure
from numetal._compiler.ir.module import SYMBOL, Module, closing_parenthesis
from numetal._compiler.ir.postconditions import ensure_none, lines_with
from numetal._compiler.source.program_scope import ScopeVariable

_LOAD_ALL = re.compile(r"^  call void @__numetal_load_variables\((.*?)\)( #\d+)?(.*)", re.MULTILINE)
_CALLEE = re.compile(
    r'^(?:define |  (?:\S+ = )?call ).*? ([@%](?:[-\w$.]+|"[^"]*"))\(', re.MULTILINE
)
# Stands in the call graph for whatever a function pointer may point to.
_INDIRECT = "%"
# The runtime calls these through pointers, and they run none of the user's code.
_CALLBACK_PREFIX = "_ZN9__numetal"
_PLACEHOLDER = re.compile(r"@__numetal_(?:load_variables|variable_)")
_ANY_CALL = re.compile(r" (?:call|invoke)\b")
_APPLIED_NAME = re.compile(r'([@%](?:[-\w$.]+|"[^"]*"))\(')


def pass_scope_variables(module: Module, variables: Sequence[ScopeVariable]) -> None:
    """`variables` are those that the module mentions. It must contain their loaders."""
    types = {variable.symbol: module.value_type(variable.symbol) for variable in variables}
    hidden = ", ".join(f"{type_} %{symbol}" for symbol, type_ in types.items())
    root = next((name for name, text in module.symbols.items() if _LOAD_ALL.search(text)), None)
    if root is not None:
        users = _pass_down(module, variables, types, hidden, root)
        # LLVM accepts a call with too few arguments, and the callee then reads garbage.
        left = _calls_without(hidden, module, users)
        ensure_none("hidden_parameters", "a call without the program-scope variables", left)
    functions = (text for name, text in module.symbols.items() if module.is_function(name))
    left = lines_with(_PLACEHOLDER, functions)
    ensure_none("hidden_parameters", "a program-scope variable unbound", left)


def _pass_down(
    module: Module,
    variables: Sequence[ScopeVariable],
    types: dict[str, str],
    hidden: str,
    root: str,
) -> set[str]:
    """Loads the variables in `root`. Returns the functions that now take `hidden` too."""
    users = _users(module, set(types), root)
    for name in users:
        if name.startswith("__cxx_global_var_init"):
            raise variables[0].parameter.token.error(
                "an input or binding cannot initialise a program-scope variable; use a function"
            )
    for name in filter(module.is_function, users - {_INDIRECT} | {root}):
        text = _with_arguments(module.symbols[name], users, hidden)
        for symbol, type_ in types.items():
            use = f"= bitcast {type_} %{symbol} to {type_}"
            text = re.sub(rf"= load .*@{symbol}\b.*", use, text)
        module.symbols[name] = text

    def load_all(call: re.Match[str]) -> str:
        lines = []
        for variable in variables:
            symbol, header = variable.symbol, module.symbols[variable.loader].partition("\n")[0]
            size = re.findall(r"dereferenceable\((\d+)\)", header)[-1]
            lines += [
                f"  %{symbol}.storage = alloca [{size} x i8], align 16",
                f"  %{symbol} = call {types[symbol]} @{variable.loader}"
                f"({call[1]}, ptr %{symbol}.storage){call[3]}",
            ]
        return "\n".join(lines)

    module.symbols[root] = _LOAD_ALL.sub(load_all, module.symbols[root])
    for symbol in types:
        del module.symbols[symbol]
    return users


def _calls_without(hidden: str, module: Module, users: set[str]) -> Iterator[str]:
    for line in lines_with(_ANY_CALL, module.symbols.values()):
        callees = map(_callee, _APPLIED_NAME.finditer(line))
        if hidden not in line and not users.isdisjoint(callees):
            yield line


def _callee(found: re.Match[str]) -> str:
    return found[1][1:] if found[1][0] == "@" else _INDIRECT


def _users(module: Module, symbols: set[str], root: str) -> set[str]:
    """The functions below `root` that need the variables."""
    needed_by: dict[str, list[str]] = {name: [] for name in (*module.symbols, _INDIRECT)}
    for name, text in module.symbols.items():
        if name == root or not (module.is_function(name) or " alias " in text):
            mentioned, called = [], []
        else:
            mentioned, called = module.references(name), list(map(_callee, _CALLEE.finditer(text)))
        for other in {*mentioned, *called}:
            needed_by[other].append(name)
        # Functions whose addresses are taken must all have the same parameters.
        for other in SYMBOL.findall(_CALLEE.sub("", text))[text[0] == "@" :]:
            is_function = other in module.symbols and module.is_function(other)
            if is_function and not other.startswith((_CALLBACK_PREFIX, "__cxx_global_var_init")):
                needed_by[other].append(_INDIRECT)
                needed_by[_INDIRECT].append(other)
    return closure(symbols, needed_by.__getitem__) - symbols


def _with_arguments(text: str, users: set[str], hidden: str) -> str:
    """Appends `hidden` to the header and to the calls, wherever they name one of `users`."""
    lines = text.split("\n")
    for i, line in enumerate(lines):
        if (found := _CALLEE.match(line)) and _callee(found) in users:
            end = closing_parenthesis(line, found.end() - 1)
            lines[i] = f"{line[:end]}{', ' * (end > found.end())}{hidden}{line[end:]}"
    return "\n".join(lines)

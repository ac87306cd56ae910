"""Everyday float32 functions that differ in one formula, and so share a library.

Metal compiles a text once, and then only those of its kernels that are used.
"""

from collections.abc import Callable

from numetal._arrays.dtypes import FLOAT32
from numetal._expressions.codegen import Function
from numetal._expressions.formulas import COMPARISONS, formula_for

_FAMILIES = (
    ("add", "subtract", "multiply", "divide", "maximum", "minimum"),
    ("negative", "absolute", "square", "sqrt", "floor", "exp", "log", "sin", "cos", "tanh"),
    tuple(COMPARISONS),
)


def _with_formula(function: Function, name: str) -> Function:
    code, header, _ = formula_for(name, FLOAT32)
    return function._replace(steps=((name, code, header, function.steps[0][3]),))


def _family(function: Function) -> list[Function]:
    if len(function.steps) == 1 and set(function.types[:-1]) == {"float"}:
        names = next((names for names in _FAMILIES if function.name in names), ())
        family = [_with_formula(function, name) for name in names]
        if function in family:
            return family
    return [function]


def kernel_name(function: Function) -> str:
    return function.name + "_elements"


def library_text(function: Function, kernel_text: Callable[[str], str]) -> str:
    """The MSL for the function's whole family. `kernel_text` writes a kernel, given its name."""
    return "".join(
        f"#define element {each.name}_element\n#define Scalars {each.name}_scalars\n"
        f"{each.storing_source()}{kernel_text(kernel_name(each))}"
        "#undef element\n#undef Scalars\n"
        for each in _family(function)
    )

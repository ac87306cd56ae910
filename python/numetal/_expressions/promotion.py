"""Applies a formula to operands, in the dtypes that NumPy's ufunc would choose."""

import functools
import math
from typing import Any

import numpy as np

from numetal._arrays.dtypes import (
    BOOL,
    COMPLEX64,
    FLOAT32,
    INTEGER_MATH,
    narrowed,
    require_numeric,
)
from numetal._expressions.formulas import COMPARISONS, formula_for, numpy_ufunc
from numetal._expressions.nodes import Call, Constant, Expression, cast
from numetal._expressions.operands import Operand, typed

# As in NumPy, these powers of a float are exact and quick.
_SIMPLE_POWERS: dict[complex, str] = {2: "square", 1: "positive", 0.5: "sqrt", -1: "reciprocal"}
# For an integer n, n < 2.5 is n < 3, and n <= 2.5 is n <= 2.
_ROUNDS_UP = {"less": True, "greater_equal": True, "less_equal": False, "greater": False}


def apply(name: str, *operands: Operand, dtype: np.dtype | None = None) -> Expression:
    if name in COMPARISONS:
        operands = _comparable(name, *operands)
    given: tuple[Any, ...] = tuple(
        x.dtype if isinstance(x, Expression) else type(x) for x in operands
    )
    *inputs, output = _loop_dtypes(name, dtype, *given)
    values = [typed(operand, kind) for operand, kind in zip(operands, inputs, strict=True)]

    if name == "power" and isinstance(values[1], Constant):
        exponent = values[1].value.item()
        if output.kind in "fc" and exponent in _SIMPLE_POWERS:
            return apply(_SIMPLE_POWERS[exponent], values[0])
        if output.kind == "i" and exponent < 0:
            raise ValueError("Integers to negative integer powers are not allowed.")
    if inputs[0] != inputs[-1]:
        return _compare_mixed(name, *values)

    code, header, working = formula_for(name, inputs[0])
    values = [cast(value, working) for value in values]
    unrounded = working if output == inputs[0] else output
    return cast(Call(name, code, values, unrounded, header), output)


def same_number(left: Expression, right: Expression) -> Expression:
    """`left == right` as a sort sees it: a subnormal number differs from zero on every device."""
    dtype = _loop_dtypes("equal", None, left.dtype, right.dtype)[0]
    if dtype not in (FLOAT32, COMPLEX64):
        return apply("equal", left, right)
    return Call("equal", "is_same_number({0}, {1})", [cast(left, dtype), cast(right, dtype)], BOOL)


@functools.lru_cache(maxsize=None, typed=True)
def _loop_dtypes(name: str, dtype: np.dtype | None, *given: Any) -> tuple[np.dtype, ...]:
    require_numeric(*[kind for kind in given if isinstance(kind, np.dtype)])
    if name.startswith("logical_"):
        return (BOOL,) * (len(given) + 1)
    if all(isinstance(kind, type) for kind in given):
        given = tuple(narrowed(np.dtype(kind)) for kind in given)
    signature = (None,) * len(given) + (dtype,)
    loop = numpy_ufunc(name).resolve_dtypes((*given, None), signature=signature)
    return tuple(map(narrowed, loop))


def _comparable(name: str, left: Operand, right: Operand) -> tuple[Operand, Operand]:
    if isinstance(left, Expression) and isinstance(right, int | float):
        return left, _threshold(right, left.dtype, _ROUNDS_UP.get(name))
    if isinstance(right, Expression) and isinstance(left, int | float):
        mirrored = None if name not in _ROUNDS_UP else not _ROUNDS_UP[name]
        return _threshold(left, right.dtype, mirrored), right
    return left, right


def _threshold(number: float, dtype: np.dtype, rounds_up: bool | None) -> float:
    """A replacement for `number` that compares the same way with every integer of `dtype`, so that
    rounding to float32 cannot change the answer. It is an integer of that dtype, an infinity, or
    NaN for an equality that never holds."""
    if dtype.kind not in "iu":
        return number
    limits = np.iinfo(dtype)
    if number < limits.min or number > limits.max:
        return math.inf if number > 0 else -math.inf
    if math.isnan(number) or (rounds_up is None and number % 1):
        return math.nan
    return math.ceil(number) if rounds_up else math.floor(number)


def _compare_mixed(name: str, left: Expression, right: Expression) -> Expression:
    """int64 against uint64: the only loop whose operands differ in dtype."""
    order = (
        "nm::compare_mixed({0}, {1})" if left.dtype.kind == "i" else "-nm::compare_mixed({1}, {0})"
    )
    return Call(name, f"{order} {COMPARISONS[name]} 0", [left, right], BOOL, INTEGER_MATH)

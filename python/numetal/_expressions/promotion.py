"""Builds the expression for one elementwise call. NumPy's ufunc of that name chooses the dtypes."""

import functools
import math
from typing import Any

import numpy as np

import numetal
from numetal._algorithms.gather import store_where
from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    BOOL,
    COMPLEX64,
    FLOAT16,
    FLOAT32,
    as_dtype,
    narrowed,
    require_numeric,
    require_storable,
)
from numetal._expressions.assignment import as_words, deliver, word_dtype
from numetal._expressions.evaluation import evaluate
from numetal._expressions.exact import exact_pair
from numetal._expressions.formulas import COMPARISONS, HEADERS, formula_for
from numetal._expressions.nodes import Call, Constant, Expression, Load, cast, select, shared_device
from numetal._expressions.operands import Operand, as_operands, typed
from numetal._runtime import memory

# As in NumPy, these powers of a float are exact and quick.
_SIMPLE_POWERS: dict[complex, str] = {2: "square", 1: "positive", 0.5: "sqrt", -1: "reciprocal"}
# For an integer n, n < 2.5 is n < 3, and n <= 2.5 is n <= 2.
_ROUNDS_UP = {"less": True, "greater_equal": True, "less_equal": False, "greater": False}


def is_traced(arguments: tuple[Any, ...]) -> bool:
    """Whether the call is part of a larger expression."""
    return any(isinstance(argument, Expression) for argument in arguments)


def finish(result: Expression, arguments: tuple[Any, ...], out: Any = None) -> Any:
    """Evaluate `result`, unless the call is part of a larger expression."""
    if out is None and is_traced(arguments):
        return result
    return deliver(result, out)


def call(name: str, arguments: tuple[Any, ...], out: Any, where: Any, dtype: Any) -> Any:
    operands, tie_breaker = arguments, None
    if name in COMPARISONS and _has_numbers_to_split(arguments):
        pair = exact_pair(*arguments)
        operands, tie_breaker = (pair.left, pair.right), pair.tie_breaker
    values = as_operands(*operands, device=_device_of(out))
    result = apply(name, *values, dtype=None if dtype is None else as_dtype(dtype))
    if tie_breaker is not None:
        (sign,) = as_operands(tie_breaker, device=result.device)
        is_tie = apply("equal", *values) | apply("isnan", sign)
        result = select(is_tie, apply(name, sign, 0), result)
    if where is not True:
        if out is None:
            raise TypeError("where= needs out=, which gives the other elements; or use nm.where")
        mask, old = as_operands(where, out, device=result.device)
        require_storable(result.dtype, out.dtype)
        dtype = out.dtype.newbyteorder("=")
        if isinstance(out, np.ndarray) or (
            isinstance(out, Array) and (memory.has_writable_view(out) or dtype == BOOL)
        ):
            return _store_only_where(typed(mask, BOOL), cast(result, dtype), out)
        result = select(typed(mask, BOOL), cast(result, dtype), typed(old, dtype))
    return finish(result, arguments, out)


def _store_only_where(mask: Expression, result: Expression, out: Any) -> Any:
    """Leaves the other elements untouched: another thread may be writing them, and loading a bool
    would turn a byte such as 255 into 1."""
    device = shared_device(mask, result) or _device_of(out)
    chosen, values = (
        numetal.broadcast_to(evaluate(each, device), out.shape) for each in (mask, result)
    )
    if isinstance(out, np.ndarray):
        np.copyto(out, memory.snapshot(values), where=memory.snapshot(chosen))
    else:
        word = word_dtype(out, values)
        store_where(as_words(out, word), Load(chosen[..., None]), Load(as_words(values, word)))
    return out


def _has_numbers_to_split(arguments: tuple[Any, ...]) -> bool:
    """One Python number against an array is left to `_threshold`, which costs a kernel nothing."""
    return any(isinstance(x, list | tuple | range) for x in arguments) or all(
        isinstance(x, int | float) for x in arguments
    )


def _device_of(out: Any) -> Any:
    return None if isinstance(out, np.ndarray) else getattr(out, "device", None)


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
    rounded_later = output == FLOAT16 and working != FLOAT16
    values = [cast(value, working) for value in values]
    return cast(Call(name, code, values, FLOAT32 if rounded_later else output, header), output)


def same_number(left: Expression, right: Expression) -> Expression:
    """`left == right` as a sort sees it: no GPU takes a subnormal number for zero."""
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
    loop = getattr(np, name).resolve_dtypes((*given, None), signature=signature)
    return tuple(map(narrowed, loop))


def _comparable(name: str, left: Operand, right: Operand) -> tuple[Operand, Operand]:
    if isinstance(left, Expression) and isinstance(right, int | float):
        return left, _threshold(right, left.dtype, _ROUNDS_UP.get(name))
    if isinstance(right, Expression) and isinstance(left, int | float):
        mirrored = None if name not in _ROUNDS_UP else not _ROUNDS_UP[name]
        return _threshold(left, right.dtype, mirrored), right
    return left, right


def _threshold(number: float, dtype: np.dtype, rounds_up: bool | None) -> float:
    """A number that integers of `dtype` compare with in the same way, with no rounding to float32:
    one of their own, an infinity, or for an equality that never holds, NaN."""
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
    return Call(name, f"{order} {COMPARISONS[name]} 0", [left, right], BOOL, HEADERS["i"])

"""Elementwise functions that choose between values, round them or compare them loosely."""

import builtins
from typing import Any

import numpy as np

import numetal
from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, FLOAT32, UINT32, UINT64
from numetal._arrays.strides import as_integer
from numetal._core import planned
from numetal._expressions.evaluation import evaluate
from numetal._expressions.exact import Pair, exact_pair
from numetal._expressions.nodes import Call, Expression, cast, select
from numetal._expressions.operands import (
    as_array,
    as_arrays,
    as_operands,
    lazy,
    promoted_dtype,
    typed,
)
from numetal._expressions.promotion import apply, finish, is_traced, same_number
from numetal._runtime import memory
from numetal._runtime.host_data import refuse_masked

__all__ = [
    "allclose",
    "angle",
    "around",
    "array_equal",
    "clip",
    "imag",
    "isclose",
    "isneginf",
    "isposinf",
    "nan_to_num",
    "real",
    "round",
    "where",
]


@planned
def where(condition: Any, x1: Any = None, x2: Any = None, /) -> Any:
    """x1 where the condition holds, and x2 elsewhere. With neither, `nonzero(condition)`."""
    if x1 is None and x2 is None:
        return numetal.nonzero(condition)
    if x1 is None or x2 is None:
        raise ValueError("either both or neither of x1 and x2 should be given")
    test, chosen, otherwise = as_operands(condition, x1, x2)
    dtype = promoted_dtype(chosen, otherwise)
    result = select(typed(test, BOOL), typed(chosen, dtype), typed(otherwise, dtype))
    # Unlike a ufunc, it never gives a scalar.
    return result if is_traced((condition, x1, x2)) else evaluate(result)


@planned
def clip(
    x: Any,
    /,
    min: Any = None,
    max: Any = None,
    out: Any = None,
    *,
    a_min: Any = None,
    a_max: Any = None,
) -> Any:
    """x, raised to `min` and then lowered to `max`. Either may be None."""
    limits = {"maximum": a_min if min is None else min, "minimum": a_max if max is None else max}
    limits = {name: limit for name, limit in limits.items() if limit is not None}
    value, *bounds = as_operands(x, *limits.values())
    result = typed(value, promoted_dtype(value))
    for name, bound in zip(limits, bounds, strict=True):
        if isinstance(bound, int) and result.dtype.kind in "iu":
            info = np.iinfo(result.dtype)
            bound = (
                builtins.max(bound, info.min)
                if name == "maximum"
                else builtins.min(bound, info.max)
            )
        result = apply(name, result, bound)
    return finish(result, (x, *limits.values()), out)


@planned
def round(x: Any, /, decimals: int = 0, out: Any = None) -> Any:
    """x to a number of decimal places, ties to even."""
    value, decimals = lazy(x), as_integer(decimals)
    if value.dtype.kind in "iu":
        # Every integer is nearer to 0 than to 10**20.
        result = value if decimals >= 0 else _round_integer(value, 10 ** min(-decimals, 20))
    elif decimals == 0:
        result = apply("rint", value)
    elif decimals > 0:
        result = apply("rint", value * 10.0**decimals) / 10.0**decimals
    else:
        result = apply("rint", value / 10.0**-decimals) * 10.0**-decimals
    return finish(result, (x,), out)


around = round


def _round_integer(value: Expression, unit: int) -> Expression:
    if unit > np.iinfo(value.dtype).max:
        return cast(apply("rint", cast(value, FLOAT32) / float(unit)) * float(unit), value.dtype)
    below, rest = divmod(value, unit)
    rounds_up = (rest > unit // 2) | ((rest == unit // 2) & ((below & 1) == 1))
    return (below + rounds_up) * unit


def _part(x: Any, member: str) -> Any:
    """Half of each complex number: a view, unless it is being traced."""
    if isinstance(x, Expression):
        return Call(member, f"{{0}}.{member}", [x], FLOAT32)
    offset = memory.offset(x) + (FLOAT32.itemsize if member == "im" and x.size else 0)
    return memory.view(x, x.shape, x.strides, offset, FLOAT32)


@planned
def real(x: Any, /) -> Any:
    """The real parts, as a view."""
    x = x if isinstance(x, Expression) else as_array(x)
    return _part(x, "re") if x.dtype.kind == "c" else x


@planned
def imag(x: Any, /) -> Any:
    """The imaginary parts, as a view; zeros for a real array."""
    x = x if isinstance(x, Expression) else as_array(x)
    if x.dtype.kind == "c":
        return _part(x, "im")
    zeros = numetal.zeros_like(x)
    return memory.scalar_like(x, zeros) if isinstance(x, Array) else zeros


@planned
def angle(z: Any, deg: bool = False) -> Any:
    """The argument of each complex number, in radians or degrees."""
    value = lazy(z)
    result = apply("arctan2", value.imag if value.dtype.kind == "c" else 0, value.real)
    return finish(apply("rad2deg", result) if deg else result, (z,))


@planned
def isposinf(x: Any, out: Any = None) -> Any:
    """Whether each element is positive infinity."""
    value = lazy(x)
    return finish(apply("isinf", value) & ~apply("signbit", value), (x,), out)


@planned
def isneginf(x: Any, out: Any = None) -> Any:
    """Whether each element is negative infinity."""
    value = lazy(x)
    return finish(apply("isinf", value) & apply("signbit", value), (x,), out)


@planned
def nan_to_num(
    x: Any,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Any:
    """x with NaN replaced by `nan`, and infinities by default by the largest finite numbers."""
    refuse_masked(nan, posinf, neginf)
    result = value = lazy(x)

    def replaced(part: Expression) -> Expression:
        largest = float(np.finfo(part.dtype).max)
        for test, substitute in (
            (apply("isnan", part), nan),
            (part == np.inf, largest if posinf is None else posinf),
            (part == -np.inf, -largest if neginf is None else neginf),
        ):
            part = select(test, typed(substitute, part.dtype), part)
        return part

    if value.dtype.kind == "c":
        parts = [replaced(value.real), replaced(value.imag)]
        result = Call("nan_to_num", "complex64{{{0}, {1}}}", parts, value.dtype)
    elif value.dtype.kind == "f":
        result = replaced(value)
    return finish(result, (x,), x if not copy and isinstance(x, Array) else None)


def _closeness(a: Any, b: Any, rtol: Any, atol: Any, equal_nan: bool) -> Expression:
    pair = exact_pair(a, b)
    if _is_integer(pair.left) and _is_integer(pair.right):
        return _integer_closeness(pair, rtol, atol)
    x, y, relative, absolute = as_operands(a, b, rtol, atol)
    dtype = promoted_dtype(x, y, 1.0)
    left, right = typed(x, dtype), typed(y, dtype)
    tolerance = absolute + relative * abs(right)
    near = ((abs(left - right) <= tolerance) & apply("isfinite", right)) | (left == right)
    return near | (apply("isnan", left) & apply("isnan", right)) if equal_nan else near


def _is_integer(x: Any) -> bool:
    return isinstance(dtype := getattr(x, "dtype", None), np.dtype) and dtype.kind in "iu"


def _integer_closeness(pair: Pair, rtol: Any, atol: Any) -> Expression:
    """Subtracts before it rounds: float32 cannot tell large neighbours apart."""
    with np.errstate(over="ignore"):
        rests = [np.asarray(0 if r is None else r, FLOAT32) for r in (pair.rest, pair.right_rest)]
    operands: list[Any] = as_operands(pair.left, pair.right, *rests, rtol, atol)
    x, y, rest, right_rest, relative, absolute = operands
    unsigned = UINT64 if 8 in (x.dtype.itemsize, y.dtype.itemsize) else UINT32
    wrapped = cast(x, unsigned) - cast(y, unsigned)
    exact = select(x >= y, cast(wrapped, FLOAT32), -cast(-wrapped, FLOAT32))
    # With opposite signs nothing cancels, and the gap may need 65 bits.
    gap = select((x < 0) == (y < 0), exact, cast(x, FLOAT32) - cast(y, FLOAT32)) + rest
    tolerance = absolute + relative * abs(cast(y, FLOAT32) + right_rest)
    return (abs(gap) <= tolerance) & apply("isfinite", rest)


@planned
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    """Whether |a - b| <= atol + rtol * |b|, for each element."""
    return finish(_closeness(a, b, rtol, atol, equal_nan), (a, b, rtol, atol))


def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(numetal.all(isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and elements."""
    pair = exact_pair(a1, a2)
    left, right = map(lazy, as_arrays(pair.left, pair.right))
    if left.shape != right.shape or pair.rest is not None:
        return False
    same = same_number(left, right)
    if equal_nan:
        same = same | (apply("isnan", left) & apply("isnan", right))
    return bool(numetal.all(same))

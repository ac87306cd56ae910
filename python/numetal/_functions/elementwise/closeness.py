"""Comparing whole arrays, exactly or within a tolerance."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT32, FLOAT64, UINT32, UINT64, keeps_double
from numetal._arrays.strides import common_shape
from numetal._core import planned
from numetal._expressions.exact import Pair, comparable_arrays, exact_pair
from numetal._expressions.nodes import Expression, RoundedLoad, cast, select, shared_device
from numetal._expressions.operands import as_operands, lazy, typed
from numetal._expressions.outputs import finish
from numetal._expressions.precision import computes_float64, exceeds_float32, working_dtype
from numetal._expressions.promotion import apply, same_number
from numetal._functions.elementwise import ufuncs
from numetal._functions.manipulation import shapes
from numetal._functions.statistics import reductions
from numetal._registry import public


def _closeness(a: Any, b: Any, rtol: Any, atol: Any, equal_nan: bool) -> Expression:
    pair = exact_pair(a, b)
    if _is_integer(pair.left) and _is_integer(pair.right):
        return _integer_closeness(pair, rtol, atol)
    x, y, relative, absolute = as_operands(a, b, rtol, atol)
    dtype = working_dtype(x, y, 1.0)
    are_numbers = all(isinstance(z, RoundedLoad) or not isinstance(z, Expression) for z in (x, y))
    if are_numbers and computes_float64(shared_device(x, y, relative, absolute)):
        dtype = np.result_type(dtype, FLOAT64)
    left, right = typed(x, dtype), typed(y, dtype)
    tolerance = absolute + relative * abs(right)
    near = ((abs(left - right) <= tolerance) & apply("isfinite", right)) | (left == right)
    return near | (apply("isnan", left) & apply("isnan", right)) if equal_nan else near


def _is_integer(x: Any) -> bool:
    return isinstance(dtype := getattr(x, "dtype", None), np.dtype) and dtype.kind in "iu"


def _integer_closeness(pair: Pair, rtol: Any, atol: Any) -> Expression:
    """Subtracts before it rounds: a float cannot tell large neighbours apart."""
    device = shared_device(pair.left, pair.right, rtol, atol)
    is_wide = keeps_double() or any(exceeds_float32(x.dtype) for x in (pair.left, pair.right))
    real = FLOAT64 if is_wide and computes_float64(device) else FLOAT32
    with np.errstate(over="ignore"):
        rests = [
            np.asarray(0 if r is None else r, real) for r in (pair.remainder, pair.right_remainder)
        ]
    operands: list[Any] = as_operands(pair.left, pair.right, *rests, rtol, atol)
    x, y, rest, right_rest, relative, absolute = operands
    rest = typed(rest, real)
    unsigned = UINT64 if 8 in (x.dtype.itemsize, y.dtype.itemsize) else UINT32
    wrapped = cast(x, unsigned) - cast(y, unsigned)
    exact = select(x >= y, cast(wrapped, real), -cast(-wrapped, real))
    # With opposite signs the difference may need 65 bits, but nothing cancels: use floats.
    gap = select((x < 0) == (y < 0), exact, cast(x, real) - cast(y, real)) + rest
    tolerance = absolute + relative * abs(cast(y, real) + right_rest)
    return (abs(gap) <= tolerance) & apply("isfinite", rest)


@public
@planned
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Array:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`, for each element.

    The result is bool. An infinity is close only to itself, and NaN is close to NaN only with
    `equal_nan`. Integers are subtracted exactly before the tolerance is applied.

    >>> nm.isclose(nm.asarray([1.0, 1.1]), 1.0, atol=0.01).tolist()
    [True, False]
    """
    return finish(_closeness(a, b, rtol, atol, equal_nan), (a, b, rtol, atol))


@public
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> bool:
    """Whether all the elements of two arrays are equal within a tolerance.

    The arguments are those of `isclose`. The answer is a Python bool, so the call waits for the
    device.
    """
    return bool(reductions.all(isclose(a, b, rtol, atol, equal_nan)))


@public
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and equal elements.

    Nothing is broadcast, and NaN equals NaN only with `equal_nan`. The answer is a Python bool, so
    the call waits for the device.
    """
    if a1 is None or a2 is None:
        return a1 is a2
    pair = exact_pair(a1, a2)
    left, right = map(lazy, comparable_arrays(pair.left, pair.right))
    if left.shape != right.shape or pair.remainder is not None:
        return False
    same = same_number(left, right)
    if equal_nan:
        same = same | (apply("isnan", left) & apply("isnan", right))
    return bool(reductions.all(same))


@public
def array_equiv(a1: Any, a2: Any) -> bool:
    """Whether two arrays broadcast together, and then have equal elements.

    The answer is a Python bool, so the call waits for the device.
    """
    if a1 is None or a2 is None:  # None broadcasts to any shape, and equals no number.
        return a1 is a2 or 0 in shapes.shape(a2 if a1 is None else a1)
    try:
        common_shape(shapes.shape(a1), shapes.shape(a2))
    except ValueError:
        return False
    return bool(reductions.all(ufuncs.equal(a1, a2)))

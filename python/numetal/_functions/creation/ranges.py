"""Arrays whose values follow from their indices."""

import math
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    FLOAT32,
    FLOAT64,
    INT64,
    as_dtype,
    is_double,
    keeps_double,
    narrowed,
    require_numeric,
)
from numetal._arrays.strides import as_integer, as_shape
from numetal._core import planned
from numetal._expressions.evaluation import evaluate
from numetal._expressions.lines import line
from numetal._expressions.nodes import Expression, cast, index_along, select
from numetal._expressions.operands import as_array, lazy, typed
from numetal._functions.creation.arrays import device_like, zeros
from numetal._functions.digits import keeps_digits
from numetal._functions.manipulation import shapes
from numetal._functions.manipulation.shapes import diagonal
from numetal._functions.statistics import reductions
from numetal._registry import public
from numetal._runtime.device import DeviceLike
from numetal._runtime.host_data import refuse_masked


def python_scalar(value: Any) -> Any:
    """A 0-d array or a NumPy scalar as a Python number."""
    refuse_masked(value)
    if shapes.ndim(value):
        raise TypeError(f"a range's limits are scalars, not of shape {shapes.shape(value)}")
    return value.item() if isinstance(value, Array | np.ndarray | np.generic) else value


def array_dtypes(*limits: Any) -> list[np.dtype]:
    return [limit.dtype for limit in limits if isinstance(limit, Array)]


def _arange_dtype(*limits: Any) -> np.dtype:
    if keeps_double():
        dtypes = [
            limit.dtype if isinstance(limit, Array) else np.asarray(limit).dtype for limit in limits
        ]
        if (dtype := np.result_type(INT64, *dtypes)).kind != "O":
            return as_dtype(dtype)
    if all(isinstance(python_scalar(limit), int) for limit in limits):
        return INT64
    return narrowed(FLOAT64, *array_dtypes(*limits))


def _arange_length(start: float, stop: float, step: float) -> int:
    if not step:
        raise ZeroDivisionError("arange's step must not be zero")
    if all(isinstance(number, int) for number in (start, stop, step)):
        return max(0, -int((start - stop) // step))
    steps = (stop - start) / step
    if not math.isfinite(steps):
        raise ValueError(f"arange cannot count from {start} to {stop} in steps of {step}")
    # With a huge step the quotient underflows to zero, but the range still holds `start`.
    return max(math.ceil(steps), 1) if (start < stop if step > 0 else start > stop) else 0


@public
def arange(
    start: Any = 0,
    stop: Any = None,
    step: Any = 1,
    dtype: Any = None,
    *,
    device: DeviceLike = None,
    like: Any = None,
) -> Array:
    """The values from `start` in steps of `step`, up to but not including `stop`.

    One argument alone is `stop`, and counts from 0. The default dtype is int64 if all three are
    integers, and otherwise the default float. An integer result that the dtype cannot hold raises
    OverflowError, where NumPy would choose float64 or objects. A limit that is a 0-d Array is read,
    which waits for the device; like a number, it does not choose the result's device.

    >>> nm.arange(4).tolist()
    [0, 1, 2, 3]
    >>> nm.arange(10, 0, -3).tolist()
    [10, 7, 4, 1]
    """
    device = device_like(like, device)
    bounds = (0, start) if stop is None else (start, stop)
    limits = (*bounds, 1 if step is None else step)
    start, stop, step = map(python_scalar, limits)
    count, chosen = _arange_length(start, stop, step), dtype is not None
    dtype = as_dtype(dtype) if chosen else _arange_dtype(*limits)
    step = step if count > 1 else 0
    index = index_along(as_shape(count), 0)
    if is_double(dtype):
        # As in NumPy, the step is that between the first two values, once they are rounded.
        values = line(index, start, float(start + step) - float(start), FLOAT64)
        values = select(index == 1, typed(start + step, FLOAT64), values)
        return evaluate(cast(select(index == 0, typed(start, FLOAT64), values), dtype), device)
    if dtype.kind not in "iu":
        return evaluate(cast(line(index, start, step, FLOAT32), dtype), device)
    # As in NumPy, the first two values set the step, and in a chosen dtype the rest wrap around.
    first, second = (int(start), int(start + step)) if count else (0, 0)
    for value in (first, second if chosen else first + (count - 1) * (second - first)):
        if not np.iinfo(dtype).min <= value <= np.iinfo(dtype).max:
            raise OverflowError(f"{value} is out of bounds for {dtype}; pass a dtype that holds it")
    wrapped = np.uint64((second - first) % 2**64).astype(dtype)
    return evaluate(cast(index, dtype) * wrapped + first, device)


@public
def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: Any = None,
    order: str = "C",
    *,
    device: DeviceLike = None,
    like: Any = None,
) -> Array:
    """A matrix of `N` rows and `M` columns, with ones on a diagonal and zeros elsewhere.

    `M` is `N` by default. `k` counts diagonals above the main one, or below it if negative. The
    default dtype is the default float.

    >>> nm.eye(2, 3, k=1).tolist()
    [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]
    """
    result = zeros((N, N if M is None else M), dtype, order, device=device, like=like)
    diagonal(result, k)[...] = 1
    return result


@public
def identity(n: int, dtype: Any = None, *, device: DeviceLike = None, like: Any = None) -> Array:
    """The `n` by `n` identity matrix, of the default float unless `dtype` is given."""
    return eye(n, dtype=dtype, device=device, like=like)


@public
@planned
def diag(v: Any, k: int = 0) -> Array:
    """The diagonal of a matrix, or a new matrix with a vector on its diagonal.

    `k` counts diagonals above the main one, or below it if negative. A matrix's diagonal is a view,
    which unlike NumPy's can be written.

    >>> nm.diag(nm.asarray([[1, 2], [3, 4]])).tolist()
    [1, 4]
    """
    v = as_array(v)
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"diag takes an array of 1 or 2 axes, not {v.ndim}")
    result = zeros((v.size + abs(as_integer(k)),) * 2, v.dtype, device=v.device)
    diagonal(result, k)[...] = v
    return result


@public
@planned
@keeps_digits("a")
def trace(
    a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None
) -> Array:
    """The sum along a diagonal.

    `offset`, `axis1` and `axis2` choose it as they do for `diagonal`. The dtype is that of `sum`.
    """
    return reductions.sum(diagonal(a, offset, axis1, axis2), axis=-1, dtype=dtype, out=out)


def _on_or_below(rows: int, columns: int, k: int) -> Expression:
    shape = as_shape((rows, columns))
    return index_along(shape, 1) - index_along(shape, 0) <= as_integer(k)


@public
def tri(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: Any = float,
    *,
    device: DeviceLike = None,
    like: Any = None,
) -> Array:
    """An `N` by `M` matrix with ones on and below a diagonal, and zeros above it.

    `M` is `N` by default. `k` counts diagonals above the main one. The default dtype is the
    default float.
    """
    below = _on_or_below(N, N if M is None else M, k)
    return evaluate(cast(below, as_dtype(dtype)), device_like(like, device))


def _triangle(x: Any, k: int, lower: bool) -> Array:
    values = lazy(as_array(x))
    require_numeric(values.dtype)
    if not values.ndim:
        raise ValueError("a triangle needs an array with at least one axis")
    rows, columns = (values.shape * 2)[-2:]  # A vector is repeated as the rows of a square.
    below = _on_or_below(rows, columns, k)
    zero = typed(0, values.dtype)
    return evaluate(select(below, values, zero) if lower else select(below, zero, values))


@public
@planned
def tril(m: Any, k: int = 0) -> Array:
    """The lower triangle of each matrix in the last two axes, as a copy with zeros above it.

    Diagonal `k` is the highest one kept: 0 is the main one, and -1 is the one below that.

    >>> nm.tril(nm.ones((2, 3))).tolist()
    [[1.0, 0.0, 0.0], [1.0, 1.0, 0.0]]
    """
    return _triangle(m, k, lower=True)


@public
@planned
def triu(m: Any, k: int = 0) -> Array:
    """The upper triangle of each matrix in the last two axes, as a copy with zeros below it.

    Diagonal `k` is the lowest one kept: 0 is the main one, and 1 is the one above that.
    """
    return _triangle(m, as_integer(k) - 1, lower=False)

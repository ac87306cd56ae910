"""Arrays whose values follow from their indices."""

import math
from typing import Any, Literal, overload

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    COMPLEX128,
    FLOAT32,
    FLOAT64,
    INT64,
    as_dtype,
    is_double,
    keeps_double,
    narrowed,
    promoted_dtype,
    require_numeric,
)
from numetal._arrays.strides import as_integer, as_shape
from numetal._core import planned
from numetal._expressions.evaluation import evaluate
from numetal._expressions.lines import line, rounded_constant
from numetal._expressions.nodes import Expression, cast, complex_of, index_along, select
from numetal._expressions.operands import as_array, as_operands, lazy, typed
from numetal._expressions.precision import computes_float64
from numetal._expressions.promotion import apply
from numetal._functions.creation.arrays import copy, zeros
from numetal._functions.digits import keeps_digits
from numetal._functions.dtypes import iscomplexobj
from numetal._functions.manipulation import shapes
from numetal._functions.manipulation.shapes import broadcast_to, diagonal, reshape
from numetal._functions.statistics import reductions
from numetal._registry import public
from numetal._runtime.device import DeviceLike, resolve_device
from numetal._runtime.host_data import refuse_masked


def _python_scalar(value: Any) -> Any:
    """A 0-d array or a NumPy scalar as a Python number."""
    refuse_masked(value)
    if shapes.ndim(value):
        raise TypeError(f"a range's limits are scalars, not of shape {shapes.shape(value)}")
    return value.item() if isinstance(value, Array | np.ndarray | np.generic) else value


def _array_dtypes(*limits: Any) -> list[np.dtype]:
    return [limit.dtype for limit in limits if isinstance(limit, Array)]


def _arange_dtype(*limits: Any) -> np.dtype:
    if keeps_double():
        dtypes = [
            limit.dtype if isinstance(limit, Array) else np.asarray(limit).dtype for limit in limits
        ]
        if (dtype := np.result_type(INT64, *dtypes)).kind != "O":
            return as_dtype(dtype)
    if all(isinstance(_python_scalar(limit), int) for limit in limits):
        return INT64
    return narrowed(FLOAT64, *_array_dtypes(*limits))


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
    start: Any = 0, stop: Any = None, step: Any = 1, dtype: Any = None, *, device: DeviceLike = None
) -> Array:
    """The values from `start` in steps of `step`, up to but not including `stop`.

    One argument alone is `stop`, and counts from 0. The default dtype is int64 if all three are
    integers, and otherwise the default float. An integer result that the dtype cannot hold raises
    OverflowError, where NumPy would choose float64 or objects. A limit that is a 0-d Array is read,
    which waits for the device.

    >>> nm.arange(4).tolist()
    [0, 1, 2, 3]
    >>> nm.arange(10, 0, -3).tolist()
    [10, 7, 4, 1]
    """
    bounds = (0, start) if stop is None else (start, stop)
    limits = (*bounds, 1 if step is None else step)
    start, stop, step = map(_python_scalar, limits)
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


def _spaced_dtype(start: Any, stop: Any) -> np.dtype:
    if keeps_double() and not (shapes.ndim(start) or shapes.ndim(stop)):
        return promoted_dtype(start, stop, 1.0)
    is_complex = any(iscomplexobj(limit) for limit in (start, stop))
    return narrowed(COMPLEX128 if is_complex else FLOAT64, *_array_dtypes(start, stop))


def _spaced(
    start: Any, stop: Any, num: int, endpoint: bool, real: np.dtype
) -> tuple[Expression, Any]:
    """The values, whose parts have the dtype `real`, and their step."""
    start, stop, num = _python_scalar(start), _python_scalar(stop), as_integer(num)
    if num < 0:
        raise ValueError(f"the number of samples, {num}, must not be negative")
    intervals = num - 1 if endpoint else num
    step = (stop - start) / max(intervals, 1)
    index = index_along(as_shape(num), 0)
    values = line(index, start.real, step.real, real)
    if isinstance(step, complex):
        values = complex_of(
            values, line(index, start.imag, step.imag, real), np.result_type(real, 1j)
        )
    elif real == FLOAT64 and not step:  # It may have underflowed.
        values = cast(index, real) / max(intervals, 1) * float(stop - start) + float(start)
    values = select(index == intervals, rounded_constant(stop, values.dtype), values)
    values = select(index == 0, rounded_constant(start, values.dtype), values)
    return values, step if intervals > 0 else math.nan


@overload
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: Literal[False] = False,
    dtype: Any = None,
    *,
    device: DeviceLike = None,
) -> Array: ...
@overload
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    *,
    retstep: Literal[True],
    dtype: Any = None,
    device: DeviceLike = None,
) -> tuple[Array, Any]: ...
@overload
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    *,
    device: DeviceLike = None,
) -> Array | tuple[Array, Any]: ...
@public
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    *,
    device: DeviceLike = None,
) -> Any:
    """`num` evenly spaced values from `start` to `stop`.

    `endpoint=False` leaves `stop` out. `retstep=True` returns the values and their spacing, which
    is a Python number. The default dtype is the default float, or its complex form; an integer
    `dtype` rounds down. Unlike NumPy's, the limits must be scalars.

    >>> nm.linspace(0, 1, 5).tolist()
    [0.0, 0.25, 0.5, 0.75, 1.0]
    >>> values, step = nm.linspace(0, 1, 4, endpoint=False, retstep=True)
    >>> values.tolist(), step
    ([0.0, 0.25, 0.5, 0.75], 0.25)
    """
    dtype = _spaced_dtype(start, stop) if dtype is None else as_dtype(dtype)
    # The floor of a float32 could be far from that of the true value.
    needs_double = dtype.kind in "iu" and computes_float64(resolve_device(device))
    real = FLOAT64 if is_double(dtype) or needs_double else FLOAT32
    values, step = _spaced(start, stop, num, endpoint, real)
    result = evaluate(cast(apply("floor", values) if dtype.kind in "iu" else values, dtype), device)
    return (result, step) if retstep else result


@public
def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: Any = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """`num` powers of `base`, with evenly spaced exponents from `start` to `stop`.

    The exponents are `linspace(start, stop, num, endpoint)`, so the limits must be scalars. The
    default dtype is the default float.
    """
    refuse_masked(base)
    device = base.device if isinstance(base, Array) else resolve_device(device)
    # A power magnifies the error in its exponent.
    real = FLOAT64 if computes_float64(device) else FLOAT32
    powers, _ = _spaced(start, stop, num, endpoint, real)
    (base,) = as_operands(base, device=device)
    dtype = promoted_dtype(base, _spaced_dtype(start, stop)) if dtype is None else as_dtype(dtype)
    if (
        real == FLOAT32
        and isinstance(base, int | float)
        and 0 < abs(base) < math.inf
        and abs(math.log2(abs(base))) > 126
    ):
        # The base is outside float32's normal exponents, but its powers may be inside them.
        values = (1.0 if base > 0 else -1.0) ** powers * 2.0 ** (powers * math.log2(abs(base)))
    else:
        values = base**powers
    return evaluate(cast(values, dtype), device)


@public
def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: Any = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """A matrix of `N` rows and `M` columns, with ones on a diagonal and zeros elsewhere.

    `M` is `N` by default. `k` counts diagonals above the main one, or below it if negative. The
    default dtype is the default float.

    >>> nm.eye(2, 3, k=1).tolist()
    [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]
    """
    result = zeros((N, N if M is None else M), dtype, device=device)
    diagonal(result, k)[...] = 1
    return result


@public
def identity(n: int, dtype: Any = None, *, device: DeviceLike = None) -> Array:
    """The `n` by `n` identity matrix, of the default float unless `dtype` is given."""
    return eye(n, dtype=dtype, device=device)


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
    N: int, M: int | None = None, k: int = 0, dtype: Any = float, *, device: DeviceLike = None
) -> Array:
    """An `N` by `M` matrix with ones on and below a diagonal, and zeros above it.

    `M` is `N` by default. `k` counts diagonals above the main one. The default dtype is the
    default float.
    """
    return evaluate(cast(_on_or_below(N, N if M is None else M, k), as_dtype(dtype)), device)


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
def tril(x: Any, /, k: int = 0) -> Array:
    """The lower triangle of each matrix in the last two axes, as a copy with zeros above it.

    Diagonal `k` is the highest one kept: 0 is the main one, and -1 is the one below that.

    >>> nm.tril(nm.ones((2, 3))).tolist()
    [[1.0, 0.0, 0.0], [1.0, 1.0, 0.0]]
    """
    return _triangle(x, k, lower=True)


@public
@planned
def triu(x: Any, /, k: int = 0) -> Array:
    """The upper triangle of each matrix in the last two axes, as a copy with zeros below it.

    Diagonal `k` is the lowest one kept: 0 is the main one, and 1 is the one above that.
    """
    return _triangle(x, as_integer(k) - 1, lower=False)


@public
def meshgrid(*arrays: Any, indexing: str = "xy", sparse: bool = False) -> tuple[Array, ...]:
    """An array of coordinates for each vector, over the grid that the vectors span.

    With `indexing="ij"`, vector i runs along axis i. The default, "xy", exchanges the first two
    axes, so that x runs along a row. `sparse=True` gives the other axes extent 1, for broadcasting.
    The results are always copies, and each keeps its vector's dtype.

    >>> x, y = nm.meshgrid(nm.asarray([1.0, 2.0, 3.0]), nm.asarray([7.0, 8.0]))
    >>> x.tolist(), y.tolist()
    ([[1.0, 2.0, 3.0], [1.0, 2.0, 3.0]], [[7.0, 7.0, 7.0], [8.0, 8.0, 8.0]])
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    grids = [
        reshape(vector, [-1 if other == axis else 1 for other in range(len(arrays))])
        for vector, axis in zip(arrays, axes, strict=True)
    ]
    shape = tuple(grids[axis].size for axis in axes)
    return tuple(copy(grid if sparse else broadcast_to(grid, shape)) for grid in grids)

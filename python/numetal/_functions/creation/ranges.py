"""Arrays whose values follow from their indices."""

import math
from typing import Any

import numpy as np

import numetal
from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT32, INT64, as_dtype, require_numeric
from numetal._arrays.strides import as_integer, as_shape
from numetal._core import planned
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Call, Expression, cast, index_along, select
from numetal._expressions.operands import as_array, lazy, typed
from numetal._expressions.promotion import apply
from numetal._functions.creation.arrays import copy, zeros
from numetal._functions.manipulation.shapes import broadcast_to, diagonal, reshape
from numetal._runtime.device import DeviceLike
from numetal._runtime.host_data import refuse_masked

__all__ = [
    "arange",
    "diag",
    "eye",
    "identity",
    "linspace",
    "logspace",
    "meshgrid",
    "trace",
    "tri",
    "tril",
    "triu",
]

_LARGEST = float(np.finfo(FLOAT32).max)
_TINY = 2.0**-64  # Smaller numbers are scaled up, so that neither of their floats is subnormal.


def _number(value: Any) -> Any:
    """A scalar of any library as Python's."""
    refuse_masked(value)
    if numetal.ndim(value):
        raise TypeError(f"a range's limits are scalars, not of shape {numetal.shape(value)}")
    return value.item() if isinstance(value, Array | np.ndarray | np.generic) else value


def _plain_line(index: Expression, start: float, step: float) -> Expression:
    """With both numbers in two floats each, so that it is rounded as if it had been computed in
    float64."""
    high = [float(np.float32(number)) for number in (step, start)]
    low = [n - h if math.isfinite(h) else 0.0 for n, h in zip((step, start), high, strict=True)]
    inputs = [cast(index, FLOAT32), *[typed(number, FLOAT32) for number in (*high, *low)]]
    return Call("range", "fma({0}, {1}, {2}) + fma({0}, {3}, {4})", inputs, FLOAT32)


def _line(index: Expression, start: float, step: float) -> Expression:
    """start + index * step. Either may be out of float32's range while some values are not."""
    size = max(abs(start), abs(step))
    if 0 < size < _TINY:
        return _plain_line(index, start / _TINY, step / _TINY) * _TINY
    if not (math.isfinite(start) and math.isfinite(step)):
        return _plain_line(index, *(0.0 if math.isfinite(n) else n for n in (start, step)))
    if size <= _LARGEST:
        return _plain_line(index, start, step)
    # Counted from the value nearest zero, a quarter of each number overflows only where the values
    # do too. There the limits keep the sign right.
    origin = round(min(max(-start / step, 0), max(index.size - 1, 0))) if step else 0
    nearest = start + origin * step
    quarters = np.clip(
        [nearest / 4, step / 4], [-_LARGEST / 2, -_LARGEST], [_LARGEST / 2, _LARGEST]
    )
    values = _plain_line(index - origin, *quarters.tolist()) * 4.0
    return select(index == origin, _rounded(nearest, FLOAT32), values)


def _rounded(number: complex, dtype: np.dtype) -> Expression:
    with np.errstate(over="ignore"):
        return typed(number, dtype)


def _length(start: float, stop: float, step: float) -> int:
    if not step:
        raise ZeroDivisionError("arange's step must not be zero")
    if all(isinstance(number, int) for number in (start, stop, step)):
        return max(0, -int((start - stop) // step))
    steps = (stop - start) / step
    if not math.isfinite(steps):
        raise ValueError(f"arange cannot count from {start} to {stop} in steps of {step}")
    # The quotient is zero for a step that dwarfs the distance, yet the start is still short of it.
    return max(math.ceil(steps), 1) if (start < stop if step > 0 else start > stop) else 0


def arange(
    start: Any = 0, stop: Any = None, step: Any = 1, dtype: Any = None, *, device: DeviceLike = None
) -> Array:
    """start, start + step and so on, short of stop. With one argument, from 0 up to it."""
    bounds = (0, start) if stop is None else (start, stop)
    start, stop, step = map(_number, (*bounds, 1 if step is None else step))
    whole = all(isinstance(number, int) for number in (start, stop, step))
    count, chosen = _length(start, stop, step), dtype is not None
    dtype = as_dtype(dtype) if chosen else INT64 if whole else FLOAT32
    step = step if count > 1 else 0
    index = index_along(as_shape(count), 0)
    if dtype.kind not in "iu":
        return evaluate(cast(_line(index, start, step), dtype), device)
    # As in NumPy, the first two values set the step, and in a chosen dtype the rest wrap around.
    first, second = (int(start), int(start + step)) if count else (0, 0)
    for value in (first, second if chosen else first + (count - 1) * (second - first)):
        if not np.iinfo(dtype).min <= value <= np.iinfo(dtype).max:
            raise OverflowError(f"{value} is out of bounds for {dtype}; pass a dtype that holds it")
    wrapped = np.uint64((second - first) % 2**64).astype(dtype)
    return evaluate(cast(index, dtype) * wrapped + first, device)


def _spaced(start: Any, stop: Any, num: int, endpoint: bool) -> tuple[Expression, Any]:
    start, stop, num = _number(start), _number(stop), as_integer(num)
    if num < 0:
        raise ValueError(f"the number of samples, {num}, must not be negative")
    intervals = num - 1 if endpoint else num
    step = (stop - start) / max(intervals, 1)
    index = index_along(as_shape(num), 0)
    values = _line(index, start.real, step.real)
    if isinstance(step, complex):
        parts = [values, _line(index, start.imag, step.imag)]
        values = Call("range", "complex64{{{0}, {1}}}", parts, as_dtype(complex))
    values = select(index == intervals, _rounded(stop, values.dtype), values)
    values = select(index == 0, _rounded(start, values.dtype), values)
    return values, step if intervals > 0 else math.nan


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
    """`num` evenly spaced values between two scalars; with `retstep`, also their spacing."""
    values, step = _spaced(start, stop, num, endpoint)
    dtype = values.dtype if dtype is None else as_dtype(dtype)
    result = evaluate(cast(apply("floor", values) if dtype.kind in "iu" else values, dtype), device)
    return (result, step) if retstep else result


def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: Any = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """`base` to the powers `linspace(start, stop, num, endpoint)`."""
    refuse_masked(base)
    powers = _spaced(start, stop, num, endpoint)[0]
    if (
        isinstance(base, int | float)
        and 0 < abs(base) < math.inf
        and abs(math.log2(abs(base))) > 126
    ):
        # float32 cannot hold the base, but may hold its powers.
        values = (1.0 if base > 0 else -1.0) ** powers * 2.0 ** (powers * math.log2(abs(base)))
    else:
        values = base**powers
    return evaluate(values if dtype is None else cast(values, as_dtype(dtype)), device)


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: Any = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """Ones on the k-th diagonal above the main one, and zeros elsewhere."""
    result = zeros((N, N if M is None else M), dtype, device=device)
    diagonal(result, k)[...] = 1
    return result


def identity(n: int, dtype: Any = None, *, device: DeviceLike = None) -> Array:
    """The identity matrix."""
    return eye(n, dtype=dtype, device=device)


@planned
def diag(v: Any, k: int = 0) -> Array:
    """A matrix's k-th diagonal, or the matrix that has a vector there."""
    v = as_array(v)
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"diag takes an array of 1 or 2 axes, not {v.ndim}")
    result = zeros((v.size + abs(as_integer(k)),) * 2, v.dtype, device=v.device)
    diagonal(result, k)[...] = v
    return result


def trace(
    a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None
) -> Array:
    """The sum along a diagonal."""
    return numetal.sum(diagonal(a, offset, axis1, axis2), axis=-1, dtype=dtype, out=out)


def _on_or_below(rows: int, columns: int, k: int) -> Expression:
    shape = as_shape((rows, columns))
    return index_along(shape, 1) - index_along(shape, 0) <= as_integer(k)


def tri(
    N: int, M: int | None = None, k: int = 0, dtype: Any = float, *, device: DeviceLike = None
) -> Array:
    """Ones on and below the k-th diagonal, and zeros above it."""
    return evaluate(cast(_on_or_below(N, N if M is None else M, k), as_dtype(dtype)), device)


def _triangle(x: Any, k: int, lower: bool) -> Array:
    values = lazy(as_array(x))
    require_numeric(values.dtype)
    if not values.ndim:
        raise ValueError("a triangle needs an array with at least one axis")
    rows, columns = (values.shape * 2)[-2:]  # A vector is every row of a square.
    below = _on_or_below(rows, columns, k)
    zero = typed(0, values.dtype)
    return evaluate(select(below, values, zero) if lower else select(below, zero, values))


@planned
def tril(x: Any, /, k: int = 0) -> Array:
    """A copy with zeros above the k-th diagonal of the last two axes."""
    return _triangle(x, k, lower=True)


@planned
def triu(x: Any, /, k: int = 0) -> Array:
    """A copy with zeros below the k-th diagonal of the last two axes."""
    return _triangle(x, as_integer(k) - 1, lower=False)


def meshgrid(*arrays: Any, indexing: str = "xy", sparse: bool = False) -> tuple[Array, ...]:
    """Each vector spread along its own axis. "xy" swaps the first two axes; "ij" does not."""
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

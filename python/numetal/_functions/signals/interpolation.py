"""Linear interpolation."""

from typing import Any

import numpy as np

from numetal._algorithms.signals.interpolate import interpolate
from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    COMPLEX64,
    FLOAT32,
    FLOAT64,
    is_double,
    keeps_double,
    require_numeric,
)
from numetal._core import planned
from numetal._expressions.conversion import has_double, host_array, leaves
from numetal._expressions.copies import converted
from numetal._expressions.nodes import shared_device
from numetal._expressions.operands import as_array, as_arrays
from numetal._expressions.precision import computes_float64, exceeds_float32, fits_float32
from numetal._functions.manipulation.indexing import gather
from numetal._functions.manipulation.joining import concat
from numetal._functions.ordering.sorting import argsort
from numetal._registry import public
from numetal._runtime import memory
from numetal._runtime.host_data import plain_array


def _needs_double(value: Any, *, exactly: bool) -> bool:
    """Whether float32 cannot hold an operand: each of its values, or else just their range."""
    if not leaves(value):
        return not fits_float32(host_array(value, unrounded=True), exactly=exactly)
    if not hasattr(value, "dtype"):
        return True  # A list of arrays, which may have Python's floats among them.
    return is_double(value.dtype) or exceeds_float32(value.dtype)


def _number(value: Any, name: str, kinds: str) -> Any:
    data = plain_array(float(value) if isinstance(value, int) else value)  # It may exceed 64 bits.
    if data.size != 1 or data.dtype.kind not in kinds:
        raise TypeError(
            f"{name} must be one {'' if 'c' in kinds else 'real '}number, not {value!r}"
        )
    return data.item()


def _check(points: Array, knots: Array, values: Array) -> None:
    require_numeric(points.dtype, knots.dtype, values.dtype)
    if "c" in (points.dtype.kind, knots.dtype.kind):
        raise TypeError("x and xp must be real; only fp may be complex")
    if knots.ndim != 1 or values.shape != knots.shape:
        raise ValueError(
            f"xp and fp must be vectors of one length, not of shapes {knots.shape} and "
            f"{values.shape}"
        )
    if knots.size == 0:
        raise ValueError("xp is empty, so there is nothing to interpolate")


def _one_cycle(knots: Array, values: Array, period: float) -> tuple[Array, Array]:
    """The table within one period, in order, and with the nearest entry beyond each end."""
    knots = knots % period
    order = argsort(knots)
    knots, values = gather(knots, order, 0), gather(values, order, 0)
    return (
        concat([knots[-1:] - period, knots, knots[:1] + period]),
        concat([values[-1:], values, values[:1]]),
    )


@public
@planned
def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Array:
    """The values at `x` of the straight lines that join the points `(xp, fp)`.

    `xp` must ascend, which is not checked. Outside it the result is `left` or `right`, by default
    the nearest of `fp`. With a `period`, `x` and `xp` are angles: `xp` may be in any order, and
    there is no outside. `fp` may be complex. The result has the default float's precision, unless
    an operand has double. An Array for `left`, `right` or `period` waits for the device.

    A float32 result's error is about a unit in the last place of the two values of `fp` beside it,
    so one that is much nearer to zero than they are has fewer good digits.

    >>> nm.interp(nm.asarray([0.5, 3.0]), nm.asarray([0.0, 2.0]), nm.asarray([0.0, 8.0])).tolist()
    [2.0, 8.0]
    """
    device = shared_device(*leaves([x, xp, fp]))
    gives_double = keeps_double() or any(map(has_double, (x, xp, fp)))
    # The difference of two positions needs every digit of each, as does a remainder.
    works_in_double = gives_double or (
        computes_float64(device)
        and (
            period is not None
            or _needs_double(x, exactly=True)
            or _needs_double(xp, exactly=True)
            or _needs_double(fp, exactly=False)
        )
    )
    points, knots, values = as_arrays(
        *[as_array(each, device, unrounded=works_in_double) for each in (x, xp, fp)]
    )
    _check(points, knots, values)
    real, dtype = (FLOAT64 if each else FLOAT32 for each in (works_in_double, gives_double))
    least, kinds = (COMPLEX64, "biufc") if values.dtype.kind == "c" else (FLOAT32, "biuf")
    knots, values = converted(knots, real), converted(values, np.result_type(real, least))
    if period is not None:
        if (period := abs(float(_number(period, "period", "biuf")))) == 0:
            raise ValueError("period must not be zero; leave it out if the data does not repeat")
        points, left, right = converted(points, real) % period, None, None
        knots, values = _one_cycle(knots, values, period)
    left = None if left is None else _number(left, "left", kinds)
    right = None if right is None else _number(right, "right", kinds)
    results = interpolate(points, knots, values, left, right, np.result_type(dtype, least))
    return memory.as_scalar_if_0d(results)

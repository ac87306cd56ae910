"""Reductions that are made of others: weighted, or skipping NaN."""

from collections.abc import Callable
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    FLOAT64,
    as_dtype,
    inexact,
    info_of,
    keeps_double,
    promoted_dtype,
    require_numeric,
)
from numetal._core import planned
from numetal._expressions.copies import converted
from numetal._expressions.nodes import Expression
from numetal._expressions.operands import as_arrays, lazy
from numetal._expressions.outputs import deliver
from numetal._expressions.precision import computes_float64
from numetal._functions.digits import keeps_digits
from numetal._functions.elementwise.selection import where
from numetal._functions.manipulation.shapes import expand_dims, permute_dims
from numetal._functions.statistics import reductions
from numetal._functions.statistics.reductions import Axes, reduced_axes
from numetal._functions.statistics.widening import widened
from numetal._registry import public


def _without_nan(x: Expression, replacement: float) -> Any:
    return where(x == x, x, replacement) if x.dtype.kind in "fc" else x


@public
@planned
@keeps_digits("x")
def nansum(
    x: Any,
    /,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
) -> Array:
    """The sum along `axis`, with NaN counted as zero.

    The arguments and dtypes are those of `sum`.

    >>> float(nm.nansum(nm.asarray([1.0, nm.nan, 2.0])))
    3.0
    """
    return reductions.sum(_without_nan(lazy(x), 0), axis, dtype, out, keepdims)


@public
@planned
@keeps_digits("x")
def nanmean(
    x: Any,
    /,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
) -> Array:
    """The mean along `axis` of the elements that are not NaN.

    If all are NaN, so is the result, with no warning. The arguments and dtypes are those of `mean`.
    """
    x = lazy(x)
    result = widened(x.dtype, out, x.device) if dtype is None else as_dtype(dtype)
    if x.dtype.kind not in "fc" or result.kind not in "fc":
        return reductions.mean(x, axis, dtype, out, keepdims)
    total = nansum(x, axis, info_of(result).register, keepdims=keepdims)
    count = reductions.sum(x == x, axis, info_of(total.dtype).real, keepdims=keepdims)
    return deliver(converted(total / count, result), out)


def _extreme(
    reduce: Callable[..., Array], x: Expression, neutral: float, axis: Axes, keepdims: bool
) -> Array:
    extreme = reduce(_without_nan(x, neutral), axis, keepdims=keepdims)
    if x.dtype.kind not in "fc":
        return extreme
    return where(reductions.any(x == x, axis, keepdims=keepdims), extreme, np.nan)


@public
@planned
@keeps_digits("x")
def nanmin(x: Any, /, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """The least element along `axis` that is not NaN.

    If all are NaN, so is the result, with no warning. The arguments are those of `min`.
    """
    return deliver(_extreme(reductions.min, lazy(x), np.inf, axis, keepdims), out)


@public
@planned
@keeps_digits("x")
def nanmax(x: Any, /, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """The greatest element along `axis` that is not NaN.

    If all are NaN, so is the result, with no warning. The arguments are those of `max`.
    """
    return deliver(_extreme(reductions.max, lazy(x), -np.inf, axis, keepdims), out)


@public
@planned
@keeps_digits("x")
def ptp(x: Any, /, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """The range of the values along `axis`: the greatest less the least.

    It keeps the dtype, so a range too wide for a signed integer wraps around.
    """
    x = lazy(x)
    x = x.astype(widened(x.dtype, out, x.device))
    span = reductions.max(x, axis, keepdims=keepdims) - reductions.min(x, axis, keepdims=keepdims)
    if x.dtype.kind == "i" and isinstance(out, Array | np.ndarray):
        # A range is never negative. Read as unsigned, one that wrapped is right for a wider `out`.
        span = span.view(f"u{span.itemsize}")
    return deliver(span, out)


@public
@planned
@keeps_digits("x", "weights")
def average(x: Any, /, axis: Axes = None, weights: Any = None, *, keepdims: bool = False) -> Array:
    """The weighted mean along `axis`; by default, of all the elements.

    `weights` has the shape of `x`, or of the axes that `axis` names; without it, this is `mean`.
    Integers give the default float. Weights that add up to zero give NaN or an infinity, where
    NumPy raises ZeroDivisionError. There is no `returned=`.

    >>> float(nm.average(nm.asarray([1.0, 5.0]), weights=nm.asarray([3.0, 1.0])))
    2.0
    """
    if weights is None:
        return reductions.mean(x, axis, keepdims=keepdims)
    x, weights = as_arrays(x, weights)
    axes = reduced_axes(axis, x.ndim)
    if weights.shape != x.shape:
        if axis is None or weights.shape != tuple(x.shape[each] for each in axes):
            raise ValueError(
                f"weights of shape {weights.shape} fit neither the array, of shape {x.shape}, nor "
                f"its axis {axis}; give the axis that they belong to"
            )
        others = tuple(each for each in range(x.ndim) if each not in axes)
        weights = expand_dims(permute_dims(weights, np.argsort(axes).tolist()), others)
    require_numeric(x.dtype, weights.dtype)
    common = promoted_dtype(x, weights)
    dtype = inexact(common)
    if keeps_double() and x.dtype.kind in "biu":
        dtype = np.result_type(dtype, FLOAT64)
    # A product of integers has twice their digits.
    is_wide = common.kind in "iu" and common.itemsize > 1 and computes_float64(x.device)
    wide = lazy(weights).astype(FLOAT64 if is_wide else info_of(dtype).register)
    total = reductions.sum(wide * x, axis, keepdims=keepdims)
    return (total / reductions.sum(wide, axis, keepdims=keepdims)).astype(dtype, copy=False)

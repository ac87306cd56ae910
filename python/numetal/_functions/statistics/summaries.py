"""Reductions that are made of others: the range, and the weighted mean."""

from typing import Any, Literal, overload

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    FLOAT64,
    inexact,
    info_of,
    keeps_double,
    promoted_dtype,
    require_numeric,
)
from numetal._core import planned
from numetal._errors import ArgumentError
from numetal._expressions.operands import as_array, as_arrays, lazy
from numetal._expressions.outputs import deliver
from numetal._expressions.precision import computes_float64
from numetal._functions.creation.arrays import full_like
from numetal._functions.digits import keeps_digits
from numetal._functions.manipulation.shapes import expand_dims, permute_dims
from numetal._functions.statistics import reductions
from numetal._functions.statistics.reductions import Axes, reduced_axes
from numetal._functions.statistics.widening import widened
from numetal._registry import public
from numetal._runtime import memory


@public
@planned
@keeps_digits("a")
def ptp(a: Any, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """The range of the values along `axis`: the greatest less the least.

    It keeps the dtype, so a range too wide for a signed integer wraps around.
    """
    x = lazy(a)
    x = x.astype(widened(x.dtype, out, x.device))
    span = reductions.max(x, axis, keepdims=keepdims) - reductions.min(x, axis, keepdims=keepdims)
    if x.dtype.kind == "i" and isinstance(out, Array | np.ndarray):
        # A range is never negative. Read as unsigned, one that wrapped is right for a wider `out`.
        span = span.view(f"u{span.itemsize}")
    return deliver(span, out)


def aligned_weights(weights: Array, x: Array, axis: Axes) -> Array:
    """Weights of x's shape, or of the axes that `axis` names, as a view that broadcasts to `x`."""
    if weights.shape == x.shape:
        return weights
    axes = reduced_axes(axis, x.ndim)
    if axis is None or weights.shape != tuple(x.shape[each] for each in axes):
        raise ArgumentError(
            f"weights of shape {weights.shape} fit neither the array, of shape {x.shape}, nor "
            f"its axis {axis}; give the axis that they belong to"
        )
    others = tuple(each for each in range(x.ndim) if each not in axes)
    return expand_dims(permute_dims(weights, np.argsort(axes).tolist()), others)


@planned
@keeps_digits("a", "weights")
def _weighted_mean(a: Any, weights: Any, axis: Axes, keepdims: bool) -> tuple[Array, Array]:
    """The means, and the weights' totals."""
    x, weights = as_arrays(a, weights)
    weights = aligned_weights(weights, x, axis)
    require_numeric(x.dtype, weights.dtype)
    common = promoted_dtype(x, weights)
    dtype = inexact(common)
    if keeps_double() and x.dtype.kind in "biu":
        dtype = np.result_type(dtype, FLOAT64)
    # A product of integers has twice their digits.
    is_wide = common.kind in "iu" and common.itemsize > 1 and computes_float64(x.device)
    wide = lazy(weights).astype(FLOAT64 if is_wide else info_of(dtype).register)
    total = reductions.sum(wide * x, axis, keepdims=keepdims)
    weight = reductions.sum(wide, axis, keepdims=keepdims)
    return (total / weight).astype(dtype, copy=False), weight.astype(dtype, copy=False)


@overload
def average(
    a: Any,
    axis: Axes = None,
    weights: Any = None,
    returned: Literal[False] = False,
    *,
    keepdims: bool = False,
) -> Array: ...
@overload
def average(
    a: Any, axis: Axes, weights: Any, returned: Literal[True], *, keepdims: bool = False
) -> tuple[Array, Array]: ...
@overload
def average(
    a: Any,
    axis: Axes = None,
    weights: Any = None,
    *,
    returned: Literal[True],
    keepdims: bool = False,
) -> tuple[Array, Array]: ...
@public
@planned
def average(
    a: Any,
    axis: Axes = None,
    weights: Any = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Array | tuple[Array, Array]:
    """The weighted mean along `axis`; by default, of all the elements.

    `weights` has the shape of `a`, or of the axes that `axis` names; without it, this is `mean`.
    Integers give the default float. Weights that add up to zero give NaN or an infinity, where
    NumPy raises ZeroDivisionError. `returned=True` also gives the total weight of each mean.

    >>> float(nm.average(nm.asarray([1.0, 5.0]), weights=nm.asarray([3.0, 1.0])))
    2.0
    """
    weight: Array | float
    if weights is None:
        means = reductions.mean(a, axis, keepdims=keepdims)
        weight = as_array(a).size / max(means.size, 1) if returned else 0
    else:
        means, weight = _weighted_mean(a, weights, axis, keepdims)
    return (means, memory.as_scalar_if_0d(full_like(means, weight))) if returned else means

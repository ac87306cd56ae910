"""Running sums and products."""

import math
from typing import Any

from numetal._algorithms.folds import Fold
from numetal._algorithms.scan import scan
from numetal._arrays.array import Array
from numetal._core import planned
from numetal._expressions.operands import as_arrays
from numetal._functions.axes import as_axis
from numetal._functions.creation.arrays import ascontiguousarray
from numetal._functions.manipulation.shapes import ravel, reshape
from numetal._functions.statistics.widening import deliver_total
from numetal._registry import public


def _cumulative(
    name: str, x: Any, axis: int | None, dtype: Any, out: Array | None, include_initial: bool
) -> Array:
    (x,) = as_arrays(x)
    if axis is None and x.ndim > 1:
        raise ValueError("for an array of more than one dimension, the axis argument is required")
    if isinstance(axis, tuple) and len(axis) == 1:
        (axis,) = axis
    shape = x.shape or (1,)
    axis = as_axis(0 if axis is None else axis, len(shape))
    before, after = shape[:axis], shape[axis + 1 :]
    lines = reshape(ascontiguousarray(x), (math.prod(before), shape[axis], math.prod(after)))

    def compute(fold: Fold) -> Array:
        result = scan(lines, fold, lead=int(include_initial))
        if include_initial:
            result[:, :1] = name == "Product"
        return reshape(result, (*before, result.shape[1], *after))

    return deliver_total(name, x.dtype, dtype, out, compute)


@public
@planned
def cumulative_sum(
    x: Any,
    /,
    *,
    axis: int | None = None,
    dtype: Any = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """The running sum along `axis`, after a zero if `include_initial`. Its dtype is `sum`'s."""
    return _cumulative("Sum", x, axis, dtype, out, include_initial)


@public
@planned
def cumulative_prod(
    x: Any,
    /,
    *,
    axis: int | None = None,
    dtype: Any = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """The running product along `axis`, after a one if `include_initial`."""
    return _cumulative("Product", x, axis, dtype, out, include_initial)


@public
@planned
def cumsum(
    x: Any, /, axis: int | None = None, dtype: Any = None, out: Array | None = None
) -> Array:
    """As `cumulative_sum`, but of the flattened array if there is no `axis`."""
    return cumulative_sum(ravel(x) if axis is None else x, axis=axis, dtype=dtype, out=out)


@public
@planned
def cumprod(
    x: Any, /, axis: int | None = None, dtype: Any = None, out: Array | None = None
) -> Array:
    """As `cumulative_prod`, but of the flattened array if there is no `axis`."""
    return cumulative_prod(ravel(x) if axis is None else x, axis=axis, dtype=dtype, out=out)

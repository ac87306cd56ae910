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
from numetal._functions.digits import keeps_digits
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

    return deliver_total(name, x, dtype, out, compute)


@public
@planned
@keeps_digits("x")
def cumulative_sum(
    x: Any,
    /,
    *,
    axis: int | None = None,
    dtype: Any = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """The running sum along `axis`, which only a vector may leave out.

    `include_initial=True` puts a zero first, so that the axis is one longer. The dtypes are those
    of `sum`.

    >>> nm.cumulative_sum(nm.asarray([1.0, 2.0, 3.0]), include_initial=True).tolist()
    [0.0, 1.0, 3.0, 6.0]
    """
    return _cumulative("Sum", x, axis, dtype, out, include_initial)


@public
@planned
@keeps_digits("x")
def cumulative_prod(
    x: Any,
    /,
    *,
    axis: int | None = None,
    dtype: Any = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """The running product along `axis`, which only a vector may leave out.

    `include_initial=True` puts a one first, so that the axis is one longer. The dtypes are those of
    `sum`.
    """
    return _cumulative("Product", x, axis, dtype, out, include_initial)


@public
@planned
@keeps_digits("a")
def cumsum(a: Any, axis: int | None = None, dtype: Any = None, out: Array | None = None) -> Array:
    """The running sum along `axis`, or of the flattened array.

    The dtypes are those of `sum`. Floats are added in another order than NumPy's, so the last bits
    may differ.

    >>> nm.cumsum(nm.asarray([[1.0, 2.0], [3.0, 4.0]])).tolist()
    [1.0, 3.0, 6.0, 10.0]
    """
    return cumulative_sum(ravel(a) if axis is None else a, axis=axis, dtype=dtype, out=out)


@public
@planned
@keeps_digits("a")
def cumprod(a: Any, axis: int | None = None, dtype: Any = None, out: Array | None = None) -> Array:
    """The running product along `axis`, or of the flattened array.

    The dtypes are those of `sum`.
    """
    return cumulative_prod(ravel(a) if axis is None else a, axis=axis, dtype=dtype, out=out)

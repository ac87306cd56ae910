"""Matrices made from a vector."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import INT64, narrowed, require_numeric, single
from numetal._arrays.strides import as_shape
from numetal._core import planned
from numetal._expressions.conversion import has_double
from numetal._expressions.copies import converted, copy_of
from numetal._expressions.operands import as_arrays
from numetal._expressions.precision import computes_float64
from numetal._functions.creation.arrays import ones
from numetal._functions.creation.ranges import diag
from numetal._functions.manipulation.shapes import reshape
from numetal._functions.statistics.scans import cumprod
from numetal._registry import public


@public
def diagflat(v: Any, k: int = 0) -> Array:
    """A new matrix with the flattened `v` on diagonal `k`, and zeros elsewhere."""
    return diag(reshape(v, -1), k)


@public
@planned
def vander(x: Any, N: int | None = None, increasing: bool = False) -> Array:
    """A matrix whose columns are a vector's powers, from `N - 1` down to 0.

    `N` is the vector's length by default, and `increasing` reverses the columns. Integers give
    int64, and floats at least the default float.
    """
    (vector,) = as_arrays(x, unrounded=True)
    require_numeric(vector.dtype)
    if vector.ndim != 1:
        raise ValueError(f"x must be a vector, not of shape {vector.shape}")
    dtype = np.promote_types(vector.dtype, INT64)
    # Each power has the rounding errors of all those before it.
    working = dtype if computes_float64(vector.device) else single(dtype)
    factors = ones(
        as_shape((len(vector), len(vector) if N is None else N)), working, device=vector.device
    )
    factors[:, 1:] = vector[:, None]
    powers = converted(cumprod(factors, 1), dtype if has_double(x) else narrowed(dtype))
    return powers if increasing else copy_of(powers[:, ::-1])

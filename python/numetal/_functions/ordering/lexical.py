"""Sorting by more than one key."""

import math
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import COMPLEX64, COMPLEX128, INT64, narrowed, require_numeric
from numetal._core import planned
from numetal._expressions.copies import converted
from numetal._expressions.operands import as_array, as_arrays
from numetal._functions.axes import as_axis
from numetal._functions.creation.arrays import ascontiguousarray
from numetal._functions.manipulation.shapes import moveaxis, reshape
from numetal._functions.ordering.keys import field_keys, order_by
from numetal._functions.ordering.sorting import sort
from numetal._registry import public
from numetal._runtime import memory


@public
@planned
def lexsort(keys: Any, axis: int = -1) -> Array:
    """The int64 indices that sort by the last of `keys`, and on a tie by the one before it.

    `keys` is a sequence of arrays of one shape, or an array whose first axis lists them. Elements
    that tie in every key keep their order.

    >>> nm.lexsort((nm.asarray([2.0, 1.0, 0.0]), nm.asarray([5.0, 5.0, 9.0]))).tolist()
    [1, 0, 2]
    """
    arrays = as_arrays(*keys, unrounded=True) if np.iterable(keys) else []
    if not arrays:
        raise TypeError("lexsort needs a sequence of at least one key, as in lexsort((b, a))")
    shape = arrays[0].shape
    if any(each.shape != shape for each in arrays):
        raise ValueError(f"all keys must have the same shape, not {[k.shape for k in arrays]}")
    if not shape and axis in (0, -1):
        return memory.as_scalar_if_0d(memory.zeros(arrays[0].device, (), INT64))
    axis = as_axis(axis, len(shape))
    moved = [moveaxis(key, axis, -1) for each in reversed(arrays) for key in field_keys(each)]
    *outer, length = moved[0].shape
    positions = order_by([reshape(key, (math.prod(outer), length)) for key in moved])
    return ascontiguousarray(moveaxis(reshape(positions, (*outer, length)), -1, axis))


@public
@planned
def sort_complex(a: Any) -> Array:
    """A complex copy, sorted along the last axis by real part and then by imaginary part."""
    x = as_array(a)
    require_numeric(x.dtype)
    if x.dtype.kind == "c":
        return sort(x)
    is_narrow = x.dtype.kind in "iu" and x.itemsize <= 2
    return converted(sort(x), COMPLEX64 if is_narrow else narrowed(COMPLEX128, x.dtype))

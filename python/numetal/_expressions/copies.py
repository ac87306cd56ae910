"""New arrays that hold the elements of others."""

from collections.abc import Sequence

import numpy as np

from numetal import _core
from numetal._arrays.array import Array
from numetal._arrays.dtypes import as_dtype, promoted_dtype
from numetal._arrays.strides import span_and_start
from numetal._core import planned
from numetal._expressions.assignment import assign
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Load, cast
from numetal._runtime import memory
from numetal._runtime.plans import planned_elementwise


def copy_of(array: Array) -> Array:
    if memory.is_one_word(array):
        return _core.copy(array)
    result = memory.empty(array.device, array.shape, array.dtype)
    assign(result, array)
    return result


_planned_copy = planned_elementwise(copy_of)


def contiguous(array: Array) -> Array:
    """The array itself, if it is in C order already."""
    return array if memory.is_contiguous(array) else _planned_copy(array)


def without_views(array: Array) -> Array:
    """A copy if the array has a writable NumPy view, or else the array itself. With such a view,
    every launch transfers and waits, so an operand of many launches is copied once instead."""
    if not memory.has_writable_view(array):
        return array
    span, start = span_and_start(array)
    return memory.view(copy_of(span), array.shape, array.strides, start * array.itemsize)


def converted(array: Array, dtype: np.dtype) -> Array:
    """The array itself, if it has `dtype` already."""
    return array if array.dtype == dtype else evaluate(cast(Load(array), dtype))


def joined_dtype(parts: Sequence[Array], unrounded: bool = False) -> np.dtype:
    """Unlike promotion, this also serves the dtypes that are only stored."""
    first = parts[0].dtype
    if all(part.dtype == first for part in parts):
        return first
    return np.result_type(*[part.dtype for part in parts]) if unrounded else promoted_dtype(*parts)


def require_one_shape(parts: Sequence[Array]) -> None:
    if len({part.shape for part in parts}) > 1:
        raise ValueError(f"all arrays must have the same shape, not {[p.shape for p in parts]}")


@planned
def stacked(parts: Sequence[Array], unrounded: bool = False) -> Array:
    """Arrays of one device, along a new first axis. If `unrounded`, in NumPy's own promotion."""
    require_one_shape(parts)
    shape, dtype = (len(parts), *parts[0].shape), as_dtype(joined_dtype(parts, unrounded))
    result = memory.empty(parts[0].device, shape, dtype)
    for number, part in enumerate(parts):
        assign(result[number, ...], part)
    return result

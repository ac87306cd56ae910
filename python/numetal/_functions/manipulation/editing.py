"""Arrays with elements added or left out."""

from typing import Any, TypeVar, overload

import numpy as np

from numetal._algorithms.gather import Pick, scatter
from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, INT64
from numetal._arrays.strides import as_shape
from numetal._core import planned
from numetal._expressions.conversion import leaves, to_array
from numetal._expressions.copies import converted, copy_of
from numetal._expressions.nodes import index_dtype, shared_device
from numetal._expressions.operands import as_array
from numetal._functions.axes import as_axes, as_axis
from numetal._functions.creation.arrays import empty, ones, zeros
from numetal._functions.creation.ranges import arange
from numetal._functions.manipulation.choosing import compress
from numetal._functions.manipulation.compaction import flatnonzero
from numetal._functions.manipulation.indexing import (
    along,
    as_indices,
    gather,
    stored_values,
    values_for,
)
from numetal._functions.manipulation.joining import concat, cycled, stack
from numetal._functions.manipulation.keys import select_along
from numetal._functions.manipulation.shapes import flip, moveaxis, reshape
from numetal._functions.ordering.sorting import argsort
from numetal._functions.statistics.scans import cumsum
from numetal._registry import public

Listed = TypeVar("Listed", list[Any], tuple[Any, ...])


@public
@planned
def resize(a: Any, new_shape: Any) -> Array:
    """A new array of `new_shape`, filled with `a`'s elements in C order, again and again.

    An empty `a` gives zeros.

    >>> nm.resize(nm.asarray([1, 2, 3]), (2, 2)).tolist()
    [[1, 2], [3, 1]]
    """
    x, shape = as_array(a), as_shape(new_shape)
    if not x.size:
        return zeros(shape, x.dtype, device=x.device)
    return copy_of(cycled(x[None], shape))


def _edited(arr: Any, axis: int | None, *others: Any) -> tuple[Array, int]:
    x = as_array(arr, shared_device(*leaves([arr, *others])))
    return (reshape(x, -1), 0) if axis is None else (x, as_axis(axis, x.ndim))


def _positions(obj: Any, x: Array) -> Array | np.ndarray:
    positions = as_array(obj) if shared_device(*leaves(obj)) else as_indices(obj)
    shared_device(x, positions)
    if positions.dtype.kind not in "biu":
        raise IndexError(f"positions must be integers or bools, not {positions.dtype}")
    return positions


def _without_run(x: Array, axis: int, start: int, stop: int) -> Array:
    return concat([along(x, axis, 0, start), along(x, axis, stop, None)], axis)


@public
def delete(arr: Any, obj: Any, axis: int | None = None) -> Array:
    """A copy without the positions `obj` along `axis`, or in the flattened array.

    `obj` is an index, a slice, indices or a mask. The call waits for the device to count what is
    left, unless `obj` is one index on the host or a slice with no gaps.

    >>> nm.delete(nm.asarray([10, 20, 30, 40]), [0, -2]).tolist()
    [20, 40]
    """
    x, axis = _edited(arr, axis, obj)
    extent = x.shape[axis]
    if isinstance(obj, slice):
        run = range(extent)[obj]
        if not run:
            return copy_of(x)
        if abs(run.step) == 1 or len(run) == 1:
            return _without_run(x, axis, min(run[0], run[-1]), max(run[0], run[-1]) + 1)
    elif (obj := _positions(obj, x)).dtype == BOOL:
        if obj.shape != (extent,):
            raise ValueError(f"a mask must have the axis's shape, {(extent,)}, not {obj.shape}")
        return compress(~obj, x, axis)
    elif obj.size == 1 and isinstance(obj, np.ndarray):
        if not -extent <= (index := obj.item()) < extent:
            raise IndexError(f"index {index} is out of bounds for axis {axis} with size {extent}")
        return _without_run(x, axis, index % extent, index % extent + 1)
    kept = ones(extent, BOOL, device=x.device)
    kept[obj] = False
    return compress(kept, x, axis)


def _require_gap(index: int, extent: int, axis: int) -> None:
    if not -extent <= index <= extent:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {extent}")


def _longer(x: Array, axis: int, count: int) -> Array:
    shape = [extent + count * (each == axis) for each, extent in enumerate(x.shape)]
    return empty(shape, x.dtype, device=x.device)


def _insert_block(x: Array, axis: int, index: int, values: Any, is_one_slab: bool) -> Array:
    _require_gap(index, x.shape[axis], axis)
    block = stored_values(empty(0, x.dtype, device=x.device), values)
    block = block[(*[None] * (x.ndim - block.ndim), ...)]
    if is_one_slab:  # As for `x[:, index] = values`, the values' last axes are the other ones.
        block = moveaxis(block, 0, axis)
    start, count = index + x.shape[axis] * (index < 0), block.shape[axis]
    result = _longer(x, axis, count)
    along(result, axis, 0, start)[...] = along(x, axis, 0, start)
    along(result, axis, start, start + count)[...] = block
    along(result, axis, start + count, None)[...] = along(x, axis, start, None)
    return result


def _store_at(target: Array, axis: int, places: Array, values: Any) -> None:
    """The places are distinct and in range, so this does not wait to check them."""
    selection = select_along(target, [Pick(axis, places)], axis)
    scatter(selection, values_for(selection, values), distinct=True)


def _insert_each(x: Array, axis: int, given: Array | np.ndarray, values: Any) -> Array:
    extent = x.shape[axis]
    for index in (given.min(), given.max()) if given.size else ():
        _require_gap(int(index), extent, axis)
    gaps = converted(as_array(given, x.device), INT64)
    gaps = gaps + (gaps < 0) * extent
    # A new element moves along by the number of new ones that go before it.
    order, places = argsort(gaps), empty(gaps.size, INT64, device=x.device)
    _store_at(places, 0, order, gather(gaps, order, 0) + arange(gaps.size, device=x.device))
    if extent:
        is_old = ones(extent + gaps.size, BOOL, device=x.device)
        _store_at(is_old, 0, places, False)
        result = gather(x, cumsum(is_old, dtype=index_dtype(is_old.size)) - 1, axis)
    else:
        result = _longer(x, axis, gaps.size)
    _store_at(result, axis, places, values)
    return result


@public
def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Array:
    """A copy with `values` put before the positions `obj` along `axis`, or in the flattened array.

    `obj` is an index, a slice, indices or a mask, and counts in the original array. One index takes
    any number of values. They are converted to the array's dtype. If `obj` is an Array or a slice,
    the call waits for the device.

    >>> nm.insert(nm.asarray([10, 20, 30]), [1, 3], [-1, -2]).tolist()
    [10, -1, 20, 30, -2]
    """
    x, axis = _edited(arr, axis, obj, values)
    if isinstance(obj, slice):
        obj = arange(*obj.indices(x.shape[axis]), device=x.device)
    positions = _positions(obj, x)
    if positions.ndim > 1 or (positions.dtype == BOOL and not positions.ndim):
        raise ValueError(f"positions must be an index or a vector, not of shape {positions.shape}")
    if positions.dtype == BOOL:
        positions = flatnonzero(as_array(positions, x.device))
    if positions.size == 1:
        return _insert_block(x, axis, positions.item(), values, not positions.ndim)
    return _insert_each(x, axis, positions, values)


def _zeros_at_ends(filled: Array, axis: int) -> list[Array]:
    line = filled.any(tuple(other for other in range(filled.ndim) if other != axis))
    return [line.argmax(), flip(line).argmax(), line.any()]


@overload
def trim_zeros(filt: Listed, trim: str = "fb", axis: Any = None) -> Listed: ...
@overload
def trim_zeros(filt: Any, trim: str = "fb", axis: Any = None) -> Array: ...
@public
def trim_zeros(filt: Any, trim: str = "fb", axis: Any = None) -> Any:
    """A view without the zeros at the front and back of each axis, or of those that `axis` names.

    `trim` is "f" for the front, "b" for the back, or both. As in NumPy, a flat list or tuple gives
    one of its own type. The call waits for the device.
    """
    if (ends := trim.lower()) not in ("f", "b", "fb", "bf"):
        raise ValueError(f"trim must be 'f', 'b' or 'fb', not {trim!r}")
    x = as_array(filt)
    axes = range(x.ndim) if axis is None else as_axes(axis, x.ndim)
    if not axes:
        return x
    filled = to_array(filt, BOOL, x.device)  # Not from `x`, in which a tiny float may be 0.
    key = [slice(None)] * x.ndim
    for each in axes:
        front, back, is_any = stack(_zeros_at_ends(filled, each)).tolist() if x.size else (0, 0, 0)
        stop = x.shape[each] - back * ("b" in ends)
        key[each] = slice(front * ("f" in ends), stop) if is_any else slice(0)
    return filt[key[0]] if isinstance(filt, list | tuple) and x.ndim == 1 else x[tuple(key)]

"""Functions that write chosen elements of an array in place."""

from collections.abc import Callable
from typing import Any

import numpy as np

from numetal._algorithms.gather import Selection, scatter
from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, is_double, promoted_dtype
from numetal._arrays.strides import broadcast
from numetal._core import planned
from numetal._expressions.assignment import assign, require_writable
from numetal._expressions.conversion import to_array
from numetal._expressions.copies import copy_of
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Load, index_dtype, shared_device
from numetal._expressions.operands import as_array
from numetal._expressions.words import as_words, word_dtype
from numetal._functions.axes import as_axis
from numetal._functions.creation.ranges import arange
from numetal._functions.dtypes import result_type
from numetal._functions.manipulation.indexing import (
    gather,
    selection_along_axis,
    selection_in_mode,
    stored_values,
    values_for,
    write_words_where,
)
from numetal._functions.manipulation.joining import cycled
from numetal._functions.manipulation.shapes import reshape
from numetal._functions.statistics.scans import cumsum
from numetal._registry import public
from numetal._runtime import memory
from numetal._runtime.host_data import refuse_masked


def _write_ndarray(function: Callable[..., None], target: Any, *arguments: Any) -> None:
    """Only NumPy can write to its own memory, so it is given copies of any Arrays."""
    if not isinstance(target, np.ndarray):
        name, kind = function.__name__, type(target).__name__
        raise TypeError(f"{name} writes to an Array or an ndarray, not to {kind}")
    refuse_masked(target, *arguments)
    function(target, *[memory.snapshot(x) if isinstance(x, Array) else x for x in arguments])


def _as_mask(mask: Any, target: Array) -> Array:
    shared_device(mask, target)
    return to_array(mask, BOOL, target.device)


def _write_where(target: Array, mask: Array, values: Array) -> None:
    """`mask` and `values`, which has the target's dtype, broadcast to the target."""
    is_viewed = memory.has_writable_view(target)
    mask, values = (
        broadcast(copy_of(x) if is_viewed and memory.overlaps(x, target) else x, target.shape)
        for x in (mask, values)
    )
    word = word_dtype(target, values)
    write_words_where(as_words(target, word), Load(mask[..., None]), Load(as_words(values, word)))


@public
def copyto(
    dst: Array | np.ndarray, src: Any, casting: Any = "same_kind", where: Any = True
) -> None:
    """Write `src` into `dst`, broadcast to its shape, wherever the bools of `where` are true.

    `casting` is the NumPy rule that the conversion must satisfy. `dst` may be an ndarray, and then
    the call waits for the device to compute `src`.
    """
    if not isinstance(dst, Array):
        return _write_ndarray(np.copyto, dst, src, casting, where)
    if np.isscalar(src):
        source = result_type(src, dst)
    else:
        source = as_array(src, dst.device, unrounded=is_double(dst.dtype)).dtype
    if not np.can_cast(source, dst.dtype, casting):
        raise TypeError(f"cannot cast {source} to {dst.dtype} under the rule {casting!r}")
    if where is True:
        dst[...] = src
    elif isinstance(where, Array | np.ndarray) and where.dtype != BOOL:
        raise TypeError(f"where must hold bools, not {where.dtype}; pass where != 0")
    else:
        _write_where(dst, _as_mask(where, dst), stored_values(dst, src, dst.ndim))


def _scatter_to(array: Array, selection: Selection, values: Array) -> None:
    """`selection` is of the array, or of the array flattened."""
    scatter(selection, values, distinct=False)
    if not memory.same_buffer(selection.source, array):  # Flattening made a copy.
        assign(array, reshape(selection.source, array.shape))


@public
def put(a: Array | np.ndarray, ind: Any, v: Any, mode: str = "raise") -> None:
    """Write the values `v` in place, at the indices `ind` of the flattened array.

    `v` is repeated if it is the shorter. If an index appears twice, the last value stays. `mode` is
    that of `take`, so "raise" waits for the device to check an Array of indices. If one is out of
    range, nothing is written.

    >>> a = nm.zeros((2, 2), int)
    >>> nm.put(a, [0, 3], [7, 8])
    >>> a.tolist()
    [[7, 0], [0, 8]]
    """
    if not isinstance(a, Array):
        return _write_ndarray(np.put, a, ind, v, mode)
    values = stored_values(a, v)
    selection = selection_in_mode(reshape(a, -1), ind, 0, mode)
    if values.size:
        _scatter_to(a, selection, cycled(values, selection.shape))


@public
def put_along_axis(arr: Array | np.ndarray, indices: Any, values: Any, axis: int | None) -> None:
    """Write `values` in place, to the elements that `indices` names in each line along `axis`.

    They are the elements that `take_along_axis` would read, and `values` is broadcast to them. If
    one is named twice, the last value stays. An Array of indices is checked, which waits for the
    device.

    >>> x = nm.zeros((2, 2))
    >>> nm.put_along_axis(x, [[1], [0]], 9, axis=1)
    >>> x.tolist()
    [[0.0, 9.0], [9.0, 0.0]]
    """
    if not isinstance(arr, Array):
        return _write_ndarray(np.put_along_axis, arr, indices, values, axis)
    require_writable(arr)
    target, axis = (reshape(arr, -1), 0) if axis is None else (arr, as_axis(axis, arr.ndim))
    selection = selection_along_axis(target, indices, axis)
    _scatter_to(arr, selection, values_for(selection, values))


def _mask_and_values(target: Array, mask: Any, values: Any) -> tuple[Array, Array]:
    """The mask in the target's shape, and the values in its dtype."""
    chosen = _as_mask(mask, target)
    if chosen.size != target.size:
        raise ValueError(f"the mask has {chosen.size} elements, but the array has {target.size}")
    is_array = isinstance(values, Array | np.ndarray) and values.ndim
    if is_array and promoted_dtype(values, target) != target.dtype:
        raise TypeError(
            f"cannot safely cast values of {values.dtype} to {target.dtype}; "
            "convert them with astype"
        )
    return reshape(chosen, target.shape), stored_values(target, values)


@public
@planned
def putmask(a: Array | np.ndarray, /, mask: Any, values: Any) -> None:
    """Where `mask` is true, write in place the element of `values` at the same flat position.

    `mask` has as many elements as `a`, and `values` is repeated until it has too. It does not wait
    for the device.
    """
    if not isinstance(a, Array):
        return _write_ndarray(np.putmask, a, mask, values)
    chosen, new = _mask_and_values(a, mask, values)
    if new.size:
        _write_where(a, chosen, cycled(new, a.shape))


@public
@planned
def place(arr: Array | np.ndarray, mask: Any, vals: Any) -> None:
    """Write `vals` in place, one after another, to the elements where `mask` is true.

    It is the opposite of `extract`. `vals` is repeated if it is too short. It waits for the device
    only if `vals` is empty, to check that nothing is to be written.
    """
    if not isinstance(arr, Array):
        return _write_ndarray(np.place, arr, mask, vals)
    chosen, new = _mask_and_values(arr, mask, vals)
    if not new.size:
        if chosen.any():
            raise ValueError("cannot place from an empty array of values")
        return
    if new.size > 1:
        counts = cumsum(chosen, dtype=index_dtype(max(arr.size, new.size)))
        new = gather(reshape(new, -1), evaluate((Load(counts) - 1) % new.size), 0)
    _write_where(arr, chosen, cycled(new, arr.shape))


@public
@planned
def fill_diagonal(a: Array | np.ndarray, val: Any, wrap: bool = False) -> None:
    """Write `val` in place to the elements whose indices are all equal.

    `val` is flattened, and repeated if it is too short. An array of more than two axes must have
    equal extents. With `wrap`, the diagonal of a tall matrix skips a row and starts again.
    """
    if not isinstance(a, Array):
        return _write_ndarray(np.fill_diagonal, a, val, wrap)
    if a.ndim < 2:
        raise ValueError(f"a diagonal needs at least 2 axes, not {a.ndim}")
    if a.ndim > 2 and len(set(a.shape)) > 1:
        raise ValueError(f"the extents must be equal if there are over two, but are {a.shape}")
    values = stored_values(a, val)
    if not (values.size and a.size):
        return
    if wrap and a.shape[0] > a.shape[1]:
        put(a, arange(0, a.size, a.shape[1] + 1, device=a.device), values, "clip")
    else:
        diagonal = memory.view(a, (min(a.shape),), (sum(a.strides),))
        assign(diagonal, cycled(values, diagonal.shape))

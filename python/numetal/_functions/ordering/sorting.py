"""Sorting, which is always stable, and searching what is sorted."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from numetal._algorithms.search import search
from numetal._algorithms.sort import sort_rows
from numetal._arrays.array import Array
from numetal._arrays.dtypes import INT64
from numetal._core import planned
from numetal._errors import ArgumentError
from numetal._expressions.copies import converted
from numetal._expressions.exact import comparable_arrays, exact_pair
from numetal._expressions.operands import as_array, as_arrays
from numetal._expressions.precision import working_dtype
from numetal._functions.axes import as_axis
from numetal._functions.creation.arrays import ascontiguousarray
from numetal._functions.digits import keeps_digits
from numetal._functions.manipulation.indexing import take
from numetal._functions.manipulation.shapes import moveaxis, ravel, reshape
from numetal._functions.ordering.keys import Order, arranged, field_keys, order_by, require_fields
from numetal._registry import public
from numetal._runtime import memory


def along_rows(function: Callable[[Array], Array], x: Array, axis: int | None) -> Array:
    """Applies a function of a contiguous matrix to the lines along `axis`, or to all elements."""
    if axis is None:
        x, axis = ravel(x), 0
    axis = as_axis(axis, x.ndim)
    (moved,) = as_arrays(ascontiguousarray(moveaxis(x, axis, -1)))
    rows = reshape(moved, (math.prod(moved.shape[:-1]), moved.shape[-1]))
    return ascontiguousarray(moveaxis(reshape(function(rows), moved.shape), -1, axis))


def _check_options(x: Array, kind: Any, order: Order) -> None:
    if kind is not None:
        np.empty(0).sort(kind=kind)
    require_fields(x, order)


@public
@planned
def sort(
    a: Any,
    axis: int | None = -1,
    kind: str | None = None,
    order: Order = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """A copy sorted along `axis`, or flattened and sorted if that is None.

    NaN counts as the greatest value, so `descending=True` puts it first. The sort is always stable,
    whatever `kind` and `stable` say. Records are compared by the fields that `order` names, and
    then by the others. The axis must be shorter than 2**32.

    >>> nm.sort(nm.asarray([3.0, nm.nan, 1.0])).tolist()
    [1.0, 3.0, nan]
    >>> nm.sort(nm.asarray([3.0, nm.nan, 1.0]), descending=True).tolist()
    [nan, 3.0, 1.0]
    """
    x = as_array(a)
    _check_options(x, kind, order)

    def sorted_rows(rows: Array) -> Array:
        if not rows.dtype.names:
            return sort_rows(rows, bool(descending))
        return arranged(rows, order_by(field_keys(rows, order), bool(descending)))

    return along_rows(sorted_rows, x, axis)


@public
@planned
@keeps_digits("a")
def argsort(
    a: Any,
    axis: int | None = -1,
    kind: str | None = None,
    order: Order = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """The int64 indices that would sort the array along `axis`.

    Equal elements keep their order, even with `descending=True`. The arguments are those of `sort`.

    >>> nm.argsort(nm.asarray([30.0, 10.0, 20.0])).tolist()
    [1, 2, 0]
    """
    x = as_array(a)
    _check_options(x, kind, order)

    def positions(rows: Array) -> Array:
        return order_by(field_keys(rows, order), bool(descending))

    return along_rows(positions, x if x.ndim else ravel(x), axis)


class _SorterError(ValueError, IndexError):
    """An index in `sorter` is out of range. NumPy raises ValueError, but programs that were written
    for numetal's first release catch IndexError."""


def _in_order(table: Array, sorter: Array) -> Array:
    if sorter.shape != table.shape:
        raise ArgumentError(f"sorter has shape {sorter.shape}; it must have shape {table.shape}")
    if sorter.dtype.kind not in "biu":
        raise TypeError(f"sorter must hold integers, as argsort gives, not {sorter.dtype}")
    try:
        return take(table, sorter)
    except IndexError as error:
        raise _SorterError(f"sorter must be the table's argsort, but its {error}") from None


@public
@planned
def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> Array:
    """The index at which each of `v` would be inserted to keep the vector `a` sorted.

    `side="left"` goes before any equal elements, and "right" after them. The result is int64, in
    the shape of `v`. If `a` is not in ascending order, pass its `argsort` as `sorter`; that is
    checked, which waits for the device. An index out of range raises an error that is both a
    ValueError and an IndexError.

    >>> table = nm.asarray([1.0, 2.0, 2.0, 3.0])
    >>> nm.searchsorted(table, nm.asarray([2.0, 9.0])).tolist()
    [1, 4]
    """
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}")
    pair, right = exact_pair(a, v), side == "right"
    table, values = comparable_arrays(pair.left, pair.right)
    if table.ndim != 1:
        raise ValueError(f"searchsorted needs a 1-D sorted array, not one of shape {table.shape}")
    device, ties, goes_after = table.device, "BY_SIDE", None
    if (rest := pair.remainder) is not None:
        ties = "BY_VALUE" if pair.left_remainder is None else "BY_ELEMENT"
        after = rest <= 0 if right else rest < 0
        goes_after = memory.upload(device, after | np.isnan(rest) if ties == "BY_VALUE" else after)
    if sorter is not None:
        table, sorter = as_arrays(table, sorter)
        table = _in_order(table, sorter)
        goes_after = take(goes_after, sorter) if ties == "BY_ELEMENT" else goes_after
    if table.size == 0 or values.size == 0:
        return memory.as_scalar_if_0d(memory.zeros(device, values.shape, INT64))
    dtype = working_dtype(table, values)
    if dtype.kind == "f" and {table.dtype.kind, values.dtype.kind} == {"i", "u"}:
        # No dtype holds both uint64 and signed integers, so the values go to the table's.
        dtype, ties, limits = table.dtype, "BY_VALUE", np.iinfo(table.dtype)
        goes_after = values >= limits.min if right else values > limits.max
        values = values.clip(limits.min, limits.max)
    positions = search(converted(table, dtype), converted(values, dtype), right, ties, goes_after)
    return memory.as_scalar_if_0d(positions)

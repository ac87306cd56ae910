"""Partial sorts, which put only some elements in their sorted places."""

from typing import Any

import numpy as np

from numetal._algorithms.sort.partition import partition_rows
from numetal._arrays.array import Array
from numetal._core import planned
from numetal._expressions.operands import as_array
from numetal._functions.digits import keeps_digits
from numetal._functions.manipulation.shapes import ravel
from numetal._functions.ordering.keys import Order, require_fields
from numetal._functions.ordering.sorting import along_rows, argsort, sort
from numetal._registry import public
from numetal._runtime.host_data import plain_array


def _ranks(kth: Any, rows: Array) -> list[int]:
    """Distinct, ascending, and counted from the start."""
    given, length = plain_array(kth), rows.shape[1]
    if given.dtype.kind not in "iu":
        error = ValueError if given.dtype.kind == "b" else TypeError
        raise error(f"kth must be an integer or a sequence of integers, not {kth!r}")
    if given.ndim > 1:
        raise ValueError(f"kth must have at most one axis, not the shape {given.shape}")
    if rows.size == 0:
        return []
    ranks = np.ravel(given).tolist()
    for rank in ranks:
        if not -length <= rank < length:
            raise ValueError(f"kth={rank} is out of bounds for an axis of {length} elements")
    return sorted({rank % length for rank in ranks})


def _partition(
    x: Array, kth: Any, axis: int | None, kind: Any, order: Order, *, wants_positions: bool
) -> Array:
    np.empty(1).partition(0, kind=kind)
    require_fields(x, order)

    def of_rows(rows: Array) -> Array:
        ranks = _ranks(kth, rows)
        if rows.dtype.names:
            return (argsort if wants_positions else sort)(rows, order=order)
        return partition_rows(rows, ranks, wants_positions)

    return along_rows(of_rows, x, axis)


@public
@planned
def partition(
    a: Any, kth: Any, axis: int | None = -1, kind: str = "introselect", order: Order = None
) -> Array:
    """A copy with the element at index `kth` along `axis` where a sort would put it.

    None before it is greater, and none after it is less. Otherwise the order is unspecified: it is
    not NumPy's, and differs between devices. `kth` may be a sequence. It is read on the host, so an
    Array of indices waits for the device. `axis` and `order` are as for `sort`.

    >>> float(nm.partition(nm.asarray([9.0, 1.0, 7.0, 3.0]), 2)[2])
    7.0
    """
    return _partition(as_array(a), kth, axis, kind, order, wants_positions=False)


@public
@planned
@keeps_digits("a")
def argpartition(
    a: Any, kth: Any, axis: int | None = -1, kind: str = "introselect", order: Order = None
) -> Array:
    """The int64 indices that would partition the array about index `kth` along `axis`.

    So `argpartition(a, k)[:k]` finds the `k` least elements, in no particular order. The arguments
    are those of `partition`.
    """
    x = as_array(a)
    return _partition(x if x.ndim else ravel(x), kth, axis, kind, order, wants_positions=True)

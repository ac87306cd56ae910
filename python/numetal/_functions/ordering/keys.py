"""Ordering by several keys, such as the fields of records."""

from collections.abc import Iterator, Sequence

import numpy as np

from numetal._algorithms.gather import Pick, Selection, gather_selection
from numetal._algorithms.sort import argsort_rows
from numetal._arrays.array import Array
from numetal._arrays.dtypes import UINT32
from numetal._expressions.copies import contiguous
from numetal._expressions.operands import as_arrays
from numetal._runtime import memory

Order = str | list[str] | tuple[str, ...] | None


def require_fields(x: Array, order: Order) -> None:
    """Raises unless `order` is None, or names fields of `x`, each once."""
    if order is not None:
        np.empty(0, x.dtype).sort(order=order)


def field_keys(x: Array, order: Order = None) -> list[Array]:
    """Views of the numbers by which elements are compared, with the one that decides first."""
    if not x.dtype.names:
        return [x]
    first = [order] if isinstance(order, str) else [*(order or ())]
    names = first + [name for name in x.dtype.names if name not in first]
    return [
        memory.view(x, x.shape, x.strides, memory.offset(x) + offset, dtype)
        for dtype, offset in _numbers_in(x.dtype, names, 0)
    ]


def _numbers_in(
    record: np.dtype, names: Sequence[str], start: int
) -> Iterator[tuple[np.dtype, int]]:
    """The dtype and offset of each. NumPy compares text by character, and a subarray by byte."""
    assert record.fields
    for name in names:
        dtype, offset = record[name], start + record.fields[name][1]
        if dtype.names:
            yield from _numbers_in(dtype, dtype.names, offset)
        elif dtype.kind in "SUV":
            unit = UINT32 if dtype.kind == "U" else np.dtype(np.uint8)
            yield from ((unit, offset + at) for at in range(0, dtype.itemsize, unit.itemsize))
        else:
            yield dtype, offset


def arranged(rows: Array, positions: Array) -> Array:
    """Each row's elements at that row of `positions`, which are known to be in range."""
    return gather_selection(Selection(rows, rows.shape, (0, None), [Pick(1, positions)]))


def order_by(keys: Sequence[Array], descending: bool = False) -> Array:
    """The positions that sort the rows of some matrices: by the first, then on a tie by the next.
    Each sort is stable, so they are made from the last key to the first."""
    *others, last = keys
    positions = argsort_rows(as_arrays(contiguous(last))[0], descending)
    for key in reversed(others):
        positions = arranged(positions, argsort_rows(arranged(key, positions), descending))
    return positions

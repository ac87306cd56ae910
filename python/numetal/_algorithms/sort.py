"""Stable sorts of each row of a contiguous matrix, in NumPy's order.

A device that computes in the host's memory calls NumPy. On a GPU, a short row is sorted by counting
the elements that precede each one. A longer row gets a radix sort, with a pass for each byte of the
key from the lowest: count each tile's digits, scan the counts, and scatter the elements.
"""

from typing import Any

import numpy as np

from numetal._algorithms.providers import Providers, host_values
from numetal._algorithms.scan import running_sum
from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._arrays.dtypes import INT64, UINT32, info_of, require_numeric
from numetal._runtime import memory
from numetal._runtime.grids import FIRST, GROUP_SIZE, Grid, ceil_div, groups

# An estimate. Counting is quadratic, but is one launch, and a short row fills little of a tile.
_LONGEST_SHORT_ROW = 256
_DIGIT_BITS = 8
_DIGITS = 1 << _DIGIT_BITS
_ITEMS = 13  # Elements for each thread of a tile. This measured best on an H100.
_TILE = _ITEMS * GROUP_SIZE
_DIGIT_COST = 32  # An estimate for Grid.cost: an element and its position, read and written.


def order_settings(dtype: np.dtype) -> dict[str, Any]:
    """What order.metal needs to know of a dtype."""
    word = np.dtype(f"u{min(dtype.itemsize, 4)}")
    return {"KIND": info_of(dtype).sort_key, "Word": word, "WORDS": dtype.itemsize // word.itemsize}


def sort_rows(x: Array, descending: bool) -> Array:
    """The sorted rows."""
    require_numeric(x.dtype)
    return (
        _SORT.run(x.device, x, descending) if x.size else memory.empty(x.device, x.shape, x.dtype)
    )


def argsort_rows(x: Array, descending: bool) -> Array:
    """The positions that sort each row."""
    require_numeric(x.dtype)
    return (
        _ARGSORT.run(x.device, x, descending) if x.size else memory.empty(x.device, x.shape, INT64)
    )


def _argsort_by_host(x: Array, descending: bool) -> Array:
    positions = memory.empty(x.device, x.shape, INT64)
    values, target = host_values(x), memory.host_view(positions, True)
    if descending:
        backwards = np.argsort(values[:, ::-1], kind="stable")[:, ::-1]
        np.subtract(x.shape[1] - 1, backwards, out=target)
    else:
        target[...] = np.argsort(values, kind="stable")
    return positions


def _sort_by_host(x: Array, descending: bool) -> Array:
    ordered = memory.empty(x.device, x.shape, x.dtype)
    values, result = host_values(x), memory.host_view(ordered, True)
    if descending:
        values, result = values[:, ::-1], result[:, ::-1]
    result[...] = values
    result.sort(kind="stable" if values.dtype.kind == "c" or values.itemsize < 4 else None)
    if values.dtype.kind == "f" and values.itemsize >= 4:
        # The unstable sort is several times faster. It differs only in the order of zeros of
        # either sign, and of NaNs, so put those back in their original order.
        if _may_have_reordered_zeros(values, result):
            result[result == 0] = values[values == 0]
        if np.isnan(result[:, -1]).any():
            result[np.isnan(result)] = values[np.isnan(values)]
    return ordered


def _may_have_reordered_zeros(values: np.ndarray, ordered: np.ndarray) -> bool:
    if len(ordered) == 1:
        second = ordered[0].searchsorted(values.dtype.type(0)) + 1
        if second >= ordered.size or ordered[0, second] != 0:
            return False
    bits = values.view(f"i{values.itemsize}")
    return bool(bits.min() == np.iinfo(bits.dtype).min)  # Those of -0.0.


def _sort_by_msl(x: Array, descending: bool) -> Array:
    result = memory.empty(x.device, x.shape, x.dtype)
    _sort_on_device(x, result, None, descending)
    return result


def _argsort_by_msl(x: Array, descending: bool) -> Array:
    positions = memory.empty(x.device, x.shape, INT64)
    _sort_on_device(x, memory.empty(x.device, x.shape, x.dtype), positions, descending)
    return positions


def _sort_on_device(x: Array, result: Array, positions: Array | None, descending: bool) -> None:
    length = x.shape[1]
    if length >= 2**32:
        raise ValueError(f"cannot sort along an axis of {length} elements; the limit is 2**32 - 1")
    templates = Templates.reaching(x.device, 2 * x.size)
    if length > _LONGEST_SHORT_ROW:
        _radix_sort(templates, x, result, positions, descending)
        return
    kernel = templates.kernel("sort/sort_short.metal", "sort_short", **order_settings(x.dtype))
    layout = templates.pack((FIRST, length, descending, positions is not None))
    if positions is None:
        positions = memory.empty(x.device, (1,), INT64)
    grid = Grid(x.size, length + 2 * x.itemsize, group_size=None)
    kernel.launch(grid, [x], [result, positions], [layout])


def _radix_sort(
    templates: Templates, x: Array, result: Array, positions: Array | None, descending: bool
) -> None:
    device, (rows, length), passes = x.device, x.shape, x.itemsize
    settings = {
        "DIGITS": _DIGITS,
        "ITEMS": _ITEMS,
        "POSITIONS": positions is not None,
        **order_settings(x.dtype),
    }
    count = templates.kernel("sort/sort_radix.metal", "count_digits", **settings)
    scatter = templates.kernel("sort/sort_radix.metal", "scatter_digits", **settings)
    tiles = ceil_div(length, _TILE)
    grid = groups(rows * tiles, _TILE * _DIGIT_COST)

    counts = memory.empty(device, (rows, tiles, _DIGITS), UINT32)
    # The passes alternate between two buffers, and the last one writes the result.
    targets = [result, memory.empty(device, x.shape, x.dtype) if passes > 1 else result]
    numbers = [] if positions is None else [memory.empty(device, x.shape, UINT32) for _ in range(2)]
    flip = _DIGITS - 1 if descending else 0
    for number, remaining in enumerate(reversed(range(passes))):
        target = targets[remaining % 2]
        layout = templates.pack(
            (FIRST, length, tiles, _DIGIT_BITS * number, flip, number == 0, remaining == 0)
        )
        count.launch(grid, [x], [counts], [layout])
        totals = running_sum(counts) if tiles > 1 else counts
        inputs, outputs = [x, totals], [target]
        if positions is not None:
            inputs.append(numbers[0])
            outputs.append(numbers[1] if remaining else positions)
        scatter.launch(grid, inputs, outputs, [layout])
        x = target
        numbers.reverse()


_SORT = Providers(host=_sort_by_host, msl=_sort_by_msl)
_ARGSORT = Providers(host=_argsort_by_host, msl=_argsort_by_msl)

"""Running sums and products. Chunks are reduced, their totals scanned, and then the chunks."""

import math
from dataclasses import replace
from typing import Any

from numetal._algorithms.folds import Fold
from numetal._algorithms.reduce import reduce
from numetal._algorithms.templates import FIRST, Templates, ceil_div, full_load
from numetal._arrays.array import Array
from numetal._core import planned
from numetal._expressions.operands import as_arrays, lazy
from numetal._functions.axes import as_axis
from numetal._functions.creation.arrays import ascontiguousarray
from numetal._functions.manipulation.shapes import ravel, reshape
from numetal._functions.statistics.widening import deliver_total
from numetal._runtime import memory
from numetal._runtime.builtin import GROUP_SIZE, groups, runs
from numetal._runtime.device import Device, cost_limit, traits_of

__all__ = ["cumprod", "cumsum", "cumulative_prod", "cumulative_sum"]

_PACKS, _PACK_LANES = 4, 4  # As in scan.metal.
_TILE = _PACKS * _PACK_LANES * GROUP_SIZE
_SHORTEST_TILED_LINE = 512
_SERIAL_COLUMNS = 1024


def _carries(x: Array, fold: Fold, chunk_size: int) -> Array:
    """For each chunk but the first, the fold of all before it."""
    rows, length, columns = x.shape
    chunks = ceil_div(length, chunk_size)
    if chunks == 1:
        return memory.empty(x.device, (1,), fold.total)
    step = columns * x.itemsize
    strides = (length * step, chunk_size * step, step, x.itemsize)
    leading = memory.view(x, (rows, chunks - 1, chunk_size, columns), strides)
    totals = reduce(lazy(leading), replace(fold, result=fold.total), (2,))
    return _scan(totals, replace(fold, value=fold.total, result=fold.total), lead=0)


def _chunk_size(device: Device, lines: int, length: int, width: int, cost: int) -> int:
    """The chunks that give a device enough threads, when each scans `width` lines."""
    if traits_of(device).serial_threads:
        return length if lines >= full_load(device) * width else max(32768 // width, 256)
    threads = full_load(device) * GROUP_SIZE
    # Short enough that one batch has work for all the threads.
    longest = cost_limit(device) // (threads * cost)
    return max(min(ceil_div(length, ceil_div(threads, lines)), longest), 64)


def _scan(x: Array, fold: Fold, lead: int) -> Array:
    """Scan the middle axis of a contiguous 3-D array, leaving `lead` places before each line."""
    device, (rows, length, columns) = x.device, x.shape
    result = memory.empty(device, (rows, lead + length, columns), fold.result)
    if x.size == 0:
        return result
    serial = traits_of(device).serial_threads
    templates = Templates.reaching(device, result.size)
    tiled = not serial and columns == 1 and length >= _SHORTEST_TILED_LINE
    lanes = _SERIAL_COLUMNS if serial and columns > 1 else 1
    cost = x.itemsize + result.itemsize
    chunk_size = (
        _TILE if tiled else _chunk_size(device, rows * columns, length, min(lanes, columns), cost)
    )
    chunks = ceil_div(length, chunk_size)
    starts = (memory.offset(x) // x.itemsize, lead, length if rows > 1 else 0)
    aligned = not any(start % _PACK_LANES for start in starts)
    layout = templates.pack(
        (
            FIRST,
            rows,
            length,
            columns,
            chunks,
            chunk_size,
            lead * columns,
            (lead + length) * columns,
            aligned,
        )
    )
    kernel = templates.kernel(
        "scan/scan.metal",
        "scan_tiles" if tiled else "scan_lines",
        Input=x.dtype,
        Value=fold.value,
        FOLD=fold.msl,
        LANES=lanes,
    )
    if tiled:
        grid = groups(rows * chunks, _TILE * cost)
    else:
        threads = rows * chunks * ceil_div(columns, lanes)
        grid = runs(device, threads, min(chunk_size, length) * lanes * cost)
    kernel.launch(grid, [x, _carries(x, fold, chunk_size)], [result], [layout])
    return result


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
        result = _scan(lines, fold, lead=int(include_initial))
        if include_initial:
            result[:, :1] = name == "Product"
        return reshape(result, (*before, result.shape[1], *after))

    return deliver_total(name, x.dtype, dtype, out, compute)


@planned
def cumulative_sum(
    x: Any,
    /,
    *,
    axis: int | None = None,
    dtype: Any = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """The running sum along `axis`, after a zero if `include_initial`. Its dtype is `sum`'s."""
    return _cumulative("Sum", x, axis, dtype, out, include_initial)


@planned
def cumulative_prod(
    x: Any,
    /,
    *,
    axis: int | None = None,
    dtype: Any = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """The running product along `axis`, after a one if `include_initial`."""
    return _cumulative("Product", x, axis, dtype, out, include_initial)


@planned
def cumsum(
    x: Any, /, axis: int | None = None, dtype: Any = None, out: Array | None = None
) -> Array:
    """As `cumulative_sum`, but of the flattened array if there is no `axis`."""
    return cumulative_sum(ravel(x) if axis is None else x, axis=axis, dtype=dtype, out=out)


@planned
def cumprod(
    x: Any, /, axis: int | None = None, dtype: Any = None, out: Array | None = None
) -> Array:
    """As `cumulative_prod`, but of the flattened array if there is no `axis`."""
    return cumulative_prod(ravel(x) if axis is None else x, axis=axis, dtype=dtype, out=out)

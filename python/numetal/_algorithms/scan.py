"""Inclusive scans, such as `cumsum`. See scan.metal.

Each line is cut into chunks. A reduction totals each chunk, a smaller scan of the totals gives the
carry into each chunk, and then all chunks are scanned at once. That reads the data twice, but no
threadgroup waits for another, which Metal does not promise to allow.
"""

from dataclasses import replace

from numetal._algorithms.folds import Fold
from numetal._algorithms.reduce import reduce
from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._expressions.dialects import slowdown
from numetal._expressions.operands import lazy
from numetal._runtime import memory
from numetal._runtime.device import Device, cost_limit, traits_of
from numetal._runtime.grids import FIRST, GROUP_SIZE, ceil_div, full_load, groups, runs

# These sizes are estimates, except where a measurement is given.
# On a GPU, one group scans a tile. Each of its threads holds _PACKS vectors of _PACK_LANES elements
# in registers.
_PACKS, _PACK_LANES = 4, 4
_TILE = _PACKS * _PACK_LANES * GROUP_SIZE
_STEP_COST = 2  # For Grid.cost. It is lost in the memory's traffic, unless it is done in software.
# A shorter line leaves too much of a tile empty. On an H100, a thread for each line was as fast as
# tiles for lines of 128, and half as fast for lines of 256.
_SHORTEST_TILED_LINE = 192
_SERIAL_COLUMNS = 1024  # Columns that a CPU thread scans side by side, which vectorises.
# Shorter chunks give more threads, but more carries to compute. These are the least lengths, and on
# a CPU also the least elements of a chunk over all of its columns.
_SHORTEST_GPU_CHUNK, _SHORTEST_SERIAL_CHUNK, _SERIAL_CHUNK_ELEMENTS = 64, 256, 32768
# A CPU thread scans this many in under 0.1 ms, and chunks would take two more kernels to compile.
_MOST_UNCHUNKED = 1 << 16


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
    return scan(totals, replace(fold, value=fold.total, result=fold.total), lead=0)


def _chunk_size(device: Device, lines: int, length: int, width: int, cost: int) -> int:
    """A chunk length that gives the device enough threads, when each scans `width` lines."""
    if traits_of(device).serial_threads:
        if lines >= full_load(device) * width or lines * length <= _MOST_UNCHUNKED:
            return length
        return max(_SERIAL_CHUNK_ELEMENTS // width, _SHORTEST_SERIAL_CHUNK)
    threads = full_load(device) * GROUP_SIZE
    # A chunk for each of the threads must fit within one batch's cost limit.
    longest = cost_limit(device) // (threads * cost)
    return max(min(ceil_div(length, ceil_div(threads, lines)), longest), _SHORTEST_GPU_CHUNK)


def scan(x: Array, fold: Fold, lead: int) -> Array:
    """Scan the middle axis of a contiguous 3-D array, leaving `lead` places before each line."""
    device, (rows, length, columns) = x.device, x.shape
    result = memory.empty(device, (rows, lead + length, columns), fold.result)
    if x.size == 0:
        return result
    serial = traits_of(device).serial_threads
    templates = Templates.reaching(device, result.size)
    tiled = not serial and columns == 1 and length >= _SHORTEST_TILED_LINE
    lanes = _SERIAL_COLUMNS if serial and columns > 1 else 1
    cost = x.itemsize + result.itemsize + _STEP_COST * (slowdown(fold.msl, device) - 1)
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
        fold.source,
        Input=x.dtype,
        Total=fold.total,
        Value=fold.value,
        FOLD=fold.msl,
        LANES=lanes,
        PACKS=_PACKS,
        PACK_LANES=_PACK_LANES,
    )
    if tiled:
        grid = groups(rows * chunks, _TILE * cost)
    else:
        threads = rows * chunks * ceil_div(columns, lanes)
        grid = runs(device, threads, min(chunk_size, length) * lanes * cost)
    kernel.launch(grid, [x, _carries(x, fold, chunk_size)], [result], [layout])
    return result

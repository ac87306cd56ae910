"""Sorts by our own kernels.

A short row is sorted by counting the elements that precede each one. A longer row gets a radix
sort, with a pass for each byte of the key from the lowest. If the row fits in a tile, one group
makes every pass. Otherwise a pass counts each tile's digits, totals the counts, and scatters.
"""

from numetal._algorithms.sort.keys import order_settings
from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._arrays.dtypes import INT64, UINT32
from numetal._runtime import memory
from numetal._runtime.grids import FIRST, GROUP_SIZE, Grid, ceil_div, full_load, groups

# Counting is quadratic, and on an H100 wins up to the first length. Its kernel is small and has no
# barriers, so it also takes longer rows if there is little to do. Those two limits are estimates.
_LONGEST_SHORT_ROW, _LONGEST_OF_FEW_ROWS, _FEW_COMPARISONS = 24, 256, 2**24
_DIGIT_BITS = 8
_DIGITS = 1 << _DIGIT_BITS
# Elements for each thread of a tile, and of a long row's tile if they are wider than a word. These
# measured best on an H100.
_ITEMS, _WIDE_ITEMS = 17, 13
_TILE = _ITEMS * GROUP_SIZE
_MOST_CHUNK_TILES = 16  # An estimate of what is not too much work for one group.
_STRIP = 8  # Digits whose counts one group totals. They make up a 32-byte load.
_DIGIT_COST = 32  # An estimate for Grid.cost: an element and its position, read and written.


def sort(x: Array, descending: bool) -> Array:
    result = memory.empty(x.device, x.shape, x.dtype)
    _sort_into(result, x, descending, wants_positions=False)
    return result


def argsort(x: Array, descending: bool) -> Array:
    result = memory.empty(x.device, x.shape, INT64)
    _sort_into(result, x, descending, wants_positions=True)
    return result


def _sort_into(result: Array, x: Array, descending: bool, wants_positions: bool) -> None:
    length = x.shape[1]
    if length >= 2**32:
        raise ValueError(f"cannot sort along an axis of {length} elements; the limit is 2**32 - 1")
    templates = Templates.reaching(x.device, 2 * x.size)
    flip = -1 if descending else 0
    rows_per_tile = _TILE // length
    if not rows_per_tile:
        _sort_long_rows(templates, result, x, flip, wants_positions)
        return
    settings = order_settings(x.dtype)
    are_few = x.size * length <= _FEW_COMPARISONS
    if length <= (_LONGEST_OF_FEW_ROWS if are_few else _LONGEST_SHORT_ROW):
        kernel = templates.kernel("sort/sort_short.metal", "sort_short", **settings)
        layout = templates.pack((FIRST, length, descending, wants_positions))
        grid = Grid(x.size, length + 2 * x.itemsize, group_size=None)
    else:
        settings["ITEMS"] = _ITEMS
        kernel = templates.kernel("sort/sort_medium.metal", "sort_medium", **settings)
        layout = templates.pack((FIRST, x.size, length, rows_per_tile, flip, wants_positions))
        cost = _TILE * _DIGIT_COST * x.itemsize
        grid = groups(ceil_div(len(x), rows_per_tile), cost)
    # One kernel serves both sort and argsort, and leaves the other's output alone.
    unused = memory.empty(x.device, (1,), x.dtype if wants_positions else INT64)
    kernel.launch(grid, [x], [unused, result] if wants_positions else [result, unused], [layout])


def _sort_long_rows(
    templates: Templates, result: Array, x: Array, flip: int, wants_positions: bool
) -> None:
    device, (rows, length), passes = x.device, x.shape, x.itemsize
    items = _WIDE_ITEMS if x.itemsize > UINT32.itemsize else _ITEMS
    settings = {
        "DIGITS": _DIGITS,
        "ITEMS": items,
        "STRIP": _STRIP,
        "POSITIONS": wants_positions,
        **order_settings(x.dtype),
    }
    count, total, scatter = (
        templates.kernel("sort/sort_radix.metal", name, **settings)
        for name in ("count_digits", "total_chunks", "scatter_digits")
    )
    tile = items * GROUP_SIZE
    tiles = ceil_div(length, tile)
    chunk_tiles = min(ceil_div(rows * tiles, full_load(device)), _MOST_CHUNK_TILES, tiles)
    chunks = ceil_div(tiles, chunk_tiles)
    counts = memory.empty(device, (rows, tiles, _DIGITS), UINT32)
    carries = memory.empty(device, (rows, chunks + 1, _DIGITS), UINT32)

    # The passes alternate between two buffers, and the last one writes the first of them.
    ordered = memory.empty(device, x.shape, x.dtype) if wants_positions else result
    targets = [ordered, memory.empty(device, x.shape, x.dtype) if passes > 1 else ordered]
    numbers = [memory.empty(device, x.shape, UINT32) for _ in range(2 * wants_positions)]
    for number, remaining in enumerate(reversed(range(passes))):
        target, shift = targets[remaining % 2], _DIGIT_BITS * number
        layout = templates.pack(
            (FIRST, length, tiles, chunks, chunk_tiles, shift, flip, number == 0, remaining == 0)
        )
        grid = groups(rows * chunks, chunk_tiles * tile * x.itemsize)
        count.launch(grid, [x], [counts, carries], [layout])
        if chunks > 1:
            grid = groups(rows * _DIGITS // _STRIP, 3 * chunks * _STRIP * carries.itemsize)
            total.launch(grid, [], [carries], [layout])
        inputs, outputs = [x, counts, carries], [target]
        if wants_positions:
            inputs.append(numbers[0])
            outputs.append(numbers[1] if remaining else result)
        scatter.launch(groups(rows * tiles, tile * _DIGIT_COST), inputs, outputs, [layout])
        x = target
        numbers.reverse()

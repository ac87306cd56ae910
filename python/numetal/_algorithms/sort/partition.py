"""Puts the elements of a few ranks of each row in their sorted places. See partition.metal."""

from collections.abc import Sequence

from numetal._algorithms.folds import arithmetic
from numetal._algorithms.providers import Providers
from numetal._algorithms.scan import scan
from numetal._algorithms.sort import argsort_rows, host, sort_rows
from numetal._algorithms.sort.keys import order_settings
from numetal._algorithms.sort.select import is_worth_selecting, select_rows
from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._arrays.dtypes import INT64, UINT32, require_numeric
from numetal._runtime import memory
from numetal._runtime.grids import FIRST, GROUP_SIZE, ceil_div, full_load, groups

_BANDS = 16
_MOST_RANKS = _BANDS // 2 - 1
_ITEMS = 17  # For each thread of a tile, as in a sort.
_TILE = _ITEMS * GROUP_SIZE
_SHORTEST_ROW = 2048  # On an H200, sorting rows of this length took only a seventh longer.
_MOST_CHUNK_TILES = 16  # An estimate of what is not too much work for one group.
# NumPy partitions values three times as fast as positions. For 2**24 float32 on two cores, finding
# the pivot and then comparing with it took two thirds of the time. This threshold is an estimate.
_LONG_VECTOR = 2**20
_BAND_COST = 32  # An estimate for Grid.cost: an element or its position, read and written.


def partition_rows(x: Array, ranks: Sequence[int], wants_positions: bool) -> Array:
    """The rows of a contiguous matrix, or the positions that arrange them, with no greater element
    before any of `ranks` and no lesser one after it. The ranks are distinct, and ascend."""
    require_numeric(x.dtype)
    if x.size == 0 or not ranks:
        return _by_sorting(x, wants_positions)
    return _PARTITION.run(x.device, x, ranks, wants_positions)


def _by_sorting(x: Array, wants_positions: bool) -> Array:
    return (argsort_rows if wants_positions else sort_rows)(x, False)


def _by_host(x: Array, ranks: Sequence[int], wants_positions: bool) -> Array:
    # NumPy uses vector instructions for one rank only, and positions cannot be found by turns.
    if len(ranks) > (1 if wants_positions else host.MOST_PARTITIONS):
        return _by_sorting(x, wants_positions)
    if wants_positions and len(x) == 1 and x.size >= _LONG_VECTOR and x.dtype.kind in "iuf":
        pivot = host.partition(x, ranks)[0, ranks[0]]
        if pivot == pivot:
            return _positions_around(x, pivot)
    return (host.argpartition if wants_positions else host.partition)(x, ranks)


def _positions_around(x: Array, pivot: Array) -> Array:
    """Those of one row's elements that are less than the pivot, equal to it, and neither."""
    positions, row, start = memory.empty(x.device, x.shape, INT64), x[0], 0
    for band in (row < pivot, row == pivot, ~(row <= pivot)):
        (found,) = band.nonzero()
        positions[0, start : start + found.size] = found
        start += found.size
    return positions


def _by_msl(x: Array, ranks: Sequence[int], wants_positions: bool) -> Array:
    device, (rows, length) = x.device, x.shape
    if length < _SHORTEST_ROW or len(ranks) > _MOST_RANKS or not is_worth_selecting(x, len(ranks)):
        return _by_sorting(x, wants_positions)
    pivots = select_rows(x, ranks)
    tiles = ceil_div(length, _TILE)
    chunk_size = _TILE * min(ceil_div(rows * tiles, full_load(device)), _MOST_CHUNK_TILES, tiles)
    chunks = ceil_div(length, chunk_size)
    templates = Templates.reaching(device, 2 * x.size)
    settings = order_settings(x.dtype)
    settings |= {"BANDS": _BANDS, "ITEMS": _ITEMS, "POSITIONS": wants_positions}
    count, distribute = (
        templates.kernel("sort/partition.metal", name, **settings)
        for name in ("count_bands", "distribute_bands")
    )
    layout = templates.pack((FIRST, length, chunks, chunk_size, len(ranks)))
    counts = memory.empty(device, (rows, _BANDS * chunks, 1), UINT32)
    grid = groups(rows * chunks, chunk_size * (x.itemsize + len(ranks)))
    count.launch(grid, [x, pivots], [counts], [layout])
    totals = scan(counts, arithmetic("Sum", UINT32, UINT32), lead=0)
    result = memory.empty(device, x.shape, INT64 if wants_positions else x.dtype)
    grid = groups(rows * chunks, chunk_size * _BAND_COST)
    distribute.launch(grid, [x, pivots, totals], [result], [layout])
    return result


_PARTITION = Providers(host=_by_host, msl=_by_msl)

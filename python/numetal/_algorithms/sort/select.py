"""The elements that a sort would put at a few ranks of each row. See select.metal."""

from collections.abc import Sequence

from numetal._algorithms.providers import Providers
from numetal._algorithms.sort import host
from numetal._algorithms.sort.keys import order_settings
from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._arrays.dtypes import UINT32
from numetal._runtime import memory
from numetal._runtime.grids import FIRST, ceil_div, full_load, groups

_MOST_RANKS = 16  # Their tallies take half of a group's memory.
_SHORTEST_ROW = 1024  # Shorter rows sort faster, as measured on an H200 and with NumPy.
_DIGITS = 256
_ITEMS = 8  # The loads that a thread has in flight. On an H200, 4 is slower and 16 no faster.
# Estimates. A shorter chunk would spend its time on the tallies, and a longer one is too much work
# for one group.
_SHORTEST_CHUNK, _LONGEST_CHUNK = 2**14, 2**16


def is_worth_selecting(x: Array, ranks: int) -> bool:
    """Whether `select_rows` takes this many ranks of the matrix, and is faster than a sort."""
    is_real, length = x.dtype.kind in "iuf", x.shape[1]
    return is_real and x.size > 0 and _SHORTEST_ROW <= length < 2**32 and 0 < ranks <= _MOST_RANKS


def select_rows(x: Array, ranks: Sequence[int]) -> Array:
    """`sort(x)[:, ranks]` of a contiguous matrix, for distinct ranks in ascending order.

    As with NumPy's `partition`, a zero or a NaN may be any of those in its row.
    """
    return _SELECT.run(x.device, x, ranks)


def _select_by_msl(x: Array, ranks: Sequence[int]) -> Array:
    device, (rows, length), passes = x.device, x.shape, x.itemsize
    chunk_size = min(max(ceil_div(x.size, full_load(device)), _SHORTEST_CHUNK), _LONGEST_CHUNK)
    chunks = ceil_div(length, chunk_size)
    templates = Templates.reaching(device, 2 * x.size)
    kernel = templates.kernel(
        "sort/select.metal",
        "select_ranks",
        TARGETS=_MOST_RANKS,
        ITEMS=_ITEMS,
        **order_settings(x.dtype),
    )
    results = memory.empty(device, (rows, len(ranks)), x.dtype)
    padded = [*ranks, *[0] * (_MOST_RANKS - len(ranks))]

    def launch(totals: Array, chunks: int, passes_made: int, visits: int) -> None:
        layout = templates.pack(
            (FIRST, length, chunks, chunk_size, passes_made, len(ranks), *padded)
        )
        cost = visits * (x.itemsize + len(ranks)) + passes * len(ranks) * _DIGITS * UINT32.itemsize
        kernel.launch(groups(rows * chunks, cost), [x], [totals, results], [layout])

    if chunks == 1:
        launch(memory.empty(device, (1,), UINT32), 1, 0, passes * length)
        return results
    totals = memory.zeros(device, (rows, passes, len(ranks), _DIGITS), UINT32)
    for number in range(passes):
        launch(totals, chunks, number, chunk_size)
    launch(totals, 1, passes, 0)
    return results


_SELECT = Providers(host=host.select, msl=_select_by_msl)

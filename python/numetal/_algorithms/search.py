"""Binary searches of a sorted vector. See search.metal."""

from numetal._algorithms.sort.keys import order_settings
from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._arrays.dtypes import INT64
from numetal._expressions.copies import contiguous
from numetal._runtime import memory
from numetal._runtime.grids import FIRST, Grid

_PROBE_COST = 32  # An estimate for Grid.cost: every second probe fetches a 64-byte cache line.


def search(table: Array, values: Array, right: bool, ties: str, goes_after: Array | None) -> Array:
    """Where each value would go in the table. They have one dtype, and neither is empty.

    `ties` says what decides whether a value goes after an element that it equals. With "BY_SIDE",
    `right` does. Otherwise `goes_after` does, with a flag for each value ("BY_VALUE") or for each
    element of the table ("BY_ELEMENT").
    """
    templates = Templates.reaching(table.device, table.size)
    settings = order_settings(table.dtype)
    kernel = templates.kernel("search/search.metal", "search_sorted", TIES=ties, **settings)
    positions = memory.empty(table.device, values.shape, INT64)
    operands = [
        contiguous(table),
        contiguous(values),
        *([] if goes_after is None else [goes_after]),
    ]
    layout = templates.pack((FIRST, table.size, right))
    grid = Grid(values.size, _PROBE_COST * table.size.bit_length(), group_size=None)
    kernel.launch(grid, operands, [positions], [layout])
    return positions

"""Stable sorts of each row of a contiguous matrix, in NumPy's order."""

from numetal._algorithms.providers import Providers
from numetal._algorithms.sort import host, radix
from numetal._arrays.array import Array
from numetal._arrays.dtypes import INT64, require_numeric
from numetal._runtime import memory

_SORT = Providers(host=host.sort, msl=radix.sort)
_ARGSORT = Providers(host=host.argsort, msl=radix.argsort)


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

"""Where an array is not zero. The result's size depends on the data, so these calls wait."""

from typing import Any

from numetal._algorithms.templates import FIRST, Templates, ceil_div
from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, INT64
from numetal._arrays.strides import Shape
from numetal._expressions.assignment import converted
from numetal._expressions.operands import as_array
from numetal._functions.creation.arrays import ascontiguousarray
from numetal._functions.statistics.scans import cumulative_sum
from numetal._runtime import memory
from numetal._runtime.builtin import runs
from numetal._runtime.device import traits_of

__all__ = ["argwhere", "flatnonzero", "nonzero"]

_MOST_AXES = 64


def _positions(x: Array, shape: Shape) -> Array:
    """A row for each axis of `shape`, and a column for each element of `x` that is not zero."""
    device = x.device
    if x.size == 0:
        return memory.empty(device, (len(shape), 0), INT64)
    mask = ascontiguousarray(converted(x, BOOL))
    templates = Templates.reaching(device, x.size * len(shape))
    run_size = 32768 if traits_of(device).serial_threads else 32
    count = ceil_div(x.size, run_size)
    extents = shape + (1,) * (_MOST_AXES - len(shape))

    def launch(name: str, found: int, inputs: list[Array], output: Array) -> None:
        layout = templates.pack((FIRST, x.size, run_size, found, len(shape), *extents))
        grid = runs(device, count, run_size * (1 + (INT64.itemsize * len(shape) if found else 0)))
        templates.kernel("compact/compact.metal", name).launch(grid, inputs, [output], [layout])

    counts = memory.empty(device, (count,), templates.index)
    launch("count_runs", 0, [mask], counts)
    ends = cumulative_sum(counts, dtype=counts.dtype)
    found = int(ends[-1])
    positions = memory.empty(device, (len(shape), found), INT64)
    if found:
        launch("list_positions", found, [mask, ends], positions)
    return positions


def nonzero(x: Any, /) -> tuple[Array, ...]:
    """For each axis, the indices of the elements that are not zero, in C order."""
    x = as_array(x)
    if x.ndim == 0:
        raise ValueError("nonzero needs at least one axis; use flatnonzero for a 0-d array")
    positions = _positions(x, x.shape)
    return tuple(positions[axis] for axis in range(x.ndim))


def flatnonzero(x: Any, /) -> Array:
    """The indices of the elements that are not zero, in the flattened array."""
    x = as_array(x)
    return _positions(x, (x.size,))[0]


def argwhere(x: Any, /) -> Array:
    """A row of indices for each element that is not zero."""
    x = as_array(x)
    return _positions(x, x.shape or (1,))[: x.ndim].T

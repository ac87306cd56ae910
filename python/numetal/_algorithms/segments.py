"""Applies a formula to the elements of segments one after another. See segments.metal."""

from typing import NamedTuple

import numpy as np

from numetal import _core
from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._expressions.codegen import element_function
from numetal._expressions.copies import converted, without_views
from numetal._expressions.nodes import Position, cast
from numetal._expressions.operands import Operand
from numetal._expressions.promotion import apply
from numetal._runtime.device import Device, cost_limit, traits_of
from numetal._runtime.grids import FIRST, GROUP_SIZE, Grid, full_load, runs

# For Grid.cost: a load, a store and a formula. An estimate, which allows 1024 steps in a launch.
_STEP_COST = 32
# Bounds on a launch's steps, both untuned. Fewer would be mostly overhead, and more would keep a
# device that has no watchdog from seeing an interrupt.
_FEWEST_STEPS, _MOST_STEPS = 64, 2**20


class Segments(NamedTuple):
    """Work along the middle axis of contiguous 3-D arrays: total = name(total, value).

    A function of one operand has no `values`, and nor has one whose second is in `scalars`.
    """

    name: str
    totals: Array
    values: Array | None
    scalars: tuple[Operand, ...] = ()
    running: bool = False  # Whether `totals` has the values' shape, and keeps every step.


def _steps_per_launch(device: Device, columns: int) -> int:
    if traits_of(device).serial_threads:
        # Few enough that the next column finds the same cache lines at hand.
        return max(_MOST_STEPS // columns, _FEWEST_STEPS)
    steps = cost_limit(device) // (full_load(device) * GROUP_SIZE * _STEP_COST)
    return min(max(steps, _FEWEST_STEPS), _MOST_STEPS)


def _grid(device: Device, threads: int, steps: int) -> Grid:
    """A few threads take as long as a full load of them would, so they are charged for one."""
    cost = steps * _STEP_COST
    full = full_load(device) * GROUP_SIZE
    if threads >= full:
        return Grid(threads, cost, group_size=None)
    return runs(device, threads, max(cost, min(cost * full, cost_limit(device)) // threads))


def _parameter(dtype: np.dtype) -> Position:
    """An operand that reads no array, and so is a bare parameter of the element function."""
    return Position((), (), 0, dtype)


def advance(work: Segments, table: Array, start: int, stop: int) -> None:
    """Take each segment's steps from `start` to `stop`, in launches that the watchdog spares.

    `table` has a column for each segment: where it begins, its length, and its slot in the totals.
    """
    totals, device = work.totals, work.totals.device
    values = [] if work.values is None else [without_views(work.values)]
    operands = [_parameter(array.dtype) for array in (totals, *values)]
    source, scalars = element_function(
        cast(apply(work.name, *operands, *work.scalars), totals.dtype)
    )
    templates = Templates.reaching(device, stop, *(a.size for a in (table, totals, *values)))
    kernel = templates.kernel(
        "scan/segments.metal",
        "fold_segments",
        source,
        Total=totals.dtype,
        RUNNING=work.running,
        HAS_VALUES=bool(values),
        Value=(values[0] if values else totals).dtype,
    )
    inputs = [converted(table, templates.index), *values]
    (rows, slots, columns), count = totals.shape, table.shape[1]
    length = values[0].shape[1] if values else 0
    most = _steps_per_launch(device, columns)
    for first in range(start, stop, most):
        last = min(first + most, stop)
        layout = templates.pack((FIRST, length, columns, count, slots, first, last))
        grid = _grid(device, rows * count * columns, last - first)
        kernel.launch(grid, inputs, [totals], [layout, _core.Packed(scalars)])

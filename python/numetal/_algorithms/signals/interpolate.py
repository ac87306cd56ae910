"""Linear interpolation in a table. See interpolate.metal."""

import numpy as np

from numetal import _core
from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._arrays.dtypes import msl_type
from numetal._expressions.copies import contiguous
from numetal._expressions.dialects import slowdown
from numetal._runtime import memory
from numetal._runtime.device import traits_of
from numetal._runtime.grids import FIRST, ceil_div, runs

# Estimates. A CPU's thread takes a run of points in batches, so that each search can start where
# the last one ended.
_SERIAL_RUN, _SERIAL_LANES = 4096, 16
# For Grid.cost: every second probe fetches a cache line, and a line's arithmetic takes a few steps.
_PROBE_COST, _LINE_COST = 32, 16


def interpolate(
    points: Array,
    knots: Array,
    values: Array,
    left: complex | None,
    right: complex | None,
    dtype: np.dtype,
) -> Array:
    """It computes in the dtypes of `knots` and `values`, which have one precision. `left` and
    `right` are the results outside the knots, or None for the nearest value."""
    device = points.device
    results = memory.empty(device, points.shape, dtype)
    if points.size == 0:
        return results
    run, lanes = (_SERIAL_RUN, _SERIAL_LANES) if traits_of(device).serial_threads else (1, 1)
    templates = Templates.reaching(device, points.size + run, 2 * knots.size)
    kernel = templates.kernel(
        "signals/interpolate.metal",
        "interpolate",
        Point=points.dtype,
        Real=knots.dtype,
        Value=values.dtype,
        Result=dtype,
        RUN=run,
        LANES=lanes,
    )
    layout = templates.pack((FIRST, points.size, knots.size, left is not None, right is not None))
    with np.errstate(over="ignore"):
        outside = np.array([0 if end is None else end for end in (left, right)], values.dtype)
    cost = _PROBE_COST * knots.size.bit_length()
    cost += _LINE_COST * slowdown(msl_type(knots.dtype), device)
    kernel.launch(
        runs(device, ceil_div(points.size, run), run * cost),
        [contiguous(points), contiguous(knots), contiguous(values)],
        [results],
        [layout, _core.Packed(outside.tobytes())],
    )
    return results

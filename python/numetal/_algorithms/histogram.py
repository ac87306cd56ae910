"""Counts elements into bins. See histogram/bins.metal.

Each group, or on a CPU each thread, counts into a private table, and adds that to the result with
atomics. A table holds several copies of each bin, so that equal elements seldom wait for each
other. If the bins do not fit in threadgroup memory, a GPU adds straight to the result.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from numetal import _core
from numetal._algorithms.literal import literal
from numetal._algorithms.reduce import sum_along
from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT32, INT32, INT64, UINT32
from numetal._core import planned
from numetal._expressions.copies import contiguous, converted, without_views
from numetal._expressions.nodes import Call, Constant, Expression, Table, select
from numetal._expressions.operands import as_arrays, lazy
from numetal._runtime import memory
from numetal._runtime.device import cost_limit, traits_of
from numetal._runtime.grids import GROUP_SIZE, ceil_div, full_load, groups, runs

_PACK_BYTES = 16  # One load of four words, the widest vector of them.
_MOST_COPIES = 32  # One for each thread of a SIMD group of the usual width.
_LONGEST_RUN = 2**31  # A private table counts in 32 bits.

# The other sizes are estimates.
_LOADS_IN_FLIGHT = 2  # Packs that a GPU thread loads in one round, before it counts any.
# Four rounds, to repay clearing the group's table and adding it to the result.
_FEWEST_BYTES_PER_GROUP = 4 * _LOADS_IN_FLIGHT * _PACK_BYTES * GROUP_SIZE
_PREFERRED_TABLE_WORDS = 4096  # A larger table has more copies, but lets fewer groups run at once.
_SERIAL_COPIES = 4  # Lets a CPU overlap successive additions to one bin.
# A CPU thread gets at least this many elements, in all and for each bin, to repay its table.
_SERIAL_RUN, _SERIAL_RUN_PER_BIN = 65536, 4
# For Grid.cost: an atomic addition in threadgroup memory, and one that may have to try again.
_COUNT_COST, _CONTENDED_COST = 16, 256


@dataclass(frozen=True)
class Thresholds:
    """Bin edges as values of the data's own dtype, so that comparing with them is exact."""

    values: np.ndarray

    @classmethod
    def of(cls, edges: np.ndarray, dtype: np.dtype) -> "Thresholds | None":
        """Bins above the dtype's range are left off. None if no value is in any bin."""
        if len(edges) < 2:
            return None
        if dtype.kind == "f":
            with np.errstate(over="ignore"):
                nearest = edges.astype(dtype)
                above = np.where(nearest < edges, np.nextafter(nearest, np.inf), nearest)
                below = np.where(nearest > edges, np.nextafter(nearest, -np.inf), nearest)
            return cls(np.concatenate([above[:-1], below[-1:]]))
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        *lower_edges, last = edges.tolist()
        lower = [math.ceil(max(edge, least)) for edge in lower_edges if edge <= most]
        if not lower or not last >= least:
            return None
        return cls(np.array([*lower, math.floor(min(last, most))], dtype))

    def guide(self) -> tuple[float, float, float]:
        """An origin, a scale and a margin: `(x - origin) * scale` is within the margin of x's
        bin, so a kernel searches few thresholds or none. A scale of 0 makes it search all."""
        bins = len(self.values) - 1
        # Put integer thresholds halfway between integers, so that no value is close to one.
        shifts = 0 if self.values.dtype.kind == "f" else np.append(np.full(bins, -0.5), 0.5)
        points = (self.values + shifts).astype(np.float32)
        with np.errstate(all="ignore"):
            scale = np.float32(bins) / (points[-1] - points[0])
            worst = np.abs((points - points[0]) * scale - np.arange(bins + 1)).max()
        if not (np.finfo(np.float32).tiny <= scale < 1e30 and worst < bins):
            return 0.0, 0.0, bins
        # The extra allows for a device that rounds differently, or fuses the multiplication.
        return float(points[0]), float(scale), float(worst) + bins * 2.0**-20


def bin_numbers(x: Array, thresholds: Thresholds) -> Expression:
    """Each element's bin as an int32, or -1 if it is in none."""
    bins = Constant(np.int32(len(thresholds.values) - 1))
    table = Table(literal(x.device, thresholds.values))
    inputs = [lazy(x), table, bins, *map(Constant, np.array(thresholds.guide(), FLOAT32))]
    code = "find_bin({0}, {1}, {2}, {3}, {4}, {5})"
    found = Call("find_bin", code, inputs, INT32, "histogram/locate.metal")
    return select(found < bins, found, Constant(np.int32(-1)))


def count(
    x: Array, bins: int, weights: Array | None, thresholds: Thresholds | None = None
) -> Array:
    """The total in each bin: int64, or float32 for floating weights. Without thresholds each
    element is the number of its bin, and must be in range."""
    floating = weights is not None and weights.dtype.kind == "f"
    shape, dtype = ((bins, 2), FLOAT32) if floating else ((bins,), INT64)
    totals = memory.zeros(x.device, shape, dtype)
    x = _flat(x)
    weights = None if weights is None else _flat(converted(weights, dtype))
    # Each thread strides over the whole input, so the core cannot cut the grid to spare a watchdog.
    # Cut the input instead.
    cost = _COUNT_COST if weights is None and _fits_in_group(x, bins) else _CONTENDED_COST
    step = ceil_div(cost_limit(x.device), cost)
    if x.size > step:
        x, weights = without_views(x), None if weights is None else without_views(weights)
    for start in range(0, x.size, step):
        piece = slice(start, start + step)
        _add_to_totals(
            x[piece], weights if weights is None else weights[piece], thresholds, totals, cost
        )
    return _sum_rows(totals) if floating else totals


@planned
def _sum_rows(totals: Array) -> Array:
    return sum_along(lazy(totals), 1)


def _flat(x: Array) -> Array:
    (dense,) = as_arrays(contiguous(x))
    return memory.view(dense, (dense.size,))


def _fits_in_group(x: Array, words: int) -> bool:
    return UINT32.itemsize * words <= traits_of(x.device).max_threadgroup_bytes


def _add_to_totals(
    x: Array, weights: Array | None, thresholds: Thresholds | None, totals: Array, cost: int
) -> None:
    device = x.device
    bins, guide = totals.shape[0], (0.0, 0.0, 0.0)
    inputs: list[Array | _core.Packed] = [x]
    cell_words = 1 if weights is None else 2
    settings: dict[str, Any] = {
        "Input": x.dtype,
        "CELL_WORDS": cell_words,
        "THRESHOLDS": thresholds is not None,
        "WEIGHTS": "NO_WEIGHTS",
    }
    if thresholds is not None:
        bins, guide = len(thresholds.values) - 1, thresholds.guide()
        inputs.append(_core.Packed(thresholds.values.tobytes()))
    if weights is not None:
        settings["WEIGHTS"] = "FLOAT_WEIGHTS" if totals.dtype == FLOAT32 else "INTEGER_WEIGHTS"
        inputs.append(weights)
    templates = Templates.reaching(device, 2 * x.size, 2 * bins)
    fewest = ceil_div(x.size, _LONGEST_RUN)

    if traits_of(device).serial_threads:
        copies = _SERIAL_COPIES if bins <= _PREFERRED_TABLE_WORDS else 1
        shortest_run = max(_SERIAL_RUN, _SERIAL_RUN_PER_BIN * bins)
        threads = max(min(x.size // shortest_run, full_load(device)), fewest)
        tables = memory.empty(device, (threads, bins + 1, copies, cell_words), UINT32)
        kernel = templates.kernel(
            "histogram/histogram_serial.metal", "histogram_serial", COPIES=copies, **settings
        )
        binning = templates.pack((x.size, 0, bins, copies), *guide)
        grid = runs(device, threads, x.size * cost // threads, divisible=False)
        kernel.launch(grid, inputs, [totals, tables], [binning])
        return

    words = bins * cell_words
    private = _fits_in_group(x, words)
    copies = min(1 << (max(_PREFERRED_TABLE_WORDS // words, 1).bit_length() - 1), _MOST_COPIES)
    head = min(-memory.offset(x) % _PACK_BYTES // x.itemsize, x.size)
    group_count = max(min(x.nbytes // _FEWEST_BYTES_PER_GROUP, full_load(device)), fewest)
    kernel = templates.kernel(
        "histogram/histogram.metal",
        "histogram",
        PRIVATE_TABLE=private,
        PACK_BYTES=_PACK_BYTES,
        LOADS_IN_FLIGHT=_LOADS_IN_FLIGHT,
        **settings,
    )
    binning = templates.pack((x.size, head, bins, copies), *guide)
    # Without a private table the kernel still forms a pointer into one, which must be in bounds.
    table_bytes = UINT32.itemsize * (words * copies if private else 2 * _MOST_COPIES)
    grid = groups(group_count, ceil_div(x.size * cost, group_count), divisible=False)
    kernel.launch(grid, inputs, [totals], [binning], table_bytes)

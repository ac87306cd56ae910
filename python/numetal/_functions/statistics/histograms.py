"""Counting elements into bins."""

import math
from typing import Any

import numpy as np

from numetal._algorithms.histogram import Thresholds, bin_numbers, count
from numetal._algorithms.literal import literal
from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT64,
    info_of,
    is_double,
    narrowed,
    require_numeric,
    single,
)
from numetal._arrays.strides import as_integer, require_int64
from numetal._core import planned
from numetal._expressions.conversion import dtypes_in, has_double
from numetal._expressions.copies import converted
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Constant, Expression
from numetal._expressions.operands import as_arrays, lazy
from numetal._expressions.precision import computes_float64
from numetal._functions.elementwise import ufuncs
from numetal._functions.manipulation.shapes import ndim
from numetal._functions.ordering.sorting import searchsorted
from numetal._functions.statistics import reductions
from numetal._functions.statistics.bin_edges import edges_for, edges_for_coordinate, on_host
from numetal._functions.statistics.masks import masked
from numetal._registry import public
from numetal._runtime import memory
from numetal._runtime.device import Device, traits_of
from numetal._runtime.host_data import plain_array

_UINT8 = np.dtype(np.uint8)
_EDGES = "The edges of the bins, from a few statistics of the data"
_MOST_CELLS = 2**30  # A cell's number is an int32, and so is the sum of two.


def _with_weights(x: Any, weights: Any) -> tuple[Array, Array | None]:
    """Python's floats come in double precision, so the caller narrows its results."""
    given = (x,) if weights is None else (x, weights)
    x, *rest = as_arrays(*given, unrounded=not all(isinstance(each, Array) for each in given))
    weights = rest[0] if rest else None
    if weights is not None:
        require_numeric(weights.dtype)
        if weights.shape != x.shape:
            raise ValueError(f"weights have shape {weights.shape}, but the data has {x.shape}")
    require_numeric(x.dtype)
    return (converted(x, _UINT8) if x.dtype == BOOL else x), weights


def _precision_of(*operands: Any) -> list[np.dtype]:
    """For `narrowed`."""
    return [FLOAT64] if any(map(has_double, operands)) else []


def _add_weights(numbers: Array, bins: int, weights: Array) -> Array:
    """The total weight of each bin's number. The kernels in `count` have no doubles."""
    totals = memory.zeros(numbers.device, (bins,), weights.dtype)
    ufuncs.add.at(totals, numbers, weights)
    return totals


def _reinterpreted(x: Array, dtype: np.dtype) -> Array:
    return memory.view(x, x.shape, x.strides, dtype=dtype)


def _require_real(*arrays: Array) -> None:
    if any(each.dtype.kind == "c" for each in arrays):
        raise TypeError("complex values have no histogram; take nm.real, nm.imag or nm.abs first")


def _as_result(edges: np.ndarray, device: Device, precision: list[np.dtype]) -> Array:
    with np.errstate(over="ignore"):
        return literal(device, edges.astype(narrowed(edges.dtype, *precision)))


def _density(totals: Array, edges: list[np.ndarray]) -> Array:
    """Float totals, each divided by their sum and by its cell's size."""
    with np.errstate(over="ignore"):
        widths = np.ix_(*[np.diff(each).astype(info_of(totals.dtype).real) for each in edges])
    sides, total = [literal(totals.device, each) for each in widths], reductions.sum(totals)
    # NumPy's order gives its bits, but could overflow in single precision.
    for divisor in [*sides, total] if is_double(totals.dtype) else [total, *sides]:
        totals = totals / divisor
    return totals


def _totals(x: Array, edges: np.ndarray, weights: Array | None) -> Array:
    if weights is not None and weights.dtype.kind == "c":
        return _totals(x, edges, weights.real) + 1j * _totals(x, edges, weights.imag)
    dtype = INT64 if weights is None else weights.dtype
    bins, thresholds = len(edges) - 1, Thresholds.of(edges, x.dtype)
    if thresholds is None:
        return memory.zeros(x.device, (bins,), dtype)
    if weights is None or not is_double(dtype):
        return converted(count(x, bins, weights, thresholds), dtype)
    numbers = bin_numbers(x, thresholds)
    return _add_weights(evaluate(masked(numbers, numbers >= 0, bins)), bins + 1, weights)[:bins]


@public(host=_EDGES)
@planned
def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Array, Array]:
    """The number of elements in each bin, and the bins' edges.

    `bins` is a number of equal bins over `range`, a rule that chooses the number (see
    `histogram_bin_edges`), or else their edges. Each bin holds its lower edge, and the last one its
    upper edge too. Elements outside them all are left out. The default `range` is from the least
    element to the greatest. Finding it waits for the device, as does a rule, or an Array for `bins`
    or in `range`.

    The counts are int64. With `weights`, of the shape of `a`, they are total weights in that dtype.
    `density=True` scales them to floats that integrate to 1. What NumPy gives in float64 has
    the default float, unless `a` or `weights` has double precision.

    >>> counts, edges = nm.histogram(nm.asarray([0.5, 1.0, 2.0]), bins=2, range=(0, 2))
    >>> counts.tolist(), edges.tolist()
    ([1, 2], [0.0, 1.0, 2.0])
    """
    precision = _precision_of(a, weights)
    x, weights = _with_weights(a, weights)
    _require_real(x)
    edges = edges_for(x, bins, range, weights is not None)
    totals = _totals(x, edges, weights)
    if density:
        dtype = narrowed(np.result_type(totals.dtype, FLOAT64), totals.dtype, *precision)
        totals = _density(converted(totals, dtype), [edges])
    totals = converted(totals, narrowed(totals.dtype, *precision))
    return totals, _as_result(edges, x.device, precision)


@public(host=_EDGES)
@planned
def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Array:
    """The edges of the bins that `histogram` would use, with the same arguments.

    `bins` may name a rule that chooses their number from the data within `range`: "auto", "doane",
    "fd", "rice", "scott", "sqrt", "stone" or "sturges". A rule takes no `weights`, and waits for
    the device. "auto" is that of NumPy 2.3 and later.
    """
    x, amounts = _with_weights(a, weights)
    _require_real(x)
    edges = edges_for(x, bins, range, amounts is not None)
    return _as_result(edges, x.device, _precision_of(a, weights))


def _totals_fit_int64(weights: Array) -> bool:
    """For bools or integers. It reads their extremes only if their dtype leaves that in doubt."""
    if weights.size << 8 * weights.itemsize < 2**63:
        return True
    return weights.size * max(-int(reductions.min(weights)), int(reductions.max(weights))) < 2**63


@planned
def _count_values(x: Array, bins: int, weights: Array | None, dtype: np.dtype) -> Array:
    if weights is not None and not (weights.dtype.kind in "biu" and _totals_fit_int64(weights)):
        is_wide = weights.itemsize == FLOAT64.itemsize and computes_float64(x.device)
        if is_wide or is_double(dtype):
            return converted(_add_weights(x, bins, converted(weights, FLOAT64)), dtype)
        weights = converted(weights, FLOAT32)
    return converted(count(x, bins, weights), dtype)


@public
def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Array:
    """How often each integer, from 0 to the greatest, occurs in the vector `x`.

    The counts are int64, and there are at least `minlength`. With `weights`, they are total weights
    in the default float, or in float64 if the weights have that. A negative element raises
    ValueError. The greatest element decides the length, so the call waits for the device, unless
    `x` is uint8 and `minlength` is at least 256. It also waits if the weights have 64 bits, or are
    floats with a float64 total.

    >>> nm.bincount(nm.asarray([1, 1, 3]), minlength=5).tolist()
    [0, 2, 0, 1, 0]
    """
    dtype = INT64 if weights is None else narrowed(FLOAT64, *_precision_of(weights))
    x, weights = _with_weights(x, weights)
    minlength = as_integer(minlength)
    require_int64(minlength, "minlength")
    if x.ndim != 1:
        raise ValueError(f"bincount needs a 1-D array, not one of shape {x.shape}; use ravel")
    if minlength < 0:
        raise ValueError(f"minlength must not be negative, but is {minlength}")
    if weights is not None and weights.dtype.kind == "c":
        raise TypeError("bincount cannot take complex weights; count nm.real and nm.imag apart")
    if x.size == 0:
        return memory.zeros(x.device, (minlength,), dtype)
    if x.dtype.kind not in "iu":
        raise TypeError(f"bincount needs integers, not {x.dtype}; use astype, or nm.histogram")
    if x.dtype == _UINT8 and minlength >= 256:
        return _count_values(x, minlength, weights, dtype)
    if x.dtype == _UINT8 and weights is None:
        # The counts tell which value is the greatest, which saves a pass over the data.
        counts = _count_values(x, 256, None, dtype)
        length = max(int(memory.download(counts).nonzero()[0][-1]) + 1, minlength)
        return memory.view(counts, (length,))
    # Read as unsigned, a negative value is greater than any other.
    unsigned = _reinterpreted(x, np.dtype(f"u{x.itemsize}"))
    greatest = int(reductions.max(unsigned))
    if greatest > np.iinfo(x.dtype).max:
        raise ValueError(
            "bincount cannot count negative values; subtract the minimum first, as in "
            "x.astype(nm.int64) - x.min()"
        )
    # The int64 counts must fit in one buffer, and the number of bins in 32 bits.
    if INT64.itemsize * greatest >= traits_of(x.device).max_buffer_bytes or greatest >= 2**32 - 1:
        raise ValueError(f"a value of {greatest} needs too many bins; use nm.unique_counts")
    return _count_values(unsigned, max(greatest + 1, minlength), weights, dtype)


def _coordinates(sample: Any, weights: Any) -> tuple[list[Array], Array | None]:
    """A vector for each coordinate, all of one dtype, and the weights."""
    is_sequence = isinstance(sample, list | tuple) and bool(sample) and ndim(sample[0]) > 0
    given = list(sample) if is_sequence else [sample]
    arrays = as_arrays(*given, *([] if weights is None else [weights]), unrounded=True)
    columns, weights = arrays[: len(given)], None if weights is None else arrays[-1]
    if not is_sequence:
        (points,) = columns
        columns = list(points.T) if points.ndim == 2 else [points if points.ndim else points[None]]
    shapes = [each.shape for each in columns + arrays[len(given) :]]
    if not columns or len(shapes[0]) != 1 or len(set(shapes)) > 1:
        raise ValueError(
            f"coordinates and weights must be vectors of one length, not of shapes {shapes}"
        )
    require_numeric(*[each.dtype for each in arrays])
    _require_real(*arrays)
    dtype = np.result_type(*[column.dtype for column in columns])
    if dtype == BOOL or not computes_float64(columns[0].device):
        dtype = _UINT8 if dtype == BOOL else single(dtype)
    return [converted(column, dtype) for column in columns], weights


def _for_each_coordinate(name: str, values: Any, count: int) -> list[Any]:
    if len(values) != count:
        raise ValueError(
            f"{name} needs an entry for each of {count} coordinates, not {len(values)}"
        )
    return list(values)


def _length(value: Any) -> int | None:
    """None for a number."""
    return len(value) if isinstance(value, list | tuple) or ndim(value) else None


def _cell_totals(
    columns: list[Array], edges: list[np.ndarray], weights: Array | None, dtype: np.dtype
) -> Array:
    shape = tuple(len(each) - 1 for each in edges)
    cells, device = math.prod(shape), columns[0].device
    if cells >= _MOST_CELLS:
        raise ValueError(f"a histogram of shape {shape} has too many bins; use fewer")
    thresholds = [found for each in edges if (found := Thresholds.of(each, columns[0].dtype))]
    if len(thresholds) < len(edges) or not columns[0].size:
        return memory.zeros(device, shape, dtype)
    # A point outside the bins goes to a spare cell at the end.
    numbers: Expression = Constant(np.int32(0))
    for axis, column in enumerate(columns):
        places = bin_numbers(column, thresholds[axis])
        is_inside = (places >= 0) & (numbers < cells)
        moved = numbers + places * math.prod(shape[axis + 1 :])
        numbers = lazy(indices := evaluate(masked(moved, is_inside, cells)))
    return _count_values(indices, cells + 1, weights, dtype)[:cells].reshape(shape)


@public(host=_EDGES)
def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Array, list[Array]]:
    """The number of points in each cell of a grid, and a list of the grid's edges along each axis.

    `sample` is a matrix with a row for each point, or a sequence with a vector for each coordinate.
    `bins` is a number, or has a number or a vector of edges for each coordinate. `range` has a pair
    or None for each. The rest is as in `histogram`, except that the counts are floats: the default
    float, unless the points or the weights have double precision.
    """
    precision = _precision_of(sample, weights)
    columns, weights = _coordinates(sample, weights)
    axes, device = len(columns), columns[0].device
    bins = _for_each_coordinate("bins", [bins] * axes if _length(bins) is None else bins, axes)
    limits = _for_each_coordinate("range", [None] * axes if range is None else range, axes)
    edges = list(map(edges_for_coordinate, columns, bins, limits))
    totals = _cell_totals(columns, edges, weights, narrowed(FLOAT64, *precision))
    totals = _density(totals, edges) if density else totals
    return totals, [_as_result(each, device, precision) for each in edges]


@public(host=_EDGES)
def histogram2d(
    x: Any,
    y: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Any = None,
) -> tuple[Array, Array, Array]:
    """The number of points `(x, y)` in each cell of a grid, and the grid's edges in x and in y.

    x runs along the first axis of the counts. `bins` is a number or a vector of edges for both
    coordinates, or a pair with one of those for each. The rest is as in `histogramdd`.

    >>> counts, _, _ = nm.histogram2d([0.0, 0.2, 1.0], [0.0, 0.1, 0.0], bins=2, range=[(0, 1)] * 2)
    >>> counts.tolist()
    [[2.0, 0.0], [1.0, 0.0]]
    """
    if not (ndim(x) and ndim(y)):
        raise TypeError("x and y must be vectors, not numbers; put each number in a list")
    if _length(bins) not in (None, 1, 2):
        bins = [bins, bins]
    counts, (x_edges, y_edges) = histogramdd([x, y], bins, range, density, weights)
    return counts, x_edges, y_edges


@public(host="Checking that `bins` is in order")
def digitize(x: Any, bins: Any, right: bool = False) -> Array:
    """The number of the bin that each element of `x` is in, as int64.

    `bins` is a vector of edges in ascending or descending order, and bin `i` lies between edges
    `i - 1` and `i`. So 0 and `len(bins)` stand for the two sides beyond them. A bin holds its
    lesser edge, or with `right=True` its greater one. Checking an Array of edges waits for it.
    """
    if any(kind.kind == "c" for kind in dtypes_in(x)):
        raise TypeError("complex values have no order; take nm.real, nm.imag or nm.abs first")
    edges = plain_array(on_host(bins))
    np.digitize([], edges)  # Raises unless they are a vector in order.
    side = "left" if right else "right"
    # NaN sorts last, so edges that begin with it descend.
    if len(edges) < 2 or not (edges[0] > edges[-1] or edges[0] != edges[0]):
        return searchsorted(bins, x, side)
    return len(edges) - searchsorted(bins[::-1], x, side)

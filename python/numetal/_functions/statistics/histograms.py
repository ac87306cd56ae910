"""`histogram` and `bincount`."""

from typing import Any

import numpy as np

from numetal._algorithms.histogram import Thresholds, count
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
)
from numetal._arrays.strides import as_integer, require_int64
from numetal._core import planned
from numetal._expressions.conversion import has_double
from numetal._expressions.copies import converted
from numetal._expressions.operands import as_arrays
from numetal._expressions.precision import computes_float64
from numetal._functions.elementwise import ufuncs
from numetal._functions.elementwise.selection import where
from numetal._functions.ordering.sorting import searchsorted
from numetal._functions.statistics import reductions
from numetal._registry import public
from numetal._runtime import memory
from numetal._runtime.device import traits_of
from numetal._runtime.host_data import refuse_masked

_UINT8 = np.dtype(np.uint8)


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


def _on_host(value: Any) -> Any:
    return np.array(value)[()] if isinstance(value, Array) else value


def _edges(x: Array, bins: Any, limits: Any) -> np.ndarray:
    """NumPy's edges, which depend on the data only through its dtype and its extremes."""
    if isinstance(bins, str):
        raise ValueError(f"bins={bins!r} is not supported; give a number of bins, or their edges")
    refuse_masked(bins, limits)
    bins, sample = _on_host(bins), np.empty(0, x.dtype)
    if limits is not None:
        limits = tuple(map(_on_host, limits))
    elif np.ndim(bins) == 0 and x.size:
        extremes = reductions.min(x), reductions.max(x)
        sample = np.array([_on_host(extreme) for extreme in extremes])
    edges = np.histogram_bin_edges(sample, bins, limits)
    if edges.dtype.kind not in "iuf" or len(edges) < 2 or np.isnan(edges).any():
        raise ValueError(f"bins needs at least two edges, all real numbers, not {edges}")
    return edges


def _totals(x: Array, edges: np.ndarray, weights: Array | None) -> Array:
    if weights is not None and weights.dtype.kind == "c":
        return _totals(x, edges, weights.real) + 1j * _totals(x, edges, weights.imag)
    dtype = INT64 if weights is None else weights.dtype
    thresholds = Thresholds.of(edges, x.dtype)
    if thresholds is None:
        return memory.zeros(x.device, (len(edges) - 1,), dtype)
    bins = len(edges) - 1
    if weights is None or not is_double(dtype):
        return converted(count(x, bins, weights, thresholds), dtype)
    limits = memory.upload(x.device, thresholds.values)
    numbers = searchsorted(limits[1:-1], x, side="right")
    inside = (x >= limits[0]) & (x <= limits[-1])
    return _add_weights(where(inside, numbers, bins), bins + 1, weights)[:bins]


@public
@planned
def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Array, Array]:
    """The number of elements in each bin, and the bins' edges.

    `bins` is a number of equal bins over `range`, or else their edges; NumPy's named rules raise
    ValueError. Each bin holds its lower edge, and the last one its upper edge too. Elements outside
    them all are left out. The default `range` is from the least element to the greatest, and
    finding it waits for the device, as does an Array for `bins` or in `range`.

    The counts are int64. With `weights`, of the shape of `a`, they are total weights in that dtype.
    `density=True` scales them to floats that integrate to 1. What NumPy gives in float64 has
    the default float, unless `a` or `weights` has double precision.

    >>> counts, edges = nm.histogram(nm.asarray([0.5, 1.0, 2.0]), bins=2, range=(0, 2))
    >>> counts.tolist(), edges.tolist()
    ([1, 2], [0.0, 1.0, 2.0])
    """
    precision = _precision_of(a, weights)
    x, weights = _with_weights(a, weights)
    if x.dtype.kind == "c":
        raise TypeError("complex values have no histogram; take nm.real, nm.imag or nm.abs first")
    edges = _edges(x, bins, range)
    totals = _totals(x, edges, weights)
    with np.errstate(over="ignore"):
        if density:
            totals = converted(
                totals, narrowed(np.result_type(totals.dtype, FLOAT64), totals.dtype, *precision)
            )
            widths = literal(x.device, np.diff(edges).astype(info_of(totals.dtype).real))
            totals = totals / reductions.sum(totals) / widths
        totals = converted(totals, narrowed(totals.dtype, *precision))
        return totals, literal(x.device, edges.astype(narrowed(edges.dtype, *precision)))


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

"""The edges of a histogram's bins.

NumPy computes and checks them, since they depend on the data only through its dtype and a few
statistics, which the device finds. A named rule gives a width for the bins, and so their number.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from numetal._algorithms.histogram import Thresholds, count
from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT64
from numetal._expressions.nodes import cast
from numetal._expressions.operands import lazy
from numetal._expressions.precision import working_float
from numetal._functions.statistics import reductions
from numetal._functions.statistics.quantiles import percentile
from numetal._runtime import memory
from numetal._runtime.host_data import refuse_masked


def on_host(value: Any) -> Any:
    """`value`, with NumPy's arrays and scalars in place of any Arrays, in sequences too."""
    refuse_masked(value)
    if isinstance(value, list | tuple):
        return [on_host(item) for item in value]
    return np.array(value)[()] if isinstance(value, Array) else value


def _extremes(x: Array) -> np.ndarray:
    """The least and the greatest element, if there are any."""
    found = [reductions.min(x), reductions.max(x)] if x.size else []
    return np.array(on_host(found), x.dtype)


def _stand_in(x: Array, bins: Any, limits: Any) -> np.ndarray:
    """A few numbers to which NumPy gives the edges that it would give `x`."""
    return _extremes(x) if limits is None and np.ndim(bins) == 0 else np.empty(0, x.dtype)


def _distance(low: Any, high: Any) -> Any:
    """Rounded as the data's floats are, since that can decide a count. Integers do not wrap."""
    is_whole = all(isinstance(each, int | np.integer) for each in (low, high))
    return int(high) - int(low) if is_whole else high - low


class _Widths:
    """A method for each rule gives its width for the bins of `x`, or 0 if it has no opinion."""

    def __init__(self, x: Array, limits: tuple[Any, Any]) -> None:
        self._x, self._limits, self._size = x, limits, x.size
        self._span = _distance(*_extremes(x))

    def sqrt(self) -> Any:
        return self._span / np.sqrt(self._size)

    def sturges(self) -> Any:
        return self._span / (1 + np.log2(self._size))

    def rice(self) -> Any:
        return self._span / (2 * self._size ** (1 / 3))

    def scott(self) -> Any:
        return float(reductions.std(self._x)) * math.cbrt(24 * math.sqrt(math.pi) / self._size)

    def fd(self) -> Any:
        quartiles: Any = np.empty(2, FLOAT64)
        percentile(self._x, [25, 75], out=quartiles)
        return 2 * (quartiles[1] - quartiles[0]) * self._size ** (-1 / 3)

    def auto(self) -> Any:
        # An outlier would give the Freedman-Diaconis rule any number of bins.
        return min(self.sturges(), max(self.fd(), self.sqrt() / 2))

    def doane(self) -> Any:
        n, x = self._size, cast(lazy(self._x), working_float(self._x))
        if n < 3 or not (deviation := reductions.std(x)):
            return 0
        skewness = float(reductions.mean(((x - reductions.mean(x)) / deviation) ** 3))
        standard_error = math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
        return self._span / (1 + np.log2(n) + np.log2(1 + abs(skewness) / standard_error))

    def stone(self) -> Any:
        """The width with the least leave-one-out estimate of the squared error."""
        if not self._span:
            return 0
        choices = range(1, max(math.isqrt(self._size), 100) + 1)
        counts = [self._counts(bins) for bins in choices]
        squares = np.array([np.square(memory.download(each) / self._size).sum() for each in counts])
        risks = (2 - (self._size + 1) * squares) * choices
        return self._span / choices[risks.argmin()]

    def _counts(self, bins: int) -> Array:
        edges = np.histogram_bin_edges(np.empty(0, self._x.dtype), bins, self._limits)
        return count(self._x, bins, None, Thresholds.of(edges, self._x.dtype))


_RULES: dict[str, Callable[[_Widths], Any]] = {
    name: rule for name, rule in vars(_Widths).items() if not name.startswith("_")
}


def _number_of_bins(x: Array, rule: str, limits: Any, extremes: np.ndarray) -> int:
    np.histogram_bin_edges(extremes, 1, limits)  # Raises unless the range is finite and in order.
    low, high = limits if limits is not None else extremes if x.size else (0, 1)
    if low == high:
        low, high = low - 0.5, high + 0.5
    inside = x if limits is None else x[(x >= low) & (x <= high)]
    if not (inside.size and (width := _RULES[rule](_Widths(inside, (low, high))))):
        return 1
    return math.ceil(_distance(low, high) / (width if x.dtype.kind == "f" else max(width, 1)))


def _checked(edges: np.ndarray) -> np.ndarray:
    if edges.dtype.kind not in "iuf" or not len(edges) or np.isnan(edges).any():
        raise ValueError(f"bins needs edges that are all real numbers, not {edges}")
    return edges


def edges_for(x: Array, bins: Any, limits: Any, is_weighted: bool) -> np.ndarray:
    """Those of `histogram`."""
    bins, limits = on_host(bins), on_host(limits)
    if isinstance(bins, str) and bins not in _RULES:
        raise ValueError(f"{bins!r} is no rule for bins; use one of {', '.join(_RULES)}")
    if isinstance(bins, str) and is_weighted:
        raise TypeError(f"the rule {bins!r} cannot take weights; give a number of bins, or edges")
    sample = _stand_in(x, bins, limits)
    if isinstance(bins, str):
        bins = _number_of_bins(x, bins, limits, sample)
    return _checked(np.histogram_bin_edges(sample, bins, limits))


def edges_for_coordinate(x: Array, bins: Any, limits: Any) -> np.ndarray:
    """Those of `histogramdd` for one coordinate, which NumPy rounds by other rules."""
    bins, limits = on_host(bins), on_host(limits)
    _, (edges,) = np.histogramdd(_stand_in(x, bins, limits)[:, None], [bins], [limits])
    return _checked(edges)

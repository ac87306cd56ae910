"""Order statistics, by selection or from a sort."""

import math
from typing import Any

import numpy as np

from numetal._algorithms.literal import literal
from numetal._algorithms.sort import sort_rows
from numetal._algorithms.sort.select import is_worth_selecting, select_rows
from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    FLOAT64,
    inexact,
    info_of,
    keeps_double,
    narrowed,
    require_numeric,
)
from numetal._arrays.strides import Shape
from numetal._core import planned
from numetal._expressions.copies import contiguous
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Expression, cast
from numetal._expressions.operands import as_array, as_arrays, lazy
from numetal._expressions.outputs import deliver
from numetal._expressions.precision import working_float
from numetal._functions.digits import keeps_digits
from numetal._functions.elementwise.selection import where
from numetal._functions.manipulation.indexing import gather
from numetal._functions.manipulation.shapes import permute_dims, reshape
from numetal._functions.statistics.reductions import Axes, mean, reduced_axes
from numetal._functions.statistics.widening import widened
from numetal._registry import public
from numetal._runtime.host_data import plain_array

_ROUNDINGS = {"lower": np.floor, "higher": np.ceil, "nearest": np.rint}
_METHODS = ("linear", "midpoint", *_ROUNDINGS)


def _as_rows(x: Array, axis: Axes, keepdims: bool) -> tuple[Array, Shape]:
    """A matrix with a row for each result, and the results' shape."""
    axes = reduced_axes(axis, x.ndim)
    kept = tuple(i for i in range(x.ndim) if i not in axes)
    shape = tuple(1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i in kept)
    length = math.prod(x.shape[i] for i in axes)
    (moved,) = as_arrays(contiguous(permute_dims(x, kept + axes)))
    return reshape(moved, (math.prod(shape), length)), shape


class _Ranked:
    """The elements that a sort would put at some ranks of each row. Rows must not be empty."""

    def __init__(self, rows: Array, *ranks: Any) -> None:
        self._last = rows.shape[1] - 1
        self._may_have_nan = rows.dtype.kind in "fc"
        wanted = sorted({*map(int, np.hstack(ranks)), *[self._last] * self._may_have_nan})
        self._selected = wanted if is_worth_selecting(rows, len(wanted)) else None
        ordered = select_rows(rows, wanted) if self._selected else sort_rows(rows, descending=False)
        self._columns = ordered.T

    def at(self, ranks: Any) -> Expression:
        """For one rank, an element for each row. For a vector of them, a matrix of such lines."""
        places = np.asarray(ranks, np.int64)
        if self._selected:
            places = np.asarray(np.searchsorted(self._selected, places), np.int64)
        if places.size == 1:
            return lazy(self._columns[places.item()][(None,) * places.ndim])
        return lazy(gather(self._columns, literal(self._columns.device, places), 0))

    def with_nan(self, values: Any) -> Array:
        """`values`, but NaN for each row that holds a NaN. That has the last rank."""
        if not self._may_have_nan:
            return evaluate(values)
        last = self.at(self._last)
        return evaluate(lazy(where(last != last, last, values)))


@public
@planned
@keeps_digits("a")
def median(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """The middle value along `axis`, or the mean of the middle two; by default, of all elements.

    It is NaN if any value is. Integers give the default float. The input is never changed,
    so `overwrite_input` has no effect.

    >>> float(nm.median(nm.asarray([4.0, 1.0, 3.0, 2.0])))
    2.5
    """
    rows, shape = _as_rows(as_array(a), axis, keepdims)
    length, dtype = rows.shape[1], widened(inexact(rows.dtype), out, rows.device)
    wide = np.result_type(working_float(rows), info_of(dtype).register)
    if length == 0:
        return deliver(reshape(mean(rows, axis=1, dtype=wide).astype(dtype), shape), out)
    ranks = sorted({(length - 1) // 2, length // 2})
    ranked = _Ranked(rows, ranks)
    if wide.kind == "c":  # `mean` divides each part alone, which keeps an infinite one.
        middle = lazy(mean(ranked.at(ranks), axis=0, dtype=wide))
    else:  # This needs no kernel of its own. As in NumPy's mean, the sum starts from 0.0.
        first, *others = (cast(ranked.at(rank), wide) for rank in ranks)
        middle = sum(others, first + 0) / len(ranks)
    return deliver(reshape(ranked.with_nan(cast(middle, dtype)), shape), out)


def _interpolate(rows: Array, places: np.ndarray, dtype: np.dtype) -> Array:
    wide = np.result_type(working_float(rows), dtype)
    ranks = np.floor(places), np.minimum(np.floor(places) + 1, rows.shape[1] - 1)
    ranked = _Ranked(rows, *ranks)
    below, above = (cast(ranked.at(each), wide) for each in ranks)
    # Measured from the nearer neighbour, so that the result is exact at both.
    offsets = places % 1
    offsets = np.where(offsets < 0.5, offsets, offsets - 1).astype(wide)
    offset = lazy(literal(rows.device, offsets[:, None]))
    nearer = lazy(where(offset < 0, above, below))
    return ranked.with_nan(cast(nearer + (above - below) * offset, dtype))


def _dtype_of(q: Any) -> np.dtype:
    return q.dtype if isinstance(q, Array) else np.asarray(q).dtype


def _interpolated_dtype(x: Array, q: Any) -> np.dtype:
    is_number = isinstance(q, int | float) and not (keeps_double() and isinstance(q, np.generic))
    if x.dtype.kind == "f" and is_number:
        return x.dtype
    if not keeps_double() or is_number:
        return narrowed(FLOAT64, x.dtype)
    return np.result_type(x.dtype, inexact(_dtype_of(q)))


def _quantiles(
    a: Any, q: Any, whole: int, axis: Axes, out: Array | None, method: str, keepdims: bool
) -> Array:
    x, fractions = as_array(a), plain_array(q, np.float64, copy=True) / whole
    require_numeric(x.dtype)
    if x.dtype.kind in "bc":
        remedy = "use astype(nm.float32)" if x.dtype.kind == "b" else "take nm.real or nm.abs first"
        raise TypeError(f"quantiles need real numbers, not {x.dtype}; {remedy}")
    if method not in _METHODS:
        raise ValueError(f"method must be one of {_METHODS}, not {method!r}")
    if not np.all((fractions >= 0) & (fractions <= 1)):
        raise ValueError(f"q must be in the range [0, {whole}], not {q}")
    rows, shape = _as_rows(x, axis, keepdims)
    if rows.shape[1] == 0:
        raise IndexError("an empty array has no quantiles")
    places = np.ravel(fractions) * (rows.shape[1] - 1)
    if keeps_double() and (method, whole) == ("linear", 1) and _dtype_of(q).kind in "biu":
        method = "lower"  # As in NumPy, the ends are then chosen, and keep their dtype.
    if method in _ROUNDINGS:
        ranks = _ROUNDINGS[method](places)
        ranked = _Ranked(rows, ranks)
        values = ranked.with_nan(ranked.at(ranks))
    else:
        if method == "midpoint":
            places = (np.floor(places) + np.ceil(places)) / 2
        values = _interpolate(rows, places, widened(_interpolated_dtype(x, q), out, x.device))
    return deliver(reshape(values, np.shape(fractions) + shape), out)


@public
@planned
@keeps_digits("a")
def quantile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    """The values at fractions `q`, from 0 to 1, of the way through the data sorted along `axis`.

    The axes of `q` come first in the result. It is read on the host, so an Array of fractions waits
    for the device. The result is NaN if any value is.

    `method` says what to give between two elements. "lower", "higher" and "nearest" choose one, and
    keep the dtype. "linear" and "midpoint" interpolate. They keep a float's dtype if `q` is a
    Python number, and otherwise give the default float or the data's, whichever is wider. NumPy's
    other methods and `weights=` are absent. The input is never changed, so `overwrite_input` has
    no effect.

    >>> nm.quantile(nm.asarray([0.0, 10.0, 20.0]), [0.25, 1]).tolist()
    [5.0, 20.0]
    """
    return _quantiles(a, q, 1, axis, out, method, keepdims)


@public
@planned
@keeps_digits("a")
def percentile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    """The values `q` percent of the way through the data sorted along `axis`.

    It is `quantile` with `q` from 0 to 100, and has the same methods and dtypes.

    >>> nm.percentile(nm.asarray([0.0, 10.0, 20.0]), [25, 100]).tolist()
    [5.0, 20.0]
    """
    return _quantiles(a, q, 100, axis, out, method, keepdims)

"""Medians and quantiles, with or without NaN."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    FLOAT32,
    FLOAT64,
    inexact,
    info_of,
    keeps_double,
    narrowed,
    require_numeric,
)
from numetal._arrays.strides import Shape, broadcast
from numetal._core import planned
from numetal._expressions.conversion import leaves
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import (
    Expression,
    cast,
    complex_of,
    complex_part,
    select,
    shared_device,
)
from numetal._expressions.operands import as_array, can_keep_digits
from numetal._expressions.outputs import deliver
from numetal._expressions.precision import working_float
from numetal._functions.digits import keeps_digits
from numetal._functions.manipulation.shapes import reshape
from numetal._functions.statistics.order_statistics import (
    Brackets,
    as_rows,
    brackets,
    weighted_brackets,
)
from numetal._functions.statistics.ranks import METHODS, interpolates
from numetal._functions.statistics.reductions import Axes, mean
from numetal._functions.statistics.summaries import aligned_weights
from numetal._functions.statistics.widening import widened
from numetal._registry import public
from numetal._runtime.host_data import plain_array


def _finish(values: Expression, found: Brackets, shape: Shape, out: Any) -> Array:
    if (greatest := found.greatest) is not None:
        values = select(greatest != greatest, cast(greatest, values.dtype), values)
    return deliver(reshape(evaluate(values), shape), out)


def _halved(x: Expression) -> Expression:
    """Each part of a complex number alone, which keeps an infinite one."""
    if x.dtype.kind != "c":
        return x / 2
    return complex_of(complex_part(x, "re") / 2, complex_part(x, "im") / 2, x.dtype)


def _median(a: Any, axis: Axes, out: Array | None, keepdims: bool, skips_nan: bool) -> Array:
    rows, shape = as_rows(as_array(a), axis, keepdims)
    dtype = widened(inexact(rows.dtype), out, rows.device)
    wide = np.result_type(working_float(rows), info_of(dtype).register)
    if rows.size == 0:
        return deliver(reshape(mean(rows, axis=1, dtype=wide).astype(dtype), shape), out)
    skips_nan = skips_nan and rows.dtype.kind in "fc"
    is_odd = rows.shape[1] % 2 and not skips_nan
    method = "lower" if is_odd else "midpoint"
    found = brackets(rows, method, np.array([0.5]), FLOAT32, skips_nan=skips_nan)
    # As in NumPy's mean, the sum starts from 0.0.
    middle = cast(found.below, wide) + 0
    if found.offsets is not None:
        halfway = _halved(middle + cast(found.above, wide))
        middle = select(found.offsets == 0, middle, halfway) if skips_nan else halfway
    return _finish(cast(middle, dtype), found, shape, out)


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
    return _median(a, axis, out, keepdims, skips_nan=False)


@public
@planned
@keeps_digits("a")
def nanmedian(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """The median along `axis` of the elements that are not NaN.

    If all are NaN, so is the result, with no warning. The arguments and dtypes are those of
    `median`. It waits for the device where `nanquantile` does.
    """
    return _median(a, axis, out, keepdims, skips_nan=True)


def _interpolated_dtype(x: Array, q: Any, given: np.dtype) -> np.dtype:
    is_number = isinstance(q, int | float) and not (keeps_double() and isinstance(q, np.generic))
    if x.dtype.kind == "f" and is_number:
        return x.dtype
    if not keeps_double() or is_number:
        return narrowed(FLOAT64, x.dtype)
    return np.result_type(x.dtype, inexact(given))


def _require_ordered(x: Array, method: str, is_weighted: bool) -> None:
    require_numeric(x.dtype)
    if x.dtype.kind == "c":
        raise TypeError(f"quantiles need real numbers, not {x.dtype}; take nm.real or nm.abs first")
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    if is_weighted and method != "inverted_cdf":
        raise ValueError(f"weights need method='inverted_cdf', not {method!r}")
    if x.dtype.kind == "b" and interpolates(method):
        raise TypeError("quantiles need real numbers to interpolate; use astype(nm.float32)")


def _weight_rows(weights: Any, x: Array, axis: Axes) -> Array:
    weights = as_array(weights, x.device, unrounded=can_keep_digits([x]))
    if info_of(weights.dtype).real != weights.dtype:
        raise TypeError(f"weights must be real numbers, not {weights.dtype}")
    return as_rows(broadcast(aligned_weights(weights, x, axis), x.shape), axis, False)[0]


def _quantiles(
    a: Any,
    q: Any,
    axis: Axes,
    out: Array | None,
    method: str,
    keepdims: bool,
    weights: Any,
    *,
    whole: int,
    skips_nan: bool = False,
) -> Array:
    x, given = as_array(a, shared_device(*leaves(a), weights)), plain_array(q, copy=True)
    # Under the float32 default an Array stands for NumPy's doubles, so dividing must not round it.
    stands_for_doubles = whole != 1 and isinstance(q, Array) and not keeps_double()
    is_single = given.dtype == FLOAT32 and not stands_for_doubles
    fractions = (given if is_single else plain_array(q, FLOAT64, copy=True)) / whole
    wants_ends = (method, whole) == ("linear", 1) and given.dtype.kind in "biu"
    if wants_ends and keeps_double() and weights is None:
        method = "lower"  # As in NumPy, the ends are then chosen, and keep their dtype.
    _require_ordered(x, method, weights is not None)
    if not np.all((fractions >= 0) & (fractions <= 1)):
        raise ValueError(f"q must be in the range [0, {whole}], not {q}")
    if skips_nan and not x.size:
        return mean(x, axis, None, out, keepdims)  # As in NumPy, without the axes of `q`.
    rows, shape = as_rows(x, axis, keepdims)
    if rows.shape[1] == 0:
        raise IndexError("an empty array has no quantiles")
    fractions, shape = np.ravel(fractions), given.shape + shape
    skips_nan = skips_nan and x.dtype.kind == "f"
    dtype = widened(_interpolated_dtype(x, q, given.dtype), out, x.device)
    wide = np.result_type(working_float(rows), dtype)
    if weights is None:
        found = brackets(rows, method, fractions, wide, skips_nan=skips_nan)
    else:
        weights = _weight_rows(weights, x, axis)
        found = weighted_brackets(rows, weights, fractions, skips_nan=skips_nan)
    if found.offsets is None:
        return _finish(found.below, found, shape, out)
    if not shape and getattr(out, "shape", None) == (1,):
        shape = (1,)  # NumPy lets one interpolated value into a vector.
    # Measured from the nearer neighbour, so that the result is exact at both.
    below, above = cast(found.below, wide), cast(found.above, wide)
    values = select(found.offsets < 0, above, below) + (above - below) * found.offsets
    return _finish(cast(values, dtype), found, shape, out)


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
    *,
    weights: Any = None,
) -> Array:
    """The values at fractions `q`, from 0 to 1, of the way through the data sorted along `axis`.

    The axes of `q` come first in the result. It is read on the host, so an Array of fractions waits
    for the device. The result is NaN if any value is. The input is never changed, so
    `overwrite_input` has no effect.

    `method` is any of NumPy's 13. "inverted_cdf", "closest_observation", "lower", "higher" and
    "nearest" choose an element, and keep the dtype. The others interpolate. They keep a float's
    dtype if `q` is a Python number, and otherwise give the default float or the data's, whichever
    is wider. "inverted_cdf" takes `weights`, shaped as for `average`, and waits to check them.

    >>> nm.quantile(nm.asarray([0.0, 10.0, 20.0]), [0.25, 1]).tolist()
    [5.0, 20.0]
    """
    return _quantiles(a, q, axis, out, method, keepdims, weights, whole=1)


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
    *,
    weights: Any = None,
) -> Array:
    """The values `q` percent of the way through the data sorted along `axis`.

    It is `quantile` with `q` from 0 to 100, and has the same methods and dtypes.

    >>> nm.percentile(nm.asarray([0.0, 10.0, 20.0]), [25, 100]).tolist()
    [5.0, 20.0]
    """
    return _quantiles(a, q, axis, out, method, keepdims, weights, whole=100)


@public
@planned
@keeps_digits("a")
def nanquantile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
) -> Array:
    """The quantiles along `axis` of the elements that are not NaN.

    If all are NaN, so is the result, with no warning. The arguments and dtypes are those of
    `quantile`. For a few long lines of floats, it waits for the device to count their NaNs.
    """
    return _quantiles(a, q, axis, out, method, keepdims, weights, whole=1, skips_nan=True)


@public
@planned
@keeps_digits("a")
def nanpercentile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
) -> Array:
    """The percentiles along `axis` of the elements that are not NaN.

    It is `nanquantile` with `q` from 0 to 100.
    """
    return _quantiles(a, q, axis, out, method, keepdims, weights, whole=100, skips_nan=True)

"""Reductions and scans that skip NaN."""

from collections.abc import Callable
from typing import Any

import numpy as np

from numetal._algorithms import folds
from numetal._algorithms.reduce import reduce
from numetal._arrays.array import Array
from numetal._arrays.dtypes import INT64, info_of
from numetal._core import planned
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Expression, Load, cast
from numetal._expressions.operands import as_array, lazy
from numetal._expressions.outputs import deliver
from numetal._functions.digits import keeps_digits
from numetal._functions.statistics import reductions, scans
from numetal._functions.statistics.masks import masked
from numetal._functions.statistics.moments import (
    Sample,
    as_correction,
    mean_dtype,
    mean_of,
    variance_dtypes,
    variance_of,
)
from numetal._functions.statistics.reductions import Axes, extreme_of, sample_of, total_of
from numetal._registry import public
from numetal._runtime.plans import planned_reduction


def _may_hold_nan(x: Array | Expression) -> bool:
    return x.dtype.kind in "fc"


def _replacing_nan(x: Expression, replacement: float) -> Expression:
    return masked(x, x == x, replacement) if _may_hold_nan(x) else x


def _without_nan(sample: Sample) -> Sample:
    x, mask, _ = sample
    if not _may_hold_nan(x):
        return sample
    return sample._replace(mask=x == x if mask is None else mask & (x == x))


def _as_nan_where_masked(sample: Sample) -> Expression:
    return masked(sample.values, sample.mask, np.nan)


def _require_floats(result: np.dtype) -> None:
    if result.kind not in "fc":
        raise TypeError(f"the result may be NaN, which {result} cannot hold; pass a float dtype")


@public
@planned_reduction
@keeps_digits("a")
def nansum(
    a: Any,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """The sum along `axis`, with NaN counted as zero.

    The arguments and dtypes are those of `sum`.

    >>> float(nm.nansum(nm.asarray([1.0, nm.nan, 2.0])))
    3.0
    """
    sample = _without_nan(sample_of(a, axis, where, initial))
    return total_of("Sum", sample, dtype, out, keepdims, initial)


@public
@planned_reduction
@keeps_digits("a")
def nanprod(
    a: Any,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """The product along `axis`, with NaN counted as one.

    The arguments and dtypes are those of `prod`.
    """
    sample = _without_nan(sample_of(a, axis, where, initial))
    return total_of("Product", sample, dtype, out, keepdims, initial)


@public
@planned_reduction
@keeps_digits("a")
def nanmin(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """The least element along `axis` that is not NaN.

    If all are NaN, so is the result, with no warning. The arguments are those of `min`.
    """
    return extreme_of("fmin", sample_of(a, axis, where, initial), out, keepdims, initial)


@public
@planned_reduction
@keeps_digits("a")
def nanmax(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """The greatest element along `axis` that is not NaN.

    If all are NaN, so is the result, with no warning. The arguments are those of `max`.
    """
    return extreme_of("fmax", sample_of(a, axis, where, initial), out, keepdims, initial)


def _position(
    find: Callable[..., Array], loser: float, a: Any, axis: int | None, out: Any, keepdims: bool
) -> Array:
    x = lazy(a)
    positions = find(_replacing_nan(x, loser), axis, keepdims=keepdims)
    if _may_hold_nan(x) and not reductions.all(reductions.any(x == x, axis)):
        raise ValueError("All-NaN slice encountered; it has no position, so drop or fill it first")
    return deliver(positions, out)


@public
@planned
@keeps_digits("a")
def nanargmin(
    a: Any, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The index of the least element along `axis` that is not NaN, or that in the flattened array.

    If all are NaN it raises ValueError, so for floats it waits for the device. As in NumPy, NaN
    ties with infinity. The arguments are those of `argmin`.
    """
    return _position(reductions.argmin, np.inf, a, axis, out, keepdims)


@public
@planned
@keeps_digits("a")
def nanargmax(
    a: Any, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The index of the greatest element along `axis` that is not NaN, or that in the flat array.

    If all are NaN it raises ValueError, so for floats it waits for the device. As in NumPy, NaN
    ties with minus infinity. The arguments are those of `argmax`.
    """
    return _position(reductions.argmax, -np.inf, a, axis, out, keepdims)


@public
@planned_reduction
@keeps_digits("a")
def nanmean(
    a: Any,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Array:
    """The mean along `axis` of the elements that are not NaN.

    If all are NaN, so is the result, with no warning. The arguments and dtypes are those of `mean`.
    """
    sample = sample_of(a, axis, where)
    if not _may_hold_nan(sample.values):
        return deliver(mean_of(sample, dtype, out, keepdims), out)
    x = _as_nan_where_masked(sample)
    result = mean_dtype(x, dtype, out)
    _require_floats(result)
    if result.kind != x.dtype.kind:  # Converting first would drop a NaN in an imaginary part.
        return deliver(mean_of(_without_nan(sample), result, None, keepdims), out)
    fold = folds.skipping_nan(folds.mean(x, info_of(result).register, result))
    return deliver(reduce(x, fold, sample.axes, keepdims), out)


def _variance(
    sample: Sample, centre: Any, dtype: Any, out: Any, ddof: float, keepdims: bool, root: bool
) -> Array:
    if not _may_hold_nan(sample.values):
        return variance_of(sample, centre, dtype, out, ddof, keepdims, root=root)
    x = _as_nan_where_masked(sample)
    total, result = variance_dtypes(x, dtype, out)
    _require_floats(result)
    if centre is None and ddof in (0, 1):
        fold = folds.skipping_nan(folds.spread(x, total, result, 0, root), ddof == 1)
        return reduce(x, fold, sample.axes, keepdims)
    sample = _without_nan(sample)
    variance = Load(variance_of(sample, centre, dtype, out, ddof, keepdims, root=root))
    return evaluate(cast(masked(variance, sample.size(INT64, keepdims) > ddof, np.nan), result))


@public
@planned_reduction
@keeps_digits("a", "mean")
def nanvar(
    a: Any,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> Array:
    """The variance along `axis` of the elements that are not NaN.

    With no more than `ddof` such floats, it is NaN, with no warning. The arguments and dtypes are
    those of `var`.
    """
    sample, ddof = sample_of(a, axis, where, mean), as_correction(ddof, correction)
    return deliver(_variance(sample, mean, dtype, out, ddof, keepdims, root=False), out)


@public
@planned_reduction
@keeps_digits("a", "mean")
def nanstd(
    a: Any,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> Array:
    """The standard deviation along `axis` of the elements that are not NaN.

    It is the square root of `nanvar`, and has the same arguments and dtypes.
    """
    sample, ddof = sample_of(a, axis, where, mean), as_correction(ddof, correction)
    return deliver(_variance(sample, mean, dtype, out, ddof, keepdims, root=True), out)


def _filled(a: Any, replacement: float) -> Array:
    x = as_array(a)
    return evaluate(_replacing_nan(lazy(x), replacement)) if _may_hold_nan(x) else x


@public
@planned
@keeps_digits("a")
def nancumsum(
    a: Any, axis: int | None = None, dtype: Any = None, out: Array | None = None
) -> Array:
    """The running sum along `axis`, or of the flattened array, with NaN counted as zero.

    The dtypes are those of `sum`.
    """
    return scans.cumsum(_filled(a, 0), axis, dtype, out)


@public
@planned
@keeps_digits("a")
def nancumprod(
    a: Any, axis: int | None = None, dtype: Any = None, out: Array | None = None
) -> Array:
    """The running product along `axis`, or of the flattened array, with NaN counted as one.

    The dtypes are those of `sum`.
    """
    return scans.cumprod(_filled(a, 1), axis, dtype, out)

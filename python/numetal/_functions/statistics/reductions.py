"""Reductions over any axes. Each also takes a lazy expression, which it computes as it goes."""

import math
from typing import Any

import numpy as np

from numetal._algorithms import folds
from numetal._algorithms.folds import Fold
from numetal._algorithms.reduce import reduce
from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    BOOL,
    as_dtype,
    inexact,
    info_of,
    require_numeric,
)
from numetal._expressions.nodes import Expression
from numetal._expressions.operands import lazy
from numetal._expressions.outputs import deliver
from numetal._expressions.precision import working_float
from numetal._functions.axes import as_axes, as_axis, none_if_0d
from numetal._functions.digits import keeps_digits
from numetal._functions.statistics.widening import deliver_total, widened
from numetal._registry import public
from numetal._runtime.host_data import refuse_masked
from numetal._runtime.plans import planned_reduction

Axes = int | tuple[int, ...] | None


def reduced_axes(axis: Axes, ndim: int) -> tuple[int, ...]:
    return tuple(range(ndim)) if axis is None else as_axes(axis, ndim)


def _count(x: Expression, axis: Axes) -> int:
    return math.prod(x.shape[i] for i in reduced_axes(axis, x.ndim))


def _reduce(x: Expression, fold: Fold, axis: Axes, out: Array | None, keepdims: bool) -> Array:
    axes = reduced_axes(none_if_0d(axis, x.ndim), x.ndim)
    return deliver(reduce(x, fold, axes, keepdims), out)


def _total(
    name: str, x: Expression, axis: Axes, dtype: Any, out: Array | None, keepdims: bool
) -> Array:
    return deliver_total(name, x, dtype, out, lambda f: _reduce(x, f, axis, None, keepdims))


@public
@planned_reduction
@keeps_digits("x")
def sum(
    x: Any,
    /,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
) -> Array:
    """The sum of the elements along `axis`; by default, of all of them.

    `axis` is an integer or a tuple, and `keepdims=True` leaves those axes with extent 1. A sum of
    everything is a 0-d Array, so nothing waits for the device until it is read.

    Unless `dtype` is given, bools and signed integers give int64, unsigned integers give uint64,
    and floats keep their dtype; float16 is added in float32. Floats are added in another order than
    NumPy's, so the last bits may differ. There is no `where=` or `initial=`.

    >>> x = nm.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> float(nm.sum(x)), nm.sum(x, axis=1).tolist()
    (10.0, [3.0, 7.0])
    """
    return _total("Sum", lazy(x), axis, dtype, out, keepdims)


@public
@planned_reduction
@keeps_digits("x")
def prod(
    x: Any,
    /,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
) -> Array:
    """The product of the elements along `axis`; by default, of all of them.

    The arguments and dtypes are those of `sum`. Integers wrap around on overflow, and the product
    of no elements is 1.
    """
    return _total("Product", lazy(x), axis, dtype, out, keepdims)


def _extreme(x: Expression, axis: Axes, out: Array | None, keepdims: bool, largest: bool) -> Array:
    if _count(x, none_if_0d(axis, x.ndim)) == 0:
        name = "maximum" if largest else "minimum"
        raise ValueError(f"zero-size array to reduction operation {name} which has no identity")
    return _reduce(x, folds.extreme(x.dtype, largest=largest), axis, out, keepdims)


@public(aliases=("amin",))
@planned_reduction
@keeps_digits("x")
def min(x: Any, /, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """The least element along `axis`; by default, of all of them.

    It keeps the dtype, and is NaN if any element is; `nanmin` skips those. An empty axis raises
    ValueError. `axis` and `keepdims` are those of `sum`.

    >>> float(nm.min(nm.asarray([3.0, 1.0, 2.0])))
    1.0
    """
    return _extreme(lazy(x), axis, out, keepdims, largest=False)


@public(aliases=("amax",))
@planned_reduction
@keeps_digits("x")
def max(x: Any, /, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """The greatest element along `axis`; by default, of all of them.

    It keeps the dtype, and is NaN if any element is; `nanmax` skips those. An empty axis raises
    ValueError. `axis` and `keepdims` are those of `sum`.

    >>> nm.max(nm.asarray([[1.0, 5.0], [4.0, 2.0]]), axis=1, keepdims=True).tolist()
    [[5.0], [4.0]]
    """
    return _extreme(lazy(x), axis, out, keepdims, largest=True)


def _extreme_position(
    x: Expression, axis: int | None, out: Array | None, keepdims: bool, largest: bool
) -> Array:
    axis = None if none_if_0d(axis, x.ndim) is None else as_axis(axis, x.ndim)
    if _count(x, axis) == 0:
        raise ValueError(f"attempt to get {'argmax' if largest else 'argmin'} of an empty sequence")
    return _reduce(x, folds.extreme_position(x.dtype, largest=largest), axis, out, keepdims)


@public
@planned_reduction
@keeps_digits("x")
def argmin(
    x: Any, /, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The index of the least element along `axis`, or in the flattened array.

    It is int64. A tie gives the first, and NaN counts as the least. An empty axis raises
    ValueError.
    """
    return _extreme_position(lazy(x), axis, out, keepdims, largest=False)


@public
@planned_reduction
@keeps_digits("x")
def argmax(
    x: Any, /, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The index of the greatest element along `axis`, or in the flattened array.

    It is int64. A tie gives the first, and NaN counts as the greatest. An empty axis raises
    ValueError.

    >>> int(nm.argmax(nm.asarray([1.0, 7.0, 7.0])))
    1
    """
    return _extreme_position(lazy(x), axis, out, keepdims, largest=True)


@public
@planned_reduction
@keeps_digits("x")
def all(x: Any, /, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """Whether every element along `axis` is true, or not zero; by default, over the whole array.

    NaN counts as true, and no elements give True. The result is an Array of bool: testing it with
    `if` is what waits for the device.
    """
    return _reduce(lazy(x), folds.extreme(BOOL, largest=False), axis, out, keepdims)


@public
@planned_reduction
@keeps_digits("x")
def any(x: Any, /, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """Whether some element along `axis` is true, or not zero; by default, over the whole array.

    NaN counts as true, and no elements give False. The result is an Array of bool: testing it with
    `if` is what waits for the device.

    >>> bool(nm.any(nm.asarray([False, True])))
    True
    """
    return _reduce(lazy(x), folds.extreme(BOOL, largest=True), axis, out, keepdims)


@public
@planned_reduction
@keeps_digits("x")
def count_nonzero(x: Any, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements along `axis` are not zero; by default, in the whole array.

    The result is always an Array of int64, so the call does not wait for the device.
    """
    return _reduce(lazy(x), folds.COUNT, axis, None, keepdims)


def _inexact_dtype(x: Expression, requested: Any, out: Array | None) -> np.dtype:
    require_numeric(x.dtype)
    if requested is None:
        return widened(inexact(x.dtype), out, x.device)
    dtype = as_dtype(requested)
    if dtype.kind not in "fc":
        raise TypeError(f"an average cannot be computed in {dtype}; pass dtype=nm.float32")
    return dtype


@public
@planned_reduction
@keeps_digits("x")
def mean(
    x: Any,
    /,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
) -> Array:
    """The arithmetic mean along `axis`; by default, of all the elements.

    Integers and bools give the default float, and other dtypes are kept. `dtype`
    must be a float or complex one. The mean of no elements is NaN, with no warning. `axis` and
    `keepdims` are those of `sum`.

    >>> nm.mean(nm.asarray([[1.0, 2.0], [3.0, 5.0]]), axis=1).tolist()
    [1.5, 4.0]
    """
    x = lazy(x)
    result = _inexact_dtype(x, dtype, out)
    total = info_of(result).register
    if dtype is None:
        total = np.result_type(total, working_float(x))
    return _reduce(x, folds.mean(x, total, result), axis, out, keepdims)


def _variance_fold(
    x: Expression,
    dtype: Any,
    out: Array | None,
    ddof: float,
    correction: float | None,
    root: bool,
) -> Fold:
    refuse_masked(ddof, correction)
    if correction is not None and ddof != 0:
        raise ValueError("ddof and correction can't be provided simultaneously")
    result = _inexact_dtype(x, dtype, out)
    if dtype is None:
        result = info_of(result).real
    total = np.result_type(working_float(x), info_of(result).real)
    return folds.spread(x, total, result, float(ddof if correction is None else correction), root)


@public
@planned_reduction
@keeps_digits("x")
def var(
    x: Any,
    /,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """The variance along `axis`; by default, of all the elements.

    The squared distances from the mean are summed, and divided by their count less `ddof`: pass 1
    for the unbiased estimate from a sample. `correction` is the array API's name for `ddof`. The
    result is real, and has the precision of `mean`'s. `axis` and `keepdims` are those of `sum`.

    >>> x = nm.asarray([1.0, 3.0])
    >>> float(nm.var(x)), float(nm.var(x, ddof=1))
    (1.0, 2.0)
    """
    x = lazy(x)
    fold = _variance_fold(x, dtype, out, ddof, correction, root=False)
    return _reduce(x, fold, axis, out, keepdims)


@public
@planned_reduction
@keeps_digits("x")
def std(
    x: Any,
    /,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """The standard deviation along `axis`; by default, of all the elements.

    It is the square root of `var`, and has the same arguments and dtypes.
    """
    x = lazy(x)
    fold = _variance_fold(x, dtype, out, ddof, correction, root=True)
    return _reduce(x, fold, axis, out, keepdims)

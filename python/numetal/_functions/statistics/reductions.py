"""Reductions over any axes. Each also takes a lazy expression, which it computes as it goes."""

import builtins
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
from numetal._core import planned
from numetal._expressions.nodes import Expression
from numetal._expressions.operands import lazy
from numetal._expressions.outputs import deliver
from numetal._functions.axes import as_axes, as_axis, unless_scalar
from numetal._functions.statistics.widening import deliver_total, widened
from numetal._registry import public
from numetal._runtime.host_data import refuse_masked

Axes = int | tuple[int, ...] | None


def reduced_axes(axis: Axes, ndim: int) -> tuple[int, ...]:
    return tuple(range(ndim)) if axis is None else as_axes(axis, ndim)


def _count(x: Expression, axis: Axes) -> int:
    return math.prod(x.shape[i] for i in reduced_axes(axis, x.ndim))


def _reduce(x: Expression, fold: Fold, axis: Axes, out: Array | None, keepdims: bool) -> Array:
    axes = reduced_axes(unless_scalar(axis, x.ndim), x.ndim)
    return deliver(reduce(x, fold, axes, keepdims), out)


def _total(
    name: str, x: Expression, axis: Axes, dtype: Any, out: Array | None, keepdims: bool
) -> Array:
    return deliver_total(name, x.dtype, dtype, out, lambda f: _reduce(x, f, axis, None, keepdims))


@public
@planned
def sum(
    x: Any,
    /,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
) -> Array:
    """The sum. Integers are added in 64 bits unless `dtype` is given, and float16 in float32."""
    return _total("Sum", lazy(x), axis, dtype, out, keepdims)


@public
@planned
def prod(
    x: Any,
    /,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
) -> Array:
    """The product, with the same dtypes as `sum`."""
    return _total("Product", lazy(x), axis, dtype, out, keepdims)


def _extreme(x: Expression, axis: Axes, out: Array | None, keepdims: bool, largest: bool) -> Array:
    if _count(x, unless_scalar(axis, x.ndim)) == 0:
        name = "maximum" if largest else "minimum"
        raise ValueError(f"zero-size array to reduction operation {name} which has no identity")
    return _reduce(x, folds.extreme(x.dtype, largest=largest), axis, out, keepdims)


@public(aliases=("amin",))
@planned
def min(x: Any, /, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """The least element, or NaN if there is one."""
    return _extreme(lazy(x), axis, out, keepdims, largest=False)


@public(aliases=("amax",))
@planned
def max(x: Any, /, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """The greatest element, or NaN if there is one."""
    return _extreme(lazy(x), axis, out, keepdims, largest=True)


def _extreme_position(
    x: Expression, axis: int | None, out: Array | None, keepdims: bool, largest: bool
) -> Array:
    axis = None if unless_scalar(axis, x.ndim) is None else as_axis(axis, x.ndim)
    if _count(x, axis) == 0:
        raise ValueError(f"attempt to get {'argmax' if largest else 'argmin'} of an empty sequence")
    return _reduce(x, folds.extreme_position(x.dtype, largest=largest), axis, out, keepdims)


@public
@planned
def argmin(
    x: Any, /, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The position of the first NaN, or else of the first least element."""
    return _extreme_position(lazy(x), axis, out, keepdims, largest=False)


@public
@planned
def argmax(
    x: Any, /, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The position of the first NaN, or else of the first greatest element."""
    return _extreme_position(lazy(x), axis, out, keepdims, largest=True)


@public
@planned
def all(x: Any, /, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """Whether no element is zero."""
    return _reduce(lazy(x), folds.extreme(BOOL, largest=False), axis, out, keepdims)


@public
@planned
def any(x: Any, /, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """Whether some element is not zero."""
    return _reduce(lazy(x), folds.extreme(BOOL, largest=True), axis, out, keepdims)


@public
@planned
def count_nonzero(x: Any, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements are not zero."""
    return _reduce(lazy(x), folds.COUNT, axis, None, keepdims)


def _inexact_dtype(source: np.dtype, requested: Any, out: Array | None) -> np.dtype:
    require_numeric(source)
    if requested is None:
        return widened(inexact(source), out)
    dtype = as_dtype(requested)
    if dtype.kind not in "fc":
        raise TypeError(f"an average cannot be computed in {dtype}; pass dtype=nm.float32")
    return dtype


@public
@planned
def mean(
    x: Any,
    /,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
) -> Array:
    """The arithmetic mean. That of integers is float32."""
    x = lazy(x)
    result = _inexact_dtype(x.dtype, dtype, out)
    total = info_of(result).register
    fold = Fold("Mean", total, total, result, divisor=_count(x, axis))
    return _reduce(x, fold, axis, out, keepdims)


def _spread(
    x: Expression,
    axis: Axes,
    dtype: Any,
    out: Array | None,
    ddof: float,
    correction: float | None,
    root: bool,
) -> Fold:
    refuse_masked(ddof, correction)
    if correction is not None and ddof != 0:
        raise ValueError("ddof and correction can't be provided simultaneously")
    result = _inexact_dtype(x.dtype, dtype, out)
    if dtype is None:
        result = info_of(result).real
    total = info_of(inexact(x.dtype)).register
    freedom = builtins.max(_count(x, axis) - float(ddof if correction is None else correction), 0)
    return Fold("Spread", total, total, result, (root,), divisor=freedom)


@public
@planned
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
    """The variance, divided by the count less `ddof`, which the array API calls `correction`."""
    x = lazy(x)
    fold = _spread(x, axis, dtype, out, ddof, correction, root=False)
    return _reduce(x, fold, axis, out, keepdims)


@public
@planned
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
    """The standard deviation: the square root of `var`."""
    x = lazy(x)
    fold = _spread(x, axis, dtype, out, ddof, correction, root=True)
    return _reduce(x, fold, axis, out, keepdims)

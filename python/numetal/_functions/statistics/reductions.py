"""Reductions over any axes. Each also takes a lazy expression, which it computes as it goes."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from numetal._algorithms import folds
from numetal._algorithms.folds import Fold
from numetal._algorithms.reduce import reduce
from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, info_of
from numetal._expressions.assignment import assign
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Expression, Load, cast
from numetal._expressions.operands import lazy
from numetal._expressions.outputs import deliver
from numetal._expressions.promotion import apply
from numetal._functions.axes import as_axes, as_axis, none_if_0d
from numetal._functions.digits import keeps_digits
from numetal._functions.statistics.masks import as_initial, masked, operand_and_mask
from numetal._functions.statistics.moments import Sample, as_correction, mean_of, variance_of
from numetal._functions.statistics.widening import deliver_total, holds_floats
from numetal._registry import public
from numetal._runtime.plans import planned_reduction

Axes = int | tuple[int, ...] | None


def reduced_axes(axis: Axes, ndim: int) -> tuple[int, ...]:
    return tuple(range(ndim)) if axis is None else as_axes(axis, ndim)


def _axes_of(x: Expression, axis: Axes) -> tuple[int, ...]:
    return reduced_axes(none_if_0d(axis, x.ndim), x.ndim)


def sample_of(a: Any, axis: Axes, where: Any, *others: Any) -> Sample:
    """`others` are further arguments, which may say what device to use."""
    x, mask = operand_and_mask(a, where, *others)
    return Sample(x, mask, _axes_of(x, axis))


def _is_empty(x: Expression, axes: tuple[int, ...]) -> bool:
    return not math.prod(x.shape[i] for i in axes)


def _reduce(x: Expression, fold: Fold, axis: Axes, out: Array | None, keepdims: bool) -> Array:
    return deliver(reduce(x, fold, _axes_of(x, axis), keepdims), out)


def total_of(
    name: str, sample: Sample, dtype: Any, out: Array | None, keepdims: bool, initial: Any
) -> Array:
    """`name` is "Sum" or "Product"."""
    x = masked(sample.values, sample.mask, name == "Product")

    def compute(fold: Fold) -> Array:
        if initial is None:
            return reduce(x, fold, sample.axes, keepdims)
        unrounded = info_of(fold.result).register if fold.result.kind == "f" else fold.result
        total = Load(reduce(x, replace(fold, result=unrounded), sample.axes, keepdims))
        start = cast(as_initial(initial, fold.result), unrounded)
        return evaluate(cast(start + total if name == "Sum" else start * total, fold.result))

    if initial is not None and dtype is None and x.dtype.kind in "biu" and holds_floats(out):
        dtype = np.result_type(x.dtype, out.dtype)  # So that `initial` keeps its fraction.
    return deliver_total(name, x, dtype, out, compute)


@public
@planned_reduction
@keeps_digits("a")
def sum(
    a: Any,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """The sum of the elements along `axis`; by default, of all of them.

    `axis` is an integer or a tuple, and `keepdims=True` leaves those axes with extent 1. A sum of
    everything is a 0-d Array, so nothing waits for the device until it is read.

    Unless `dtype` is given, bools and signed integers give int64, unsigned integers give uint64,
    and floats keep their dtype; float16 is added in float32. Floats are added in another order than
    NumPy's, so the last bits may differ.

    `where` is a mask, which broadcasts to the array, of the elements to take. `initial` is a number
    to start from, and is converted to the result's dtype.

    >>> x = nm.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> float(nm.sum(x)), nm.sum(x, axis=1).tolist()
    (10.0, [3.0, 7.0])
    """
    return total_of("Sum", sample_of(a, axis, where, initial), dtype, out, keepdims, initial)


@public
@planned_reduction
@keeps_digits("a")
def prod(
    a: Any,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """The product of the elements along `axis`; by default, of all of them.

    The arguments and dtypes are those of `sum`. Integers wrap around on overflow, and the product
    of no elements is 1.
    """
    return total_of("Product", sample_of(a, axis, where, initial), dtype, out, keepdims, initial)


def extreme_of(name: str, sample: Sample, out: Array | None, keepdims: bool, initial: Any) -> Array:
    """`name` is the ufunc that chooses: "minimum", "maximum", "fmin" or "fmax"."""
    x, mask, axes = sample
    fold = folds.extreme(x.dtype, largest="max" in name, skips_nan=name.startswith("f"))
    if initial is None:
        if mask is not None:
            raise ValueError(f"{name} has no identity, so where= needs initial= too")
        if _is_empty(x, axes):
            raise ValueError(f"zero-size array to reduction operation {name} which has no identity")
        return deliver(reduce(x, fold, axes, keepdims), out)
    start = as_initial(initial, x.dtype)
    extremes = reduce(masked(x, mask, start), fold, axes, keepdims)
    if _is_empty(x, axes):
        assign(extremes, start)
        return deliver(extremes, out)
    return deliver(evaluate(apply(name, start, Load(extremes))), out)


@public(aliases=("amin",))
@planned_reduction
@keeps_digits("a")
def min(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """The least element along `axis`; by default, of all of them.

    It keeps the dtype, and is NaN if any element is; `nanmin` skips those. The other arguments are
    those of `sum`. Without `initial`, an empty axis or a `where` mask raises ValueError.

    >>> float(nm.min(nm.asarray([3.0, 1.0, 2.0])))
    1.0
    """
    return extreme_of("minimum", sample_of(a, axis, where, initial), out, keepdims, initial)


@public(aliases=("amax",))
@planned_reduction
@keeps_digits("a")
def max(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """The greatest element along `axis`; by default, of all of them.

    It keeps the dtype, and is NaN if any element is; `nanmax` skips those. The other arguments are
    those of `sum`. Without `initial`, an empty axis or a `where` mask raises ValueError.

    >>> nm.max(nm.asarray([[1.0, 5.0], [4.0, 2.0]]), axis=1, keepdims=True).tolist()
    [[5.0], [4.0]]
    """
    return extreme_of("maximum", sample_of(a, axis, where, initial), out, keepdims, initial)


def _extreme_position(
    x: Expression, axis: int | None, out: Array | None, keepdims: bool, largest: bool
) -> Array:
    axis = None if none_if_0d(axis, x.ndim) is None else as_axis(axis, x.ndim)
    if _is_empty(x, _axes_of(x, axis)):
        raise ValueError(f"attempt to get {'argmax' if largest else 'argmin'} of an empty sequence")
    return _reduce(x, folds.extreme_position(x.dtype, largest=largest), axis, out, keepdims)


@public
@planned_reduction
@keeps_digits("a")
def argmin(
    a: Any, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The index of the least element along `axis`, or in the flattened array.

    It is int64. A tie gives the first, and NaN counts as the least. An empty axis raises
    ValueError.
    """
    return _extreme_position(lazy(a), axis, out, keepdims, largest=False)


@public
@planned_reduction
@keeps_digits("a")
def argmax(
    a: Any, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The index of the greatest element along `axis`, or in the flattened array.

    It is int64. A tie gives the first, and NaN counts as the greatest. An empty axis raises
    ValueError.

    >>> int(nm.argmax(nm.asarray([1.0, 7.0, 7.0])))
    1
    """
    return _extreme_position(lazy(a), axis, out, keepdims, largest=True)


@public
@planned_reduction
@keeps_digits("a")
def all(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Array:
    """Whether every element along `axis` is true, or not zero; by default, over the whole array.

    NaN counts as true, and no elements give True. The result is an Array of bool: testing it with
    `if` is what waits for the device. `where` is a mask of the elements to test.
    """
    x = masked(*operand_and_mask(a, where), True)
    return _reduce(x, folds.extreme(BOOL, largest=False), axis, out, keepdims)


@public
@planned_reduction
@keeps_digits("a")
def any(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Array:
    """Whether some element along `axis` is true, or not zero; by default, over the whole array.

    NaN counts as true, and no elements give False. The result is an Array of bool: testing it with
    `if` is what waits for the device. `where` is a mask of the elements to test.

    >>> bool(nm.any(nm.asarray([False, True])))
    True
    """
    x = masked(*operand_and_mask(a, where), False)
    return _reduce(x, folds.extreme(BOOL, largest=True), axis, out, keepdims)


@public
@planned_reduction
@keeps_digits("a")
def count_nonzero(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements along `axis` are not zero; by default, in the whole array.

    The result is always an Array of int64, so the call does not wait for the device.
    """
    return _reduce(lazy(a), folds.COUNT, axis, None, keepdims)


@public
@planned_reduction
@keeps_digits("a")
def mean(
    a: Any,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Array:
    """The arithmetic mean along `axis`; by default, of all the elements.

    Integers and bools give the default float, and other dtypes are kept. An integer `dtype`
    truncates. The mean of no elements is NaN, with no warning. `axis`, `keepdims` and `where` are
    those of `sum`.

    >>> nm.mean(nm.asarray([[1.0, 2.0], [3.0, 5.0]]), axis=1).tolist()
    [1.5, 4.0]
    """
    return deliver(mean_of(sample_of(a, axis, where), dtype, out, keepdims), out)


@public
@planned_reduction
@keeps_digits("a", "mean")
def var(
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
    """The variance along `axis`; by default, of all the elements.

    The squared distances from the mean are summed, and divided by their count less `ddof`: pass 1
    for the unbiased estimate from a sample. `correction` is the array API's name for `ddof`. The
    result is real, and has the precision of `mean`'s. `axis`, `keepdims` and `where` are those of
    `sum`. The argument `mean` gives the centre to measure from, shaped as by `keepdims=True`.

    >>> x = nm.asarray([1.0, 3.0])
    >>> float(nm.var(x)), float(nm.var(x, ddof=1))
    (1.0, 2.0)
    """
    sample, ddof = sample_of(a, axis, where, mean), as_correction(ddof, correction)
    return deliver(variance_of(sample, mean, dtype, out, ddof, keepdims, root=False), out)


@public
@planned_reduction
@keeps_digits("a", "mean")
def std(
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
    """The standard deviation along `axis`; by default, of all the elements.

    It is the square root of `var`, and has the same arguments and dtypes.
    """
    sample, ddof = sample_of(a, axis, where, mean), as_correction(ddof, correction)
    return deliver(variance_of(sample, mean, dtype, out, ddof, keepdims, root=True), out)

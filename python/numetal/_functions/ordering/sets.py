"""Distinct values, in sorted order. Their number depends on the data, so these calls wait."""

import math
from functools import cached_property
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from numetal._algorithms.gather import Pick, Selection, scatter
from numetal._algorithms.membership import are_among
from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, INT64
from numetal._core import planned
from numetal._expressions.assignment import assign
from numetal._expressions.conversion import dtypes_in
from numetal._expressions.copies import converted
from numetal._expressions.evaluation import evaluate
from numetal._expressions.exact import comparable_arrays, exact_pair
from numetal._expressions.nodes import Constant, cast
from numetal._expressions.operands import as_array, as_arrays, lazy
from numetal._expressions.precision import working_dtype
from numetal._expressions.promotion import same_number
from numetal._functions.axes import as_axis
from numetal._functions.creation.arrays import full
from numetal._functions.creation.ranges import arange
from numetal._functions.manipulation.compaction import flatnonzero
from numetal._functions.manipulation.indexing import gather
from numetal._functions.manipulation.joining import concat
from numetal._functions.manipulation.shapes import moveaxis, ravel, reshape
from numetal._functions.ordering.keys import field_keys
from numetal._functions.ordering.sorting import argsort, sort
from numetal._functions.statistics import reductions
from numetal._functions.statistics.scans import cumulative_sum
from numetal._registry import public
from numetal._runtime import memory


@public(module="numetal.types")
class UniqueAllResult(NamedTuple):
    """What `unique_all` returns: the distinct values, and three int64 arrays about them."""

    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


@public(module="numetal.types")
class UniqueCountsResult(NamedTuple):
    """What `unique_counts` returns: the distinct values, and how often each occurs."""

    values: Array
    counts: Array


@public(module="numetal.types")
class UniqueInverseResult(NamedTuple):
    """What `unique_inverse` returns: the distinct values, and each element's index among them."""

    values: Array
    inverse_indices: Array


@planned
def starts_group(ordered: Array, equal_nan: bool) -> Array:
    """Whether each element of a sorted vector, or row of a matrix, differs from the one before."""
    flags = memory.empty(ordered.device, (len(ordered),), BOOL)
    assign(flags[:1], Constant(np.array(True)))
    for number, key in enumerate(field_keys(ordered)):
        later, earlier = lazy(key[1:]), lazy(key[:-1])
        differs = ~same_number(later, earlier)
        if equal_nan and ordered.dtype.kind in "fc":
            differs = differs & (earlier == earlier)  # NaNs sort last, and form one group.
        starts = reductions.any(differs, axis=1) if ordered.ndim == 2 else differs
        assign(flags[1:], lazy(flags[1:]) | starts if number else starts)
    return flags


class _Groups:
    """The groups of equal elements of a vector, or of equal rows of a matrix."""

    def __init__(self, items: Array, *, equal_nan: bool, needs_order: bool) -> None:
        self._items = items
        by_order = needs_order or items.ndim == 2
        self._sorted = gather(items, self._order, 0) if by_order else sort(items)
        self._is_first = starts_group(self._sorted, bool(equal_nan))

    @cached_property
    def _firsts(self) -> Array:
        return flatnonzero(self._is_first)

    @cached_property
    def _order(self) -> Array:
        if self._items.ndim == 1:
            return argsort(self._items)
        order = arange(len(self._items), device=self._items.device)
        for column in reversed(range(self._items.shape[1])):
            order = gather(order, argsort(gather(self._items[:, column], order, 0)), 0)
        return order

    def values(self) -> Array:
        return self._sorted[self._is_first]

    def indices(self) -> Array:
        return gather(self._order, self._firsts, 0)

    def inverse(self, shape: tuple[int, ...]) -> Array:
        inverse = memory.empty(self._items.device, self._is_first.shape, INT64)
        # Unlike an assignment by index, this need not check for repeats or for the range.
        places = Selection(inverse, inverse.shape, (None,), [Pick(0, self._order)])
        scatter(places, cumulative_sum(self._is_first) - 1, distinct=True)
        return reshape(inverse, shape)

    def counts(self) -> Array:
        ends = full(len(self._firsts), len(self._items), dtype=INT64, device=self._items.device)
        ends[:-1] = self._firsts[1:]
        return ends - self._firsts


@overload
def unique(
    ar: Any,
    return_index: Literal[False] = False,
    return_inverse: Literal[False] = False,
    return_counts: Literal[False] = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Array: ...
@overload
def unique(
    ar: Any,
    return_index: Literal[True],
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> tuple[Array, ...]: ...
@overload
def unique(
    ar: Any,
    return_index: bool = False,
    *,
    return_inverse: Literal[True],
    return_counts: bool = False,
    axis: int | None = None,
    equal_nan: bool = True,
    sorted: bool = True,
) -> tuple[Array, ...]: ...
@overload
def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    *,
    return_counts: Literal[True],
    axis: int | None = None,
    equal_nan: bool = True,
    sorted: bool = True,
) -> tuple[Array, ...]: ...
@overload
def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Array | tuple[Array, ...]: ...
@public
def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements in sorted order, or the distinct slices along `axis`.

    Their number depends on the data, so the call waits for the device. Each flag adds an int64
    array, in this order, and makes the result a tuple: `return_index` where each value first
    occurs, `return_inverse` the indices that rebuild `ar` from the values, and `return_counts` how
    often each occurs.

    `equal_nan` counts all NaNs as one value, except within slices. The result is sorted even with
    `sorted=False`.

    >>> values, counts = nm.unique(nm.asarray([3.0, 1.0, 3.0]), return_counts=True)
    >>> values.tolist(), counts.tolist()
    ([1.0, 3.0], [1, 2])
    """
    x = as_array(ar)
    if axis is not None:
        axis = as_axis(axis, x.ndim)
    needs_order = return_index or return_inverse
    if axis is None or x.ndim == 1:
        groups = _Groups(ravel(x), equal_nan=equal_nan, needs_order=needs_order)
        results, inverse_shape = [groups.values()], x.shape
    else:
        slices = moveaxis(x, axis, 0)
        rows = reshape(slices, (len(slices), math.prod(slices.shape[1:])))
        groups = _Groups(rows, equal_nan=False, needs_order=True)
        distinct = groups.values()
        results = [moveaxis(reshape(distinct, (len(distinct), *slices.shape[1:])), 0, axis)]
        inverse_shape = (len(slices),)
    if return_index:
        results.append(groups.indices())
    if return_inverse:
        results.append(groups.inverse(inverse_shape))
    if return_counts:
        results.append(groups.counts())
    return tuple(results) if len(results) > 1 else results[0]


@public
def unique_all(x: Any, /) -> UniqueAllResult:
    """The sorted distinct values, with their first indices, inverse indices and counts.

    The result is a named tuple of what `unique` gives with all three flags, except that each NaN is
    distinct. The call waits for the device.
    """
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


@public
def unique_counts(x: Any, /) -> UniqueCountsResult:
    """The sorted distinct values and how often each occurs, as a named tuple.

    Each NaN is distinct, and the counts are int64. The call waits for the device.

    >>> nm.unique_counts(nm.asarray([3.0, 1.0, 3.0])).counts.tolist()
    [1, 2]
    """
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


@public
def unique_inverse(x: Any, /) -> UniqueInverseResult:
    """The sorted distinct values and the indices that rebuild `x` from them, as a named tuple.

    Each NaN is distinct. The indices are int64, in the shape of `x`. The call waits for the device.
    """
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


@public
def unique_values(x: Any, /) -> Array:
    """The sorted distinct values of the flattened array, with each NaN distinct.

    Their number depends on the data, so the call waits for the device.
    """
    return unique(x, equal_nan=False)


def _check_kind(kind: str | None, *operands: Any) -> None:
    if kind not in (None, "sort", "table"):
        raise ValueError(f"kind must be 'sort', 'table' or None, not {kind!r}")
    if kind == "table" and any(d.kind not in "biu" for x in operands for d in dtypes_in(x)):
        raise ValueError("kind='table' is for integers and bools; leave kind out")


def _numbered(*records: Any) -> tuple[Array, Array]:
    """An integer for each record of two arrays, which is the same for equal ones."""
    first, second = as_arrays(*records)
    numbers = unique(concat([first, second], axis=None), return_inverse=True)[1]
    return reshape(numbers[: first.size], first.shape), numbers[first.size :]


@public
@planned
def isin(
    element: Any,
    test_elements: Any,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """Whether each of `element` equals one of `test_elements`.

    The result is bool, in the shape of `element`; `invert=True` negates it. NaN is never found.
    `assume_unique` and `kind` do not change the method. The call does not wait for the device,
    unless it compares records.

    >>> nm.isin(nm.asarray([1.0, 2.0, 3.0]), nm.asarray([3.0, 1.0])).tolist()
    [True, False, True]
    """
    _check_kind(kind, element, test_elements)
    if getattr(getattr(element, "dtype", None), "names", None):
        element, test_elements = _numbered(element, test_elements)
    left, right, left_rest, right_rest = exact_pair(element, test_elements)
    elements, candidates = comparable_arrays(
        left, right if right_rest is None else right[right_rest == 0]
    )
    if candidates.size == 0:
        return full(elements.shape, invert, dtype=BOOL, device=elements.device)
    dtype, could_match = working_dtype(elements, candidates), None
    if dtype.kind == "f" and {elements.dtype.kind, candidates.dtype.kind} == {"i", "u"}:
        # No dtype holds both uint64 and signed integers. As int64, the large ones turn negative.
        dtype, could_match = INT64, cast(lazy(elements), INT64) >= 0
    if left_rest is not None:
        could_match = left_rest == 0 if could_match is None else could_match & (left_rest == 0)
    operands = converted(elements, dtype), converted(candidates, dtype)
    if could_match is None:
        return are_among(*operands, bool(invert))
    found = lazy(are_among(*operands, invert=False)) & could_match
    return evaluate(~found if invert else found)

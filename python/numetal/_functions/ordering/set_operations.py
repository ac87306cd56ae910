"""Two arrays as sets. The sizes of the results depend on the data, so these calls wait."""

from typing import Any, Literal, overload

from numetal._arrays.array import Array
from numetal._expressions.conversion import has_double
from numetal._expressions.operands import as_array, as_arrays
from numetal._functions.digits import keeps_digits
from numetal._functions.manipulation.compaction import flatnonzero
from numetal._functions.manipulation.indexing import gather
from numetal._functions.manipulation.joining import concat
from numetal._functions.manipulation.shapes import ravel
from numetal._functions.ordering.sets import isin, starts_group, unique
from numetal._functions.ordering.sorting import argsort, sort
from numetal._registry import public


def _sorted_together(ar1: Any, ar2: Any, assume_unique: bool) -> tuple[Array, Array]:
    """The distinct values of each, and whether each differs from the one before it."""
    sets = [ravel(x) if assume_unique else unique(x) for x in as_arrays(ar1, ar2)]
    ordered = sort(concat(sets))
    return ordered, starts_group(ordered, False)


def _intersection_with_indices(ar1: Any, ar2: Any, assume_unique: bool) -> tuple[Array, ...]:
    (first, *first_places), (second, *second_places) = (
        (ravel(x),) if assume_unique else unique(x, return_index=True) for x in as_arrays(ar1, ar2)
    )
    joined = concat([first, second])
    order = argsort(joined)
    # The sort is stable, so of two equal neighbours the earlier is from the first array.
    pairs = flatnonzero(~starts_group(gather(joined, order, 0), False)[1:])
    in_first, in_second = gather(order, pairs, 0), gather(order, pairs + 1, 0) - first.size
    values = gather(joined, in_first, 0)
    if assume_unique:
        return values, in_first, in_second
    return values, gather(first_places[0], in_first, 0), gather(second_places[0], in_second, 0)


@overload
def intersect1d(
    ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: Literal[False] = False
) -> Array: ...
@overload
def intersect1d(
    ar1: Any, ar2: Any, assume_unique: bool = False, *, return_indices: Literal[True]
) -> tuple[Array, ...]: ...
@overload
def intersect1d(
    ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False
) -> Array | tuple[Array, ...]: ...
@public
@keeps_digits("ar1", "ar2")
def intersect1d(
    ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """The sorted distinct values that are in both arrays.

    `assume_unique=True` promises that neither repeats a value, which saves two sorts.
    `return_indices=True` adds where each value first occurs in each flattened array. The call waits
    for the device.
    """
    if return_indices:
        return _intersection_with_indices(ar1, ar2, assume_unique)
    ordered, is_first = _sorted_together(ar1, ar2, assume_unique)
    return ordered[:-1][~is_first[1:]]


@public
def union1d(ar1: Any, ar2: Any) -> Array:
    """The sorted distinct values that are in either array. The call waits for the device."""
    return unique(concat([ar1, ar2], axis=None))


@public
@keeps_digits("ar1", "ar2")
def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Array:
    """The sorted distinct values that are in one of the arrays but not in both.

    `assume_unique` is as for `intersect1d`. The call waits for the device.
    """
    ordered, is_first = _sorted_together(ar1, ar2, assume_unique)
    is_last = concat([is_first[1:], is_first[:1]])  # The very first flag is True.
    return ordered[is_first & is_last]


@public
def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Array:
    """The sorted distinct values of `ar1` that are not in `ar2`.

    With `assume_unique=True` they keep their order instead. The call waits for the device.
    """
    is_kept = ravel(isin(ar1, ar2, invert=True))
    kept = ravel(as_array(ar1, is_kept.device, unrounded=has_double(ar2)))[is_kept]
    return kept if assume_unique else unique(kept)

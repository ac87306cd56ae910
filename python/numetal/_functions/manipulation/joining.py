"""New arrays that hold others side by side, or one several times."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from numetal._algorithms.rolling import rolled
from numetal._arrays.array import Array
from numetal._arrays.dtypes import COMPLEX64, FLOAT32, as_dtype, is_double
from numetal._arrays.strides import Shape, as_counts, as_shape, require_int64
from numetal._core import planned
from numetal._expressions.assignment import assign
from numetal._expressions.copies import copy_of, joined_dtype, require_one_shape
from numetal._expressions.operands import as_array, as_arrays
from numetal._expressions.outputs import deliver
from numetal._expressions.precision import takes_double
from numetal._functions.axes import as_axes, as_axis
from numetal._functions.creation.arrays import empty
from numetal._functions.creation.ranges import arange
from numetal._functions.elementwise import ufuncs
from numetal._functions.manipulation.indexing import along, gather
from numetal._functions.manipulation.shapes import (
    atleast_1d,
    atleast_2d,
    atleast_3d,
    broadcast_to,
    expand_dims,
    reshape,
    size,
)
from numetal._functions.ordering.sorting import searchsorted
from numetal._functions.statistics.scans import cumsum
from numetal._registry import public


def _parts(arrays: Sequence[Any], dtype: Any, out: Any = None) -> list[Array]:
    """Python's floats keep their digits if the result may hold more of them than float32 does."""
    is_other = dtype is not None and as_dtype(dtype) not in (FLOAT32, COMPLEX64)
    return as_arrays(*arrays, unrounded=is_other or is_double(getattr(out, "dtype", FLOAT32)))


def _require_casting(parts: Sequence[Array], dtype: Any, out: Any, casting: Any) -> None:
    if dtype is not None and out is not None:
        raise TypeError("out and dtype both say what to cast to; give only one")
    if dtype is not None:
        target = as_dtype(dtype)
    else:
        target = getattr(out, "dtype", None) or joined_dtype(parts, unrounded=True)
    for part in parts:
        if not np.can_cast(part.dtype, target, casting):
            raise TypeError(f"cannot cast {part.dtype} to {target} under the rule {casting!r}")


@public(aliases=("concatenate",))
@planned
def concat(
    arrays: Sequence[Any],
    /,
    axis: int | None = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: str | None = None,
) -> Array:
    """A new array of the arrays joined end to end along an existing axis.

    Their other axes must match. `axis=None` flattens them first. The dtype is their promotion,
    unless `dtype` is given. `casting` is the NumPy rule that each conversion must satisfy. Without
    one, `out` takes "same_kind", but `dtype` takes any conversion, which NumPy's default does not.

    >>> nm.concat([nm.asarray([1.0, 2.0]), nm.asarray([3.0])]).tolist()
    [1.0, 2.0, 3.0]
    """
    parts = _parts(arrays, dtype, out)
    if not parts:
        raise ValueError("need at least one array to concatenate")
    if axis is None:
        parts, axis = [reshape(part, -1) for part in parts], 0
    first = parts[0]
    if not first.ndim:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    axis = as_axis(axis, first.ndim)
    before, after = first.shape[:axis], first.shape[axis + 1 :]
    for part in parts:
        if (part.ndim, part.shape[:axis], part.shape[axis + 1 :]) != (first.ndim, before, after):
            raise ValueError(f"cannot join shapes {first.shape} and {part.shape} on axis {axis}")
    if casting is not None:
        _require_casting(parts, dtype, out, casting)
        dtype = getattr(out, "dtype", None) if dtype is None else dtype
    if dtype is None:
        dtype = joined_dtype(parts, unrounded=takes_double(out, first.device))

    ends = list(itertools.accumulate(part.shape[axis] for part in parts))
    result = empty((*before, ends[-1], *after), as_dtype(dtype), device=first.device)
    for part, end in zip(parts, ends, strict=True):
        assign(along(result, axis, end - part.shape[axis], end), part)
    return deliver(result, out)


@public
@planned
def stack(
    arrays: Sequence[Any],
    axis: int = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: str | None = None,
) -> Array:
    """A new array of arrays of one shape, joined along a new axis.

    `axis` is that axis's place in the result. The other arguments are those of `concat`.

    >>> a, b = nm.asarray([1.0, 2.0]), nm.asarray([3.0, 4.0])
    >>> nm.stack([a, b], axis=1).tolist()
    [[1.0, 3.0], [2.0, 4.0]]
    """
    parts = _parts(arrays, dtype, out)
    require_one_shape(parts)
    return concat(
        [expand_dims(part, axis) for part in parts], axis, out, dtype=dtype, casting=casting
    )


@public(aliases=("row_stack",))
def vstack(tup: Sequence[Any], *, dtype: Any = None, casting: str | None = None) -> Array:
    """A new array of the arrays joined along the first axis, with each vector as a row.

    >>> nm.vstack([nm.zeros(2), nm.ones(2)]).tolist()
    [[0.0, 0.0], [1.0, 1.0]]
    """
    parts = [atleast_2d(part) for part in _parts(tup, dtype)]
    return concat(parts, 0, dtype=dtype, casting=casting)


@public
def hstack(tup: Sequence[Any], *, dtype: Any = None, casting: str | None = None) -> Array:
    """A new array of the arrays joined along the second axis, or of vectors end to end.

    >>> nm.hstack([nm.zeros((2, 1)), nm.ones((2, 2))]).tolist()
    [[0.0, 1.0, 1.0], [0.0, 1.0, 1.0]]
    """
    parts = [atleast_1d(part) for part in _parts(tup, dtype)]
    return concat(parts, 1 if parts and parts[0].ndim > 1 else 0, dtype=dtype, casting=casting)


@public
def dstack(tup: Sequence[Any]) -> Array:
    """A new array of the arrays joined along the third axis, which `atleast_3d` gives each."""
    return concat([atleast_3d(part) for part in as_arrays(*tup)], 2)


@public
def column_stack(tup: Sequence[Any]) -> Array:
    """A new array of the arrays joined along the second axis, with each vector as a column."""
    return concat([reshape(x, (-1, 1)) if x.ndim < 2 else x for x in as_arrays(*tup)], 1)


@public
def append(arr: Any, values: Any, axis: int | None = None) -> Array:
    """A new array with `values` joined after `arr` along `axis`; by default, both are flattened."""
    return concat([arr, values], axis)


def _repetitions(value: Any) -> tuple[int, ...]:
    counts = as_counts(value)
    for count in counts:
        require_int64(count, "a number of repetitions")
    return as_shape(counts)


@public
@planned
def tile(A: Any, reps: Any) -> Array:
    """A new array with the whole of `A` repeated `reps` times along each axis.

    `reps` is a count, or one for each axis. If it or the shape of `A` is the shorter, ones are put
    in front of it.

    >>> nm.tile(nm.asarray([1.0, 2.0]), (2, 2)).tolist()
    [[1.0, 2.0, 1.0, 2.0], [1.0, 2.0, 1.0, 2.0]]
    """
    x, counts = as_array(A), _repetitions(reps)
    extents = (1,) * (len(counts) - x.ndim) + x.shape
    pairs = list(zip((1,) * (x.ndim - len(counts)) + counts, extents, strict=True))
    spaced = reshape(x, [n for extent in extents for n in (1, extent)])
    copies = broadcast_to(spaced, [n for pair in pairs for n in pair])
    return reshape(copies, [math.prod(pair) for pair in pairs], copy=True)


def cycled(values: Array, shape: Shape) -> Array:
    """The values, of which there is at least one, repeated or cut to fill `shape` in C order. It
    may be a view."""
    if values.size == 1:
        return broadcast_to(reshape(values, ()), shape)
    if values.shape == shape:
        return values
    flat, count = reshape(values, -1), math.prod(shape)
    if count > flat.size:
        flat = tile(flat, -(-count // flat.size))
    return reshape(flat[:count], shape)


@public
@planned
def repeat(a: Any, repeats: Any, axis: int | None = None) -> Array:
    """A new array with each element repeated along `axis`, or in the flattened array.

    `repeats` is one integer for all the elements, or one for each. In the second case, or if it is
    an Array, the call waits for the device to learn the result's size.

    >>> nm.repeat(nm.asarray([1.0, 2.0]), 2).tolist()
    [1.0, 1.0, 2.0, 2.0]
    """
    a = as_array(a)
    if axis is None or not a.ndim:
        a, axis = reshape(a, -1), 0 if axis is None else axis
    axis = as_axis(axis, a.ndim)
    before, extent, after = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :]
    if size(repeats) == 1:
        (count,) = _repetitions(repeats)
        copies = broadcast_to(expand_dims(a, axis + 1), (*before, extent, count, *after))
        return reshape(copies, (*before, extent * count, *after), copy=True)

    counts = broadcast_to(as_arrays(a, repeats)[1], (extent,))
    if not extent:
        return copy_of(a)
    if counts.dtype.kind not in "biu":
        raise TypeError(f"repeats must be integers, not {counts.dtype}")
    ends = cumsum(counts, dtype=np.int64)
    if ufuncs.minimum(counts.astype(np.int64, copy=False), ends).min() < 0:
        if counts.min() < 0:
            raise ValueError("repeats may not contain negative values")
        raise ValueError("array is too big: the sum of the repeats does not fit in 63 bits")
    places = arange(ends[-1, ...], device=a.device)
    return gather(a, searchsorted(ends, places, side="right"), axis)


@public
@planned
def roll(a: Any, shift: Any, axis: Any = None) -> Array:
    """A copy with the elements shifted along an axis, wrapping around at the ends.

    A positive `shift` moves them toward the end. `shift` and `axis` may be tuples. With no `axis`,
    the flattened array is shifted, and the result keeps the shape of `a`.

    >>> nm.roll(nm.asarray([1.0, 2.0, 3.0]), 1).tolist()
    [3.0, 1.0, 2.0]
    """
    a = as_array(a)
    if axis is None:
        return reshape(roll(reshape(a, -1), shift, 0), a.shape)
    axes = as_axes(axis, a.ndim, allow_duplicate=True)
    totals = [0] * a.ndim
    for distance, place in np.broadcast(np.array(as_counts(shift), object), axes):
        totals[place] += distance

    cuts = [total % extent if extent else 0 for extent, total in zip(a.shape, totals, strict=True)]
    return rolled(a, cuts) if a.size and any(cuts) else copy_of(a)

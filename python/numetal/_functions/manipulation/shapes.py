"""Other views of the same elements. Only a reshape that no strides can express copies."""

import math
from typing import Any, overload

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.orders import as_order, axes_by_stride, is_only_fortran
from numetal._arrays.strides import (
    Shape,
    as_counts,
    as_integer,
    as_integers,
    as_shape,
    broadcast,
    collapse,
    common_shape,
)
from numetal._core import planned
from numetal._expressions.copies import copy_of
from numetal._expressions.operands import as_array, as_arrays
from numetal._functions.axes import as_axes, as_axis, none_if_0d
from numetal._registry import public, public_values
from numetal._runtime import memory

public_values(broadcast_shapes=np.broadcast_shapes)


@public
def shape(a: Any) -> Shape:
    """The extent of each axis of an Array or of host data, as a tuple."""
    return a.shape if isinstance(a, Array) else np.shape(a)


@public
def ndim(a: Any) -> int:
    """The number of axes of an Array or of host data."""
    return len(shape(a))


@public
def size(a: Any, axis: Any = None) -> int:
    """The number of elements, in all or along the axes that `axis` names.

    >>> nm.size(nm.zeros((2, 3, 4)), axis=(0, 2))
    8
    """
    extents = shape(a)
    axes = range(len(extents)) if axis is None else as_axes(axis, len(extents))
    return math.prod(extents[each] for each in axes)


def _resolved_shape(requested: Shape, count: int) -> Shape:
    """`requested` with its -1 worked out."""
    if requested.count(-1) > 1:
        raise ValueError("can only specify one unknown dimension")
    known = math.prod(as_shape([extent for extent in requested if extent != -1]))
    resolved = tuple(count // known if n == -1 and known else n for n in requested)
    if -1 in resolved or math.prod(resolved) != count:
        raise ValueError(f"cannot reshape array of size {count} into shape {requested}")
    return resolved


def _strides_for(x: Array, target: Shape) -> Shape | None:
    """Strides that show x in another shape, if each new axis lies within one evenly spaced run."""
    extents, (steps,) = collapse(x.shape, x.strides)
    runs = list(zip(extents, steps, strict=True))
    left, step = runs.pop()
    strides = []
    for extent in reversed(target):
        if left == 1 and runs:
            left, step = runs.pop()
        if left % extent:
            return None
        strides.append(step)
        left, step = left // extent, step * extent
    return tuple(reversed(strides))


@public
@planned
def reshape(x: Any, /, shape: Any, order: str = "C", *, copy: bool | None = None) -> Array:
    """The same elements in another shape, as a view if the strides allow one and otherwise a copy.

    One extent may be -1, to be worked out. `order` is "C", where the last axis varies fastest, "F",
    where the first does, or "A", which is "F" for an array in Fortran order. `copy=True` always
    copies, and `copy=False` raises ValueError if it would have to.

    >>> nm.reshape(nm.arange(6), (-1, 2)).tolist()
    [[0, 1], [2, 3], [4, 5]]
    >>> nm.reshape(nm.arange(6), (3, 2), order="F").tolist()
    [[0, 3], [1, 4], [2, 5]]
    """
    x = as_array(x)
    target = _resolved_shape(as_integers(shape), x.size)
    order = as_order(order, allowed="CFA")
    if order == "F" or (order == "A" and is_only_fortran(x)):
        return reshape(x.T, target[::-1], copy=copy).T
    if not copy:
        if memory.is_contiguous(x) or x.size <= 1:
            return memory.view(x, target)
        if (strides := _strides_for(x, target)) is not None:
            return memory.view(x, target, strides)
        if copy is not None:
            raise ValueError(f"these strides cannot take shape {target} without a copy")
    packed = copy_of(x)
    return memory.view(packed, target)


def _as_vector(x: Array, order: str, copy: bool | None) -> Array:
    if as_order(order) == "K":
        x, order = _with_axes(x, axes_by_stride(x)), "C"
    return reshape(x, -1, order, copy=copy)


@public
@planned
def ravel(a: Any, order: str = "C") -> Array:
    """The elements as a contiguous vector: a view if they are contiguous, and otherwise a copy.

    `order` is one of those of `reshape`, or "K" for the order of the axes in memory. A computed
    array is in C order, where NumPy's may follow its operands, so "A" and "K" read that as "C".

    >>> nm.ravel(nm.asarray([[1, 2], [3, 4]])).tolist()
    [1, 2, 3, 4]
    """
    flat = _as_vector(as_array(a), order, None)
    return flat if memory.is_contiguous(flat) else copy_of(flat)


@planned
def flatten(a: Array, order: str = "C") -> Array:
    """A copy with one axis, read in `order` as by `ravel`, which avoids the copy where it can."""
    return _as_vector(a, order, True)


def _with_axes(x: Array, axes: Any) -> Array:
    shape, strides = x.shape, x.strides
    return memory.view(x, tuple(shape[a] for a in axes), tuple(strides[a] for a in axes))


@public(aliases=("transpose",))
@planned
def permute_dims(a: Any, axes: Any = None) -> Array:
    """A view with the axes in another order; by default, reversed.

    Axis i of the result is axis `axes[i]` of `a`.

    >>> nm.permute_dims(nm.zeros((2, 3, 4)), (2, 0, 1)).shape
    (4, 2, 3)
    """
    a = as_array(a)
    order = range(a.ndim)[::-1] if axes is None else as_axes(axes, a.ndim)
    if len(order) != a.ndim:
        raise ValueError(f"axes {axes} do not match an array of {a.ndim} axes")
    return _with_axes(a, order)


@public
@planned
def swapaxes(a: Any, axis1: int, axis2: int) -> Array:
    """A view with two axes exchanged.

    >>> nm.swapaxes(nm.zeros((2, 3, 4)), 0, -1).shape
    (4, 3, 2)
    """
    a = as_array(a)
    order = list(range(a.ndim))
    first, second = as_axis(axis1, a.ndim), as_axis(axis2, a.ndim)
    order[first], order[second] = second, first
    return _with_axes(a, order)


@public
def matrix_transpose(x: Any, /) -> Array:
    """A view with the last two axes exchanged."""
    if ndim(x) < 2:
        raise ValueError(f"a matrix transpose needs at least 2 axes, not {ndim(x)}")
    return swapaxes(x, -1, -2)


@public
@planned
def moveaxis(x: Any, source: Any, destination: Any) -> Array:
    """A view with the axes `source` moved to the places `destination`.

    Each is an integer, or a sequence of the same length as the other. The remaining axes keep their
    order.

    >>> nm.moveaxis(nm.zeros((2, 3, 4)), 0, -1).shape
    (3, 4, 2)
    """
    x = as_array(x)
    sources = as_axes(source, x.ndim, "source")
    places = as_axes(destination, x.ndim, "destination")
    if len(sources) != len(places):
        raise ValueError("source and destination must name the same number of axes")
    moved = dict(zip(places, sources, strict=True))
    rest = (axis for axis in range(x.ndim) if axis not in sources)
    return _with_axes(x, [moved[p] if p in moved else next(rest) for p in range(x.ndim)])


@public
def rollaxis(a: Any, axis: int, start: int = 0) -> Array:
    """A view with `axis` moved to just before the axis that is now `start`.

    `moveaxis` is easier to follow, since it names the place in the result.
    """
    x, start = as_array(a), as_integer(start)
    axis = as_axis(axis, x.ndim)
    before = start if start == x.ndim else as_axis(start, x.ndim, "start")
    return moveaxis(x, axis, before - (axis < before))


@public
@planned
def expand_dims(a: Any, axis: Any = 0) -> Array:
    """A view with new axes of extent 1.

    `axis` is their place in the result: an integer or a tuple.

    >>> nm.expand_dims(nm.zeros(3), (0, -1)).shape
    (1, 3, 1)
    """
    a = as_array(a)
    count = a.ndim + len(as_integers(axis))
    added = as_axes(axis, count)
    return a[(*[None if place in added else slice(None) for place in range(count)], ...)]


@public
@planned
def squeeze(a: Any, axis: Any = None) -> Array:
    """A view without the axes of extent 1, or without those of them that `axis` names.

    Naming an axis of another extent raises ValueError.

    >>> x = nm.zeros((1, 3, 1))
    >>> nm.squeeze(x).shape, nm.squeeze(x, 0).shape
    ((3,), (3, 1))
    """
    a = as_array(a)
    units = [place for place, extent in enumerate(a.shape) if extent == 1]
    axis = none_if_0d(axis, a.ndim)
    dropped = units if axis is None else as_axes(axis, a.ndim)
    if not set(dropped) <= set(units):
        raise ValueError(f"cannot squeeze axis {axis} of shape {a.shape}: its extent is not 1")
    return _with_axes(a, [place for place in range(a.ndim) if place not in dropped])


def _at_least(arrays: tuple[Any, ...], keys: list[tuple[Any, ...]]) -> Any:
    results = tuple(x[keys[x.ndim]] if x.ndim < len(keys) else x for x in map(as_array, arrays))
    return results[0] if len(results) == 1 else results


@overload
def atleast_1d(array: Any, /) -> Array: ...
@overload
def atleast_1d(first: Any, second: Any, /, *others: Any) -> tuple[Array, ...]: ...
@overload
def atleast_1d(*arrays: Any) -> Array | tuple[Array, ...]: ...
@public
def atleast_1d(*arrays: Any) -> Any:
    """The array with at least one axis: itself, or a view of a 0-d array as a vector.

    Several arrays give a tuple.
    """
    return _at_least(arrays, [(None,)])


@overload
def atleast_2d(array: Any, /) -> Array: ...
@overload
def atleast_2d(first: Any, second: Any, /, *others: Any) -> tuple[Array, ...]: ...
@overload
def atleast_2d(*arrays: Any) -> Array | tuple[Array, ...]: ...
@public
def atleast_2d(*arrays: Any) -> Any:
    """The array with at least two axes: itself, or a view with new axes in front.

    Several arrays give a tuple.

    >>> nm.atleast_2d(nm.zeros(3)).shape
    (1, 3)
    """
    return _at_least(arrays, [(None, None), (None,)])


@overload
def atleast_3d(array: Any, /) -> Array: ...
@overload
def atleast_3d(first: Any, second: Any, /, *others: Any) -> tuple[Array, ...]: ...
@overload
def atleast_3d(*arrays: Any) -> Array | tuple[Array, ...]: ...
@public
def atleast_3d(*arrays: Any) -> Any:
    """The array with at least three axes: itself, or a view with new axes of extent 1.

    A vector gains a first and a last axis, and a matrix a last one. Several arrays give a tuple.

    >>> [x.shape for x in nm.atleast_3d(nm.zeros(3), nm.zeros((2, 3)))]
    [(1, 3, 1), (2, 3, 1)]
    """
    return _at_least(arrays, [(None, None, None), (None, ..., None), (..., None)])


@public
@planned
def broadcast_to(array: Any, shape: Any, subok: bool = False) -> Array:
    """A view that repeats `array` to fill `shape`, using no more memory.

    A view that repeats elements cannot be written. Unlike in NumPy, one that repeats none, such as
    a single row of the result, can be, and the write reaches `array`.

    >>> nm.broadcast_to(nm.asarray([1, 2]), (2, 2)).tolist()
    [[1, 2], [1, 2]]
    """
    return broadcast(as_array(array), as_shape(shape))


@public
def broadcast_arrays(*arrays: Any, subok: bool = False) -> tuple[Array, ...]:
    """A tuple of views of the arrays, each broadcast to their common shape.

    >>> [x.shape for x in nm.broadcast_arrays(nm.zeros((2, 1)), nm.zeros(3))]
    [(2, 3), (2, 3)]
    """
    operands = as_arrays(*arrays)
    target = common_shape(*[x.shape for x in operands])
    return tuple(broadcast_to(x, target) for x in operands)


@public
@planned
def flip(m: Any, axis: Any = None) -> Array:
    """A view with the elements in reverse order along `axis`; by default, along every axis.

    >>> nm.flip(nm.asarray([[1, 2], [3, 4]]), axis=1).tolist()
    [[2, 1], [4, 3]]
    """
    m = as_array(m)
    axes = range(m.ndim) if axis is None else as_axes(axis, m.ndim)
    return m[(*[slice(None, None, -1 if place in axes else 1) for place in range(m.ndim)],)]


@public
def flipud(m: Any) -> Array:
    """A view with the rows in reverse order."""
    return flip(m, 0)


@public
def fliplr(m: Any) -> Array:
    """A view with the columns in reverse order."""
    return flip(m, 1)


@public
def rot90(m: Any, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Array:
    """A view turned by `k` quarter turns, from the first of `axes` toward the second.

    By default that turns a matrix anticlockwise.

    >>> nm.rot90(nm.asarray([[1, 2], [3, 4]])).tolist()
    [[2, 4], [1, 3]]
    """
    turned = as_array(m)[...]
    first, second = as_axes(axes, turned.ndim)
    (turns,) = as_counts(k)
    for _ in range(turns % 4):
        turned = swapaxes(flip(turned, second), first, second)
    return turned


@public
@planned
def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A view of a diagonal of the matrices in the axes `axis1` and `axis2`.

    Those two axes are removed, and the diagonal becomes the last one. `offset` counts diagonals
    above the main one, or below it if negative. Unlike NumPy's, the view can be written.

    >>> nm.diagonal(nm.arange(9).reshape(3, 3), 1).tolist()
    [1, 5]
    """
    matrices, offset = moveaxis(a, (axis1, axis2), (-2, -1)), as_integer(offset)
    corner = matrices[..., max(-offset, 0) :, max(offset, 0) :]
    shape = (*corner.shape[:-2], min(corner.shape[-2:]))
    return memory.view(corner, shape, (*corner.strides[:-2], sum(corner.strides[-2:])))

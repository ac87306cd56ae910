"""Arrays of coordinates over a grid."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NoReturn, TypeVar, overload

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT32, FLOAT64, as_dtype, is_double, narrowed
from numetal._arrays.strides import Shape, as_shape
from numetal._expressions.assignment import assign
from numetal._expressions.conversion import leaves
from numetal._expressions.evaluation import evaluate
from numetal._expressions.lines import line
from numetal._expressions.nodes import Expression, cast, index_along, shared_device
from numetal._expressions.operands import as_array
from numetal._functions.creation.arrays import copy as copied
from numetal._functions.creation.arrays import device_like, empty
from numetal._functions.creation.ranges import arange, array_dtypes, python_scalar
from numetal._functions.manipulation.compaction import flatnonzero
from numetal._functions.manipulation.shapes import broadcast_to, reshape
from numetal._registry import public
from numetal._runtime.device import DeviceLike

Result = TypeVar("Result")


def _shape_along(axis: int, extent: int, rank: int) -> Shape:
    return tuple(extent if other == axis else 1 for other in range(rank))


def _index_of_axis(shape: Shape, axis: int) -> Expression:
    """Each position along one axis, with extent 1 in the others."""
    return index_along(_shape_along(axis, shape[axis], len(shape)), axis)


def _dense(
    coordinates: Sequence[Expression], shape: Shape, dtype: np.dtype, device: DeviceLike
) -> Array:
    result = empty((len(shape), *shape), dtype, device=device)
    for axis, values in enumerate(coordinates):
        assign(result[axis, ...], evaluate(cast(values, dtype), device))
    return result


@public
def meshgrid(
    *arrays: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    """An array of coordinates for each vector, over the grid that the vectors span.

    With `indexing="ij"`, vector i runs along axis i. The default, "xy", exchanges the first two
    axes, so that x runs along a row. `sparse=True` gives the other axes extent 1, for broadcasting.
    `copy=False` gives views, which cannot be written if they repeat elements. Each result keeps its
    vector's dtype.

    >>> x, y = nm.meshgrid(nm.asarray([1.0, 2.0, 3.0]), nm.asarray([7.0, 8.0]))
    >>> x.tolist(), y.tolist()
    ([[1.0, 2.0, 3.0], [1.0, 2.0, 3.0]], [[7.0, 7.0, 7.0], [8.0, 8.0, 8.0]])
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    device = next((leaf.device for leaf in leaves(arrays) if isinstance(leaf, Array)), None)
    grids = [
        reshape(as_array(vector, device), _shape_along(axis, -1, len(arrays)))
        for vector, axis in zip(arrays, axes, strict=True)
    ]
    if not sparse:
        shape = tuple(grids[axis].size for axis in axes)
        grids = [broadcast_to(grid, shape) for grid in grids]
    return tuple(map(copied, grids) if copy else grids)


@overload
def indices(
    dimensions: Any, dtype: Any = int, sparse: Literal[False] = False, *, device: DeviceLike = None
) -> Array: ...
@overload
def indices(
    dimensions: Any, dtype: Any = int, *, sparse: Literal[True], device: DeviceLike = None
) -> tuple[Array, ...]: ...
@overload
def indices(
    dimensions: Any, dtype: Any = int, sparse: bool = False, *, device: DeviceLike = None
) -> Array | tuple[Array, ...]: ...
@public
def indices(
    dimensions: Any, dtype: Any = int, sparse: bool = False, *, device: DeviceLike = None
) -> Any:
    """The index of every element of a shape: `result[k]` holds the positions along axis k.

    `sparse=True` gives a tuple instead, in which the other axes have extent 1.
    """
    shape, dtype = as_shape(tuple(dimensions)), as_dtype(dtype)
    coordinates = [_index_of_axis(shape, axis) for axis in range(len(shape))]
    if sparse:
        return tuple(evaluate(cast(each, dtype), device) for each in coordinates)
    return _dense(coordinates, shape, dtype, device)


@public
def fromfunction(
    function: Callable[..., Result],
    shape: Any,
    *,
    dtype: Any = float,
    like: Any = None,
    **kwargs: Any,
) -> Result:
    """The result of one call of `function`, with an Array of coordinates for each axis of `shape`.

    They have that shape and `dtype`, and take no memory if the function is elementwise. Other
    keywords are passed on.

    >>> nm.fromfunction(lambda i, j: 10 * i + j, (2, 3), dtype=int).tolist()
    [[0, 1, 2], [10, 11, 12]]
    """
    shape, dtype, device = as_shape(tuple(shape)), as_dtype(dtype), device_like(like)
    coordinates = [cast(index_along(shape, axis), dtype) for axis in range(len(shape))]
    return function(*[evaluate(each, device) for each in coordinates], **kwargs)


@public
def ix_(*args: Any) -> tuple[Array, ...]:
    """Vectors of indices, shaped so that as a key they select every combination.

    So `a[nm.ix_(rows, columns)]` is a submatrix. A vector of bools stands for the positions where
    it is true, and waits for the device.
    """
    device, results = shared_device(*leaves(args)), []
    for axis, given in enumerate(args):
        vector = as_array(given, device)
        if vector.ndim != 1:
            raise ValueError(f"ix_ takes vectors, but argument {axis} has shape {vector.shape}")
        if vector.dtype == bool:
            vector = flatnonzero(vector)
        elif not vector.size and not hasattr(given, "dtype"):
            vector = vector.astype(np.int64)
        results.append(reshape(vector, _shape_along(axis, vector.size, len(args))))
    return tuple(results)


class SliceRange:
    """The numbers that a slice stands for. An imaginary step is their count, `stop` included."""

    def __init__(self, key: Any) -> None:
        if not isinstance(key, slice) or key.stop is None:
            raise TypeError(f"a range is a slice with a stop, such as 0:5 or 0:1:11j, not {key!r}")
        self.limits = (0 if key.start is None else key.start, key.stop, key.step)
        self.start, self.stop, step = map(python_scalar, self.limits)
        self.is_counted = isinstance(step, complex)
        if self.is_counted:
            self.count = int(abs(step))
            self.step = (self.stop - self.start) / max(self.count - 1, 1)
        else:
            self.step = 1 if step is None else step
            self.count = math.ceil((self.stop - self.start) / self.step)

    def kinds(self) -> list[Any]:
        """What its dtype is promoted from."""
        start, stop, step = self.limits
        if self.is_counted:
            step = step.real if isinstance(step, np.complexfloating) else 1.0
        return [getattr(each, "dtype", each) for each in (start, stop, step) if each is not None]

    def values(self, index: Expression, dtype: np.dtype) -> Expression:
        if dtype.kind in "iu":
            return cast(cast(index, np.dtype(np.int64)) * self.step + self.start, dtype)
        real = FLOAT64 if is_double(dtype) else FLOAT32
        return cast(line(index, self.start, self.step, real), dtype)


def _grid(key: Any, sparse: bool) -> Any:
    ranges = [SliceRange(each) for each in (key if isinstance(key, tuple | list) else [key])]
    limits = [limit for each in ranges for limit in each.limits]
    device = shared_device(*limits)
    if isinstance(key, slice) and not ranges[0].is_counted:
        return arange(*limits, device=device)
    kinds = [kind for each in ranges for kind in each.kinds()]
    dtype = as_dtype(narrowed(np.result_type(0, *kinds), *array_dtypes(*limits)))
    shape = as_shape([max(each.count, 0) if sparse else each.count for each in ranges])
    values = [each.values(_index_of_axis(shape, n), dtype) for n, each in enumerate(ranges)]
    if isinstance(key, slice):
        return evaluate(values[0], device)
    if sparse:
        return tuple(evaluate(each, device) for each in values)
    return _dense(values, shape, dtype, device)


class Subscripted(type):
    """The type of `mgrid` and its kin. As classes, they are exported, typed and documented as any
    other public name is."""

    def __call__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(f"{cls.__name__} takes square brackets, as in nm.{cls.__name__}[0:5, 0:3]")


class _DenseGrid(Subscripted):
    def __getitem__(cls, key: slice | Sequence[slice]) -> Array:
        return _grid(key, sparse=False)


class _OpenGrid(Subscripted):
    @overload
    def __getitem__(cls, key: slice) -> Array: ...
    @overload
    def __getitem__(cls, key: Sequence[slice]) -> tuple[Array, ...]: ...
    def __getitem__(cls, key: Any) -> Any:
        return _grid(key, sparse=True)


@public
class mgrid(metaclass=_DenseGrid):
    """Indexed by a slice for each axis, it gives the coordinates of a grid, stacked in one Array.

    An imaginary step, as in `0:1:11j`, is a number of points, the last of which is the stop. One
    slice alone gives a vector. The dtype is int64 for integers, and otherwise the default float.

    >>> rows, columns = nm.mgrid[0:2, 0:3]
    >>> rows.tolist(), columns.tolist()
    ([[0, 0, 0], [1, 1, 1]], [[0, 1, 2], [0, 1, 2]])
    """


@public
class ogrid(metaclass=_OpenGrid):
    """Indexed as `mgrid` is, it gives a tuple of coordinates that broadcast to the grid.

    Each has extent 1 in every axis but its own, so they take little memory.
    """

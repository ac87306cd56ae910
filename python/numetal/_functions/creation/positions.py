"""Arrays of indices: those of diagonals and triangles, and flat ones."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, INT64
from numetal._arrays.orders import as_order
from numetal._arrays.strides import Shape, as_integer, as_shape
from numetal._expressions.conversion import leaves
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Expression, Load, cast, index_dtype, shared_device
from numetal._expressions.operands import as_array
from numetal._expressions.outputs import deliver
from numetal._functions.creation.arrays import ones, zeros
from numetal._functions.creation.ranges import arange, tri
from numetal._functions.manipulation import shapes
from numetal._functions.manipulation.compaction import nonzero
from numetal._functions.manipulation.indexing import brought_in_range, is_within, require_mode
from numetal._registry import public
from numetal._runtime.device import DeviceLike
from numetal._runtime.host_data import plain_array


@public
def diag_indices(n: int, ndim: int = 2, *, device: DeviceLike = None) -> tuple[Array, ...]:
    """A key that selects the main diagonal of an array with `ndim` axes of extent `n`."""
    return (arange(n, device=device),) * ndim


@public
def diag_indices_from(arr: Any) -> tuple[Array, ...]:
    """A key that selects the main diagonal of `arr`, which has two axes or more, of one extent."""
    shape = shapes.shape(arr)
    if len(shape) < 2 or len(set(shape)) > 1:
        raise ValueError(f"the array must have at least 2 axes, of equal length, not shape {shape}")
    return diag_indices(shape[0], len(shape), device=shared_device(arr))


@public
def tril_indices(
    n: int, k: int = 0, m: int | None = None, *, device: DeviceLike = None
) -> tuple[Array, ...]:
    """The rows and the columns of the elements that `tril` keeps in an `n` by `m` matrix.

    `m` is `n` by default. The call waits for the device, as `nonzero` does.
    """
    return nonzero(tri(n, m, k, BOOL, device=device))


@public
def triu_indices(
    n: int, k: int = 0, m: int | None = None, *, device: DeviceLike = None
) -> tuple[Array, ...]:
    """The rows and the columns of the elements that `triu` keeps in an `n` by `m` matrix.

    `m` is `n` by default. The call waits for the device, as `nonzero` does.

    >>> [each.tolist() for each in nm.triu_indices(3, 1)]
    [[0, 0, 1], [1, 2, 2]]
    """
    return nonzero(~tri(n, m, as_integer(k) - 1, BOOL, device=device))


def _matrix_shape(arr: Any) -> Shape:
    if len(shape := shapes.shape(arr)) != 2:
        raise ValueError(f"the array must be a matrix, not of shape {shape}")
    return shape


@public
def tril_indices_from(arr: Any, k: int = 0) -> tuple[Array, ...]:
    """The `tril_indices` for a matrix of `arr`'s shape, on its device."""
    rows, columns = _matrix_shape(arr)
    return tril_indices(rows, k, columns, device=shared_device(arr))


@public
def triu_indices_from(arr: Any, k: int = 0) -> tuple[Array, ...]:
    """The `triu_indices` for a matrix of `arr`'s shape, on its device."""
    rows, columns = _matrix_shape(arr)
    return triu_indices(rows, k, columns, device=shared_device(arr))


@public
def mask_indices(
    n: int, mask_func: Callable[..., Any], k: Any = 0, *, device: DeviceLike = None
) -> tuple[Array, ...]:
    """The indices that a function such as `triu` keeps, when called with an `n` by `n` matrix.

    It is called as `mask_func(ones, k)`. The call waits for the device, as `nonzero` does.
    """
    return nonzero(mask_func(ones((n, n), INT64, device=device), k))


def _integers(value: Any) -> Array | np.ndarray:
    """Host data stays there, where checking it needs no wait."""
    given = as_array(value) if shared_device(*leaves(value)) else plain_array(value)
    if given.dtype.kind not in "biu":
        raise TypeError(f"indices must be integers, not {given.dtype}")
    return given


@public
def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: str = "C") -> Array:
    """The int64 indices in a flattened array of shape `dims`, from indices for each of its axes.

    `mode` says what an index out of range, or negative, does, for every axis or for each: "raise"
    gives ValueError, and waits for the device to check an Array; "wrap" and "clip" are as for
    `take`. `order` is "C" or "F".
    """
    shape = as_shape(dims)
    modes = [mode] * len(shape) if isinstance(mode, str) else list(mode)
    if not len(multi_index) == len(modes) == len(shape):
        raise ValueError(
            f"shape {shape} needs {len(shape)} arrays of indices and as many modes, not "
            f"{len(multi_index)} and {len(modes)}"
        )
    given, device = list(map(_integers, multi_index)), shared_device(*leaves(multi_index))
    count = math.prod(np.broadcast_shapes(*[each.shape for each in given]))
    if count and 0 in shape:
        raise ValueError(f"an array of shape {shape} has no element to index")
    flat = zeros((), INT64, device=device)
    is_fortran = as_order(order, allowed="CF") == "F"
    for axis in range(len(shape))[:: -1 if is_fortran else 1]:
        require_mode(modes[axis])
        index: Expression = cast(Load(as_array(given[axis], device)), INT64)
        if modes[axis] != "raise":
            index = brought_in_range(index, max(shape[axis], 1), modes[axis])
        elif count and not is_within(given[axis], shape[axis]):
            raise ValueError(f"an index is out of bounds for axis {axis} with size {shape[axis]}")
        flat = evaluate(Load(flat) * shape[axis] + index)
    return deliver(flat, None)


@public
def unravel_index(indices: Any, shape: Any, order: str = "C") -> tuple[Array, ...]:
    """The int64 indices for each axis of `shape`, from indices in the flattened array.

    `order` is "C" or "F". An index out of range, or negative, raises ValueError; checking an Array
    waits for the device.

    >>> a = nm.asarray([[1, 2, 3], [4, 9, 6]])
    >>> [int(each) for each in nm.unravel_index(a.argmax(), a.shape)]
    [1, 1]
    """
    given, extents = _integers(indices), as_shape(shape)
    is_fortran = as_order(order, allowed="CF") == "F"
    if not extents and given.ndim:
        raise ValueError("a shape with no axes takes one index, not an array of them")
    if not is_within(given, math.prod(extents)):
        raise ValueError(f"an index is out of bounds for an array of size {math.prod(extents)}")
    left = cast(Load(as_array(given)), index_dtype(math.prod(filter(None, extents))))
    places = []  # From the fastest axis to the slowest.
    for extent in (extents if is_fortran else extents[::-1])[:-1]:
        quotient = Load(evaluate(left // extent))
        places.append(left - quotient * extent)
        left = quotient
    results = [deliver(cast(each, INT64), None) for each in (*places, left) if extents]
    return tuple(results if is_fortran else results[::-1])

"""Arithmetic on shapes and strides."""

import itertools
import math
import operator
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._runtime import memory
from numetal._runtime.host_data import refuse_masked

Shape = tuple[int, ...]

# Offsets below this are computed in 32 bits. It is int32's limit, less a margin for the threads
# that step past the end of an array. The margin is an estimate.
INT32_REACH = 2**31 - 2**20


def as_integer(value: Any) -> int:
    refuse_masked(value)
    return operator.index(value)


def as_integers(value: Any) -> Shape:
    """An integer or a sequence of them, as a tuple."""
    refuse_masked(value)
    if isinstance(value, tuple | list | range) or getattr(value, "shape", ()) != ():
        return tuple(map(operator.index, value))
    return (operator.index(value),)


def as_counts(value: Any) -> Shape:
    """As `as_integers`, for the arguments in which NumPy also takes bools as 0 and 1."""
    refuse_masked(value)
    if isinstance(value, Array | np.ndarray | np.generic) and value.dtype.kind in "biu":
        value = value.tolist()
    if isinstance(value, tuple | list):
        value = [item.item() if getattr(item, "shape", None) == () else item for item in value]
    return as_integers(value)


def require_int64(value: int, what: str) -> None:
    if not -(2**63) <= value < 2**63:
        raise OverflowError(f"{what} must fit in int64, but is {value}")


def as_shape(value: Any) -> Shape:
    shape = as_integers(value)
    if shape and min(shape) < 0:
        raise ValueError(f"negative dimensions are not allowed: {shape}")
    if math.prod(filter(None, shape)) > sys.maxsize:
        raise ValueError(f"array is too big: the size of shape {shape} does not fit in 63 bits")
    return shape


def common_shape(*shapes: Shape) -> Shape:
    distinct = set(shapes) - {()}
    if len(distinct) <= 1:
        return distinct.pop() if distinct else ()
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " ".join(map(str, shapes))
        axes = itertools.zip_longest(*map(reversed, shapes), fillvalue=1)
        if all(len(set(extents) - {1}) <= 1 for extents in axes):
            raise ValueError(f"array is too big: the broadcast of shapes {listed}") from None
        raise ValueError(f"operands could not be broadcast together with shapes {listed}") from None


def broadcast_strides(shape: Shape, strides: Shape, target: Shape) -> Shape:
    """The strides that show an array of `shape` as one of shape `target`."""
    if shape == target:
        return strides
    added = len(target) - len(shape)
    if added < 0 or any(n not in (1, m) for n, m in zip(shape, target[added:], strict=True)):
        raise ValueError(f"could not broadcast an array from shape {shape} into shape {target}")
    return (0,) * added + tuple(s if n != 1 else 0 for n, s in zip(shape, strides, strict=True))


def dense_strides(shape: Shape) -> Shape:
    """C order, in elements."""
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * shape[axis]
    return tuple(strides)


def element_strides(array: Array) -> Shape:
    itemsize = array.itemsize
    return tuple([stride // itemsize for stride in array.strides])


def is_aligned(array: Array) -> bool:
    """Whether a kernel can index it by element. A field of a structured array may not be."""
    return math.gcd(memory.offset(array), *array.strides) % array.itemsize == 0


def span_and_start(array: Array) -> tuple[Array, int]:
    """What a kernel binds for an aligned array, and the index there of its first element."""
    span = memory.span(array)
    return span, (memory.offset(array) - memory.offset(span)) // array.itemsize


def collapse(shape: Shape, *strides: Sequence[int]) -> tuple[Shape, list[Shape]]:
    """The same walk in C order over fewer axes: none of extent 1, and neighbours merged wherever
    every operand allows. At least one axis remains."""
    extents: list[int] = []
    columns: list[Shape] = []
    for axis, extent in enumerate(shape):
        if extent == 1:
            continue
        column = tuple(operand[axis] for operand in strides)
        if columns and columns[-1] == tuple(step * extent for step in column):
            extents[-1] *= extent
            columns[-1] = column
        else:
            extents.append(extent)
            columns.append(column)
    if not extents:
        return (1,), [(1,)] * len(strides)
    return tuple(extents), list(zip(*columns, strict=True))


def broadcast(array: Array, shape: Shape) -> Array:
    return memory.view(array, shape, broadcast_strides(array.shape, array.strides, shape))

"""The array API's forms of top-level functions, which `numetal.linalg` has as NumPy's does."""

from typing import Any

from numetal._arrays.array import Array
from numetal._functions.axes import as_axis
from numetal._functions.creation import ranges
from numetal._functions.linalg import more_products, products
from numetal._functions.manipulation import shapes
from numetal._registry import public


@public(module="numetal.linalg")
def matmul(x1: Any, x2: Any, /) -> Array:
    """The matrix product `x1 @ x2`, as from `nm.matmul`."""
    return products.matmul(x1, x2)


@public(module="numetal.linalg")
def tensordot(x1: Any, x2: Any, /, *, axes: Any = 2) -> Array:
    """The sum of products over chosen axes of two arrays, as from `nm.tensordot`."""
    return products.tensordot(x1, x2, axes)


@public(module="numetal.linalg")
def vecdot(x1: Any, x2: Any, /, *, axis: int = -1) -> Array:
    """The dot products of the vectors along `axis`, with `x1` conjugated, as from `nm.vecdot`."""
    return products.vecdot(x1, x2, axis=axis)


@public(module="numetal.linalg")
def outer(x1: Any, x2: Any, /) -> Array:
    """The outer product of two vectors. Unlike `nm.outer`, it flattens nothing."""
    first, second = shapes.shape(x1), shapes.shape(x2)
    if len(first) != 1 or len(second) != 1:
        raise ValueError(
            f"linalg.outer needs vectors, not shapes {first} and {second}; use nm.outer"
        )
    return products.outer(x1, x2)


@public(module="numetal.linalg")
def cross(x1: Any, x2: Any, /, *, axis: int = -1) -> Array:
    """The cross products of the vectors along `axis`, which must have three elements."""
    for shape in (shapes.shape(x1), shapes.shape(x2)):
        if shape[as_axis(axis, len(shape))] != 3:
            raise ValueError(f"linalg.cross needs 3 elements along axis {axis}, not shape {shape}")
    return more_products.cross(x1, x2, axis=axis)


@public(module="numetal.linalg")
def diagonal(x: Any, /, *, offset: int = 0) -> Array:
    """A view of a diagonal of each matrix in the last two axes, where `nm.diagonal` takes the
    first two."""
    return shapes.diagonal(x, offset, -2, -1)


@public(module="numetal.linalg")
def trace(x: Any, /, *, offset: int = 0, dtype: Any = None) -> Array:
    """The sum along a diagonal of each matrix in the last two axes, where `nm.trace` takes the
    first two."""
    return ranges.trace(x, offset, -2, -1, dtype)


@public(module="numetal.linalg")
def matrix_transpose(x: Any, /) -> Array:
    """A view with the last two axes swapped."""
    return shapes.matrix_transpose(x)

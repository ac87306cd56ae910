"""Chooses who computes a batch of matrix products: a platform's library, or a kernel."""

import numpy as np

from numetal import _core
from numetal._algorithms.matmul_pieces import multiply_in_pieces
from numetal._algorithms.templates import host_values
from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT16, FLOAT32
from numetal._arrays.strides import element_strides
from numetal._expressions.assignment import converted
from numetal._expressions.nodes import cast
from numetal._expressions.operands import lazy
from numetal._functions.creation.arrays import ascontiguousarray
from numetal._functions.statistics import reductions
from numetal._runtime import memory
from numetal._runtime.device import traits_of

_THINNEST_TILED = 8


def sum_of_products(left: Array, right: Array, axis: int) -> Array:
    """Of two arrays of one dtype, in that dtype, and with no temporary array."""
    if left.dtype == FLOAT16:
        products = cast(lazy(left), FLOAT32) * cast(lazy(right), FLOAT32)
        return converted(reductions.sum(products, axis), FLOAT16)
    return reductions.sum(lazy(left) * lazy(right), axis, left.dtype)


def for_library(matrices: Array) -> Array:
    """The same matrices, each stored by rows or by columns, as libraries want them."""
    *batch, row, column = element_strides(matrices)
    rows, columns = matrices.shape[-2:]
    in_lines = (column == 1 and row >= columns) or (row == 1 and column >= rows)
    if in_lines and not memory.is_contiguous(matrices) and min(batch, default=0) >= 0:
        return matrices
    packed = ascontiguousarray(matrices)
    return memory.view(packed, packed.shape)


def multiply(left: Array, right: Array) -> Array:
    """(batch, rows, depth) by (batch, depth, columns), of one dtype."""
    device, dtype = left.device, left.dtype
    (batch, rows, depth), columns = left.shape, right.shape[2]
    shape = (batch, rows, columns)
    traits = traits_of(device)
    if 0 in (*shape, depth):
        return memory.zeros(device, shape, dtype)
    if traits.matrix_side_limit:
        # The library works in tiles, which a vector or a tiny matrix would leave almost empty.
        fills_tiles = min(rows, columns) > 1 and max(rows, columns) >= _THINNEST_TILED
        if dtype.kind == "f" and fills_tiles:
            return multiply_in_pieces(left, right, by_library=True)
    elif dtype.kind in "fc" and rows * columns > 1:
        if traits.host_libraries and dtype == FLOAT16:
            return converted(multiply(converted(left, FLOAT32), converted(right, FLOAT32)), dtype)
        result = memory.empty(device, shape, dtype)
        left, right = for_library(left), for_library(right)
        if traits.host_libraries:
            with np.errstate(all="ignore"):
                np.matmul(host_values(left), host_values(right), out=memory.host_view(result, True))
            return result
        if _core.call_library("matmul", [left, right], result):
            return result
    if traits.serial_threads or min(rows, columns) < _THINNEST_TILED:
        return sum_of_products(left[:, :, :, None], right[:, None], 2)
    return multiply_in_pieces(left, right, by_library=False)

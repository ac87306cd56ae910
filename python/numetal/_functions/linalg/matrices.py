"""The operands of `numetal.linalg`'s solvers and decompositions: their shapes and precision."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from numetal._algorithms.linalg.lapack import by_lapack
from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    FLOAT16,
    FLOAT64,
    is_double,
    keeps_double,
    require_numeric,
    single,
)
from numetal._arrays.strides import Shape
from numetal._expressions.conversion import has_double
from numetal._expressions.copies import converted
from numetal._expressions.operands import as_arrays
from numetal._expressions.precision import working_float
from numetal._functions.manipulation.shapes import broadcast_to, reshape
from numetal._registry import public_values
from numetal._runtime import memory

public_values("numetal.linalg", LinAlgError=np.linalg.LinAlgError)


class MatrixOperands(NamedTuple):
    """Arrays that have lost no digits, and whether their results may have double precision."""

    arrays: list[Array]
    double: bool

    def on_host(self, function: Callable[..., Any], *options: Any, **named: Any) -> Any:
        return by_lapack(function, [*self.arrays, *options], named, double=self.double)

    def stacks(self, batch: Shape) -> list[Array]:
        """Each array broadcast to `batch`, along one axis, in the dtype that a kernel takes."""
        dtypes = [x.dtype if x.dtype.kind in "fc" else working_float(x) for x in self.arrays]
        dtype, stacks = np.result_type(*dtypes), []
        if self.double and any(x.dtype.kind in "biu" for x in self.arrays):
            dtype = np.result_type(dtype, FLOAT64)
        for x in self.arrays:
            x, sides = converted(x, dtype), x.shape[-2:]
            x = x if x.shape[:-2] == batch else broadcast_to(x, batch + sides)
            stacks.append(x if len(batch) == 1 else reshape(x, (math.prod(batch), *sides)))
        return stacks

    def result(self, computed: Array, shape: Shape) -> Array:
        """A new array in C order, in its final shape and precision."""
        if is_double(computed.dtype) and not self.double:
            computed = converted(computed, single(computed.dtype))
        if computed.shape != shape:
            computed = memory.view(computed, shape)
        return memory.as_scalar_if_0d(computed)


def matrix_operands(*values: Any) -> MatrixOperands:
    arrays = as_arrays(*values, unrounded=True)
    require_numeric(*(x.dtype for x in arrays))
    if any(x.dtype == FLOAT16 for x in arrays):
        raise TypeError("float16 is unsupported in linalg, as in NumPy's; use astype(nm.float32)")
    return MatrixOperands(arrays, keeps_double() or any(map(has_double, values)))


def square_side(x: Array) -> int:
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise LinAlgError(
            f"the last two axes must hold square matrices, but the array has shape {x.shape}"
        )
    return x.shape[-1]

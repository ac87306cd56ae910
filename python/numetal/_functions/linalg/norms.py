"""Norms of vectors and matrices."""

import math
from typing import Any

from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, inexact, info_of, require_numeric
from numetal._arrays.strides import Shape
from numetal._core import planned
from numetal._expressions.copies import converted
from numetal._expressions.nodes import Expression, cast
from numetal._expressions.operands import as_array, lazy
from numetal._expressions.precision import working_float
from numetal._functions.digits import keeps_digits
from numetal._functions.elementwise import ufuncs
from numetal._functions.linalg.decompositions import svdvals
from numetal._functions.manipulation.shapes import moveaxis, reshape, squeeze
from numetal._functions.statistics import reductions
from numetal._registry import public
from numetal._runtime import memory
from numetal._runtime.host_data import refuse_masked

_SINGULAR_VALUES = "The singular values for the matrix norms 2, -2 and 'nuc', in LAPACK"


def _vector_norm(x: Expression, order: float, axes: Shape) -> Array:
    magnitudes = ufuncs.absolute(x)
    if order == 2:
        squares = (x * ufuncs.conjugate(x)).real if x.dtype.kind == "c" else x * x
        return ufuncs.sqrt(reductions.sum(squares, axes, keepdims=True))
    if order == 0:
        return reductions.sum(cast(x, BOOL), axes, info_of(x.dtype).real, keepdims=True)
    if order == 1 or (order == math.inf and any(x.shape[axis] == 0 for axis in axes)):
        return reductions.sum(magnitudes, axes, keepdims=True)
    if math.isinf(order):
        return (reductions.max if order > 0 else reductions.min)(magnitudes, axes, keepdims=True)
    return reductions.sum(magnitudes**order, axes, keepdims=True) ** (1 / order)


def _matrix_norm(x: Expression, order: float | str | None, axes: Shape) -> Array:
    if order in (None, "fro", "f"):
        return _vector_norm(x, 2, axes)
    if order not in (1, -1, math.inf, -math.inf):
        raise ValueError(
            f"invalid norm order {order!r} for matrices; use 'fro', 'nuc', or +-1, 2 or inf"
        )
    summed, compared = axes if order in (1, -1) else axes[::-1]
    sums = lazy(_vector_norm(x, 1, (summed,)))
    return _vector_norm(sums, math.copysign(math.inf, float(order)), (compared,))


def _norm_of_singular_values(x: Array, order: float | str, axes: Shape) -> Array:
    values = lazy(svdvals(moveaxis(x, axes, (-2, -1))))
    outer = 1 if order == "nuc" else math.copysign(math.inf, float(order))
    kept = [1 if axis in axes else extent for axis, extent in enumerate(x.shape)]
    return reshape(_vector_norm(values, outer, (values.ndim - 1,)), kept)


def _vector_order(order: float | str | None) -> float:
    if isinstance(order, str):
        raise ValueError(f"invalid norm order {order!r} for vectors; pass a number")
    return 2 if order is None else float(order)


def _finished(norms: Array, x: Array, axes: Shape, keepdims: bool) -> Array:
    norms = converted(norms, info_of(inexact(x.dtype)).real)
    return memory.as_scalar_if_0d(norms if keepdims else squeeze(norms, axes))


@public(module="numetal.linalg", host=_SINGULAR_VALUES)
@planned
@keeps_digits("x")
def norm(
    x: Any, ord: float | str | None = None, axis: reductions.Axes = None, keepdims: bool = False
) -> Array:
    """The norm of vectors along one axis, or of matrices over two.

    By default it is the square root of the sum of all the squared magnitudes. For vectors, `ord` is
    any number: 0 counts the elements that are not zero, and inf and -inf give the greatest and
    least magnitude. For matrices it is "fro", 1 or -1 for the greatest or least sum of a column's
    magnitudes, or inf or -inf for a row's. 2, -2 and "nuc" give the greatest, the least and the sum
    of the singular values, which LAPACK finds on the host. The result is real, in the precision of
    `x`, or for integers the default float.

    >>> print(f"{nm.linalg.norm(nm.asarray([3.0, 4.0])):.3f}")
    5.000
    """
    refuse_masked(ord)
    x = as_array(x)
    require_numeric(x.dtype)
    axes = reductions.reduced_axes(axis, x.ndim)
    values = cast(lazy(x), working_float(x))
    if ord is None and axis is None:
        result = _vector_norm(values, 2, axes)
    elif len(axes) == 2 and ord in (2, -2, "nuc"):
        result = _norm_of_singular_values(x, ord, axes)
    elif len(axes) == 2:
        result = _matrix_norm(values, ord, axes)
    elif len(axes) != 1:
        raise ValueError(f"a norm is over one axis or two, not {len(axes)}; pass axis=")
    else:
        result = _vector_norm(values, _vector_order(ord), axes)
    return _finished(result, x, axes, keepdims)


@public(module="numetal.linalg", host=_SINGULAR_VALUES)
def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: float | str | None = "fro") -> Array:
    """The norm of each matrix in the last two axes. `ord` is as for `norm`."""
    return norm(x, ord, (-2, -1), keepdims)


@public(module="numetal.linalg")
@planned
@keeps_digits("x")
def vector_norm(
    x: Any, /, *, axis: reductions.Axes = None, keepdims: bool = False, ord: float | None = 2
) -> Array:
    """The norm of the elements along any axes, taken as one vector; by default, of all of them.

    `ord` is any number, as for `norm`.
    """
    refuse_masked(ord)
    x = as_array(x)
    require_numeric(x.dtype)
    axes = reductions.reduced_axes(axis, x.ndim)
    result = _vector_norm(cast(lazy(x), working_float(x)), _vector_order(ord), axes)
    return _finished(result, x, axes, keepdims)

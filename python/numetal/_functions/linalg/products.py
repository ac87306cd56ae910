"""Products and sums of vectors, matrices and tensors."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from numetal._algorithms.literal import literal
from numetal._algorithms.matmul import multiply, sum_of_products
from numetal._algorithms.matrix_sum import sum_matrices
from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    FLOAT64,
    inexact,
    info_of,
    is_double,
    narrowed,
    promoted_dtype,
    require_numeric,
)
from numetal._arrays.strides import as_integer, common_shape
from numetal._core import planned
from numetal._expressions.conversion import has_double
from numetal._expressions.copies import converted
from numetal._expressions.operands import as_arrays, lazy
from numetal._expressions.outputs import deliver
from numetal._expressions.precision import working_dtype, working_float
from numetal._functions.axes import as_axes
from numetal._functions.creation.arrays import ascontiguousarray
from numetal._functions.digits import keeps_digits
from numetal._functions.elementwise import ufuncs
from numetal._functions.manipulation.shapes import (
    broadcast_to,
    permute_dims,
    ravel,
    reshape,
)
from numetal._registry import public
from numetal._runtime import memory
from numetal._runtime.plans import planned_reduction

# The defaults of axes, axis, keepdims, casting, order, dtype and signature.
_NO_OPTIONS = (None, None, False, "same_kind", "K", None, None)


def promoted(*operands: Any) -> list[Array]:
    arrays = as_arrays(*operands)
    require_numeric(*(array.dtype for array in arrays))
    dtype = promoted_dtype(*arrays)
    return [converted(array, dtype) for array in arrays]


def _are_like_vectors(a: Array, b: Array) -> bool:
    """Their product is a reduction of the arrays as they are, so one plan serves every length."""
    return a.ndim == 1 and a.shape == b.shape


def _with_options(
    name: str, product: Callable[..., Array], x1: Any, x2: Any, out: Any, *options: Any
) -> Array:
    if out is ...:
        return _with_options(name, product, x1, x2, None, *options)[...]
    if all(map(operator.is_, options, _NO_OPTIONS)) and not isinstance(out, tuple):
        return product(x1, x2, out)
    from numetal._functions.linalg import generalized  # Here, so that few programs load it.

    return generalized.call_generalized(name, product, (x1, x2), out, *options)


@public
@planned_reduction
def matmul(
    x1: Any,
    x2: Any,
    /,
    out: Array | None = None,
    *,
    axes: Any = None,
    axis: None = None,
    keepdims: bool = False,
    casting: str = "same_kind",
    order: str | None = "K",
    dtype: Any = None,
    subok: bool = True,
    signature: Any = None,
) -> Array:
    """The matrix product `x1 @ x2` over the last two axes, with the other axes broadcast.

    A vector counts as a row on the left and as a column on the right, and the result lacks that
    axis. The dtype is the promotion of the two, or `dtype`, to which `casting` must let them be
    converted. `axes` lists other axes for the matrices: a tuple for each operand and for the
    result. The result is in C order unless `order` asks for Fortran's. The products are added in
    another order than NumPy's, so the last bits may differ.

    >>> a = nm.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> nm.matmul(a, a).tolist()
    [[7.0, 10.0], [15.0, 22.0]]
    """
    options = axes, axis, keepdims, casting, order, dtype, signature
    return _with_options("matmul", _matmul, x1, x2, out, *options)


@keeps_digits("x1", "x2")
def _matmul(x1: Any, x2: Any, out: Array | None = None) -> Array:
    a, b = promoted(x1, x2)
    if a.ndim == 0 or b.ndim == 0:
        raise ValueError("matmul does not take scalars; use * instead")
    if _are_like_vectors(a, b):
        return deliver(sum_of_products(a, b, 0), out)
    left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    (rows, depth), columns = left.shape[-2:], right.shape[-1]
    if right.shape[-2] != depth:
        raise ValueError(
            f"matmul: shapes {a.shape} and {b.shape} do not fit: {depth} columns "
            f"against {right.shape[-2]} rows"
        )
    batch = common_shape(left.shape[:-2], right.shape[:-2])
    count = math.prod(batch)
    if right.ndim == 2 and memory.is_contiguous(left):
        product = multiply(reshape(left, (1, count * rows, depth)), right[None])
    else:
        left, right = (
            reshape(broadcast_to(x, batch + x.shape[-2:]), (count, *x.shape[-2:]))
            for x in (left, right)
        )
        product = multiply(left, right)
    shape = batch + (rows,) * (a.ndim > 1) + (columns,) * (b.ndim > 1)
    return deliver(reshape(product, shape), out)


@public
@planned
@keeps_digits("a", "b")
def tensordot(a: Any, b: Any, axes: Any = 2) -> Array:
    """The sum of products over chosen axes of two arrays.

    An integer `axes` pairs that many last axes of `a` with the first of `b`. Otherwise it is a
    pair: the axes of `a`, and the matching axes of `b`. The result has the remaining axes of `a`
    and then those of `b`, in the promotion of their dtypes.

    >>> a = nm.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> nm.tensordot(a, a, axes=([1], [0])).tolist()
    [[7.0, 10.0], [15.0, 22.0]]
    """
    a, b = promoted(a, b)
    if not np.iterable(axes):
        number = as_integer(axes)
        if not 0 <= number <= min(a.ndim, b.ndim):
            raise ValueError(f"cannot sum over {number} axes of shapes {a.shape} and {b.shape}")
        axes = range(a.ndim - number, a.ndim), range(number)
    first, second = axes
    summed_a, summed_b = as_axes(first, a.ndim), as_axes(second, b.ndim)
    extents = [a.shape[i] for i in summed_a]
    if extents != [b.shape[i] for i in summed_b]:
        raise ValueError(
            f"shape-mismatch for sum: axes {summed_a} of {a.shape} and {summed_b} of {b.shape}"
        )
    free_a = tuple(i for i in range(a.ndim) if i not in summed_a)
    free_b = tuple(i for i in range(b.ndim) if i not in summed_b)
    shape_a, shape_b = [a.shape[i] for i in free_a], [b.shape[i] for i in free_b]
    left = reshape(permute_dims(a, free_a + summed_a), (1, math.prod(shape_a), math.prod(extents)))
    right = reshape(permute_dims(b, summed_b + free_b), (1, math.prod(extents), math.prod(shape_b)))
    return reshape(multiply(left, right), (*shape_a, *shape_b))


@public
@planned_reduction
@keeps_digits("a", "b")
def dot(a: Any, b: Any, out: Array | None = None) -> Array:
    """The dot product of two vectors, or the product of two matrices.

    In general it sums over the last axis of `a` and the last but one of `b`, or the only one. The
    other axes are all kept, where `matmul` would broadcast them. A scalar multiplies each element.
    Nothing is conjugated, and the dtype is the promotion of the two.

    >>> float(nm.dot(nm.asarray([1.0, 2.0]), nm.asarray([3.0, 4.0])))
    11.0
    """
    a, b = promoted(a, b)
    if a.ndim == 0 or b.ndim == 0:
        return deliver(a * b, out)
    if _are_like_vectors(a, b):
        return deliver(sum_of_products(a, b, 0), out)
    return deliver(tensordot(a, b, axes=(-1, max(b.ndim - 2, 0))), out)


@public
@planned
@keeps_digits("a", "b")
def outer(a: Any, b: Any, out: Array | None = None) -> Array:
    """The matrix of each element of `a` times each element of `b`, both flattened.

    >>> nm.outer(nm.asarray([1.0, 2.0]), nm.asarray([3.0, 4.0])).tolist()
    [[3.0, 4.0], [6.0, 8.0]]
    """
    a, b = as_arrays(a, b)
    return deliver(ravel(a)[:, None] * ravel(b), out)


@public
@planned
def vecdot(
    x1: Any,
    x2: Any,
    /,
    out: Array | None = None,
    *,
    axis: int = -1,
    axes: Any = None,
    keepdims: bool = False,
    casting: str = "same_kind",
    order: str | None = "K",
    dtype: Any = None,
    subok: bool = True,
    signature: Any = None,
) -> Array:
    """The dot products of the vectors along `axis`, with `x1` conjugated.

    The other axes are broadcast, and `keepdims=True` leaves that one with extent 1. The other
    options are those of `matmul`.
    """
    other_axis = None if as_integer(axis) == -1 else axis
    options = axes, other_axis, keepdims, casting, order, dtype, signature
    return _with_options("vecdot", _vecdot, x1, x2, out, *options)


@keeps_digits("x1", "x2")
def _vecdot(x1: Any, x2: Any, out: Array | None = None) -> Array:
    a, b = promoted(x1, x2)
    if a.ndim == 0 or b.ndim == 0:
        raise ValueError("vecdot does not take scalars; use * instead")
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"vecdot: vectors of length {a.shape[-1]} and {b.shape[-1]} do not fit")
    return deliver(
        sum_of_products(ufuncs.conjugate(lazy(a)) if a.dtype.kind == "c" else a, b, -1), out
    )


def _coefficients(
    name: str, values: Any, length: int, like: Array, dtype: np.dtype
) -> Array | None:
    if values is None:
        return None
    if isinstance(values, list | tuple) and all(np.isscalar(value) for value in values):
        values = literal(like.device, np.array(values, dtype))
    vector = as_arrays(like, values)[1]
    if vector.shape != (length,):
        raise ValueError(f"matrix_sum: {name} has shape {vector.shape}, but needs ({length},)")
    if not np.can_cast(vector.dtype, dtype, "same_kind"):
        raise TypeError(f"matrix_sum: {name} is {vector.dtype}; use astype(nm.{dtype})")
    return ascontiguousarray(converted(vector, dtype))


@public
@planned
def matrix_sum(matrices: Sequence[Any], *, scales: Any = None, bias: Any = None) -> Array:
    """The sum of `scales[i] * matrices[i]`, with `bias` added to each row.

    The matrices have one shape, and a vector counts as one row. `scales` has a number for each
    matrix and `bias` one for each column; either may be left out. The dtype is the promotion of the
    matrices', but integers become the default float if there are scales or a bias. NumPy has no
    such function.

    >>> a, b = nm.asarray([[1.0, 2.0]]), nm.asarray([[10.0, 20.0]])
    >>> nm.matrix_sum([a, b], scales=[2, 1], bias=[0.5, 0]).tolist()
    [[12.5, 24.0]]
    """
    if len(matrices) == 0:
        raise ValueError("matrix_sum needs at least one matrix")
    terms = as_arrays(*matrices, unrounded=True)
    require_numeric(*(term.dtype for term in terms))
    shape, dtype = terms[0].shape, working_dtype(*terms)
    result = dtype if any(map(has_double, matrices)) else narrowed(dtype)
    terms = [converted(term, dtype) for term in terms]
    if len(shape) not in (1, 2) or any(term.shape != shape for term in terms):
        shapes = ", ".join(str(term.shape) for term in terms)
        raise ValueError(f"matrix_sum needs matrices of one shape, not {shapes}")
    if scales is not None or bias is not None:
        result = inexact(result)
        if has_double(scales) or has_double(bias):
            result = np.result_type(result, FLOAT64)
        dtype = np.result_type(result, FLOAT64) if is_double(working_float(terms[0])) else result
    wide = info_of(dtype).register
    scales = _coefficients("scales", scales, len(terms), terms[0], wide)
    bias = _coefficients("bias", bias, shape[-1], terms[0], dtype)
    return converted(sum_matrices(terms, scales, bias, dtype), result)

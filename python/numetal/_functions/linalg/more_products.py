"""The products that Array's methods do not need, and so `import numetal` does not load."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

from numpy.linalg import LinAlgError

from numetal._arrays.array import Array
from numetal._arrays.strides import common_shape
from numetal._core import planned
from numetal._expressions.assignment import assign
from numetal._expressions.copies import converted
from numetal._expressions.evaluation import evaluate
from numetal._expressions.operands import lazy
from numetal._expressions.outputs import deliver
from numetal._functions.axes import as_axis
from numetal._functions.digits import keeps_digits
from numetal._functions.elementwise import ufuncs
from numetal._functions.linalg.generalized import call_generalized
from numetal._functions.linalg.options import finished, promote
from numetal._functions.linalg.products import dot, matmul, promoted, tensordot, vecdot
from numetal._functions.manipulation.shapes import moveaxis, reshape
from numetal._registry import public
from numetal._runtime import memory


@public
@planned
@keeps_digits("a", "b")
def inner(a: Any, b: Any, /) -> Array:
    """The sum of products over the last axis of each array, with nothing conjugated.

    The result has the other axes of `a` and then those of `b`. A scalar multiplies each element.
    """
    a, b = promoted(a, b)
    return deliver(tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b, None)


@public
@planned
@keeps_digits("a", "b")
def vdot(a: Any, b: Any, /) -> Array:
    """The dot product of two arrays of one size, both flattened, with `a` conjugated."""
    a, b = promoted(a, b)
    if a.size != b.size:
        raise ValueError(f"vdot needs arrays of one size, not shapes {a.shape} and {b.shape}")
    return vecdot(reshape(a, -1), reshape(b, -1))


@public
@planned
@keeps_digits("a", "b")
def kron(a: Any, b: Any) -> Array:
    """The Kronecker product: an array of blocks, each of which is `b` times an element of `a`.

    The operand with fewer axes gains leading ones of length 1.
    """
    a, b = promoted(a, b)
    ndim = max(a.ndim, b.ndim)
    outer, block = ((1,) * (ndim - x.ndim) + x.shape for x in (a, b))
    pairs = list(zip(outer, block, strict=True))
    # Axes of length 1 are left out, since there may not be room for twice as many.
    axes = [each for m, n in pairs for each in ((m, 1), (1, n)) if each != (1, 1)]
    product = reshape(a, [m for m, _ in axes]) * reshape(b, [n for _, n in axes])
    return deliver(reshape(product, [m * n for m, n in pairs]), None)


@public
def cross(
    a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Array:
    """The cross products of the vectors along `axisa` of `a` and `axisb` of `b`.

    The other axes are broadcast, and the products lie along `axisc`. `axis` sets all three. Vectors
    of two elements, which NumPy has deprecated, have a third of zero, and two of them give only the
    third element of their product.
    """
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis,) * 3
    (a, b), working, dtype = promote((a, b), None, "safe", None)
    if not (a.ndim and b.ndim):
        raise ValueError("cross needs vectors, but got a scalar")
    a = moveaxis(a, as_axis(axisa, a.ndim, "axisa"), -1)
    b = moveaxis(b, as_axis(axisb, b.ndim, "axisb"), -1)
    lengths = {a.shape[-1], b.shape[-1]}
    if not lengths <= {2, 3}:
        raise ValueError(
            f"cross needs vectors of 2 or 3 elements, not {a.shape[-1]} and {b.shape[-1]}"
        )
    if 2 in lengths:
        message = "cross of vectors of 2 elements is deprecated, as in NumPy; give them a third"
        warnings.warn(message, DeprecationWarning, stacklevel=2)
    result = converted(_cross(converted(a, working), converted(b, working)), dtype)
    if lengths == {2}:
        return result
    return moveaxis(result, -1, as_axis(axisc, result.ndim, "axisc"))


@planned
def _cross(a: Array, b: Array) -> Array:
    """Of vectors along the last axis."""
    x, y = ([lazy(v[..., k]) for k in range(v.shape[-1])] for v in (a, b))
    third = x[0] * y[1] - x[1] * y[0]
    if len(x) == len(y) == 2:
        return evaluate(third)
    if len(x) == 2:
        first, second = x[1] * y[2], -(x[0] * y[2])
    elif len(y) == 2:
        first, second = -(x[2] * y[1]), x[2] * y[0]
    else:
        first, second = x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2]
    result = memory.empty(a.device, (*common_shape(a.shape[:-1], b.shape[:-1]), 3), a.dtype)
    for k, component in enumerate((first, second, third)):
        assign(result[..., k], component)
    return result


def _matvec(matrices: Array, vectors: Array) -> Array:
    if vectors.ndim == 1:
        return matmul(matrices, vectors)
    if matrices.ndim == 2:
        return matmul(vectors, matrices.mT)
    columns = matmul(matrices, vectors[..., None])
    return memory.view(columns, columns.shape[:-1])


def _vecmat(vectors: Array, matrices: Array) -> Array:
    return _matvec(matrices.mT, ufuncs.conjugate(vectors) if vectors.dtype.kind == "c" else vectors)


@public
@planned
def matvec(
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
    """Each matrix in the last two axes of `x1` times each vector in the last axis of `x2`.

    The other axes are broadcast. The options are those of `matmul`.
    """
    options = axes, axis, keepdims, casting, order, dtype, signature
    return call_generalized("matvec", _matvec, (x1, x2), out, *options)


@public
@planned
def vecmat(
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
    """Each vector in the last axis of `x1`, conjugated, times each matrix in the last two of `x2`.

    The other axes are broadcast. The options are those of `matmul`.
    """
    options = axes, axis, keepdims, casting, order, dtype, signature
    return call_generalized("vecmat", _vecmat, (x1, x2), out, *options)


@public(module="numetal.linalg")
@planned
def multi_dot(arrays: Sequence[Any], *, out: Array | None = None) -> Array:
    """The product of a chain of matrices, grouped so as to need the fewest multiplications.

    The first may be a vector, which counts as a row, and so may the last, as a column.
    """
    if len(arrays) < 2:
        raise ValueError(f"multi_dot needs at least two arrays, not {len(arrays)}")
    if len(arrays) == 2:
        return dot(arrays[0], arrays[1], out)
    factors, working, dtype = promote([*arrays], None, "safe", out)
    for number, x in enumerate(factors):
        if x.ndim != 2 and not (x.ndim == 1 and number in (0, len(factors) - 1)):
            raise LinAlgError(f"multi_dot needs matrices, but array {number} has shape {x.shape}")
    sides = [1 if factors[0].ndim == 1 else len(factors[0]), *map(len, factors[1:])]
    splits = _cheapest_splits([*sides, math.prod(factors[-1].shape[1:])])

    def product(first: int, end: int) -> Array:
        if end - first == 1:
            return converted(factors[first], working)
        return matmul(product(first, splits[first, end]), product(splits[first, end], end))

    return finished(product(0, len(factors)), dtype, out, "same_kind", by_columns=False)


def _cheapest_splits(sides: list[int]) -> dict[tuple[int, int], int]:
    """Where to split each run of factors. Factor `i` has shape `(sides[i], sides[i + 1])`."""
    costs, splits = {(i, i + 1): 0 for i in range(len(sides))}, {}
    for length in range(2, len(sides)):
        for i in range(len(sides) - length):
            j = i + length
            costs[i, j], splits[i, j] = min(
                (costs[i, k] + costs[k, j] + sides[i] * sides[k] * sides[j], k)
                for k in range(i + 1, j)
            )
    return splits

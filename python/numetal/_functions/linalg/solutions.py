"""Linear systems, inverses, determinants and Cholesky factors.

Kernels take a stack of small matrices, and LAPACK on the host takes the rest.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from numetal._algorithms.linalg import stacks
from numetal._arrays.array import Array
from numetal._arrays.strides import as_integer, common_shape
from numetal._expressions.copies import copy_of
from numetal._expressions.operands import as_array
from numetal._expressions.precision import computes_float64
from numetal._functions.axes import as_axes
from numetal._functions.creation.ranges import eye
from numetal._functions.digits import keeps_digits
from numetal._functions.elementwise import ufuncs
from numetal._functions.elementwise.selection import where
from numetal._functions.linalg.matrices import MatrixOperands, matrix_operands, square_side
from numetal._functions.linalg.norms import norm
from numetal._functions.linalg.products import matmul
from numetal._functions.manipulation.shapes import broadcast_to, permute_dims, ravel, reshape
from numetal._functions.statistics import reductions
from numetal._registry import public
from numetal._runtime import memory

_UNLESS_STACKED = "All of it, in LAPACK, except for 8 or more matrices of up to 32 by 32"


@public(module="numetal.types")
class SlogdetResult(NamedTuple):
    """What `linalg.slogdet` returns. The determinant is `sign * exp(logabsdet)`."""

    sign: Array
    logabsdet: Array


def _stack_for_kernels(operands: MatrixOperands) -> Array | None:
    """The only operand, if kernels are the way to treat it."""
    (a,) = operands.arrays
    if not stacks.suits_kernels(math.prod(a.shape[:-2]), square_side(a)):
        return None
    return operands.stacks(a.shape[:-2])[0]


def _refuse_singular(failed: Array) -> None:
    if memory.number(failed):
        raise LinAlgError("Singular matrix in the stack; pinv and lstsq take those")


def _inverse(operands: MatrixOperands) -> Array:
    if (stack := _stack_for_kernels(operands)) is None:
        return operands.on_host(np.linalg.inv)
    inverses, failed = stacks.solve_stack(stack, None)
    _refuse_singular(failed)
    return operands.result(inverses, operands.arrays[0].shape)


def _solution(a: Array, b: Array, double: bool) -> Array:
    side = square_side(a)
    right = b[:, None] if b.ndim == 1 else b
    if not b.ndim or right.shape[-2] != side:
        raise ValueError(
            f"solve: b has shape {b.shape}, but needs ({side},) or (..., {side}, columns); "
            "for a stack of vectors, pass b[..., None]"
        )
    batch = common_shape(a.shape[:-2], right.shape[:-2])
    if not stacks.suits_kernels(math.prod(batch), side, right.shape[-1]):
        return MatrixOperands([a, b], double).on_host(np.linalg.solve)
    operands = MatrixOperands([a, right], double)
    solutions, failed = stacks.solve_stack(*operands.stacks(batch))
    _refuse_singular(failed)
    return operands.result(solutions, batch + b.shape[-2:])


@public(module="numetal.linalg", host=_UNLESS_STACKED)
def solve(a: Any, b: Any) -> Array:
    """The `x` for which `a @ x` is `b`, for a square matrix or a stack of them.

    `b` is one vector if it has one axis, and otherwise matrices, whose stack is broadcast with
    `a`'s. A singular matrix raises LinAlgError, so the call waits for the device. A stack of 8
    or more matrices of up to 32 by 32 is solved there, as is one such matrix with thousands of
    columns in `b`. LAPACK solves anything else on the host.

    >>> nm.linalg.solve([[2.0, 0.0], [1.0, 1.0]], [4.0, 5.0]).tolist()
    [2.0, 3.0]
    """
    (a, b), double = matrix_operands(a, b)
    return _solution(a, b, double)


@public(module="numetal.linalg", host=_UNLESS_STACKED)
def inv(a: Any) -> Array:
    """The inverse of a square matrix, or of each in a stack.

    A singular one raises LinAlgError. It runs where `solve` does, and also waits.
    """
    return _inverse(matrix_operands(a))


@public(module="numetal.linalg", host=_UNLESS_STACKED)
def det(a: Any) -> Array:
    """The determinant of a square matrix, or of each in a stack.

    It runs where `solve` does. Use `slogdet` where it might overflow or underflow.
    """
    operands = matrix_operands(a)
    if (stack := _stack_for_kernels(operands)) is None:
        return operands.on_host(np.linalg.det)
    return operands.result(
        stacks.stack_determinants(stack, False)[0], operands.arrays[0].shape[:-2]
    )


@public(module="numetal.linalg", host=_UNLESS_STACKED)
def slogdet(a: Any) -> SlogdetResult:
    """The sign of each matrix's determinant, and the natural logarithm of its magnitude.

    A complex sign has magnitude 1. A singular matrix gives 0 and -inf. It runs where `solve` does.
    """
    operands = matrix_operands(a)
    if (stack := _stack_for_kernels(operands)) is None:
        return SlogdetResult(*operands.on_host(np.linalg.slogdet))
    batch = operands.arrays[0].shape[:-2]
    return SlogdetResult(
        *[operands.result(x, batch) for x in stacks.stack_determinants(stack, True)]
    )


@public(module="numetal.linalg", host=_UNLESS_STACKED)
def cholesky(a: Any, /, *, upper: bool = False) -> Array:
    """The lower triangular `L` for which `L @ L.mT.conj()` is `a`, for a matrix or a stack.

    With `upper=True` it is the conjugate transpose of that. Only the same triangle of `a` is read.
    A matrix that is not positive definite raises LinAlgError. It runs where `solve` does, and also
    waits.
    """
    operands = matrix_operands(a)
    if (stack := _stack_for_kernels(operands)) is None:
        return operands.on_host(np.linalg.cholesky, upper=upper)
    factors, failed = stacks.cholesky_stack(stack, bool(upper))
    if memory.number(failed):
        raise LinAlgError("Matrix is not positive definite; eigvalsh shows which in the stack")
    return operands.result(factors, operands.arrays[0].shape)


@public(module="numetal.linalg", host="Singular values, or an inverse as for `inv`")
def cond(x: Any, p: float | str | None = None) -> Array:
    """The condition number of a matrix, or of each in a stack, in the norm of order `p`.

    It is the norm of the matrix times that of its inverse, and infinite if there is none. By
    default, and for 2 and -2, it is a ratio of singular values, which LAPACK finds on the host, and
    the matrix need not be square. Other orders run where `inv` does.
    """
    operands = matrix_operands(x)
    if p in (None, 2, -2) or (stack := _stack_for_kernels(operands)) is None:
        return operands.on_host(np.linalg.cond, p)
    axes = (1, 2)
    ratios = norm(stack, p, axes) * norm(stacks.solve_stack(stack, None)[0], p, axes)
    is_singular = ufuncs.isnan(ratios) & ~reductions.any(ufuncs.isnan(stack), axes)
    return operands.result(where(is_singular, math.inf, ratios), operands.arrays[0].shape[:-2])


@public(module="numetal.linalg", host="All of it, in LAPACK")
def tensorsolve(a: Any, b: Any, axes: Any = None) -> Array:
    """The `x` for which `tensordot(a, x, x.ndim)` is `b`.

    The `axes` of `a` are first moved to its end. It is one call of `solve`.
    """
    (a, b), double = matrix_operands(a, b)
    if axes is not None:
        last = as_axes(axes, a.ndim, "axes")
        a = permute_dims(a, (*(axis for axis in range(a.ndim) if axis not in last), *last))
    shape = a.shape[b.ndim - a.ndim :]
    side = math.prod(shape)
    if a.size != side * side:
        raise LinAlgError(
            f"tensorsolve: the first {b.ndim} axes of shape {a.shape} must hold as many elements "
            "as the others"
        )
    return reshape(_solution(reshape(a, (side, side)), ravel(b), double), shape)


@public(module="numetal.linalg", host="All of it, in LAPACK")
def tensorinv(a: Any, ind: int = 2) -> Array:
    """The inverse of `a` under `tensordot` over `ind` axes.

    Its first `ind` axes count as the rows of a square matrix, and come last in the result.
    """
    (a,), double = matrix_operands(a)
    if as_integer(ind) <= 0:
        raise ValueError(f"tensorinv: ind must be positive, not {ind}")
    rows, columns = a.shape[:ind], a.shape[ind:]
    matrix = reshape(a, (math.prod(rows), math.prod(columns)))
    return reshape(_inverse(MatrixOperands([matrix], double)), columns + rows)


@public(module="numetal.linalg", host="For a negative power, an inverse as for `inv`")
def matrix_power(a: Any, n: int) -> Array:
    """A square matrix, or each in a stack, multiplied by itself `n` times.

    0 gives the identity, and a negative `n` a power of the inverse, which is of floats.
    """
    return _power(a, as_integer(n))


@keeps_digits("a")
def _power(a: Any, n: int) -> Array:
    if n < 0:
        operands = matrix_operands(a)
        (a,) = operands.arrays
        inverse = _inverse(MatrixOperands([a], operands.double or computes_float64(a.device)))
        return operands.result(_power(inverse, -n), a.shape)
    a = as_array(a)
    side = square_side(a)
    if n == 0:
        return copy_of(broadcast_to(eye(side, dtype=a.dtype, device=a.device), a.shape))
    power = a
    for bit in f"{n:b}"[1:]:
        power = matmul(power, power)
        if bit == "1":
            power = matmul(power, a)
    return power

"""Decompositions, and what follows from singular values. LAPACK computes them on the host."""

from typing import Any, Literal, NamedTuple, overload

import numpy as np

from numetal._arrays.array import Array
from numetal._functions.linalg.matrices import matrix_operands
from numetal._registry import public

_IN_LAPACK = "All of it, in LAPACK"


@public(module="numetal.types")
class EigResult(NamedTuple):
    """What `linalg.eig` returns. Each eigenvector is a column."""

    eigenvalues: Array
    eigenvectors: Array


@public(module="numetal.types")
class EighResult(NamedTuple):
    """What `linalg.eigh` returns. The eigenvalues ascend, and each eigenvector is a column."""

    eigenvalues: Array
    eigenvectors: Array


@public(module="numetal.types")
class QRResult(NamedTuple):
    """What `linalg.qr` returns: orthonormal columns, and an upper triangle."""

    Q: Array
    R: Array


@public(module="numetal.types")
class SVDResult(NamedTuple):
    """What `linalg.svd` returns: left vectors as columns, values, and right vectors as rows."""

    U: Array
    S: Array
    Vh: Array


@public(module="numetal.linalg", host=_IN_LAPACK)
def eig(a: Any) -> EigResult:
    """The eigenvalues and right eigenvectors of a square matrix, or of each in a stack.

    They are in no set order, and are real or complex as NumPy's are. It runs on the host.
    """
    return EigResult(*matrix_operands(a).on_host(np.linalg.eig))


@public(module="numetal.linalg", host=_IN_LAPACK)
def eigvals(a: Any) -> Array:
    """The eigenvalues of a square matrix, or of each in a stack, as from `eig`.

    It runs on the host.
    """
    return matrix_operands(a).on_host(np.linalg.eigvals)


@public(module="numetal.linalg", host=_IN_LAPACK)
def eigh(a: Any, UPLO: str = "L") -> EighResult:
    """The ascending eigenvalues, and the eigenvectors, of symmetric or Hermitian matrices.

    Only the lower triangle is read, or with `UPLO="U"` the upper. It runs on the host.
    """
    return EighResult(*matrix_operands(a).on_host(np.linalg.eigh, UPLO))


@public(module="numetal.linalg", host=_IN_LAPACK)
def eigvalsh(a: Any, UPLO: str = "L") -> Array:
    """The ascending eigenvalues of symmetric or Hermitian matrices, as from `eigh`.

    It runs on the host.
    """
    return matrix_operands(a).on_host(np.linalg.eigvalsh, UPLO)


@overload
def qr(a: Any, mode: Literal["reduced", "complete"] = ...) -> QRResult: ...
@overload
def qr(a: Any, mode: Literal["r"]) -> Array: ...
@overload
def qr(a: Any, mode: Literal["raw"]) -> tuple[Array, Array]: ...
@public(module="numetal.linalg", host=_IN_LAPACK)
def qr(a: Any, mode: str = "reduced") -> QRResult | Array | tuple[Array, Array]:
    """Each matrix as `Q @ R`, where `Q` has orthonormal columns and `R` is upper triangular.

    `Q` has no more columns than the matrix, unless `mode` is "complete", when it is square. "r"
    gives `R` alone, and "raw" LAPACK's reflectors and their scales. It runs on the host.
    """
    result = matrix_operands(a).on_host(np.linalg.qr, mode)
    return QRResult(*result) if isinstance(result, tuple) and mode != "raw" else result


@overload
def svd(
    a: Any, full_matrices: bool = ..., compute_uv: Literal[True] = ..., hermitian: bool = ...
) -> SVDResult: ...
@overload
def svd(
    a: Any, full_matrices: bool = ..., *, compute_uv: Literal[False], hermitian: bool = ...
) -> Array: ...
@overload
def svd(
    a: Any, full_matrices: bool = ..., compute_uv: bool = ..., hermitian: bool = ...
) -> SVDResult | Array: ...
@public(module="numetal.linalg", host=_IN_LAPACK)
def svd(
    a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult | Array:
    """The singular value decomposition of a matrix, or of each in a stack.

    With `full_matrices=False` the matrix is `(U * S[..., None, :]) @ Vh`, and otherwise `U` and
    `Vh` are filled out to squares. `S` descends, and is all that `compute_uv=False` gives.
    `hermitian=True` promises such a matrix, which is quicker. It runs on the host.
    """
    result = matrix_operands(a).on_host(np.linalg.svd, full_matrices, compute_uv, hermitian)
    return SVDResult(*result) if compute_uv else result


@public(module="numetal.linalg", host=_IN_LAPACK)
def svdvals(x: Any, /) -> Array:
    """The descending singular values of a matrix, or of each in a stack.

    It runs on the host.
    """
    return matrix_operands(x).on_host(np.linalg.svdvals)


@public(module="numetal.linalg", host=_IN_LAPACK)
def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = ...) -> Array:
    """The Moore-Penrose pseudo-inverse of a matrix, or of each in a stack.

    Singular values up to `rcond` times the largest count as zero; by default that is 1e-15. `rtol`
    is the array API's name for it, where None means the longer side times the dtype's epsilon.
    It runs on the host.
    """
    named = {} if rtol is ... else {"rtol": rtol}
    return matrix_operands(a).on_host(np.linalg.pinv, rcond, hermitian, **named)


@public(module="numetal.linalg", host=_IN_LAPACK)
def matrix_rank(A: Any, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Array:
    """How many singular values of a matrix, or of each in a stack, are above a threshold.

    That is `tol`, or `rtol` times the largest. By default `rtol` is the longer side times the
    dtype's epsilon. It runs on the host.
    """
    return matrix_operands(A).on_host(np.linalg.matrix_rank, tol, hermitian, rtol=rtol)


@public(module="numetal.linalg", host=_IN_LAPACK)
def lstsq(a: Any, b: Any, rcond: float | None = None) -> tuple[Array, Array, Array, Array]:
    """The shortest `x` that brings `a @ x` nearest to `b`, which is a vector or has columns.

    It returns `x`, the sums of the squared residuals, the rank of `a`, and its singular values. The
    sums are empty unless `a` is tall and of full rank. Singular values under `rcond` times the
    largest count as zero. It takes no stacks, and runs on the host.
    """
    return matrix_operands(a, b).on_host(np.linalg.lstsq, rcond)

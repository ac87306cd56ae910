"""Stacks of small matrices, and `einsum`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from numetal._benchmark.workloads import Operation, Work, square

from ..bench import Bench, Row
from ..growth_rows import tenfold
from ..harness import Result

_TOLERANCE = 2e-5  # For a peer that computes in float32. It is too tight for TF32 to pass.
Operands = Callable[[Bench], tuple[np.ndarray, ...]]


def _row(operation: Operation, operands_for: Operands) -> Row:
    def row(bench: Bench) -> Result:
        operands = operands_for(bench)
        expected = operation(np, *(x.astype(np.float64) for x in operands))
        result = bench.compare_each(Work(operation, operands, expected, _TOLERANCE, {"MLX": None}))
        result.libraries = ()  # The peers' methods differ widely, so show each.
        return result

    return row


def _invertible(xp: Any, values: Any, side: int) -> Any:
    """Well conditioned, but with their large elements off the diagonal, so that rows must swap."""
    matrices = values[: values.size // side**2 * side**2].reshape(-1, side, side)
    return matrices + side * xp.eye(side, dtype=xp.float32)[::-1]


def _stack(side: int) -> Operands:
    """At a GPU's usual size there are 131,072 matrices of 8 by 8."""
    return lambda bench: (_invertible(np, bench.a[: max(bench.size // 8, 8 * side**2)], side),)


def _systems(bench: Bench) -> tuple[np.ndarray, ...]:
    (matrices,) = _stack(8)(bench)
    return matrices, bench.b[: len(matrices) * 8].reshape(-1, 8, 1)


def _definite(bench: Bench) -> tuple[np.ndarray, ...]:
    (matrices,) = _stack(8)(bench)
    return (matrices @ matrices.mT,)


def _batches(bench: Bench) -> tuple[np.ndarray, ...]:
    return tuple(x[: bench.size // 4].reshape(-1, 32, 32) for x in (bench.a, bench.b))


def _chain(bench: Bench) -> tuple[np.ndarray, ...]:
    """The last is narrow, so the order matters."""
    a, b = (square(x, bench.side // 4) for x in (bench.a, bench.b))
    return a, b, a[:, : len(a) // 8].copy()


def _rows(bench: Bench) -> tuple[np.ndarray, ...]:
    return bench.a.reshape(-1, 256), bench.b.reshape(-1, 256)


def _inverse(xp: Any, a: Any) -> Any:
    return xp.linalg.inv(a)


def _einsum(subscripts: str) -> Operation:
    def operation(xp: Any, *operands: Any) -> Any:
        # Only these two must be asked to look for a good order.
        options = (
            {"optimize": True} if len(operands) > 2 and xp.__name__ in ("numpy", "cupy") else {}
        )
        return xp.einsum(subscripts, *operands, **options)

    return operation


def _inverses(xp: Any, a: Any) -> Any:
    return xp.linalg.inv(_invertible(xp, a[: a.size // 8], 8))


def _squared_lengths(xp: Any, a: Any) -> Any:
    return xp.einsum("ij,ij->i", a.reshape(-1, 256), a.reshape(-1, 256))


ROWS: dict[str, Row] = {
    "linalg.inv, stack of 8x8": _row(_inverse, _stack(8)),
    "linalg.inv, stack of 3x3": _row(_inverse, _stack(3)),
    "linalg.inv, stack of 32x32": _row(_inverse, _stack(32)),
    "linalg.solve, stack of 8x8": _row(lambda xp, a, b: xp.linalg.solve(a, b), _systems),
    "linalg.det, stack of 8x8": _row(lambda xp, a: xp.linalg.det(a), _stack(8)),
    "linalg.cholesky, stack of 8x8": _row(lambda xp, a: xp.linalg.cholesky(a), _definite),
    "einsum, batched product": _row(_einsum("bij,bjk->bik"), _batches),
    "einsum, chain of three": _row(_einsum("ij,jk,kl->il"), _chain),
    "einsum, row-wise dot": _row(_einsum("ij,ij->i"), _rows),
    "einsum, traces": _row(_einsum("bii->b"), lambda bench: _batches(bench)[:1]),
    "tenfold: linalg.inv": tenfold(
        _inverses,
        lambda r: r[: len(r) // 10].copy(),
        lambda a: _inverses(np, a),
        tolerance=_TOLERANCE,
    ),
    "tenfold: einsum": tenfold(
        _squared_lengths,
        lambda r: r[-len(r) // 10 :].copy(),
        lambda a: _squared_lengths(np, a),
        tolerance=_TOLERANCE,
    ),
}

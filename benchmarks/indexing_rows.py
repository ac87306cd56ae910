"""Indexing by arrays of integers and by masks. Only numetal and NumPy raise for a bad index."""

from collections.abc import Callable

import numpy as np

from numetal._benchmark.workloads import Operation, Work, square

from .bench import Bench, Row
from .harness import Result

Operands = Callable[[Bench], tuple[np.ndarray, ...]]


def _row(operation: Operation, make: Operands, **spellings: Operation | None) -> Row:
    def row(bench: Bench) -> Result:
        operands = make(bench)
        result = bench.compare_each(
            Work(operation, operands, operation(np, *operands), 0, spellings)
        )
        result.libraries = ()  # Their speeds differ widely, so show each.
        return result

    return row


def _with_indices(bench: Bench, source: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    return source, bench.random.integers(0, len(source), count)


def _index(xp: object, a: np.ndarray, key: np.ndarray) -> np.ndarray:
    return a[key]


def _along_rows(bench: Bench) -> tuple[np.ndarray, ...]:
    matrix = square(bench.a)
    return matrix, bench.random.integers(0, bench.side, matrix.shape)


ROWS: dict[str, Row] = {
    "gather": _row(_index, lambda b: _with_indices(b, b.a, b.size)),
    "gather from a small table": _row(_index, lambda b: _with_indices(b, b.a[:4096], b.size)),
    "gather of rows": _row(_index, lambda b: _with_indices(b, b.a.reshape(-1, 64), b.size // 64)),
    "take_along_axis": _row(
        lambda xp, a, indices: xp.take_along_axis(a, indices, axis=1),
        _along_rows,
        PyTorch=lambda xp, a, indices: xp.gather(a, 1, indices),
    ),
    "a[mask]": _row(_index, lambda b: (b.a, b.b < 0.5), MLX=None),
    "nonzero": _row(
        lambda xp, mask: xp.nonzero(mask)[0],
        lambda b: (b.b < 0.5,),
        PyTorch=lambda xp, mask: xp.nonzero(mask)[:, 0],
        MLX=None,
    ),
}

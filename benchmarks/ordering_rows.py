"""Calls that put elements in order, or pick them by their order."""

from typing import Any

import numpy as np

from numetal._benchmark.workloads import ROUNDING, Operation, Work, square

from .bench import Bench, Row
from .harness import Result

_QUARTILES = [25, 50, 75]


def _compare(bench: Bench, work: Work) -> Result:
    result = bench.compare_each(work)
    result.libraries = ()  # The peers' methods differ widely, so show each.
    return result


def _only_numpys(
    bench: Bench, operation: Operation, *operands: np.ndarray, tolerance: float = 0
) -> Result:
    """For a call that MLX and PyTorch lack, or define differently."""
    spellings = {"MLX": None, "PyTorch": None}
    expected = operation(np, *operands)
    return _compare(bench, Work(operation, operands, expected, tolerance, spellings))


def _rows(bench: Bench, length: int) -> np.ndarray:
    return bench.a[: bench.size // length * length].reshape(-1, length)


def sort_rows(length: int) -> Row:
    def row(bench: Bench) -> Result:
        data = _rows(bench, length)
        spellings = {"PyTorch": lambda xp, a: xp.sort(a).values}
        return _compare(bench, Work(lambda xp, a: xp.sort(a), (data,), np.sort(data), 0, spellings))

    return row


def _argsort(bench: Bench, data: np.ndarray) -> Result:
    """Each library's default, which need not be stable, so the elements are all different."""
    return _compare(bench, Work(lambda xp, a: xp.argsort(a), (data,), np.argsort(data)))


def _distinct(bench: Bench) -> np.ndarray:
    """Different float32 values of both signs, spread over every exponent, and shuffled."""
    least, most = 0x0080_0000, 0x7F7F_FFFF  # The bits of the least and greatest normal numbers.
    bits = least + bench.random.permutation(bench.size) * ((most - least) // bench.size)
    signs = bench.random.choice(np.array([-1, 1], np.float32), bench.size)
    values: np.ndarray = bits.astype(np.int32).view(np.float32) * signs
    return values


def argsort(bench: Bench) -> Result:
    return _argsort(bench, _distinct(bench))


def argsort_rows(bench: Bench) -> Result:
    return _argsort(bench, _distinct(bench).reshape(-1, 1024))


def unique(bench: Bench) -> Result:
    work = Work(lambda xp, a: xp.unique(a), (bench.a,), np.unique(bench.a), 0, {"MLX": None})
    return _compare(bench, work)


def median(bench: Bench) -> Result:
    return _only_numpys(bench, lambda xp, a: xp.median(a), bench.a, tolerance=ROUNDING)


def median_of_rows(bench: Bench) -> Result:
    data = square(bench.a)
    return _only_numpys(bench, lambda xp, a: xp.median(a, axis=1), data, tolerance=ROUNDING)


def quartiles(bench: Bench) -> Result:
    def operation(xp: Any, a: Any) -> Any:
        return xp.percentile(a, _QUARTILES)

    return _only_numpys(bench, operation, bench.a, tolerance=ROUNDING)


def isin(dtype: str) -> Row:
    def row(bench: Bench) -> Result:
        elements = bench.random.integers(0, 2**17, bench.size).astype(dtype)
        candidates = bench.random.integers(0, 2**17, 2**14).astype(dtype)
        expected = np.isin(elements.astype(np.int32), candidates.astype(np.int32))
        spellings = {"MLX": None}
        work = Work(lambda xp, a, b: xp.isin(a, b), (elements, candidates), expected, 0, spellings)
        return _compare(bench, work)

    return row


ROWS: dict[str, Row] = {
    "sort, rows of 300": sort_rows(300),
    "sort, rows of 4096": sort_rows(4096),
    "argsort": argsort,
    "argsort, rows of 1024": argsort_rows,
    "unique": unique,
    "median": median,
    "median of rows": median_of_rows,
    "quartiles": quartiles,
    "isin, int32": isin("int32"),
    "isin, float32": isin("float32"),
}

"""The same kinds of work in float64, on half as many elements and so as many bytes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from numetal._benchmark import workloads
from numetal._benchmark.workloads import Operation, Work

from .bench import Bench, Row
from .harness import Result

# Relative to the largest expected value: for one function, and for a sum in any order.
_ROUNDING, _LONG_SUM = 1e-15, 1e-12


def _row(make: Callable[[Bench, np.ndarray, np.ndarray], Work]) -> Row:
    def row(bench: Bench) -> Result:
        # Away from zero, for division and logarithms.
        work = make(bench, *bench.random.uniform(0.01, 4, (2, bench.size // 2)))
        if bench.kind == "metal":  # Neither has float64 there.
            work = replace(work, spellings={"MLX": None, "PyTorch": None})
        result = bench.compare_each(work)
        result.libraries = ()  # Their float64 speeds differ, so show each.
        return result

    return row


def _exact(operation: Operation) -> Row:
    return _row(lambda _, a, b: Work(operation, (a, b), operation(np, a, b)))


def _of_one(name: str, tolerance: float) -> Row:
    def operation(xp: object, a: object) -> object:
        return getattr(xp, name)(a)

    return _row(lambda _, a, b: Work(operation, (a,), operation(np, a), tolerance))


def _matmul(bench: Bench, a: np.ndarray, b: np.ndarray) -> Work:
    side = bench.side // (4 if bench.kind == "cpu" else 2)
    return replace(workloads.matmul(a, b, side), tolerance=_LONG_SUM)


ROWS: dict[str, Row] = {
    "float64: a + b": _exact(lambda xp, a, b: a + b),
    "float64: a * b": _exact(lambda xp, a, b: a * b),
    "float64: a / b": _exact(lambda xp, a, b: a / b),
    "float64: sqrt": _of_one("sqrt", 0),
    "float64: exp": _of_one("exp", _ROUNDING),
    "float64: log": _of_one("log", _ROUNDING),
    "float64: sin": _of_one("sin", _ROUNDING),
    "float64: sum": _of_one("sum", _LONG_SUM),
    "float64: matmul": _row(_matmul),
}

"""Statistics that skip NaN, count into a grid, or compare neighbours and variables."""

import numpy as np

from numetal._benchmark.workloads import ROUNDING, Operation, Work, square

from ..bench import Bench, Row
from ..harness import Result

_EXPOSURES, _VARIABLES = 16, 64


def _compare(
    bench: Bench, operation: Operation, *operands: np.ndarray, tolerance: float = ROUNDING
) -> Result:
    """MLX and PyTorch lack these calls, or define them differently."""
    spellings = {"MLX": None, "PyTorch": None}
    work = Work(operation, operands, operation(np, *operands), tolerance, spellings)
    return bench.compare_each(work)


def _with_gaps(bench: Bench) -> np.ndarray:
    return np.where(bench.random.random(bench.size) < 0.05, np.float32(np.nan), bench.a)


def nanmedian(bench: Bench) -> Result:
    return _compare(bench, lambda xp, a: xp.nanmedian(a), _with_gaps(bench))


def nanmedian_of_a_stack(bench: Bench) -> Result:
    stack = _with_gaps(bench).reshape(_EXPOSURES, -1)
    return _compare(bench, lambda xp, a: xp.nanmedian(a, axis=0), stack)


def nanstd(bench: Bench) -> Result:
    # CuPy's answer is out by about 1e-5.
    return _compare(bench, lambda xp, a: xp.nanstd(a), _with_gaps(bench), tolerance=1e-4)


def histogram2d(bench: Bench) -> Result:
    limits = [(0, 1), (0, 1)]
    return _compare(bench, lambda xp, x, y: xp.histogram2d(x, y, 64, limits)[0], bench.a, bench.b)


def cov(bench: Bench) -> Result:
    # NumPy computes it in float64, and numetal in float32.
    data = bench.a.reshape(-1, _VARIABLES)
    return _compare(bench, lambda xp, a: xp.cov(a, rowvar=False), data, tolerance=1e-5)


def gradient(bench: Bench) -> Result:
    return _compare(bench, lambda xp, a: xp.gradient(a, axis=1), square(bench.a))


ROWS: dict[str, Row] = {
    "nanmedian": nanmedian,
    "nanmedian of 16 exposures": nanmedian_of_a_stack,
    "nanstd": nanstd,
    "histogram2d, 64 by 64": histogram2d,
    "cov of 64 variables": cov,
    "gradient": gradient,
}

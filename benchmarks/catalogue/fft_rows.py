"""Fourier transforms of a quarter of the usual number of elements."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import numetal as nm
from numetal._benchmark.contenders import Contender
from numetal._benchmark.libraries import OURS
from numetal._benchmark.workloads import Work

from ..bench import Bench, Row, complex_parts, judged_by
from ..harness import Result

_PRIME = 10_007
_TOLERANCES = {"f": 2e-6, "F": 2e-6, "D": 1e-14}


def _points(bench: Bench, dtype: str) -> np.ndarray:
    """With a mean of zero, so that no term of the spectrum dwarfs the errors of the others."""
    real, imaginary = (each[: bench.size // 4] - 0.5 for each in (bench.a, bench.b))
    points: np.ndarray = real if dtype == "f" else real + 1j * imaginary
    return points.astype(dtype)


def _vector(points: np.ndarray) -> np.ndarray:
    return points


def _rows(points: np.ndarray) -> np.ndarray:
    return points.reshape(-1, min(1024, points.size))


def _square(points: np.ndarray) -> np.ndarray:
    side = math.isqrt(points.size)
    return points[: side * side].reshape(side, side)


def _prime_rows(points: np.ndarray) -> np.ndarray:
    """A thousand rows for 2**24 points."""
    return np.resize(points, (max(points.size * 1000 // 2**24, 1), _PRIME))


def transform(name: str, arrange: Callable[[np.ndarray], np.ndarray], dtype: str = "F") -> Row:
    def operation(xp: Any, a: Any) -> Any:
        return getattr(xp.fft, name)(a)

    def row(bench: Bench) -> Result:
        data = arrange(_points(bench, dtype))
        expected = complex_parts(operation(np, data.astype(np.promote_types(dtype, np.float64))))
        # MLX has no complex128, and nor has PyTorch on a Mac's GPU.
        absent = ["MLX", *["PyTorch"] * (bench.kind == "metal")] if dtype == "D" else []
        work = Work(operation, (data,), expected, spellings=dict.fromkeys(absent))
        contenders = judged_by(complex_parts, bench.each(work))
        return bench.compare(contenders, expected, tolerance=_TOLERANCES[dtype])

    return row


def tenfold(bench: Bench) -> Result:
    """The spectrum of ten copies of a signal is ten times its own, at every tenth term."""
    data = _points(bench, "F")
    usual = bench.ours.put(data)
    large = nm.concat([usual] * 10)

    def ten_calls() -> None:
        for _ in range(10):
            nm.fft.fft(usual)

    def every_tenth(spectrum: Any) -> np.ndarray:
        return complex_parts(np.array(spectrum[::10].copy()))

    contenders = [
        Contender(OURS, lambda: nm.fft.fft(large), bench.ours.finish, every_tenth),
        Contender("ten calls", ten_calls, bench.ours.finish, None),
    ]
    expected = complex_parts(10 * np.fft.fft(data.astype(np.complex128)))
    return bench.compare(contenders, expected, tolerance=_TOLERANCES["F"])


ROWS: dict[str, Row] = {
    "fft": transform("fft", _vector),
    "fft, rows of 1024": transform("fft", _rows),
    "fft2": transform("fft2", _square),
    f"fft, rows of {_PRIME}": transform("fft", _prime_rows),
    "rfft": transform("rfft", _vector, "f"),
    "rfft, rows of 1024": transform("rfft", _rows, "f"),
    "fft, complex128": transform("fft", _vector, "D"),
    "tenfold: fft": tenfold,
}

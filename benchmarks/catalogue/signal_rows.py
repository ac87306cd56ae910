"""Convolution, interpolation and partial sorts."""

from collections.abc import Callable

import numpy as np

from numetal._benchmark.workloads import ROUNDING, Work, square

from ..bench import Bench, Row, judged_by
from ..growth_rows import tenfold
from ..harness import Result

_ONLY_NUMPYS = {"MLX": None, "PyTorch": None}
_SAMPLES = 1000  # Of a convolution's results. NumPy would take minutes over them all.
_TRANSFORMS = 1e-5  # A tolerance that CuPy's single transform of the whole signal meets.
_TABLE = np.linspace(0, 1, 1000, dtype=np.float32)
_TAPS = 32


def _compare_part(bench: Bench, work: Work, part: Callable[[np.ndarray], np.ndarray]) -> Result:
    """Checks `part` of each library's answer, where the rest is free or is costly to know."""
    contenders = judged_by(part, bench.each(work))
    return bench.compare(contenders, work.expected, tolerance=work.tolerance)


def convolve(count: int) -> Row:
    def row(bench: Bench) -> Result:
        # NumPy's time grows with the taps, so the CPU gets a shorter signal for many of them.
        size = bench.size // max(count // 256, 1) if bench.kind == "cpu" else bench.size
        signal = bench.a[: max(size, 4096)] - 0.5
        taps = bench.b[: min(count, len(signal) // 2)]
        places = bench.random.integers(0, len(signal) - len(taps) + 1, _SAMPLES)
        reverse = taps[::-1].astype(np.float64)
        expected = np.array([signal[place : place + len(taps)] @ reverse for place in places])
        operands = signal, taps
        work = Work(
            lambda xp, a, v: xp.convolve(a, v), operands, expected, _TRANSFORMS, _ONLY_NUMPYS
        )
        return _compare_part(bench, work, lambda result: result[places + len(taps) - 1])

    return row


def interp(count: int, *, ascending: bool) -> Row:
    def row(bench: Bench) -> Result:
        points = np.linspace(0, 1, bench.size, dtype=np.float32) if ascending else bench.a
        knots = np.unique(bench.b[:count])
        operands = points, knots, np.sin(9 * knots)
        expected = np.interp(points[::64], *operands[1:])
        work = Work(lambda xp, *each: xp.interp(*each), operands, expected, ROUNDING, _ONLY_NUMPYS)
        return _compare_part(bench, work, lambda result: result[::64])

    return row


def _around(values: np.ndarray, kth: int) -> np.ndarray:
    """What a partition fixes: the greatest before `kth`, that element, and the least after it."""
    before, after = values[..., :kth].max(axis=-1), values[..., kth + 1 :].min(axis=-1)
    return np.stack([before, values[..., kth], after])


def partition(name: str, *, of_rows: bool) -> Row:
    def row(bench: Bench) -> Result:
        data, kth = (square(bench.a), 10) if of_rows else (bench.a, bench.size // 2)
        expected = _around(np.partition(data, kth), kth)
        work = Work(lambda xp, a: getattr(xp, name)(a, kth), (data,), expected, 0, _ONLY_NUMPYS)

        def part(result: np.ndarray) -> np.ndarray:
            values = result if name == "partition" else np.take_along_axis(data, result, -1)
            return _around(values, kth)

        return _compare_part(bench, work, part)

    return row


ROWS: dict[str, Row] = {
    "convolve, 5 taps": convolve(5),
    "convolve, 255 taps": convolve(255),
    "convolve, 4096 taps": convolve(4096),
    "convolve, 65536 taps": convolve(65536),
    "interp, 1000 knots": interp(1000, ascending=False),
    "interp, ascending, 2^20 knots": interp(2**20, ascending=True),
    "partition": partition("partition", of_rows=False),
    "partition, 10 least of rows": partition("partition", of_rows=True),
    "argpartition": partition("argpartition", of_rows=False),
    "argpartition, 10 least of rows": partition("argpartition", of_rows=True),
    "tenfold: convolve": tenfold(
        lambda xp, a: xp.convolve(a, a[:_TAPS], "valid"),
        lambda r: r[-_SAMPLES:].copy(),
        lambda a: np.convolve(a[-2 * _SAMPLES :], a[:_TAPS].astype(float), "valid")[-_SAMPLES:],
        tolerance=_TRANSFORMS,
    ),
    "tenfold: interp": tenfold(
        lambda xp, a: xp.interp(a, xp.asarray(_TABLE, device=a.device), a[: len(_TABLE)]),
        lambda r: r[-_SAMPLES:].copy(),
        lambda a: np.interp(a[-_SAMPLES:], _TABLE, a[: len(_TABLE)]),
        tolerance=ROUNDING,
    ),
    "tenfold: partition": tenfold(
        lambda xp, a: xp.partition(a, a.size // 2),
        lambda r: r[r.size // 2],
        lambda a: np.partition(a, a.size // 2)[a.size // 2],
    ),
}

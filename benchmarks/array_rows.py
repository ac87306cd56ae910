"""NumPy-style functions on large arrays."""

from typing import Any

import numpy as np

import numetal as nm
from numetal._benchmark import workloads
from numetal._benchmark.contenders import Contender
from numetal._benchmark.workloads import ROUNDING, Work

from .bench import Bench, Row, complex_parts, judged_by
from .harness import Result
from .libraries import installed


def add(bench: Bench) -> Result:
    result = bench.compare_each(workloads.add(bench.a, bench.b))
    return bench.against_copy(result, arrays_moved=3)


def exp(bench: Bench) -> Result:
    result = bench.compare_each(workloads.exp(bench.a))
    return bench.against_copy(result, arrays_moved=2)


def formula(xp: Any, a: Any, b: Any) -> Any:
    return xp.sqrt(a * a + b * b) * 1.5 + 3 * a * b - b / (a + 2)


def _numba_formula(numba: Any) -> Any:
    # Typed constants keep the loop in float32.
    scale, three, two = np.array([1.5, 3, 2], np.float32)

    @numba.njit(parallel=True, error_model="numpy")
    def fill(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> np.ndarray:
        for i in numba.prange(a.size):
            x, y = a[i], b[i]
            out[i] = np.sqrt(x * x + y * y) * scale + three * x * y - y / (x + two)
        return out

    return lambda a, b: fill(a, b, np.empty_like(a))


def fused(bench: Bench) -> Result:
    operands = bench.a, bench.b
    ours = nm.fuse(lambda a, b: formula(nm, a, b))
    spellings = {"numetal": lambda xp, a, b: ours(a, b)}
    work = Work(formula, operands, formula(np, *operands), ROUNDING, spellings)
    contenders = bench.each(work)
    if cupy := bench.peers.get("CuPy"):
        theirs = cupy.xp.fuse(kernel_name="formula")(lambda a, b: formula(cupy.xp, a, b))
        contenders.append(cupy.contender(theirs, *map(cupy.put, operands), name="cupy.fuse"))
    if mlx := bench.peers.get("MLX"):
        theirs = mlx.xp.compile(lambda a, b: formula(mlx.xp, a, b))
        contenders.append(mlx.contender(theirs, *map(mlx.put, operands), name="mlx.compile"))
    if bench.kind == "cpu" and (numba := installed("numba")):
        theirs = _numba_formula(numba)
        contenders.append(bench.peers["NumPy"].contender(theirs, *operands, name="Numba"))
    result = bench.compare(contenders, work.expected, tolerance=work.tolerance)
    result.claims["no temporary arrays"] = bench.bytes_taken(contenders[0]) < 2 * bench.a.nbytes
    return result


def total(bench: Bench) -> Result:
    result = bench.compare_each(workloads.total(bench.a))
    return bench.against_copy(result, arrays_moved=1)


def maximum(bench: Bench) -> Result:
    work = Work(lambda xp, a: xp.max(a), (bench.a,), bench.a.max())
    return bench.compare_each(work)


def sum_over(axis: int) -> Row:
    def row(bench: Bench) -> Result:
        return bench.compare_each(workloads.sum_over(bench.a, axis))

    return row


def short_sums(bench: Bench) -> Result:
    rows = bench.a.reshape(-1, 4)
    work = Work(lambda xp, a: xp.sum(a, axis=1), (rows,), rows.sum(axis=1), ROUNDING)
    return bench.compare_each(work)


def short_argmax(bench: Bench) -> Result:
    rows = bench.a.reshape(-1, 16)
    return bench.compare_each(
        Work(lambda xp, a: xp.argmax(a, axis=1), (rows,), rows.argmax(axis=1))
    )


def transpose(bench: Bench) -> Result:
    return bench.compare_each(workloads.transpose(bench.a))


def cumsum(bench: Bench) -> Result:
    return bench.compare_each(workloads.cumsum(bench.a))


def histogram(bench: Bench) -> Result:
    return bench.compare_each(workloads.histogram(bench.a))


def _count(xp: Any, values: Any) -> Any:
    return xp.bincount(values, minlength=256)


def _counting(values: np.ndarray) -> Work:
    return Work(_count, (values,), _count(np, values), spellings={"MLX": None})


def bincount(bench: Bench) -> Result:
    values = bench.random.integers(0, 256, bench.size, np.uint8)
    return bench.compare_each(_counting(values))


def bincount_equal(bench: Bench) -> Result:
    values = np.full(bench.size, 7, np.uint8)
    varied = bench.ours.put(bench.random.integers(0, 256, bench.size, np.uint8))
    yardstick = Contender("random values", lambda: _count(nm, varied), bench.ours.finish, None)
    contenders = [*bench.each(_counting(values)), yardstick]
    return bench.compare(contenders, _count(np, values))


def sort(bench: Bench) -> Result:
    result = bench.compare_each(workloads.sort(bench.a))
    if bench.kind == "cuda":
        result.libraries = ()  # CuPy's and PyTorch's sorts differ widely, so show both.
    return result


def matmul(bench: Bench) -> Result:
    work = workloads.matmul(bench.a, bench.b, bench.side // (4 if bench.kind == "cpu" else 2))
    return bench.compare_each(work)


def complex_product(dtype: type, *, of_vectors: bool = False) -> Row:
    def row(bench: Bench) -> Result:
        a, b = (x.view(np.complex64) for x in (bench.a, bench.b))
        if not of_vectors:
            side = bench.side // (8 if bench.kind == "cpu" else 4)
            a, b = (workloads.square(x, side) - (0.5 + 0.5j) for x in (a, b))
        is_double = dtype is np.complex128
        # Neither has complex128 on Metal.
        absent = dict.fromkeys(["MLX", "PyTorch"] if is_double and bench.kind == "metal" else [])
        operands = a.astype(dtype), b.astype(dtype)
        expected = complex_parts(a.astype(complex) @ b.astype(complex))
        # NumPy's BLAS adds two vectors' products in a few long runs.
        tolerance = 1e-12 if is_double else 1e-2 if of_vectors else 2e-5
        work = Work(lambda xp, a, b: a @ b, operands, expected, tolerance, absent)
        return bench.compare(
            judged_by(complex_parts, bench.each(work)), expected, tolerance=tolerance
        )

    return row


ROWS: dict[str, Row] = {
    "a + b": add,
    "exp": exp,
    "fused formula": fused,
    "sum": total,
    "max": maximum,
    "sum over axis 0": sum_over(0),
    "sum over axis 1": sum_over(1),
    "sums over a short last axis": short_sums,
    "argmax of short rows": short_argmax,
    "copy of a transpose": transpose,
    "cumsum": cumsum,
    "histogram": histogram,
    "bincount": bincount,
    "bincount, all equal": bincount_equal,
    "sort": sort,
    "matmul": matmul,
    "complex64 matmul": complex_product(np.complex64),
    "complex128 matmul": complex_product(np.complex128),
    "complex64 dot": complex_product(np.complex64, of_vectors=True),
}

"""Each way in which a transform is computed, against NumPy in double precision."""

import math
import subprocess
import sys

import numpy as np
import pytest

import numetal as nm
from algorithms.pieces import cost_limit
from arrays.support import THOROUGH
from numetal._algorithms import templates
from numetal._algorithms.fft import plans
from numetal._algorithms.fft.factors import balanced, padded_length, prime_factors
from numetal._checker import checking


def _noise(shape, dtype):
    real, imaginary = np.random.default_rng(0).standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def assert_accurate(name, values, view=lambda a: a, **options):
    """The errors' root mean square is within a few roundings of the terms'."""
    actual = np.array(getattr(nm.fft, name)(view(nm.asarray(values)), **options))
    exact = view(values).astype(np.promote_types(values.dtype, np.float64))
    expected = getattr(np.fft, name)(exact, **options)
    assert actual.shape == expected.shape
    error = np.linalg.norm(actual - expected) / np.linalg.norm(expected)
    assert error < 5 * np.finfo(values.dtype).eps, (name, values.shape, options)


# No number of lines fills its last tile.
TILED = {
    "one pass that fills a tile": ("fft", (3, 4096), "c8", {}),
    "two passes": ("ifft", (2**16,), "c8", {}),
    "three passes": ("fft", (2**21,), "c8", {}),
    "odd radices": ("fft", (33, 7 * 11 * 13), "f4", {}),
    "composite radices": ("ifft", (21, 1500), "c8", {"n": 15 * 12 * 9}),
    "one stage": ("fft", (3, 11_003), "c8", {"axis": 0}),
    "one pair": ("rfft", (2**15 + 1, 2), "f4", {}),
    "columns": ("ifft", (3, 300, 37), "c8", {"axis": 1, "n": 256}),
    "long columns": ("fft", (3600, 11), "c8", {"axis": 0}),
    "Bluestein in a tile": ("ifft", (331, 101), "c8", {}),
    "Bluestein in passes": ("fft", (5, 10_007), "c8", {}),
    "untangled in its tile": ("rfft", (67, 1000), "f4", {}),
    "untangled afterwards": ("rfft", (2**17,), "f4", {}),
    "real columns": ("rfft", (255, 19), "f4", {"axis": 0, "n": 256}),
    "inverse of real rows": ("irfft", (5, 513), "c8", {}),
    "inverse of real columns": ("irfft", (99, 331), "c8", {"axis": 0, "n": 202}),
    "odd real": ("rfft", (147, 225), "f4", {}),
    "inverse of odd real": ("irfft", (147, 113), "c8", {"n": 225}),
    "double precision": ("fft", (275, 120), "c16", {}),
}


@pytest.mark.parametrize("case", TILED)
def test_tiles(real_device, case):
    name, shape, dtype, options = TILED[case]
    assert_accurate(name, _noise(shape, dtype), **options)


def test_tiles_on_every_device(device):
    assert_accurate("fft", _noise((5, 256), "c8"))


def test_tiles_read_views_in_place(real_device):
    assert_accurate("fft", _noise((256, 19), "c8"), lambda a: a[::-1].T)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_every_short_length(real_device, dtype):
    for n in [*range(1, 70), 127, 134, 243, 1009, 2 * 59 * 61]:
        real = _noise((2, n), dtype)
        spectrum = _noise((n, 2), np.promote_types(dtype, "c8"))
        assert_accurate("rfft", real)
        assert_accurate("ifft", spectrum, axis=0)
        assert_accurate("irfft", spectrum, n=n, axis=0)


@pytest.mark.skipif(not THOROUGH, reason="compiles hundreds of kernels")
@pytest.mark.parametrize("seed", range(60))
def test_random_large_problems(real_device, seed):
    random = np.random.default_rng(seed)
    n = math.prod(random.choice([2, 2, 2, 2, 3, 3, 5, 7, 11, 13, 17], 1 + seed % 7).tolist())
    inner = int(random.choice([1, 1, 2, 5, 40])) if n < 2**15 else 1
    name = ["fft", "ifft", "rfft", "irfft"][seed % 4]
    dtype = np.dtype("c16" if seed % 5 == 0 else "c8")
    shape = (2**16 // (n * inner) + 1, max(n + int(random.integers(-3, 3)), 1), inner)
    values = _noise(shape, np.finfo(dtype).dtype if name == "rfft" else dtype)
    assert_accurate(name, values, n=n, axis=1)


@pytest.mark.portable
@pytest.mark.parametrize("name", ["fft", "ifft"])
def test_a_long_vector_on_the_cpu(name):
    with nm.device("cpu"):
        assert_accurate(name, _noise((2, 750 * 701), "c16"), lambda a: a[:1, ::-1], norm="ortho")


def test_threads_share_a_transform_while_the_program_exits():
    last = "lambda: print(nm.fft.fft(ones)[-1, 0].item())"
    start = "import atexit, numetal as nm; ones = nm.ones((64, 4096), 'c8', device='cpu')"
    command = [sys.executable, "-c", f"{start}; atexit.register({last})"]
    assert subprocess.check_output(command, text=True) == "(4096+0j)\n"


def test_grids_that_are_cut_for_the_watchdog():
    with nm.device("cpu:discrete") as device, cost_limit(device, 2**16):
        assert_accurate("fft", _noise((41, 256), "c8"))
        assert_accurate("rfft", _noise((41, 300), "f4"))


def test_64_bit_indices(monkeypatch):
    monkeypatch.setattr(templates, "INT32_REACH", 0)
    with nm.device("cpu:discrete"):
        assert_accurate("fft", _noise((7, 256), "c8"))
        assert_accurate("rfft", _noise((7, 134), "f4"))


def test_the_checker_finds_no_fault():
    with nm.device("cpu:discrete"), checking(builtins=True):
        assert_accurate("rfft", _noise((3, 2048), "f4"))
        assert_accurate("fft", _noise((2**13,), "c8"))
        assert_accurate("rfft", _noise((3, 134), "f4"))


def test_plans_are_reused_and_bounded(monkeypatch):
    monkeypatch.setattr(plans, "_kept", {})
    monkeypatch.setattr(plans, "_KEPT_PLANS", 3)

    def kept_after(*lengths):
        for n in lengths:
            nm.fft.fft(nm.zeros(n, nm.complex64, device="cpu:discrete"))
        return {problem.period: plan.tables for problem, plan in plans._kept.items()}

    first = kept_after(5)[5]
    kept = kept_after(6, 7, 5, 9)
    assert list(kept) == [7, 5, 9] and kept[5] is first
    monkeypatch.setattr(plans, "_KEPT_BYTES", 1000)
    assert list(kept_after(1009)) == [1009]


def test_factors():
    assert balanced(2**24, 1024) == (256, 256, 256) and balanced(1024, 16) == (16, 8, 8)
    assert balanced(2 * 11 * 13, 4) == (13, 11, 2)
    assert prime_factors(360, 5) == (2, 2, 2, 3, 3, 5) and prime_factors(34, 13) is None
    for n in range(17, 3000):
        assert 2 * n - 1 <= padded_length(n) <= (2 * n - 1) * 4 / 3

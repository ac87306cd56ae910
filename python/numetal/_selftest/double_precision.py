"""Whether the device's compiler takes <numetal/float64.h>, and its results have all their bits."""

from typing import Any

import numpy as np

import numetal as nm
from numetal._selftest.features import require
from numetal._selftest.support import expect, library


def _reals(count: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(0.1, 10, count)


def _expect_close(actual: Any, expected: Any) -> None:
    """Within the sum of a few roundings. A float32 anywhere on the way would be out by 1e-8."""
    expect(actual.dtype, expected.dtype)
    np.testing.assert_allclose(np.array(actual), expected, rtol=1e-14)


def a_raw_kernel() -> None:
    require("64-bit integers")
    kernels = library("double_precision")
    out, back = np.zeros(8), np.zeros(3, np.int64)
    kernels.convert(out, back, 2.0**52 + 1, threads=1)
    expect(out, [0.1, 6.02214076e23, np.pi, float(np.float32(0.1)), 1.5, -7, 4e9, 2.0**52 + 2])
    expect(back, [2**52 + 1, -7, 2**52])

    host = _reals(4)
    x = nm.asarray(host)
    kernels.rotate(x, {"weight": 3, "slope": 0.1, "offsets": (1e-9, 0.7)}, groups=1, group_size=4)
    expect(x, host - np.roll((host * 0.1 + [1e-9, 0.7] * 2) / 3, -1))

    host, out = _reals(100), np.zeros((100, 4))
    kernels.maths(host, out, threads=100)
    _expect_close(out, np.stack([f(host) for f in (np.sqrt, np.exp, np.log, np.cos)], axis=1))


def arithmetic_is_exact() -> None:
    require("64-bit integers")
    a, b = _reals(2002).reshape(2, -1)
    a[:4] = 1e-310, 1e300, -0.0, np.inf
    x, y = nm.asarray(a), nm.asarray(b)
    for function in (np.add, np.multiply, np.divide):
        expect(np.array(function(x, y)).view(np.uint64), function(a, b).view(np.uint64))


def maths_functions() -> None:
    require("64-bit integers")
    host = _reals(1001)
    x = nm.asarray(host)
    _expect_close(nm.exp(x), np.exp(host))
    _expect_close(nm.sin(x), np.sin(host))
    _expect_close(x**x, host**host)


def a_sum_and_a_sort() -> None:
    require("64-bit integers")
    host = _reals(30_001) - 1
    x = nm.asarray(host)
    _expect_close(nm.sum(x), np.sum(host))
    expect(nm.sort(x), np.sort(host))


def a_complex_product() -> None:
    require("64-bit integers")
    a, b = _reals(400).view(np.complex128).reshape(2, -1)
    _expect_close(nm.asarray(a) * nm.asarray(b), a * b)


CHECKS = [a_raw_kernel, arithmetic_is_exact, maths_functions, a_sum_and_a_sort, a_complex_product]

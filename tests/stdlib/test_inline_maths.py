"""The functions that built-in kernels have in place of the C library's."""

import numpy as np
import pytest

import numetal as nm
from numetal._compiler import installation

pytestmark = [
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
    pytest.mark.skipif(
        installation.host_flags()[-1].endswith(("x86-64", "v2")), reason="needs fused multiply-add"
    ),
]
COUNT = 20_000


def operands(dtype):
    """Pairs whose powers cover the whole range, then whole numbers, then special values."""
    generator, info = np.random.default_rng(0), np.finfo(dtype)
    limit = 1.2 * np.log(info.max)
    logarithms = generator.uniform(-limit, limit, COUNT)
    bases = np.exp(logarithms * generator.choice([1, 0.01, 0.001], COUNT)).astype(dtype)
    exponents = generator.permutation(logarithms) / np.log(bases)
    sizes = np.array([0, 0.5, 1, 2, 2.5, 3, np.inf, np.nan, info.max, info.smallest_subnormal])
    special = [grid.ravel() for grid in np.meshgrid(*[np.r_[sizes, -sizes]] * 2)]
    whole = generator.integers(-20, 20, (2, COUNT))
    return np.hstack([[bases, exponents], whole, special]).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_accuracy_and_special_values(dtype):
    x, y = operands(dtype)
    with nm.device("cpu"):
        functions = nm.fuse(lambda x, y: (nm.power(x, y), nm.exp(y), nm.log(x)))
        results = [np.array(each) for each in functions(nm.asarray(x), nm.asarray(y))]
    x, y = x.astype(np.longdouble), y.astype(np.longdouble)
    for actual, exact in zip(results, (x**y, np.exp(y), np.log(x)), strict=True):
        expected = exact.astype(dtype)
        is_ordinary = np.isfinite(expected) & (expected != 0)
        np.testing.assert_array_max_ulp(actual[is_ordinary], expected[is_ordinary], 1)
        np.testing.assert_array_equal(actual[~is_ordinary], expected[~is_ordinary])
        assert (np.signbit(actual) == np.signbit(expected))[~np.isnan(expected)].all()

    is_whole_power = (x == np.rint(x)) & (y == np.rint(y)) & (y > 0) & (abs(x**y) < 2**24)
    np.testing.assert_array_equal(results[0][is_whole_power], (x**y)[is_whole_power].astype(dtype))

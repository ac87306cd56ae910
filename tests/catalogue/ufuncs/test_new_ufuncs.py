"""The ufuncs with two results, mixed operands or loops. test_elementwise.py sweeps the others."""

import numpy as np
import pytest

import numetal as nm
from arrays.support import THOROUGH, assert_same, random_values
from catalogue.support import agrees, both_raise, lines
from machine import needs
from metal.support import gpu, needs_standin

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def any_floats(dtype, count):
    """Random bits and the limits, with many subnormal numbers."""
    word, limits = np.dtype(f"u{dtype.itemsize}"), np.finfo(dtype)
    bits = np.random.default_rng(0).integers(0, np.iinfo(word).max, count, word, endpoint=True)
    edges = np.array([0, limits.smallest_subnormal, limits.tiny, 1, limits.max, np.inf], dtype)
    parts = [bits.view(dtype), random_values(word, count).view(dtype), edges, -edges]
    return np.concatenate(parts)


def assert_same_bits(actual, expected):
    actual = np.array(actual)
    assert actual.dtype == expected.dtype
    np.testing.assert_array_equal(actual, expected)
    numbers = expected == expected
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(expected[numbers]))


@pytest.mark.parametrize("dtype", [np.dtype(code) for code in "efd"], ids=str)
def test_splitting_and_scaling_floats_is_exact(real_device, dtype):
    if dtype == np.float64:
        needs("64-bit integers")

    def calls(xp, x, powers):
        return [*xp.frexp(x), *xp.modf(x), xp.spacing(x), xp.ldexp(x, powers)]

    x = any_floats(dtype, 500_000 if THOROUGH else 5000)
    reach = 3 * np.finfo(dtype).maxexp
    powers = np.random.default_rng(1).integers(-reach, reach, x.size) >> np.arange(x.size) % 6
    powers[:4] = 2**31, -(2**31) - 1, 2**63 - 1, -(2**63)
    actual = nm.fuse(lambda *operands: calls(nm, *operands))(x, powers)
    for ours, numpys in zip(actual, calls(np, x, powers), strict=True):
        assert_same_bits(ours, numpys)


def check_integers(dtype):
    def calls(xp, a, b):
        return [xp.gcd(a, b), xp.lcm(a, b), xp.bitwise_count(a)]

    a, b = (random_values(dtype, 999, seed) * 6 for seed in (0, 1))
    assert_same(nm.fuse(lambda a, b: calls(nm, a, b))(a, b), calls(np, a, b))


def test_integer_functions(device):
    check_integers("i8")


@needs_standin
def test_on_a_gpu_with_no_64_bit_integers():
    with gpu("integrated"):
        check_integers("i8")
        agrees("xp.ldexp(x, n)", x=np.float32([1, 1, 3]), n=np.array([2**40, -(2**40), -2]))


OPERANDS = {
    "x": np.float32([[-2.75, 0, 1.5], [8, 0.1, -1e10]]),
    "n": np.int32([4, -6, 10]),
}
SAME = """
xp.divmod(x, n)
np.divmod(n, 3)
xp.divmod.outer(n, n)
xp.frexp(n)
xp.frexp(1e40)[1]
xp.modf([2**30 + 0.25])
xp.modf(x, dtype="float64")
xp.ldexp(x, 3), xp.ldexp(0.1, n), xp.ldexp(1e-50, 160)
xp.ldexp.outer([1.5, 2], [1, 2])
xp.ldexp.at(x, [0, 0], n); x
xp.ldexp.reduce(n[:2]), xp.ldexp.reduce(n, ()), xp.ldexp.reduce(n[:1])
xp.ldexp.reduce(n, initial=0.5, where=n > 0, keepdims=True), xp.ldexp.reduce(n[:0], initial=3)
xp.float_power(x[0] * np.inf, 0.5), xp.bitwise_count(2**64 - 1)
xp.float_power(n, -1), xp.float_power(x, 2, dtype=float), xp.float_power(2, -2)
xp.gcd.reduce(n), xp.lcm.reduce(n), xp.gcd.reduce(n[1:2]), xp.gcd.accumulate(n)
y = x + 1; xp.divmod(x, y, out=(x, y)); x, y
y = x + 1; xp.divmod(x, y, y, x); x, y
y = x * 0; pair = np.modf(x, out=(None, y)); pair, pair[1] is y
y = x * 0; xp.modf(x[0], y)
m = x > 0; e = xp.ones((2, 3), "i4"); xp.frexp(x, out=(x, e), where=m)
m = x > 0; xp.modf(x, out=(m, x), where=m, casting="unsafe")
"""


@pytest.mark.parametrize("line", lines(SAME))
def test_calls(line):
    agrees(line, **OPERANDS)


REFUSED = """
xp.gcd(x, 2)
xp.bitwise_count(x)
xp.ldexp(x, x)
xp.ldexp(x, 2**40)
xp.ldexp.reduce(x)
xp.ldexp.accumulate(n)
xp.float_power(x, x, dtype="f4")
xp.frexp(x * 1j)
xp.modf(x, out=x)
xp.modf(x, out=(x,))
xp.modf(x, x, out=(x, x))
xp.modf(x, out=(x, x[0]))
xp.modf(x, unknown=1)
xp.divmod.reduce(n)
xp.divmod.accumulate(n)
xp.modf.at(x, [0])
"""


@pytest.mark.parametrize("line", lines(REFUSED))
def test_refusals(line):
    both_raise(line, **OPERANDS)


def test_a_chain_of_exponents():
    """NumPy's vectorised loop can lose the running total, so it is no reference."""
    assert nm.ldexp.reduce([[3, 20, -18], [1, 1, 1]], axis=1).tolist() == [12, 4]


def test_spacing_is_a_step_of_the_result():
    assert nm.spacing(1) == nm.spacing(1.1) == np.finfo(np.float32).eps
    with nm.set_default_float(nm.float64):
        assert nm.spacing(1) == np.spacing(1)

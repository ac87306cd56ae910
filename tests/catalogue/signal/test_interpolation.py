"""interp."""

import itertools

import numpy as np
import pytest

import numetal as nm
from arrays.support import random_values
from catalogue.support import agrees, both_raise, lines

KNOTS = np.float32([-2, 0, 1, 1, 4])
DATA = {
    "x": np.float32([-3, -2, -0.5, 1, 2.5, 4, 5, np.nan, np.inf]),
    "k": KNOTS,
    "f": KNOTS**2 - 3,
}
DATA["f"][3] = 7  # A step.

CALLS = """
xp.interp(x, k, f), xp.interp(x, k, f, left=9), xp.interp(x, k, f, None, np.nan)
xp.interp(x, k, f, f[2], f[1]), xp.interp(x[:1], k, f, 10**30)
xp.interp(x, k[:1], f[:1], 7, 8)
xp.interp(x[:8].reshape(2, 4).T, k[::2], f[::-2]), xp.interp(x[:0], k, f)
xp.interp(0.5, k, f), xp.interp(x, [0, 1], [True, False]), np.interp(x, k, f)
xp.interp(x, k, f * (1 + 2j), right=3j), xp.interp(0.5, [np.nan, 1], [1j, 2]).imag
xp.interp(x[:7], k[:3], f[:3], period=-2.5, left=99)
xp.interp([1_700_000_000.5], [1_700_000_000, 1_700_000_002], f[:2])
xp.interp(x / 10, [0.1, 0.25], [0, 1], -1, -1)
xp.interp(x, k, [1e-50, 0, 1e40, 3, 4]) > 1e30
"""


@pytest.mark.parametrize("line", lines(CALLS))
def test_calls(line):
    agrees(line, 1, **DATA)


def test_on_every_device(device):
    agrees("xp.interp(x, k, f)", 1, **DATA)


@pytest.mark.parametrize(("dtype", "ulps"), [("f4", 1), ("f8", 0)])
def test_points_in_any_order(real_device, dtype, ulps):
    knots, values = np.sort(random_values(dtype, 3000)), random_values(dtype, 3000, 1)
    points = random_values(dtype, 9000, 2)
    for x in (points, np.sort(points), np.sort(points)[::7], np.sort(points)[::-1], knots):
        agrees("xp.interp(x, k, f)", 2 * ulps, x=x, k=knots, f=values)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_knots_and_values_that_are_not_finite(real_device, dtype):
    x, specials = np.array([0, 0.25, 0.75, 1], dtype), [-np.inf, 2, 6, np.inf, np.nan]
    for k in itertools.product([-np.inf, 0], [1, np.inf]):
        for f in itertools.product(specials, repeat=2):
            agrees("xp.interp(x, k, f)", x=x, k=np.array(k, dtype), f=np.array(f, dtype))


def test_float32_has_the_range_and_digits_of_numpys_doubles(real_device):
    cases = [
        ([0, 1e38], [-3e38, 3e38], [-3e38, 3e38]),
        ([1e-30], [0, 4e-30], [0, 1e30]),
        ([0.999999], [0, 1], [3, 0]),
    ]
    for case in cases:
        operands = [np.float32(each) for each in case]
        np.testing.assert_allclose(nm.interp(*operands), np.interp(*operands), rtol=3e-7)


def test_a_number_gives_a_scalar_on_the_tables_device():
    knots = nm.asarray(KNOTS, device="cpu:discrete")
    result = nm.interp(0.5, knots, knots)
    assert result.device == knots.device and hash(result) == hash(0.5)


REFUSED = """
xp.interp(x, k, f[1:])
xp.interp(x, [], [])
xp.interp(x, k[None], f[None])
xp.interp(x, 1, 1)
xp.interp(x * 1j, k, f)
xp.interp(x, k, f, left=1j)
xp.interp(x, k, f, right=[1, 2])
xp.interp(x, k, f, period=0)
"""


@pytest.mark.parametrize("line", lines(REFUSED))
def test_bad_arguments(line):
    both_raise(line, **DATA)

"""arange, linspace and logspace with arguments that are infinite, or outside float32's range."""

from math import inf, nan

import numpy as np
import pytest

import numetal as nm
from arrays.support import assert_same

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("arange", (0.5, 2, inf)),
        ("arange", (0.5, 2, -inf)),
        ("arange", (2, 0.5, -inf)),
        ("arange", (2, 2, inf)),
        ("arange", (3, 4, inf, "i4")),
        ("arange", (0, 1e-300, 1e300)),
        ("arange", (1, 1e300, 3e299)),
        ("arange", (-(2.0**129), 2.0**129, 2.0**127)),
        ("arange", (0, 600, 100, "i1")),
        ("linspace", (1e39, 0, 5)),
        ("linspace", (-1e300, 1e300, 5)),
        ("linspace", (-3e38, 3e38, 3)),
        ("linspace", (1e300, 1e300, 3)),
    ],
    ids=str,
)
def test_values_are_numpys(sample_device, name, arguments):
    assert_same(getattr(nm, name)(*arguments), getattr(np, name)(*arguments), ulps=1)


def test_a_subnormal_step_keeps_its_digits(sample_device):
    values, expected = (
        np.array(nm.linspace(2e-38, 4e-38, 10_001)),
        np.linspace(2e-38, 4e-38, 10_001),
    )
    np.testing.assert_allclose(values, expected, rtol=2e-7)


@pytest.mark.parametrize("base", [1e300, 1e-300, -1e39])
def test_a_base_outside_float32(base):
    with np.errstate(invalid="ignore"):
        expected = np.logspace(-0.01, 0.01, 5, base=base)
    assert_same(nm.logspace(-0.01, 0.01, 5, base=base), expected, ulps=16)


def test_linspace_starts_at_its_start_whatever_the_stop():
    assert nm.linspace(1, inf, 3).tolist() == [1, inf, inf]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((0, inf), ValueError, "cannot count"),
        ((0, -inf), ValueError, "cannot count"),
        ((0, 1, nan), ValueError, "cannot count"),
        ((0, 1, 1e-320), ValueError, "cannot count"),
        ((0, 1e30), ValueError, "too big"),
        ((0, 1, 0), ZeroDivisionError, "must not be zero"),
        ((0, 400, 200, "i1"), OverflowError, "200 is out of bounds for int8"),
        ((2**63 - 2, 2**63 + 2), OverflowError, "out of bounds for int64"),
    ],
    ids=str,
)
def test_arange_refuses(arguments, error, message):
    with pytest.raises(error, match=message):
        nm.arange(*arguments)

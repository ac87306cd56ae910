"""`cov`, `corrcoef`, `gradient`, `trapezoid`, `ediff1d` and `unwrap`."""

import numpy as np
import pytest

import numetal as nm
from catalogue.support import agrees, both_raise, lines

RNG = np.random.default_rng(0)
OPERANDS = {
    "m": RNG.normal(size=(3, 5)).astype("f4"),
    "z": (RNG.normal(size=(2, 5)) + 1j * RNG.normal(size=(2, 5))).astype("c8"),
    "t": np.float32([0, 1, 1.5, 4, 4.25]),
    "i": np.int64([1, 2, 4, 7, 11]),
    "u": np.uint8([200, 3, 250, 0, 9]),
    "angles": np.float32([[0, 3, -3, 0.5, 7], [6, 0, 12, 13, -5]]),
    "late": [1_700_000_000 + each for each in (0, 0.5, 1.5, 2, 4)],
}

CALLS = """
xp.cov(m), xp.cov(m.T, rowvar=False, bias=True), xp.cov(m, t, ddof=2), xp.cov(t), xp.cov(z)
xp.cov(m, fweights=i), xp.cov(m, aweights=t), xp.cov(m, None, True, False, 2, i, t)
xp.cov(i + 2**40, u), xp.cov(late), xp.cov(t + 4_000_000)
xp.cov(m, dtype="float64")
xp.cov(m[:0]), xp.cov(m[:, :0]), xp.cov(m[:, :1]), xp.cov(t, ddof=9)
xp.corrcoef(m), xp.corrcoef(t, i), xp.corrcoef(t), xp.corrcoef(z), xp.corrcoef(t, t * 0)
xp.corrcoef(m * 1e25, t * 1e-25), xp.corrcoef([1e100, 2e100, 4e100], t[:3]), xp.corrcoef(m[:, :0])
xp.cov(m, aweights=[1e-50, 2e-50, 0, 1e-50, 3e-50]), xp.cov(m, aweights=[1e50] * 5)
xp.gradient(u, t.astype("float64"))
xp.gradient(m), xp.gradient(m, 0.1, t), xp.gradient(m, 2, axis=-1, edge_order=2)
xp.gradient(m, t, axis=1, edge_order=2), xp.gradient(m[:2], axis=(0,)), xp.gradient(m[0, 0])
xp.gradient(u), xp.gradient(i + 2**40, u[1]), xp.gradient(late), xp.gradient(t, late)
xp.gradient(z, t[::-1], axis=1), xp.gradient(t, u), xp.gradient([0, np.nan, 2, 5], [0, 2, 4, 6])
xp.trapezoid(m), xp.trapezoid(m, t), xp.trapezoid(m, m, axis=0), xp.trapezoid(m, t[:3], axis=0)
xp.trapezoid(i, dx=0.1), xp.trapezoid(t, late), xp.trapezoid(t[:1]), xp.trapezoid(t[:0])
xp.trapezoid(z, dx=t[1:]), xp.trapezoid([1, 2], [0, 3]), xp.trapezoid(t, i + 2**40)
xp.ediff1d(m), xp.ediff1d(i, [7, 8], -1), xp.ediff1d(t[:0], to_begin=m), xp.ediff1d(late, 0.5)
xp.unwrap(angles), xp.unwrap(angles, 7, 0), xp.unwrap(angles[:, :0]), xp.unwrap(i)
xp.unwrap(i, period=4), xp.unwrap(-i, period=5), xp.unwrap([0, 180, 0, -180.0], period=360)
"""

REFUSED = """
xp.cov(m[None])
xp.cov(m, t[1:])
xp.cov(m, ddof=0.5)
xp.cov(m, dtype=int)
xp.cov(m, fweights=t)
xp.cov(m, fweights=i[1:])
xp.cov(m, aweights=-t)
xp.cov(m, aweights=t * 0)
xp.gradient(m, t)
xp.gradient(m, t, t)
xp.gradient(t, m)
xp.gradient(m[:2], edge_order=2)
xp.gradient(m, edge_order=3)
xp.gradient(m > 0)
xp.gradient(m, axis=2)
xp.trapezoid(m, t[1:])
xp.trapezoid(m, axis=2)
xp.ediff1d(i, 0.5)
xp.ediff1d(m > 0)
xp.unwrap(z)
xp.unwrap(t[0])
"""


@pytest.mark.parametrize("line", lines(CALLS))
def test_calls(line):
    agrees(line, 8, **OPERANDS)


@pytest.mark.parametrize("line", lines(REFUSED))
def test_refusals(line):
    both_raise(line, **OPERANDS)


def test_a_trapezoid_of_narrow_integers_does_not_wrap():
    assert nm.trapezoid(nm.asarray([200, 250], nm.uint8)) == 225


def test_host_data_goes_to_the_device_of_the_array(device):
    x, y = nm.asarray([0.0, 1.0, 3.0]), [0.0, 2.0, 6.0]
    with nm.device("cpu"):
        results = nm.gradient(y, x)[1], nm.trapezoid(y, x), nm.cov(y, x, ddof=0)[1, 1] * 9
        results += (nm.diff(np.float32(y), prepend=x[2])[0],)
    assert [each.device for each in results] == [device] * 4
    assert [float(each) for each in results] == pytest.approx([2, 9, 14, -3])

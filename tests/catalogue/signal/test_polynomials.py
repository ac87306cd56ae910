"""The functions of polynomials, and poly1d."""

import copy
import pickle

import numpy as np
import pytest

import numetal as nm
from catalogue.support import agrees, both_raise, lines

YEARS = np.arange(1990, 2021)
DATA = {
    "p": np.float32([2, -3, 0, 5]),
    "q": np.float32([0, 1, -4]),
    "n": np.int64([1, -6, 11, -6, 0]),
    "x": np.float32([[0, 1.5, -2], [np.inf, np.nan, 4]]),
    "years": YEARS,
    "y": (0.01 * (YEARS - 2000) ** 2 + np.sin(YEARS)).astype("f4"),
}

CALLS = """
xp.polyadd(p, q), xp.polysub(q, p), xp.polyadd(n, 2), xp.polysub(n, [0.5, 1]), xp.polyadd(p, p[:0])
xp.polymul(p, q), xp.polymul(n, n), xp.polymul(q[:1], 3), xp.polymul([], p)
xp.polydiv(p, q[1:]), xp.polydiv(n, [1, -2]), xp.polydiv(q, p), xp.polydiv(p, 2)
xp.polyder(p), xp.polyder(n, 2), xp.polyder(p, 0), xp.polyder(p, 9)
xp.polyint(p), xp.polyint(n, 2, 7), xp.polyint(p, 2, [1, 2, 3]), xp.polyint(n, 0)
xp.polyval(p, x), xp.polyval(n, 7), xp.polyval([], x), xp.polyval(x, q), np.polyval(p, 1j)
xp.polyval([1, -4000, 4e6], years.astype("f4") + 0.125)
xp.poly(q), xp.poly(n), xp.poly([1j, -1j]), xp.poly([1j, 2]), xp.poly(p.reshape(2, 2))
xp.sort(xp.roots(n)), xp.sort(xp.roots(p)), xp.roots(q), xp.roots(q[:1]), xp.roots([3, 0, 0])
xp.polyfit(years, y, 3), xp.polyfit(years, xp.stack([y, -y], 1), 1), np.polyfit(years, y, 0)
xp.polyfit(years, y, 2, 0.1, True), xp.polyfit(years, y, 2, full=True)[:4]
xp.polyfit(years - 2000, y, 2, w=y, cov=True), xp.polyfit(p, p, 1, cov="unscaled")[1]
xp.polyfit(years, xp.stack([y, 2 * y], 1), 1, cov=True)
"""


@pytest.mark.parametrize("line", lines(CALLS))
def test_calls(line):
    agrees(line, 4, **DATA)


def test_under_the_float64_default():
    with nm.set_default_float(nm.float64):
        agrees("xp.polyder(p), xp.polyval([1, 2], q)", **DATA)
        agrees("float(xp.polyfit(p, p, 1, full=True)[4])", **DATA)


def test_on_every_device(device):
    agrees("xp.polyval(p, x), xp.polyder(p), xp.polydiv(p, q[1:])", **DATA)


def test_results_are_on_the_operands_device():
    p = nm.asarray(DATA["p"], device="cpu:discrete")
    results = [nm.polyadd([1], p), nm.roots(p[:1]), nm.poly(p[:0]), nm.polyval([1, 2], p)]
    results += [(nm.poly1d(p) ** 0).c, nm.poly1d(p)[9]]
    assert {each.device for each in results} == {p.device}


def test_float32_years_are_fitted_as_doubles_would_be():
    fit = nm.polyfit(nm.asarray(YEARS, nm.float32), DATA["y"], 3)
    np.testing.assert_allclose(fit, np.polyfit(YEARS, DATA["y"], 3), rtol=1e-6)


def test_a_poor_fit_warns_its_caller():
    with pytest.warns(np.exceptions.RankWarning) as caught:
        nm.polyfit([1, 1, 1], [1, 2, 3], 1)
    assert caught[0].filename == __file__


OBJECTS = """
(P + Q).c, (P - q).c, ([1, 2] - P).c, (2 + P).c, (-P).c, (+P).c
(P * Q).c, (3 * P).c, (P * [1, 1]).c, (P / 2).c, (Q**3).c, (P**0).c
p * P, p[0] + P, p - P, p[0] / Q, (P * p[0]).c
[each.c for each in (*(P / Q), *([0, 1, 0, 0] / Q), *xp.polydiv(P, q[1:]))]
P(x), P(2), P(Q).c, xp.polyval(p, Q).c, xp.polyval(P, 3)
P.deriv().c, P.integ(2, [1, 2]).c, xp.polyder(P, 9).c, xp.polyint(P).c
xp.polyadd(p, Q).c, xp.polymul(P, q).c, xp.roots(Q), Q.r, xp.poly1d(q, r=True).coef
P.order, Q.o, len(Q), P[0], P[3], P[4], P[-1], list(Q), xp.poly1d([0, 0]).c, xp.poly1d(3).c
P[5] = 1; P[0] = 9; P.coeffs *= 2; P.coefficients
Q[0] = 7; q
Z = xp.poly1d(q[:1]); Z[0] = 7; q, Z.c
str(P), repr(P), repr(xp.poly1d(n)), str(xp.poly1d(xp.poly1d(Q, variable="z")))
bool(P == P + 0), P == Q, P != Q, P == 3, np.array(P).tolist()
"""


@pytest.mark.parametrize("line", lines(OBJECTS))
def test_poly1d(line):
    agrees(f"P, Q = xp.poly1d(p), xp.poly1d(q); {line}", 4, **DATA)


def test_poly1d_can_be_copied_and_pickled():
    polynomial = nm.poly1d(DATA["p"], variable="t")
    for other in (copy.deepcopy(polynomial), pickle.loads(pickle.dumps(polynomial))):
        assert other == polynomial and other.variable == "t"
        other[0] = 1
        assert other != polynomial


REFUSED = """
xp.poly(x)
xp.roots(x)
xp.polyder(p, -1)
xp.polyint(p, -1)
xp.polyint(p, 3, [1, 2])
xp.polyval(3, p)
xp.polydiv(p, [])
xp.polyfit(p, p, -1)
xp.polyfit(p, q, 1)
xp.polyfit(x, x, 1)
xp.polyfit(p[:0], p[:0], 1)
xp.polyfit(p, p, 1, w=q)
xp.polyfit(p, p, 3, cov=True)
xp.poly1d(x)
xp.poly1d(p) ** -1
xp.poly1d(p) ** 0.5
hash(xp.poly1d(p))
xp.poly1d(p).__setitem__(-1, 0)
setattr(xp.poly1d(p), "coeffs", q)
"""


@pytest.mark.parametrize("line", lines(REFUSED))
def test_bad_arguments(line):
    both_raise(line, **DATA)

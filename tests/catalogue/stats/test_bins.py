"""Named rules for bins, histograms of several coordinates, and `digitize`."""

import numpy as np
import pytest

import numetal as nm
from catalogue.support import agrees, both_raise, lines

RNG = np.random.default_rng(0)
OPERANDS = {
    "x": RNG.normal(size=400).astype("f4"),
    "y": RNG.exponential(size=400).astype("f4"),
    "i": RNG.integers(-40, 90, 400).astype("i4"),
    "p": RNG.random((200, 3)).astype("f4"),
    "odd": np.float32([0, 1, 2, np.nan, np.inf, -np.inf, 1, 0.5]),
}

CALLS = """
xp.histogram_bin_edges(x), xp.histogram_bin_edges(x, [1, 2]), xp.histogram(x, [1])
xp.histogram(x[:0], "auto"), xp.histogram(x[:1], "doane"), xp.histogram(x, "fd", (50, 60))
xp.histogram(x, "sqrt", xp.array([0, 1])), xp.digitize(odd, [np.nan, 1, 0])
xp.histogram2d(x, y), xp.histogram2d(x, y, (3, 4), [(-1, 1), None], True, y)
xp.histogram2d(x, y, [-1, 0, 0, 0.5, 3]), xp.histogram2d(x, y, [2, xp.array([0, 1, 2])])
xp.histogram2d(odd, odd[::-1], 2, [(0, 2)] * 2), xp.histogram2d(odd, odd, [-np.inf, 1, np.inf])
xp.histogram2d(x[:0], y[:0], 2), xp.histogram2d([0.1, 0.2, 0.3], [1, 2, 3], 2)
xp.histogram2d(i, i, [[-1e30, 0, 1e20, 1e30], 3], weights=i), xp.histogram2d(i, x, 3)
xp.histogramdd(p, (2, 3, 4), density=True), xp.histogramdd(x, 3), xp.histogramdd([1, 2, 2], 2)
xp.histogramdd(xp.tile(p, 5), 1)
xp.histogramdd(p.astype("float64"), 2, weights=p[:, 0])
xp.digitize(odd, [0, 1, 2]), xp.digitize(odd, [2, 1, 1, 0], right=True), xp.digitize(0.5, [0, 1])
xp.digitize(p, xp.array([0.75, 0.5], "f4")), xp.digitize(x, []), xp.digitize([], [1, 1])
"""

REFUSED = """
xp.histogram(x, "best")
xp.histogram(x, "auto", weights=x)
xp.histogram_bin_edges(odd, "auto")
xp.histogram_bin_edges(x, "sqrt", (1, 0))
xp.histogram2d(x, y[1:])
xp.histogram2d(x, y, weights=y[1:])
xp.histogram2d(odd, odd)
xp.histogram2d(x, y, [0, 2, 1])
xp.histogram2d(1, 2)
xp.histogramdd(p, (2, 3))
xp.histogramdd(p, 0)
xp.histogramdd(p, 2.5)
xp.histogramdd(p, range=[(0, 1)])
xp.histogramdd(p[None])
xp.digitize(x, [0, 2, 1])
xp.digitize(x, [[0, 1]])
xp.digitize(x + 1j, [0, 1])
xp.digitize(x, [1j])
"""


@pytest.mark.parametrize("line", lines(CALLS))
def test_calls(line):
    agrees(line, 4, **OPERANDS)


@pytest.mark.parametrize("line", lines(REFUSED))
def test_refusals(line):
    both_raise(line, **OPERANDS)


@pytest.mark.parametrize(
    "rule", ["auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges"]
)
def test_each_rule(rule):
    agrees(
        "xp.histogram(y, r), xp.histogram(x, r, (-1, 2)), xp.histogram(i, r)", r=rule, **OPERANDS
    )


def test_an_outlier_does_not_multiply_the_automatic_bins():
    assert len(nm.histogram_bin_edges(nm.append(nm.linspace(0, 1, 99), 1e9), "auto")) == 21


def test_points_on_and_beside_each_edge(device):
    edges = np.linspace(-1, 2, 31).astype("f4")
    x = np.concatenate([edges, np.nextafter(edges, -np.inf), np.nextafter(edges, np.inf)])
    x = x[abs(x) > 1e-30]  # Some GPUs take a subnormal number for zero.
    agrees("xp.histogram2d(x, x[::-1], (30, 7), [(-1, 2)] * 2)", x=x)


def test_too_many_cells_are_refused():
    with pytest.raises(ValueError, match="too many bins"):
        nm.histogramdd(nm.ones((1, 10)))


def test_a_double_density_has_numpys_bits():
    line = "xp.histogram(x, e, density=True), xp.histogramdd([x], [e], density=True)"
    agrees(line, x=np.arange(10.0), e=[0, 1, 3, 6, 10])

"""Every method of `quantile`, its weights, and the medians and quantiles that skip NaN."""

import numpy as np
import pytest

import numetal as nm
from catalogue.support import agrees, both_raise, lines
from metal.support import gpu
from numetal._functions.statistics.ranks import METHODS, neighbours

nan = np.nan
OPERANDS = {
    "f": np.float32([[1, -2, 3.5, 8], [4, 0, -6, 2], [9, 5, 7, 0.5]]),
    "n": np.float32([[1, nan, -3, 8], [nan] * 4, [2, 5, 7, 0.5]]),
    "w": np.float32([[0, 2, 0, 1], [1, 1, 1, 1], [0, 0.5, 3, 0]]),
    "q": [0, 0.1, 0.25, 0.5, 0.8, 1],
    "cdf": {"method": "inverted_cdf"},
}

CALLS = """
xp.nanmedian(n), xp.nanmedian(n, 0), xp.nanmedian(n, 1, keepdims=True), xp.nanmedian(n[:0], 0)
xp.nanmedian(xp.array([3e38, 3e38, np.nan, 3e38], "f4")), xp.nanmedian(f.astype("i4"))
xp.nanmedian(n + 1j, 1), xp.nanmedian([1.5, np.nan, 2]), xp.nanmedian(f[0, 0])
xp.nanpercentile(n, 30), xp.nanpercentile(n, [[10], [90]], (0, 1), keepdims=True)
xp.nanquantile(n, 0.4, 1, xp.zeros(3, "f4"), True), xp.nanquantile(n[:0], q, 0)
xp.quantile(f, q, weights=w, **cdf), xp.quantile(f, q, 1, weights=w, **cdf)
xp.percentile(f, 50, 0, weights=[1, 0, 2], keepdims=True, **cdf)
xp.quantile(n, q, 1, weights=w, **cdf), xp.nanquantile(n, q, 1, weights=w, **cdf)
xp.quantile(f > 0, q, method="nearest"), xp.quantile(f, [], 1), xp.quantile(f[:0], q, 1)
xp.quantile(xp.arange(11), xp.array([0.7], "f4"), method="lower")
xp.percentile(xp.arange(101, dtype="float64"), xp.array([29.0, 70.0]))
xp.percentile(f, 50, out=xp.zeros(1, "f4"))
"""

REFUSED = """
xp.quantile(f, 0.5, method="mean")
xp.quantile(f, 0.5, weights=w)
xp.quantile(f, 0.5, weights=-w, **cdf)
xp.quantile(f, 0.5, weights=[1, 2], **cdf)
xp.quantile(f, 0.5, 0, weights=[1, 2], **cdf)
xp.quantile(f > 0, 0.5)
xp.nanquantile(n, 1.5)
xp.nanpercentile(n + 1j, 50)
"""


@pytest.mark.parametrize("line", lines(CALLS))
def test_calls(line):
    agrees(line, 2, **OPERANDS)


@pytest.mark.parametrize("line", lines(REFUSED))
def test_refusals(line):
    both_raise(line, **OPERANDS)


@pytest.mark.parametrize("weights", [[0, 0], [1, nan], [1, np.inf]])
def test_weights_need_a_finite_total_above_zero(weights):
    with pytest.raises(ValueError, match="weights must be finite"):
        nm.quantile(nm.ones(2), 0.5, method="inverted_cdf", weights=weights)


@pytest.mark.parametrize("method", METHODS)
def test_each_method(method):
    line = "xp.quantile(f, q, 1, method=m), xp.nanquantile(n, q, 1, method=m)"
    agrees(line, 2, m=method, **OPERANDS)


@pytest.mark.parametrize("method", METHODS)
def test_each_methods_places_at_every_step(method):
    fractions, counts = np.arange(121) / 120, np.arange(1, 31)
    below, above, offsets = neighbours(method, counts, fractions)
    places = np.where(offsets < 0, above, below) + (above - below) * offsets
    expected = [np.quantile(np.arange(n), fractions, method=method) for n in counts]
    np.testing.assert_allclose(places.T, expected, atol=1e-12)


@pytest.mark.parametrize("shape", [(1, 3000), (3, 3000), (12, 1500), (1500, 12)], ids=str)
def test_rows_with_different_numbers_of_nan(real_device, shape):
    rng = np.random.default_rng(0)
    data = rng.normal(size=shape).astype("f4")
    data[rng.random(shape) < 0.3] = nan
    data[2:3] = nan
    agrees("xp.nanmedian(x, 1), xp.nanpercentile(x, [5, 100], 1)", 2, x=data)


def test_an_element_of_no_weight_is_never_chosen(real_device):
    weights = np.random.default_rng(0).random(100_000)
    weights[:20_000] = weights[50_000:] = 0
    ends = nm.quantile(nm.arange(100_000.0), [0, 1], method="inverted_cdf", weights=weights)
    assert ends.tolist() == [20_000, 49_999]


def test_a_gpu_without_64_bit_integers():
    with gpu("integrated"):
        agrees("xp.nanmedian(n, 1), xp.quantile(f, q, 1, weights=w, **cdf)", **OPERANDS)

"""Floats added one after another stall: at 2**24 in float32, and at 2,048 in float16."""

import numpy as np
import pytest

import numetal as nm

COUNT = 20_000_000


@pytest.mark.parametrize("bins", [256, 5000], ids=["private tables", "one table"])
def test_a_bin_takes_millions_of_weights(sample_device, bins):
    totals = nm.bincount(nm.zeros(COUNT, nm.uint8), nm.full(COUNT, 0.1), bins)
    assert float(totals[0]) == pytest.approx(COUNT / 10, rel=1e-6)


def test_a_few_bins_of_a_large_table_take_every_weight(real_device):
    places = np.random.default_rng(0).integers(3, size=COUNT // 10, dtype=np.uint8)
    totals = nm.bincount(places, nm.full(places.size, 0.1), 5000)
    np.testing.assert_allclose(totals[:3], np.bincount(places) / 10, rtol=1e-6)


def test_a_histogram_does_too(real_device):
    totals, _ = nm.histogram(nm.zeros(COUNT, nm.uint8), 5000, (0, 5), weights=nm.full(COUNT, 0.1))
    assert float(totals[0]) == pytest.approx(COUNT / 10, rel=1e-6)


def test_float16_goes_past_2048(real_device):
    ones = nm.ones(6000, nm.float16)
    totals = [ones.sum(), ones.cumsum()[-1], ones @ ones, nm.histogram(ones, 1, weights=ones)[0][0]]
    np.testing.assert_array_equal([float(total) for total in totals], 6000)


def test_bins_keep_small_weights_and_infinities(device):
    rows = [[1e8, 1, -1e8], [1, np.inf, 1], [3e38, 3e38, 1], [np.inf, -np.inf, 1], [1, np.nan, 1]]
    weights = np.zeros((5, 3, 4), np.float32)  # Four apart, they meet in one copy of a bin.
    weights[..., 0] = rows
    totals = nm.bincount(np.uint8(range(5)).repeat(12), weights.ravel())
    np.testing.assert_array_equal(totals, [1, np.inf, np.inf, np.nan, np.nan])

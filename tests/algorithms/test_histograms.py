import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numetal as nm
from algorithms.support import (
    INTEGERS,
    REALS,
    assert_close,
    assert_equal,
    dtypes,
    operands,
    quietly,
    sample,
    seeded,
    shapes,
    widened,
)
from machine import lost


def assert_histogram(host, x, *arguments):
    try:
        with quietly():
            counts, edges = np.histogram(host, *arguments)
    except ValueError:
        with quietly(), pytest.raises(ValueError):
            nm.histogram(x, *arguments)
    else:
        with quietly():
            actual = nm.histogram(x, *arguments)
        assert_equal(actual[0], counts)
        assert_equal(actual[1], edges)


@dtypes("float32", "float16", "uint8", "int32", thorough=REALS)
@seeded
@given(
    operand=operands(shapes(max_dims=3)),
    bins=st.integers(1, 40) | st.sampled_from([[-1, 0, 1, 1, 4], [-np.inf, 0.7, 1.1, np.inf]]),
    limits=st.sampled_from([None, (0, 4), (-1.2, 1.3), (1, 1), (-1000, 1000), (300, 400)]),
)
def test_histogram_is_numpys(real_device, dtype, operand, bins, limits):
    assert_histogram(*operand.pair(dtype), bins, limits)


@pytest.mark.parametrize("bins", [1, 7, 256, 1000, 8192, 20_000])
@pytest.mark.parametrize("limits", [(0, 1), (-0.3, 0.7), (1000, 1003.3), (-1e37, 2e37)], ids=str)
def test_values_on_and_beside_each_edge(real_device, bins, limits):
    edges = np.histogram_bin_edges(np.float32([]), bins, limits)
    host = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])
    host = host[~lost(host)]
    assert_histogram(host, nm.asarray(host), bins, limits)


def test_uneven_edges_in_double_precision(real_device):
    edges = np.geomspace(0.001, 10, 50)
    nearest = edges.astype(np.float32)
    host = np.concatenate([nearest, np.nextafter(nearest, 99), np.nextafter(nearest, 0)])
    assert_histogram(host, nm.asarray(host), edges)
    assert_equal(nm.histogram(host, nm.asarray(nearest))[0], np.histogram(host, nearest)[0])


def test_integers_that_float32_cannot_tell_apart(real_device):
    host = np.arange(2**30, 2**30 + 100, dtype=np.int32)
    assert_histogram(host, nm.asarray(host), 7)


@pytest.mark.parametrize("offset", [0, 1])
def test_histogram_of_many_groups(sample_device, offset):
    host = np.random.default_rng(0).normal(size=1_000_003).astype(np.float32)
    assert_histogram(host[offset:], nm.asarray(host)[offset:], 256, (-3, 3))


@dtypes("float32", "int64", "complex64", thorough=("float32", "complex64", *INTEGERS))
@pytest.mark.parametrize("bins", [5, 5000])
def test_weights(real_device, dtype, bins):
    host, weights = sample(70_001, "float32"), sample(70_001, dtype, seed=1)
    if dtype in INTEGERS:
        weights //= 2**16 if weights.itemsize == 8 else 1
    wide = weights.astype(np.int64) if dtype in INTEGERS else widened(weights)
    edges = np.linspace(-1.5, 1.5, bins + 1)
    expected = np.histogram(host, edges, weights=wide)[0]
    assert_close(nm.histogram(host, edges, weights=weights)[0], expected, dtype)


def test_density(real_device):
    host = sample(1000, "float32")
    expected = np.histogram(host, [-2, 0, 0.75, 2], density=True)[0]
    assert_close(nm.histogram(host, [-2, 0, 0.75, 2], density=True)[0], expected)


def test_the_edges_are_the_callers_own(real_device):
    x = nm.asarray(sample(33, "float32"))
    for _ in range(3):
        counts, edges = nm.histogram(x, 2, (-2, 2))
        assert_equal(edges, np.float32([-2, 0, 2]))
        assert np.array(counts).sum() == 33
        edges[...] = 9


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"bins": 0}, ValueError, "positive"),
        ({"bins": 2.5}, TypeError, "integer"),
        ({"bins": "best"}, ValueError, "no rule"),
        ({"bins": [2, 1]}, ValueError, "monotonically"),
        ({"bins": [0, np.nan]}, ValueError, "real numbers"),
        ({"range": (2, 1)}, ValueError, "larger"),
        ({"range": (0, np.inf)}, ValueError, "finite"),
        ({"weights": [1.0]}, ValueError, "shape"),
    ],
    ids=str,
)
def test_histogram_refuses(arguments, error, message):
    with pytest.raises(error, match=message):
        nm.histogram(nm.asarray([1.0, 2.0]), **arguments)


@dtypes("uint8", "bool", "int32", "int64", thorough=("bool", *INTEGERS[:-1]))
@seeded
@given(operand=operands(shapes(1, 1), special=True), minlength=st.sampled_from([0, 3, 300]))
def test_bincount_is_numpys(real_device, dtype, operand, minlength):
    host, x = operand.pair(dtype)
    assert_equal(nm.bincount(x, minlength=minlength), np.bincount(host, minlength=minlength))


@pytest.mark.parametrize("offset", [0, 5])
def test_bincount_of_many_bytes(device, offset):
    for host in (sample(1_000_003, "uint8"), np.full(300_000, 7, np.uint8)):
        assert_equal(nm.bincount(nm.asarray(host)[offset:]), np.bincount(host[offset:]))


@pytest.mark.parametrize("bins", [100, 8192, 8193, 100_000])
def test_bincount_of_many_bins(real_device, bins):
    host = np.random.default_rng(0).integers(0, bins, 300_001, np.int32)
    assert_equal(nm.bincount(host), np.bincount(host))


@pytest.mark.parametrize("label", [1, 20_000])
def test_many_small_weights_add_up_accurately(real_device, label):
    labels, weights = np.full(100_000, label, np.int32), np.full(100_000, 0.1, np.float32)
    assert_close(nm.bincount(labels, weights), np.bincount(labels, weights))


def test_weights_that_are_not_finite(real_device):
    labels, weights = (
        np.int32([0, 0, 1, 1, 2, 3]),
        np.float32([np.inf, 1, np.inf, -np.inf, np.nan, 2]),
    )
    assert_equal(nm.bincount(labels, weights), np.float32([np.inf, np.nan, np.nan, 2]))


@pytest.mark.parametrize(
    ("values", "arguments", "error", "message"),
    [
        ([1, -1], {}, ValueError, "negative"),
        ([2**62], {}, ValueError, "too many bins"),
        ([1.0], {}, TypeError, "integers"),
        ([[1]], {}, ValueError, "1-D"),
        ([1], {"minlength": -1}, ValueError, "minlength"),
        ([1], {"weights": [1.0, 2.0]}, ValueError, "shape"),
    ],
    ids=str,
)
def test_bincount_refuses(values, arguments, error, message):
    with pytest.raises(error, match=message):
        nm.bincount(nm.asarray(values), **arguments)

"""Every draw lies in the interval that it is said to."""

import ml_dtypes
import numpy as np
import pytest

import numetal as nm

COUNT = 2000


def draws(low, high):
    return np.array(nm.random.default_rng(0).uniform(low, high, COUNT), np.float64)


@pytest.mark.parametrize("wrap", [float, lambda x: [x]], ids=["scalars", "arrays"])
@pytest.mark.parametrize(
    ("low", "high"), [(2.0**23, 2.0**23 + 2), (2.0**24 + 1, 2.0**24 + 6), (-3e38, 3e38)]
)
def test_uniform_holds_its_start_but_not_its_end(sample_device, wrap, low, high):
    values = draws(wrap(low), wrap(high))
    assert low <= values.min() < (low + high) / 2 <= values.max() < high


def test_equal_and_reversed_limits(device):
    assert set(draws(0.7, 0.7)) == set(draws([0.7], [0.7])) == {float(np.float32(0.7))}
    assert set(draws(nm.full(1, 2.0**23 + 2), 2.0**23)) == {2.0**23 + 1, 2.0**23 + 2}


def test_array_limits_scale_the_plain_draws(device):
    low, high = np.float32(0.3), np.float32(7.1)
    expected = low + (high - low) * draws(0, 1).astype(np.float32)
    np.testing.assert_array_equal(draws(nm.full(1, low), high), expected)


@pytest.mark.parametrize("high", [np.inf, np.nan])
def test_array_limits_must_be_finite(high):
    with pytest.raises(OverflowError, match="finite"):
        draws(0, nm.asarray([high]))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_a_narrow_out_stays_below_one(dtype):
    out = nm.random.default_rng(0).random(out=nm.empty(50_000, dtype))
    assert np.array(out).max() == 1 - ml_dtypes.finfo(dtype).epsneg


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8", "u8"])
def test_integers_at_the_ends_of_a_dtype(dtype):
    rng, least, most = nm.random.default_rng(0), np.iinfo(dtype).min, np.iinfo(dtype).max
    assert set(rng.integers(least, least + 2, 99, dtype).tolist()) == {least, least + 1}
    assert set(rng.integers(most - 1, most, 99, dtype, endpoint=True).tolist()) == {most - 1, most}


def test_array_limits_are_traced_once_and_drawn_anew(monkeypatch):
    rng, low = nm.random.default_rng(0), nm.zeros(7)
    first = [rng.uniform(low, 1).tolist() for _ in range(3)]
    assert first[0] != first[1] != first[2]
    monkeypatch.delattr("numetal._functions.random.uniform_and_normal.lazy")
    rng = nm.random.default_rng(0)
    assert [rng.uniform(low, 1).tolist() for _ in range(3)] == first
    with pytest.raises(OverflowError, match="finite"):
        rng.uniform(low + np.inf, 1)

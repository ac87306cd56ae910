import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numetal as nm
from algorithms.support import (
    INTEGERS,
    any_axes,
    assert_close,
    assert_equal,
    assert_same_bits,
    dtypes,
    one_axis,
    operands,
    quietly,
    sample,
    seeded,
    shapes,
)
from numetal._algorithms.sort import _TILE


def stable_order(host, axis, descending):
    if not descending:
        return np.argsort(host, axis, kind="stable")
    return host.shape[axis] - 1 - np.flip(np.argsort(np.flip(host, axis), axis, "stable"), axis)


def assert_sorts(host, x, axis=-1, descending=False):
    order = stable_order(host, axis, descending)
    assert_equal(nm.argsort(x, axis=axis, descending=descending), order)
    expected = np.take_along_axis(host, order, axis)
    assert_same_bits(nm.sort(x, axis=axis, descending=descending), expected)


@dtypes("float32", "float16", "bool", "int16", "int64", "uint64", "complex64")
@seeded
@given(operand=operands(shapes(min_dims=1, max_dims=3)), descending=st.booleans(), data=st.data())
def test_sorts_are_stable_and_in_numpys_order(real_device, dtype, operand, descending, data):
    host, x = operand.pair(dtype)
    assert_sorts(host, x, data.draw(one_axis(x.ndim)), descending)


@dtypes("float32", "int8", "int64", "complex64")
@pytest.mark.parametrize("shape", [(257,), (_TILE,), (_TILE + 1,), (3, 9000)], ids=str)
def test_long_rows(real_device, dtype, shape):
    for seed, (special, descending) in enumerate([(False, False), (True, False), (True, True)]):
        host = sample(shape, dtype, seed, special)
        assert_sorts(host, nm.asarray(host), descending=descending)


def test_a_row_of_many_tiles(real_device):
    host = sample(400_033, "float32", special=True)
    assert_sorts(host, nm.asarray(host))


def test_every_device_sorts(device):
    host = sample(5001, "float32", special=True)
    assert_same_bits(nm.sort(host), np.sort(host, kind="stable"))


def test_private_storage_sorts(real_device):
    host = sample(33, "float32")
    assert_sorts(host, nm.asarray(host, storage="private"))


def test_sort_arguments(real_device):
    host = sample((3, 4), "float32")
    assert_equal(nm.sort(host, None, "quicksort"), np.sort(host, None))
    with pytest.raises(ValueError, match="kind"):
        nm.sort(host, kind="bubble")
    with pytest.raises(np.exceptions.AxisError):
        nm.sort(nm.asarray(1.0))


@dtypes("float32", "int64", "uint8", "complex64")
@seeded
@given(
    table=operands(shapes(min_dims=1, max_dims=1)),
    values=operands(shapes(max_dims=2)),
    side=st.sampled_from(["left", "right"]),
)
def test_searchsorted_is_numpys(real_device, dtype, table, values, side):
    ordered = np.sort(table.pair(dtype)[0])
    host, x = values.pair(dtype)
    assert_equal(nm.searchsorted(ordered, x, side=side), np.searchsorted(ordered, host, side))
    assert_equal(nm.searchsorted(ordered, ordered, side), np.searchsorted(ordered, ordered, side))


def test_searchsorted_arguments(real_device):
    table = nm.asarray([30, 10, 20])
    assert int(nm.searchsorted(table, 20.5, sorter=[1, 2, 0])) == 2
    with pytest.raises(ValueError, match="side"):
        nm.searchsorted(table, 1, side="up")
    with pytest.raises(ValueError, match="1-D"):
        nm.searchsorted(table[None], 1)
    with pytest.raises(IndexError):
        nm.searchsorted(table, 1, sorter=[0, 1, 3])


@dtypes("float32", "int64")
@seeded
@given(operand=operands(shapes(max_dims=2), special=True), equal_nan=st.booleans())
def test_unique_is_numpys(real_device, dtype, operand, equal_nan):
    host, x = operand.pair(dtype)
    expected = np.unique(host, True, True, True, equal_nan=equal_nan)
    actual = nm.unique(x, True, True, True, equal_nan=equal_nan)
    for ours, theirs in zip(actual, expected, strict=True):
        assert_equal(ours, theirs)
    assert_equal(nm.unique(x, equal_nan=equal_nan), expected[0])


@pytest.mark.parametrize("axis", [0, -1])
def test_unique_slices(real_device, axis):
    host = np.moveaxis(np.random.default_rng(0).integers(-1, 1, (40, 2, 2)), 0, axis)
    expected = np.unique(host, True, True, True, axis)
    for ours, theirs in zip(nm.unique(host, True, True, True, axis), expected, strict=True):
        assert_equal(ours, theirs)


@pytest.mark.parametrize("name", ["unique_all", "unique_counts", "unique_inverse"])
def test_the_standards_set_functions_keep_each_nan(real_device, name):
    host = np.float32([[2, np.nan, 0.0], [-0.0, 2, np.nan]])
    actual, expected = getattr(nm, name)(host), getattr(np, name)(host)
    assert actual._fields == expected._fields
    for ours, theirs in zip(actual, expected, strict=True):
        assert_equal(ours, theirs)
    assert_equal(nm.unique_values(host), expected.values)


@dtypes("float32", "int64")
@seeded
@given(first=operands(special=True), second=operands(shapes(max_dims=2)), invert=st.booleans())
def test_isin_is_numpys(real_device, dtype, first, second, invert):
    (host, x), (candidates, y) = first.pair(dtype), second.pair(dtype)
    assert_equal(nm.isin(x, y, invert=invert), np.isin(host, candidates, invert=invert))


@dtypes("float32", "int16")
@seeded
@given(data=st.data(), keepdims=st.booleans())
def test_median_is_numpys(real_device, dtype, data, keepdims):
    special = False if dtype == "complex64" else None
    host, x = data.draw(operands(shapes(max_dims=3, min_side=1), special)).pair(dtype)
    axis = data.draw(any_axes(x.ndim))
    with quietly():
        expected = np.median(host, axis, keepdims=keepdims)
    scale = np.iinfo(dtype).max if dtype in INTEGERS else 1
    assert_close(nm.median(x, axis, keepdims=keepdims), expected, scale=scale)


@dtypes("float32", "int16", thorough=("float32", *INTEGERS))
@seeded
@given(
    operand=operands(shapes(max_dims=3, min_side=1)),
    q=st.sampled_from([0, 50, 100, 12.5, [25, 75], [[0, 3], [99.9, 100]], np.array([10.0, 60.0])]),
    method=st.sampled_from(["linear", "lower", "higher", "nearest", "midpoint"]),
    data=st.data(),
)
def test_percentile_is_numpys(real_device, dtype, operand, q, method, data):
    host, x = operand.pair(dtype)
    options = {"axis": data.draw(any_axes(x.ndim)), "keepdims": data.draw(st.booleans())}
    with quietly():
        # NumPy's own subtraction of neighbouring integers can wrap.
        exact = host if method in ("lower", "higher", "nearest") else host.astype(np.float64)
        expected = np.percentile(exact, q, method=method, **options)
    scale = np.iinfo(dtype).max if dtype in INTEGERS else 1
    assert_close(nm.percentile(x, q, method=method, **options), expected, scale=scale)


def test_quantile_arguments(real_device):
    x = nm.asarray(np.float32([4, 1, 3]))
    assert_equal(nm.quantile(x, nm.asarray([0.25, 1.0])), np.float32([2, 4]))
    assert np.isnan(float(nm.median(x[:0])))
    with pytest.raises(ValueError, match=r"\[0, 1\]"):
        nm.quantile(x, 50)
    with pytest.raises(ValueError, match="linear"):
        nm.quantile(x, 0.5, method="hazen")
    with pytest.raises(IndexError, match="empty"):
        nm.quantile(x[:0], 0.5)

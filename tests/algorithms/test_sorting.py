import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numetal as nm
from algorithms.support import (
    assert_equal,
    assert_same_bits,
    dtypes,
    one_axis,
    operands,
    sample,
    seeded,
    shapes,
)
from numetal._algorithms import membership
from numetal._algorithms.sort import radix

TILE = radix._TILE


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
@pytest.mark.parametrize("shape", [(31, 257), (TILE,), (TILE + 1,), (3, 9000)], ids=str)
def test_long_rows(real_device, dtype, shape):
    for seed, (special, descending) in enumerate([(False, False), (True, False), (True, True)]):
        host = sample(shape, dtype, seed, special)
        assert_sorts(host, nm.asarray(host), descending=descending)


def test_a_row_of_many_tiles(real_device):
    host = sample(600_033, "float32", special=True)
    assert_sorts(host, nm.asarray(host))


def test_a_row_of_many_chunks(real_device, monkeypatch):
    monkeypatch.setattr(radix, "_MOST_CHUNK_TILES", 1)
    host = sample(301 * TILE - 5, "int8")
    assert_same_bits(nm.sort(host), np.sort(host, kind="stable"))


@dtypes("float32", "int8")
def test_many_rows_in_each_tile(real_device, dtype):
    host = sample((4001, 67), dtype, special=True)
    assert_sorts(host, nm.asarray(host), descending=True)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("shape", [(7, 600), (5 * TILE + 9,)], ids=str)
@pytest.mark.parametrize("varying", [0, 0x0F00, 0xFF_0303, 0x7F_0107_0000_0003], ids=hex)
def test_keys_that_share_bits(real_device, varying, shape, descending):
    """These skip passes, and leave each tile few values of the bytes that are sorted already."""
    host = (sample(shape, "int64") & varying) ^ -0x1234_5678_9ABC
    assert_sorts(host, nm.asarray(host), descending=descending)


@dtypes("float32", thorough=("float16", "float32", "complex64"))
@pytest.mark.parametrize("twins", [(0.0, -0.0), (np.nan, -np.nan)], ids=str)
def test_equal_values_with_other_bits_keep_their_order(real_device, dtype, twins):
    """Only the middle tile has both."""
    host = np.resize(np.array([0, 1, 3, 1.001], dtype), 3 * TILE)
    host[TILE : 2 * TILE : 3] = np.random.default_rng(0).choice(twins, len(range(0, TILE, 3)))
    assert_sorts(host, nm.asarray(host))


@pytest.mark.portable
@pytest.mark.parametrize("shape", [(5000,), (700, 50)], ids=str)
@pytest.mark.parametrize("dtype", ["int64", "uint64", "float64"])
def test_numpy_orders_wide_keys_that_differ_in_their_last_bits(dtype, shape):
    """A key and its place do not fit in one word, so the key's low bits are sorted afterwards."""
    bits = (sample(shape, "int64") & -(2**62)) + sample(shape, "int64", 1) % 9
    host = bits.view(dtype)
    for descending in (False, True):
        order = nm.argsort(nm.asarray(host, host.dtype, device="cpu"), descending=descending)
        assert_equal(order, stable_order(host, -1, descending))


def test_a_row_in_order_already(real_device):
    host = np.arange(2000, dtype=np.float32) // 3
    assert_sorts(host, nm.asarray(host))
    assert_sorts(host, nm.asarray(host), descending=True)


@pytest.mark.parametrize("length", [257, 4096])
def test_rows_that_fit_in_a_tile_take_one_launch(length):
    device = nm.device("cpu:discrete")
    x = nm.asarray(sample((3, length), "float32"), device=device)
    for function in (nm.sort, nm.argsort):
        before = device.stats().dispatches
        function(x)
        assert device.stats().dispatches == before + 1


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
    for kind in (ValueError, IndexError):
        for sorter in ([0, 1, 3], nm.asarray([0, -4, 2])):
            with pytest.raises(kind, match="sorter"):
                nm.searchsorted(table, 1, sorter=sorter)
    for kind in (TypeError, ValueError):
        with pytest.raises(kind, match="shape"):
            nm.searchsorted(table, 1, sorter=[[1, 2, 0]])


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


@dtypes("float32", "int64", "complex64")
@pytest.mark.parametrize("count", [1, 13, 3000])
@pytest.mark.parametrize("special", [False, True])
def test_isin_with_many_values(real_device, dtype, count, special):
    host = sample(40_001, dtype, special=special)
    for invert in (False, True):
        expected = np.isin(host, host[:count], invert=invert)
        assert_equal(nm.isin(host, host[:count], invert=invert), expected)


def test_isin_of_a_number_is_a_writable_array(real_device):
    found = nm.isin(np.float32(2), np.float32([1, 2]))
    assert_equal(found, np.array(True))
    alias = found
    found ^= True  # A scalar would be replaced, and leave its alias alone.
    assert not alias


def test_isin_takes_candidates_in_parts(real_device, monkeypatch):
    monkeypatch.setattr(membership, "_MOST_CANDIDATES", 20)
    host = sample(203, "float32")
    for invert in (False, True):
        assert_equal(nm.isin(host, host[::3], invert=invert), (np.arange(203) % 3 == 0) != invert)


@pytest.mark.portable
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "uint64"])
def test_isin_at_the_ends_of_a_dtype(dtype):
    limits = np.iinfo(dtype)
    host = np.array(
        [*range(limits.min, limits.min + 20), *range(limits.max, limits.max - 20, -1)], dtype
    )
    for chosen in (slice(14), slice(1, 15), slice(20, 34), slice(21, 35)):
        found = nm.isin(nm.asarray(host, device="cpu"), host[chosen])
        assert np.flatnonzero(np.array(found)).tolist() == list(range(40))[chosen]


def test_isin_tells_negative_integers_from_large_ones(real_device):
    signed, unsigned = np.int64([-1, 5, -(2**63), 0]), np.uint64([2**64 - 1, 5, 2**63, 1])
    for pair in ((signed, unsigned), (unsigned, signed)):
        assert nm.isin(*map(nm.asarray, pair)).tolist() == [False, True, False, False]
        assert nm.isin(*map(nm.asarray, pair), invert=True).tolist() == [True, False, True, True]

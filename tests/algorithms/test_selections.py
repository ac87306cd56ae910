"""Gathers and masks at sizes that take many tiles and chunks, in each width of word."""

import numpy as np
import pytest

import numetal as nm
from arrays.support import dispatches
from numetal._algorithms import compact, gather

RNG = np.random.default_rng(0)
SIZE = 70_001  # It fills no pack, tile or chunk.
VALUES = RNG.integers(0, 2**32, 12 * SIZE, np.uint32)
# Each is moved in words of 4 bytes, but for the last two.
LAYOUTS = {
    "vector": lambda x: x[:SIZE],
    "reversed with gaps": lambda x: x[::-12],
    "rows of three": lambda x: x.reshape(SIZE, 12)[:, 1:4],
    "rows with gaps": lambda x: x.reshape(SIZE, 12)[:, ::5],
    "columns": lambda x: x.reshape(12, SIZE).T[:, :2],
    "aligned rows": lambda x: x.reshape(SIZE, 12),
    "odd bytes": lambda x: x.view(np.uint8).reshape(SIZE, 48)[:, 1:6],
}


def mixed_mask():
    """Runs that are all false, all true and random, where any byte but 0 is true."""
    raw = RNG.integers(0, 256, SIZE + 1, np.uint8) * (RNG.random(SIZE + 1) < 0.5)
    raw[100:40_000], raw[50_000:60_000] = 0, 128
    return raw.view(bool)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_by_index_and_by_mask(real_device, layout):
    ours, theirs = LAYOUTS[layout](nm.asarray(VALUES)), LAYOUTS[layout](VALUES)
    for key in (RNG.integers(-SIZE, SIZE, 20_003), mixed_mask()[:-1]):
        np.testing.assert_array_equal(ours[nm.asarray(key)], theirs[key])


def test_positions_in_a_mask_that_starts_anywhere(real_device):
    mask = mixed_mask()
    np.testing.assert_array_equal(nm.flatnonzero(nm.asarray(mask)[1:]), np.flatnonzero(mask[1:]))
    cube = mask[: 7 * 99 * 101].reshape(7, 99, 101)
    np.testing.assert_array_equal(nm.argwhere(nm.asarray(cube)), np.argwhere(cube))


def test_a_chunk_may_have_many_tiles(real_device, monkeypatch):
    monkeypatch.setattr(compact, "_MOST_CHUNKS", 2)
    mask = mixed_mask()[:-7]  # A size of its own, so that no plan has other chunks.
    values, chosen = VALUES[: mask.size], nm.asarray(mask)
    np.testing.assert_array_equal(nm.asarray(values)[chosen], values[mask])
    np.testing.assert_array_equal(nm.flatnonzero(chosen), np.flatnonzero(mask))


def test_a_gather_checks_its_own_indices_and_a_mask_needs_no_positions():
    x, indices, mask = map(nm.asarray, (VALUES, np.arange(2000), VALUES > 5))
    assert dispatches(x.device, lambda: x[indices]) == 1
    assert dispatches(x.device, lambda: x[mask]) == 2


@pytest.mark.parametrize(
    ("dtype", "index"),
    [("i8", SIZE), ("i8", -SIZE - 1), ("i8", 2**32), ("i8", -(2**32)), ("u4", 2**32 - 1)],
)
def test_one_bad_index_among_many_raises(real_device, dtype, index):
    x, indices = nm.asarray(VALUES[:SIZE]), np.arange(SIZE).astype(dtype)
    indices[-2] = index
    for _ in range(2):  # The second call replays the first one's plan.
        with pytest.raises(IndexError, match=f"index {index} is out of bounds for axis 0"):
            x[nm.asarray(indices)]
    np.testing.assert_array_equal(x[nm.arange(SIZE, dtype=dtype)], VALUES[:SIZE])


def test_a_bad_index_raises_though_nothing_is_selected():
    bad = nm.asarray([7])
    with pytest.raises(IndexError, match="index 7"):
        nm.zeros((3, 0))[bad]
    with pytest.raises(IndexError, match="index 7"):
        nm.zeros((0, 3))[bad]
    with pytest.raises(IndexError, match="index 7"):
        nm.multiply.at(nm.zeros(3), bad, 2)


@pytest.mark.parametrize("count", [9, SIZE])
def test_an_assignment_may_read_its_own_target(real_device, count):
    expected = RNG.integers(0, 5, SIZE)
    x = nm.asarray(expected)
    x[x[:count]] = x[-count:]
    expected[expected[:count].copy()] = expected[-count:].copy()
    np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize("extent", [1, 2, 3, 7, 641, 2**16, 2**16 + 1, 2**30 + 1, 2**31 - 2**20])
def test_the_multiplier_divides_exactly(extent):
    multiplier, shift = gather._divisor(extent)
    assert -(2**31) <= multiplier < 2**31
    last = (2**31 - 1) // extent * extent
    for n in (0, extent - 1, extent, last - 1, last, 2**31 - 1):
        assert ((n * (multiplier % 2**32) >> 32) + n) >> shift == n // extent

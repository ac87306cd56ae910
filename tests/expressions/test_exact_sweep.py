"""Seeded lists of hard numbers against arrays of every real dtype, with Python as the judge."""

import bisect
import math
import random

import numpy as np
import pytest

import numetal as nm

DTYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4"]
POWERS = (0, 7, 8, 11, 15, 16, 24, 31, 32, 53, 60, 63, 64, 70, 127, 128, 1100)
INTEGERS = sorted({s * 2**p + step for s in (1, -1) for p in POWERS for step in (-2, -1, 0, 1)})
FLOATS = [n + part for n in INTEGERS if abs(n) < 2**200 for part in (0.0, 0.5)]
FLOATS += [math.inf, -math.inf, 1e300, 1e-60, -1e-60]
HASHES = np.uint64([2**64 - 1, 0x9E3779B97F4A7C15, 0x1E3779B97F4A7C15, 5])


def hard_elements(dtype):
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return np.unique(np.array(FLOATS).astype(dtype))
    limits = np.iinfo(dtype)
    return np.array([n for n in INTEGERS if limits.min <= n <= limits.max], dtype)


def hard_lists(dtype):
    """Of each mixture for which NumPy picks another dtype: int64, uint64, float64 and object."""
    rng = random.Random(dtype.num)
    with np.errstate(over="ignore"):
        floats = np.float32(FLOATS).tolist() if dtype.kind == "f" else FLOATS
    for low, high in ((-(2**63), 2**63), (2**63, 2**64), (0, 2**64), (-(2**1200), 2**1200)):
        integers = [n for n in INTEGERS if low <= n < high]
        yield rng.choices(integers, k=96)
        yield rng.choices(integers, k=64) + rng.choices(floats, k=31) + [math.nan]


@pytest.mark.parametrize("dtype", [np.dtype(code) for code in DTYPES], ids=str)
def test_sweep(dtype):
    x = nm.asarray(hard_elements(dtype))
    elements, column = x.tolist(), x[:, None]
    for numbers in hard_lists(dtype):
        equal = [[a == b for b in numbers] for a in elements]
        assert (column == numbers).tolist() == equal
        assert nm.less(numbers, column).tolist() == [[b < a for b in numbers] for a in elements]
        assert nm.isin(x, numbers).tolist() == [a in numbers for a in elements]
        assert nm.isin(numbers, x).tolist() == [b in elements for b in numbers]
        table = sorted(b for b in numbers if b == b)
        for side, search in (("left", bisect.bisect_left), ("right", bisect.bisect_right)):
            assert nm.searchsorted(x, table, side).tolist() == [search(elements, b) for b in table]
            assert nm.searchsorted(table, x, side).tolist() == [search(table, a) for a in elements]
        if dtype.kind != "f":
            close = [[a == b or (a == 0 and abs(b) < 0.25) for b in numbers] for a in elements]
            assert nm.isclose(column, numbers, rtol=0, atol=0.25).tolist() == close


CONTAINERS = {
    "list": lambda h: h.tolist(),
    "tuple": lambda h: tuple(h.tolist()),
    "NumPy scalars": lambda h: [*HASHES[:3], np.int8(5)],
    "0-d ndarrays": lambda h: [*map(np.array, HASHES[:3]), 5.0],
    "Arrays": lambda h: list(h),
    "Arrays and an int": lambda h: [*h[:3], 5],
    "an Array and a float": lambda h: [h[0], *h[1:3].tolist(), 5.0],
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_containers(real_device, name):
    h = nm.asarray(HASHES)
    same = CONTAINERS[name](h)
    for other, expected in ((h, True), (h - 1, False), (h.tolist(), True)):
        for a, b in ((other, same), (same, other)):
            assert nm.equal(a, b).tolist() == nm.isin(a, b).tolist() == [expected] * 4
            assert nm.isclose(a, b, rtol=0).tolist() == [expected] * 4
            assert nm.array_equal(a, b) == expected
    assert nm.searchsorted(nm.sort(h), same).tolist() == [3, 2, 1, 0]


def test_rows_and_ranges():
    span = range(2**63 - 1, 2**63 + 1)
    x = nm.asarray(np.uint64([span, [2**63, 2**63 - 1]]))
    assert (x == span).tolist() == [[True, True], [False, False]]
    for row in (span, list(span), np.uint64(span), x[0]):
        assert (x == [row, [-1, 2**63 - 1]]).tolist() == [[True, True], [False, True]]


def test_arrays_in_a_list_are_read_anew_and_choose_the_device(device):
    h = nm.asarray(HASHES)
    first = h[0, ...]
    for expected in (True, True, True, False):
        h[0] = 2**64 - 1 if expected else 7
        with nm.device("cpu"):
            found = nm.isin(HASHES[:1], [first, -1])
        assert found.tolist() == [expected] and found.device == h.device


def test_bools():
    x = nm.asarray([False, True])
    assert (x == [1e-60, 1 + 1e-12]).tolist() == [False, False]
    assert nm.isin(x, [1, 2**70]).tolist() == [False, True]


def test_floats_against_an_array_and_an_int():
    x = nm.asarray(np.float32([1, 2**30]))
    assert (x == [nm.asarray(1), 2**30 + 1]).tolist() == [True, False]

"""Integers are compared and searched exactly, where the dtype they promote to would round them.

Python compares its own numbers exactly, so it gives the expected answers.
"""

import bisect
import math
import operator

import numpy as np
import pytest

import numetal as nm

NOW = 1_700_000_000
UNSIGNED = np.uint64([0, NOW, NOW + 1, NOW + 1, 2**63 - 1, 2**63, 2**64 - 1])
SIGNED = np.int64([-(2**63), -1, 0, NOW + 1, NOW + 2, 2**63 - 1])
BYTES = np.int8([-128, -1, 0, 127])
FLOATS = [-math.inf, -1e300, -0.5, -1e-60, 0.0, 127.5, NOW + 0.5, NOW + 1.0, 2.0**63, math.inf]
HUGE = [-(2**70), -1, NOW + 1, 2**63, 2**64 - 1, 2**64]
PAIRS = {
    "uint64, int64": (UNSIGNED, SIGNED),
    "uint64, int8": (UNSIGNED, BYTES),
    "uint64, ints": (UNSIGNED, SIGNED.tolist()),
    "uint64, floats": (UNSIGNED, FLOATS),
    "int64, floats": (SIGNED, FLOATS),
    "int64, huge ints": (SIGNED, HUGE),
    "int8, floats": (BYTES, FLOATS),
    "float32, ints": (np.float32([-1, 2**24, 2**24 + 2]), [-1, 2**24 + 1, 2**24 + 2]),
    "ints, floats": (SIGNED.tolist(), FLOATS),
}
pairs = pytest.mark.parametrize("name", PAIRS)


def both_ways(name):
    """Each operand as numetal gets it, and as Python's numbers."""
    a, b = ((x, x) if isinstance(x, list) else (nm.asarray(x), x.tolist()) for x in PAIRS[name])
    return [(a, b), (b, a)]


@pairs
def test_searches(real_device, name):
    for (table, elements), (values, numbers) in both_ways(name):
        for side, search in (("left", bisect.bisect_left), ("right", bisect.bisect_right)):
            expected = [search(elements, number) for number in numbers]
            assert nm.searchsorted(table, values, side).tolist() == expected
        assert nm.isin(values, table).tolist() == [number in elements for number in numbers]


def test_one_number(device):
    times = nm.asarray(np.uint64([NOW, NOW + 1, NOW + 2]))
    numbers = (NOW + 2, NOW + 0.5, np.float64(NOW + 0.5), np.int64(NOW + 1), -1, 2**70, math.nan)
    assert [int(nm.searchsorted(times, number)) for number in numbers] == [2, 1, 1, 1, 0, 3, 3]
    assert nm.isin(times, NOW + 2).tolist() == [False, False, True]
    assert not nm.isin(NOW + 0.5, times)


def test_a_sorter_moves_the_fractions_too():
    table = [NOW + 1.25, NOW + 0.75, math.nan]
    assert nm.searchsorted(table, nm.asarray([NOW + 1, 2**63 - 1]), sorter=[1, 0, 2]).tolist() == [
        1,
        2,
    ]


@pytest.mark.parametrize("name", ["uint64, floats", "int64, huge ints", "float32, ints"])
def test_comparisons_with_lists(name):
    integers, numbers = PAIRS[name]
    numbers = [*numbers, math.nan] if numbers is FLOATS else numbers
    column = nm.asarray(integers)[:, None]
    for compare in (operator.lt, operator.ge, operator.eq, operator.ne):
        expected = [[compare(x, y) for y in numbers] for x in integers.tolist()]
        assert compare(column, numbers).tolist() == expected
    expected = [[y < x for y in numbers] for x in integers.tolist()]
    assert nm.less(numbers, column).tolist() == expected


def test_two_python_numbers():
    assert nm.greater(NOW + 1, NOW + 0.5) and not nm.equal(NOW + 1, float(NOW))


def test_array_equal():
    times = nm.asarray(np.uint64([NOW + 1]))
    assert nm.array_equal(times, [NOW + 1.0]) and nm.array_equal(times, np.int64([NOW + 1]))
    for other in ([float(NOW)], [NOW + 1.25], [NOW], np.int64([NOW])):
        assert not nm.array_equal(times, other)


@pytest.mark.parametrize("name", ["uint64, int64", "int64, floats", "int8, floats"])
@pytest.mark.parametrize("atol", [0.25, 0.75])
def test_isclose(name, atol):
    for (a, xs), (b, ys) in both_ways(name):
        column = [[x] for x in a] if isinstance(a, list) else a[:, None]
        expected = [
            [x - atol <= y <= x + atol if abs(x) < 2**52 else x == y for y in ys] for x in xs
        ]
        assert nm.isclose(column, b, rtol=0, atol=atol).tolist() == expected


def test_isclose_past_the_dtype():
    x = nm.asarray(np.uint8([0, 255]))
    assert nm.isclose(x, 256, rtol=0.01).tolist() == [False, True]
    assert nm.isclose(x, math.inf).tolist() == [False, False]


def test_histograms_and_indices():
    times = nm.asarray(np.uint64([NOW, NOW + 1, NOW + 2]))
    for bins, limits in (([-1, NOW + 1, NOW + 2], None), (2, (NOW, NOW + 2))):
        assert nm.histogram(times, bins, limits)[0].tolist() == [1, 2]
    assert nm.take(nm.arange(3), times, mode="wrap").tolist() == [(NOW + n) % 3 for n in range(3)]
    assert nm.clip(times, -1, NOW + 1).tolist() == [NOW, NOW + 1, NOW + 1]

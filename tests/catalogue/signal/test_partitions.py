"""partition and argpartition, whose order is free between the places that they fix."""

import numpy as np
import pytest

import numetal as nm
from arrays.support import DOUBLES, DTYPES, THOROUGH, random_values
from catalogue.support import agrees, both_raise, lines


def assert_partitions(data, kth, axis=-1):
    array = nm.asarray(data)
    values, positions = (np.array(f(array, kth, axis)) for f in (nm.partition, nm.argpartition))
    if axis is None:
        data, axis = data.ravel(), 0
    assert (values.dtype, positions.dtype) == (data.dtype, np.int64)
    length = data.shape[axis]
    assert (np.moveaxis(np.sort(positions, axis), axis, -1) == np.arange(length)).all()
    if data.dtype == np.float16:  # NumPy's vectorised sort of these can misplace -inf.
        data, values = data.astype("f4"), values.astype("f4")
    ranks = np.ravel(kth) % length
    for result in (values, np.take_along_axis(data, positions, axis)):
        parts = np.split(result, np.unique([ranks, ranks + 1]), axis)
        in_order = np.concatenate([np.sort(part, axis) for part in parts], axis)
        np.testing.assert_array_equal(in_order, np.sort(data, axis))


def with_specials(data):
    if data.dtype.kind == "f":
        data.flat[::97], data.flat[1::97], data.flat[2::31] = np.nan, -np.inf, -0.0
        data.flat[3::31] = 0
    return data


@pytest.mark.parametrize("dtype", DTYPES + DOUBLES if THOROUGH else ["f4"], ids=str)
def test_long_rows(real_device, dtype):
    for shape in [(20_001,), (3, 4352), (2, 2500)] + [(700_001,), (200, 9000)] * THOROUGH:
        data = random_values(dtype, shape)
        for kth in (0, -1, shape[-1] // 2, [7, 5, 1200, -3, 5], range(0, 2100, 300)):
            assert_partitions(data, kth)
            assert_partitions(with_specials(data.copy()), kth)


def test_ties_and_sorted_rows(real_device):
    for data in (np.zeros(5000), np.arange(5000), np.arange(5000) % 3, -np.arange(5000)):
        assert_partitions(data.astype("f4"), [1, 2, 4000])
    assert_partitions(random_values("f4", 3000), range(0, 3000, 100))


def test_on_every_device(device):
    assert_partitions(random_values("f4", 9), 4)


@pytest.mark.parametrize("dtype", ["?", "i1", "f2", "i8", "c8"])
def test_any_axis(dtype):
    data = with_specials(random_values(dtype, (4, 5, 6)))
    for axis in (0, 1, -1, None):
        assert_partitions(data, [1, -1], axis)


CALLS = """
xp.partition(a[:0], 5), xp.argpartition(a[:0, None], 9), xp.argpartition(a[0], 0)
xp.partition(a, xp.asarray([0, 1])), xp.partition(a, np.uint8(1)), np.partition(a, 1)
xp.argpartition([1 + 1e-12, 1.0], 0), xp.partition(a, np.zeros(0, int)).shape
b = xp.partition(a[:1], 0); b[0] = 9; a
"""


@pytest.mark.parametrize("line", lines(CALLS))
def test_calls(line):
    agrees(line, a=np.float32([3, 1, 2]))


REFUSED = """
xp.partition(a, 3)
xp.argpartition(a, [0, -4])
xp.partition(a, 1.0)
xp.partition(a[:0], 1.0)
xp.partition(a, [[1]])
xp.partition(a, 0, axis=1)
xp.partition(a[0], 0)
xp.partition(a, 0, kind="quick")
xp.argpartition(a, 0, order="x")
"""


@pytest.mark.parametrize("line", lines(REFUSED))
def test_bad_arguments(line):
    both_raise(line, a=np.float32([3, 1, 2]))

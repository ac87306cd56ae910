"""Sizes at which `cpu` shares a partition among threads, or lists positions around a pivot."""

import numpy as np
import pytest

import numetal as nm

SIZE = 2**20 + 7


def assert_partitioned(arranged, data, kth):
    ordered = np.sort(data)
    np.testing.assert_array_equal(arranged[..., kth], ordered[..., kth])
    np.testing.assert_array_equal(np.sort(arranged[..., :kth]), ordered[..., :kth])
    np.testing.assert_array_equal(np.sort(arranged[..., kth:]), ordered[..., kth:])


@pytest.mark.portable
@pytest.mark.parametrize(("rows", "kth"), [(1, 0), (1, SIZE // 2), (1, SIZE - 1), (523, 1000)])
def test_with_ties_zeros_and_nans(rows, kth):
    data = np.random.default_rng(0).normal(size=(rows, SIZE // rows + 1)).astype("f4").round(1)
    data[:, ::97] = np.nan
    x = nm.asarray(data)
    assert_partitioned(np.array(nm.partition(x, kth)), data, kth)
    positions = np.array(nm.argpartition(x, kth))
    assert (np.sort(positions) == np.arange(data.shape[1])).all()
    assert_partitioned(np.take_along_axis(data, positions, 1), data, kth)

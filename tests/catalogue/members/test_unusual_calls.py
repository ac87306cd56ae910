"""Calls that few programs make, and that NumPy takes."""

import numpy as np
import pytest

import numetal as nm
from catalogue.support import agrees, both_raise, lines

OPERANDS = {"v": np.array([1, 2, 4], np.float32), "i": np.array([0, 2, 0])}


@pytest.mark.parametrize(
    "line",
    lines("""
xp.add.reduce(array=v), xp.add.accumulate(array=v), xp.add.reduceat(array=v, indices=[0, 2])
h = np.ones(3, "f"); xp.add.at(h, i, v); xp.negative.at(h, [1]); h.tolist()
h = np.ones((3, 3)); xp.multiply.at(h, (i, i), 3); h.tolist()
r = xp.matmul(v, v, out=...); same = r; r += 1; same, xp.vecdot(v, v, out=...)
xp.matmul(i, i, dtype=np.dtypes.Float32DType, casting="unsafe")
xp.vecdot(i, i, signature=(None, None, np.dtypes.Int64DType))
xp.array_equal(v, None), xp.array_equal(None, v), xp.array_equal(None, None)
xp.array_equiv(v, None), xp.array_equiv(None, v[:0]), xp.array_equiv(None, None)
"""),
)
def test_they_give_numpys_answers(line):
    agrees(line, **OPERANDS)


@pytest.mark.parametrize("line", ["del v[0]; v", "del v.flat[0]; v"])
def test_elements_cannot_be_deleted(line):
    both_raise(line, **OPERANDS)


def test_an_array_method_may_give_an_array():
    class Holder:
        def __array__(self, dtype=None, copy=None):
            return nm.asarray([2, 0, 2])

    assert nm.asarray(Holder()).tolist() == [2, 0, 2]
    assert nm.add(Holder(), 1).tolist() == [3, 1, 3]
    assert nm.bincount(Holder()).tolist() == [1, 0, 2]
    assert nm.intersect1d(Holder(), Holder()).tolist() == [0, 2]


def test_host_data_follows_the_arrays_in_a_list():
    with nm.device("cpu"):
        one = nm.ones(1, device="cpu:discrete")[0]
        joined = nm.concatenate([[one, one], [2.0]])
    assert (joined.device, joined.tolist()) == (one.device, [1, 1, 2])

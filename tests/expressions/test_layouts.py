"""The loops that large arrays get, overlapping operands, and offsets beyond 32 bits."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numetal as nm
from arrays.support import RECORD, THOROUGH, assert_same, examples, random_values, strided

TUNED_SIZE = 1 << 14  # From this many elements, a kernel is chosen for the layout.

LAYOUTS = {
    "dense": lambda a, b: (a, b),
    "dense with a tail": lambda a, b: (a.ravel()[:-3], b.ravel()[:-3]),
    "misaligned": lambda a, b: (a.ravel()[1:], b.ravel()[:-1]),
    "one value": lambda a, b: (a, b[3, 4, ...]),
    "row": lambda a, b: (a, b[0]),
    "column": lambda a, b: (a, b[:, :1]),
    "short rows": lambda a, b: (a.reshape(-1, 3), b[0, :3]),
    "reversed": lambda a, b: (a[::-1, ::-1], b),
    "transposed": lambda a, b: (a.T, b.reshape(a.T.shape)),
    "batch of transposes": lambda a, b: (a.reshape(3, 67, -1).mT, b.reshape(3, -1, 67)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_large_arrays(sample_device, layout):
    hosts = [random_values("f4", (201, 172), seed) for seed in range(2)]
    assert hosts[0].size > 2 * TUNED_SIZE
    a, b = LAYOUTS[layout](*map(nm.asarray, hosts))
    assert_same(a - b, np.subtract(*LAYOUTS[layout](*hosts)))


@pytest.mark.parametrize("dtype", ["u1", "c8"])
def test_large_copies(real_device, dtype):
    host = random_values(dtype, (150, 131))
    a = nm.asarray(host)
    assert_same([a.copy(), a.T.copy()], [host, host.T])


def test_large_arrays_of_mixed_sizes_in_place(real_device):
    total, steps = random_values("f4", TUNED_SIZE + 5), random_values("u1", TUNED_SIZE + 5)
    a = nm.asarray(total)
    a += nm.asarray(steps)
    assert_same(a, total + steps)


def test_many_axes(real_device):
    host = random_values("i4", (2,) * 9)
    assert_same(nm.asarray(host).T + nm.asarray(host), host.T + host)


@examples(40)
@given(data=st.data())
def test_operands_that_overlap_the_output(real_device, data):
    def window():
        row, column = data.draw(st.tuples(st.integers(0, 2), st.integers(0, 2)))
        step, turned = data.draw(st.sampled_from([1, -1])), data.draw(st.booleans())
        return lambda x: (x.T if turned else x)[row : row + 4, column : column + 4][::step]

    target, left, right = window(), window(), window()
    host = random_values("i4", (6, 6))
    a = nm.asarray(host)
    out = target(a)
    assert nm.subtract(left(a), right(a), out=out) is out
    np.subtract(left(host), right(host), out=target(host))
    target(a)[...] = left(a)
    target(host)[...] = left(host).copy()
    assert_same(a, host)


def test_in_place_operators(device):
    host = random_values("f4", (5, 5))
    a = same = nm.asarray(host)
    for x in (a, host):
        x += x.T
        x[1:] -= x[:-1]
        x *= x
        x /= x[0]
    assert a is same
    assert_same(a, host)


@examples(15)
@given(case=strided("f2", (3, 4)))
def test_out_converts_and_broadcasts(real_device, case):
    base, row = nm.asarray(case.base), np.arange(4, dtype="i4")
    nm.add(nm.asarray(row), 1, out=case.view_of(base))
    expected = case.base.copy()
    np.add(row, 1, out=case.view_of(expected))
    assert_same(base, expected)


def test_where_keeps_the_rest_of_out():
    a, out = nm.asarray([2.0, 0.0]), nm.full(2, 7.0)
    assert nm.divide(1, a, out=out, where=a != 0).tolist() == [0.5, 7]


def test_a_bad_out_is_refused_and_left_alone():
    a = nm.asarray([1, 2, 3], nm.int32)
    with pytest.raises(TypeError, match="astype"):
        a += 0.5
    with pytest.raises(ValueError, match="broadcast"):
        a += nm.zeros((2, 3), nm.int32)
    with pytest.raises(ValueError, match="read-only"):
        nm.broadcast_to(a, (2, 3))[...] = 0
    assert a.tolist() == [1, 2, 3]


def test_structured_arrays_and_their_fields(device):
    host = np.zeros(6, RECORD)
    host["tag"], host["weight"] = range(6), np.arange(6) / 4
    host["corner"] = np.arange(18).reshape(6, 3)
    a = nm.asarray(host)
    for x in (a, host):
        x["weight"] *= 2
        x["corner"][:, 1] = -1
        x[0] = (9, 1.5, (1, 2, 3))
        x[[1, 2]] = x[[5, 4]]
    assert_same([a[::-2].copy(), nm.concat([a, a])], [host[::-2], np.concatenate([host, host])])
    with pytest.raises(TypeError, match="field"):
        a + a


@pytest.mark.parametrize("far", [2**31 + 5, 2**32 + 5])
def test_small_views_of_offsets_beyond_32_bits(portable_device, far):
    # Private storage has one copy, and only the pages that are touched become real.
    a = nm.empty(far + 1, nm.uint8, storage="private")
    ends = a[::far]
    a[5], ends[...] = 99, nm.asarray([1, 2], nm.uint8)
    ends += ends[::-1] * 10
    assert (a[0].item(), a[5].item(), a[far].item()) == (21, 99, 12)
    a[[far, 0]] = [7, 8]
    assert a[nm.asarray([-1, 5, 0])].tolist() == [7, 99, 8]
    del a, ends
    portable_device.empty_cache()


@pytest.mark.skipif(not THOROUGH, reason="writes 4 GiB")
def test_more_than_2_to_the_32_elements(portable_device):
    a = nm.empty(2**32 + 37, nm.uint8, storage="private")
    a[...] = 1
    a[2**32 :] = 5
    a += 2
    probes = [0, 2**31 - 1, 2**31, 2**32 - 1, 2**32, -1]
    assert a[probes].tolist() == [3, 3, 3, 3, 7, 7]
    del a
    portable_device.empty_cache()


@pytest.mark.skipif(not THOROUGH, reason="compiles a kernel for most examples")
@examples(8)
@given(data=st.data())
def test_large_arrays_with_any_strides(real_device, data):
    sides = data.draw(st.lists(st.sampled_from([1, 3, 17, 33, 64]), max_size=3))
    shape = data.draw(st.permutations([*sides, TUNED_SIZE // math.prod(sides) + 2]))
    repeated = [data.draw(st.sampled_from([extent, extent, 1])) for extent in shape]
    a, b, out = (data.draw(strided("i2", tuple(each))) for each in (shape, repeated, shape))
    assert_same(nm.subtract(a.array, b.array, out=out.array), a.host - b.host)

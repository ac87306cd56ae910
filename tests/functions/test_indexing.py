import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import numetal as nm
from arrays.support import MOVED, assert_same, dispatches, examples, random_values, shapes, strided


@st.composite
def advanced_keys(draw, shape):
    """Integers, slices, None, `...`, masks and up to two index arrays. Some do not broadcast."""
    key, axis, arrays = [], 0, 0
    while axis < len(shape):
        extent = shape[axis]
        index = st.integers(-extent, extent - 1)
        kinds = ["slice", "integer", "new", "rest"] + ["array", "array", "mask"] * (arrays < 2)
        kind, taken = draw(st.sampled_from(kinds)), 1
        if kind == "array":
            layout = st.sampled_from([(3,), (3,), (1,), (2, 1), (0,)])
            key.append(draw(hnp.arrays(np.int64, layout, elements=index)))
            arrays += 1
        elif kind == "mask":
            taken = draw(st.integers(1, min(2 - arrays, len(shape) - axis)))
            key.append(draw(hnp.arrays(bool, shape[axis : axis + taken])))
            arrays += taken
        elif kind == "new":
            key.append(None)
            taken = 0
        elif kind == "rest" and not any(entry is ... for entry in key):
            key.append(...)
            taken = draw(st.integers(0, len(shape) - axis))
        else:
            key.append(draw(index if kind == "integer" else st.slices(extent)))
        axis += taken
    return tuple(key)


def on_device(key):
    return tuple(nm.asarray(entry) if isinstance(entry, np.ndarray) else entry for entry in key)


def check_read_and_write(case, key, our_key):
    expected, base = case.base.copy(), nm.asarray(case.base)
    try:
        selected = case.host[key]
    except IndexError:
        with pytest.raises(IndexError):
            case.view_of(base)[our_key]
        return
    assert_same(case.view_of(base)[our_key], selected)
    values = random_values(expected.dtype, np.shape(selected), seed=7)
    case.view_of(expected)[key] = values
    case.view_of(base)[our_key] = nm.asarray(values)
    assert_same(base, expected)


@examples(100)
@given(data=st.data())
def test_basic_keys(real_device, data):
    case = data.draw(strided(st.sampled_from(MOVED), shapes()))
    key = data.draw(hnp.basic_indices(case.host.shape, allow_newaxis=True))
    check_read_and_write(case, key, key)


@examples(200)
@given(data=st.data())
def test_advanced_keys(real_device, data):
    case = data.draw(strided("i4", shapes(min_dims=1, min_side=1)))
    key = data.draw(advanced_keys(case.host.shape))
    check_read_and_write(case, key, on_device(key))


@pytest.mark.parametrize(
    "key",
    [[2, -1], ([0, 1], [[1], [3]]), [], [True, False, True], True, False, (1, True), np.uint8(1)],
    ids=str,
)
def test_keys_on_the_host(key):
    host = random_values("i4", (3, 4))
    assert_same(nm.asarray(host)[key], host[key])


def test_indexing_on_every_device(device):
    host = random_values("f4", (4, 3))
    a = nm.asarray(host)
    for x in (a, host):
        x[x < 0] = 0
        x[[3, 0, 3]] = x[:3]
    assert_same(a[:, [2, 0]], host[:, [2, 0]])


def test_the_last_of_repeated_indices_wins(real_device):
    indices = np.random.default_rng(0).integers(-7, 7, 50_000)
    a, host = nm.zeros(7, nm.int32), np.zeros(7, "i4")
    a[nm.asarray(indices)] = host[indices] = np.arange(indices.size, dtype="i4")
    assert_same(a, host)


def test_one_element_is_a_copy_like_numpys_scalar():
    a = nm.asarray([1, 2, 3], nm.int32)
    a[0], a[2] = a[2], a[0]
    assert a.tolist() == [3, 2, 1]
    view = a[1, ...]
    a[1] = 7
    assert view.item() == 7


def test_slices_launch_nothing_and_a_masked_fill_does_not_wait():
    a, mask, device = nm.zeros((4, 4)), nm.asarray(np.eye(4, dtype=bool)), nm.device()
    assert dispatches(device, lambda: a[1:, None, ::-2].T) == 0
    assert dispatches(device, lambda: a.__setitem__(mask, 5)) == 1
    assert_same(a, 5 * np.eye(4))


@pytest.mark.parametrize("index", [3, -4, 2**40])
def test_an_index_out_of_range_raises_and_writes_nothing(real_device, index):
    a = nm.zeros((2, 3), nm.int32)
    for entry in (index, [0, index], nm.asarray([0, index]), nm.asarray(index)):
        with pytest.raises(
            IndexError, match=f"index {index} is out of bounds for axis 1 with size 3"
        ):
            a[:, entry]
        with pytest.raises(IndexError):
            a[:, entry] = 1
    assert not np.array(a).any()


@pytest.mark.parametrize(
    "key",
    [(0, 0, 0), (..., ...), 1.0, "name", [0.5], [True, False, True], ([0, 1], [0, 1, 2])],
    ids=str,
)
def test_bad_keys(key):
    with pytest.raises(IndexError):
        nm.zeros((2, 3))[key]


def test_assigned_values_are_converted_and_checked():
    a = nm.zeros(3, nm.uint8)
    a[0], a[1:] = 2.9, [[4, 5]]
    with pytest.raises(OverflowError):
        a[0] = 300
    with pytest.raises(ValueError, match="broadcast"):
        a[:] = [1, 2]
    assert a.tolist() == [2, 4, 5]
    a[:] = np.full(3, 1.5)
    assert a.tolist() == [1, 1, 1]


@examples(40)
@given(data=st.data())
def test_take_and_its_kin(real_device, data):
    case = data.draw(strided("i4", shapes(min_dims=1, min_side=1)))
    host, a = case.host, case.array
    axis = data.draw(st.integers(-host.ndim, host.ndim - 1))
    in_range = st.integers(-host.shape[axis], host.shape[axis] - 1)
    indices = data.draw(hnp.arrays(np.int64, shapes(max_dims=2), elements=in_range))
    assert_same(nm.take(a, nm.asarray(indices), axis=axis), np.take(host, indices, axis))
    assert_same(a.take(indices), host.take(indices))
    for mode in ("wrap", "clip"):
        assert_same(a.take(indices * 3, axis, mode=mode), host.take(indices * 3, axis, mode=mode))

    shape = list(host.shape)
    shape[axis] = 3
    lines = data.draw(hnp.arrays(np.int64, tuple(shape), elements=in_range))
    assert_same(
        nm.take_along_axis(a, nm.asarray(lines), axis), np.take_along_axis(host, lines, axis)
    )
    values = random_values("i4", shape, seed=3)
    nm.put_along_axis(a, nm.asarray(lines), values, axis)
    np.put_along_axis(host, lines, values, axis)
    assert_same(a, host)


@pytest.mark.parametrize("dtype", ["f4", "i8"])
def test_add_at_adds_for_every_repeat(device, dtype):
    labels = np.random.default_rng(0).integers(-4, 4, 3000)
    values = random_values("i1", (3000, 3)).astype(dtype) * (2**31 + 1 if dtype == "i8" else 1)
    a, host = nm.zeros((4, 3), dtype), np.zeros((4, 3), dtype)
    nm.add.at(a, nm.asarray(labels), nm.asarray(values))
    np.add.at(host, labels, values)
    for x in (a, host):
        np.add.at(x, ([0, 0], [1, 1]), 2)
    assert_same(a, host)


def test_add_at_refuses_what_it_cannot_add():
    with pytest.raises(TypeError, match="astype"):
        nm.add.at(nm.zeros(2, nm.int32), [0], 0.5)

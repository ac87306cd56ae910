"""The Array class: views, copies, scalars, text and pickles."""

import copy
import pickle

import numpy as np
import pytest

import numetal as nm
from arrays.support import assert_same, random_values


def test_asarray_is_a_live_view_and_array_is_a_snapshot(device):
    a = nm.asarray([1.0, 2.0, 3.0])
    view, snapshot = np.asarray(a[::-1]), np.array(a)
    a += 1
    assert (view.tolist(), snapshot.tolist()) == ([4, 3, 2], [1, 2, 3])
    view[0] = 9
    assert (a + 1).tolist() == [3, 4, 10]
    assert not a.numpy(writable=False).flags.writeable
    assert not nm.broadcast_to(a, (2, 3)).numpy().flags.writeable


@pytest.mark.parametrize("storage", ["shared", "private"])
@pytest.mark.parametrize("writable", [(), "", None, 0, (0,), "yes", 2], ids=repr)
def test_numpy_takes_the_truth_of_writable(storage, writable):
    a = nm.asarray([1, 2], storage=storage)
    assert a.numpy(writable=writable).flags.writeable is bool(writable)


def test_private_storage_gives_copies_only():
    a = nm.asarray([1, 2], storage="private")
    np.asarray(a)[0] = a.numpy()[1] = 9
    assert a.tolist() == [1, 2]
    with pytest.raises(ValueError, match="private"):
        np.asarray(a, copy=False)


def test_reading_a_little_downloads_a_little():
    device = nm.device("cpu:discrete")
    a = nm.ones((1000, 1000), device=device)
    before = device.stats().bytes_downloaded
    assert a[5, 5].item() == a.item(7) == 1 and np.array(a[:, 0]).sum() == 1000 and "..." in repr(a)
    assert device.stats().bytes_downloaded - before < a.nbytes / 100


def test_python_scalars():
    x, n = nm.asarray(2.5), nm.asarray(3)
    assert (float(x), int(x), complex(x), bool(x), f"{x:.2f}", round(x)) == (
        2.5,
        2,
        2.5,
        True,
        "2.50",
        2,
    )
    assert "abcd"[n] == "d" and f"{n}" == str(n) == "3"
    for refused in (lambda: "abcd"[x], lambda: float(nm.zeros(2)), lambda: len(x), lambda: hash(x)):
        with pytest.raises(TypeError):
            refused()
    with pytest.raises(ValueError, match=r"a\.any\(\)"):
        bool(nm.zeros(2))


def test_it_is_a_sequence():
    a = nm.asarray([[3, 1], [2, 4]], nm.int32)
    assert len(a) == 2 and [row.tolist() for row in a] == [[3, 1], [2, 4]]
    assert 4 in a and 5 not in a
    assert (a.item(-1), a.item(1, 0), a.T.tobytes()) == (4, 2, np.int32([3, 2, 1, 4]).tobytes())
    a.sort()
    a[1].fill(0)
    assert a.tolist() == [[1, 3], [0, 0]]


def test_text():
    assert (
        repr(nm.asarray([1.5, 2], device="cpu")) == "Array([1.5, 2. ], dtype=float32, device='cpu')"
    )
    assert "shape=(0, 3)" in repr(nm.zeros((0, 3)))
    for shape in [(), (3, 2), (2000,), (7, 8, 30)]:
        host = random_values("i4", shape)
        assert str(nm.asarray(host)) == str(host)


def test_to_device(device):
    host = random_values("f4", (3, 4))
    a = nm.asarray(host, device="cpu:discrete").T.to_device(device.id)
    assert a.device == device and a.to_device(device) is a
    assert_same(a, host.T)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda a: pickle.loads(pickle.dumps(a))]
)
def test_clones_keep_device_and_storage_and_share_nothing(device, clone):
    a = nm.asarray([[1, 2], [3, 4]], nm.int32, storage="private").T
    twin = clone(a)
    a[...] = 0
    assert (twin.device, twin.storage, twin.tolist()) == (device, "private", [[1, 3], [2, 4]])


def test_a_pickle_from_another_machine_or_a_later_release():
    rebuild, (version, data, _, storage) = nm.asarray([1, 2]).__reduce__()
    loaded = rebuild(version, data, "metal:99", storage)
    assert (loaded.device, loaded.tolist()) == (nm.device(), [1, 2])
    with pytest.raises(ValueError, match="upgrade"):
        rebuild(version + 1)


def test_functions_pickle_by_name():
    assert pickle.loads(pickle.dumps([nm.sqrt, nm.abs, nm.where])) == [nm.sqrt, nm.abs, nm.where]

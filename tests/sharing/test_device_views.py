"""An Array's memory, lent to another library. On the CPU devices, NumPy plays that library."""

import gc
import pickle
import threading
from collections import namedtuple
from collections.abc import Mapping

import ml_dtypes
import numpy as np
import pytest

import numetal as nm
from numetal._runtime import memory
from sharing import peer

SCALE = """
kernel void scale(const device float* x, device float* y, uint i [[thread_position_in_grid]]) {
    y[i] = 2 * x[i];
}"""
MIXED = """
#include <metal_stdlib>
struct Row { const device float* x; };
struct Gain { float by; };
kernel void mixed(device float* y, constant float2& pair, constant Gain& gain,
                  metal::sampler unused, threadgroup float* room) {
    room[0] = pair.y * gain.by;
    y[0] = room[0];
}
kernel void firsts(constant Row* rows, device float* y, uint i [[thread_position_in_grid]]) {
    y[i] = *rows[i].x;
}"""


class Lender:
    """A producer of an ndarray's memory."""

    def __init__(self, data):
        self.data = data

    def __dlpack__(self, **options):
        return self.data.__dlpack__(**options)


@pytest.fixture(params=["cpu", "cpu:discrete"])
def cpu(request):
    with nm.device(request.param) as device:
        yield device


def managed():
    return nm.asarray(np.arange(4, dtype="f4"), storage="managed")


@pytest.mark.parametrize("storage", ["shared", "managed", "private"])
def test_each_side_sees_the_others_writes(cpu, storage):
    a = nm.asarray(np.arange(4, dtype="f4"), storage=storage)
    before, theirs = a + 1, np.from_dlpack(a.device_view())
    assert theirs.tolist() == [0, 1, 2, 3]
    theirs[0] = 10
    during = a + 1
    theirs[1] = 20
    assert a.tolist() == [10, 20, 2, 3] and a[1].item() == 20
    a += 1
    assert theirs.tolist() == [11, 21, 3, 4]
    theirs[2] = 30
    del theirs
    assert np.asarray(a).tolist() == [11, 21, 30, 4]
    assert before.tolist() == [1, 2, 3, 4] and during.tolist() == [11, 2, 3, 4]


def test_a_pending_strided_array_is_computed_first(cpu):
    a = (nm.asarray(np.arange(6, dtype="f4")) + 1).reshape(2, 3)[::-1, 1:]
    assert np.from_dlpack(a.device_view()).tolist() == [[5, 6], [2, 3]]


def test_a_round_trip_is_the_same_buffer_and_moves_nothing(sample_device):
    a = nm.asarray(np.arange(8, dtype="f4"))
    view = a[2:].device_view()
    start = sample_device.stats()
    b = nm.from_dlpack(view)
    b += 1
    assert b.device is sample_device and memory.same_buffer(a, b)
    assert sample_device.stats()[2:4] == start[2:4]
    assert a.tolist() == [0, 1, 3, 4, 5, 6, 7, 8]


def test_a_kernel_sees_that_a_tensor_overlaps_its_array(sample_device):
    a, kernel = nm.ones(8), nm.Library(SCALE).scale
    with pytest.raises(nm.ArgumentError, match="overlap in part"):
        kernel(a[:4], a[2:6].device_view(), threads=4)
    view = a.device_view()
    for _ in range(2):
        kernel(view, y=view, threads=8)
    with nm.check():
        kernel(a[:4], a[4:].device_view(), threads=4)
    assert a.tolist() == [4] * 4 + [8] * 4


def test_the_memory_outlives_the_array(cpu):
    theirs = np.from_dlpack(nm.asarray(np.arange(4, dtype="f4")).device_view())
    others = [nm.asarray(np.full(4, 9, "f4")) for _ in range(4)]
    cpu.synchronize()
    assert theirs.tolist() == [0, 1, 2, 3] and others[0].tolist() == [9] * 4


@pytest.mark.parametrize("writable", [True, False])
def test_managed_storage_has_one_kind_of_view_at_a_time(sample_device, writable):
    a = managed()
    host = a.numpy(writable=writable)
    with pytest.raises(nm.ArgumentError, match="live NumPy view and a device view"):
        a.device_view()
    del host
    view = a.device_view()
    with pytest.raises(nm.ArgumentError, match="live NumPy view and a device view"):
        a.numpy()
    with pytest.raises(ValueError, match="has a device view"):
        np.asarray(a, copy=False)
    copy = np.asarray(a)
    assert copy.tolist() == [0, 1, 2, 3] and not copy.flags.writeable
    assert not np.from_dlpack(a).flags.writeable and np.from_dlpack(a, copy=True).flags.writeable
    del view
    a.numpy()[0] = 7
    assert (a + 1).tolist() == [8, 2, 3, 4]


@pytest.mark.filterwarnings("ignore:.*host")
def test_calls_that_use_the_host_work_on_a_shared_managed_array(cpu):
    a, flags = managed(), nm.zeros(2, bool, storage="managed")
    theirs, their_flags = np.from_dlpack(a.device_view()), np.from_dlpack(flags.device_view())
    theirs[0], their_flags.view("u1")[1] = 9, 255
    assert nm.sort(a).tolist() == [1, 2, 3, 9]
    assert pickle.loads(pickle.dumps(a)).tolist() == [9, 1, 2, 3]
    with nm.set_host_fallback(True):
        assert nm.polynomial.polynomial.polyval(1, a) == 15
    count = nm.Library("kernel void k(const device bool* x, device float* n) { *n = x[0] + x[1]; }")
    count.k(flags, a, threads=1)
    assert theirs[0] == 1


def test_a_deleter_may_run_on_any_thread_without_the_gil(sample_device):
    a = managed()
    thread = threading.Thread(target=peer.release, args=[peer.take(a.device_view())])
    thread.start()
    thread.join()
    assert a.numpy().flags.writeable


def test_a_capsule_that_nobody_takes_ends_the_sharing(sample_device):
    a = managed()
    capsule = a.device_view().__dlpack__()
    assert '"dltensor"' in repr(capsule) and not memory.can_be_viewed(a)
    del capsule
    gc.collect()
    assert memory.can_be_viewed(a)


def test_the_flags_tell_of_copies_and_read_only_arrays(sample_device):
    def flags(producer, **options):
        tensor = peer.take(producer, **options)
        found = tensor.flags
        peer.release(tensor)
        return found

    a, private = nm.ones(3), nm.ones(3, storage="private")
    repeated = nm.broadcast_to(nm.ones(3), (2, 3))
    assert flags(a) == flags(a.device_view()) == flags(private.device_view()) == 0
    assert flags(a, copy=True) == flags(private) == flags(a.device_view(), copy=True) == peer.COPIED
    assert flags(repeated) == flags(repeated.device_view()) == peer.READ_ONLY
    with pytest.raises(BufferError, match="read-only"):
        repeated.device_view().__dlpack__()
    with pytest.raises(BufferError, match="its storage is private"):
        private.__dlpack__(copy=False)


def test_a_device_view_can_be_copied_to_the_host(sample_device):
    view = nm.asarray(np.arange(3, dtype="f4"), storage="private").device_view()
    assert np.from_dlpack(view, device="cpu").tolist() == [0, 1, 2]
    with pytest.raises(BufferError, match="to_device"):
        view.__dlpack__(dl_device=(peer.CUDA, 99))


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLefdFD", ml_dtypes.bfloat16])
def test_every_dtype_goes_both_ways(cpu, dtype):
    a = nm.asarray(np.array([1, 0, 1], dtype))
    for back in nm.from_dlpack(a.device_view()), nm.from_dlpack(a.device_view(), copy=True):
        assert back.dtype == dtype and back.tobytes() == a.tobytes()


def test_what_dlpack_cannot_describe_is_refused(cpu):
    records = nm.zeros(3, [("a", "u1"), ("b", "f4")])
    with pytest.raises(BufferError, match="one field at a time"):
        records.device_view()
    with pytest.raises(BufferError, match="whole elements"):
        np.from_dlpack(records["b"].device_view())
    assert not hasattr(records["a"].device_view(), "__cuda_array_interface__")


@pytest.mark.parametrize(
    ("tensor", "cause"),
    [
        ({"code": 10, "bits": 8}, "no dtype"),
        ({"lanes": 4}, "no dtype"),
        ({"major": 2}, "DLPack 2"),
        ({"platform": peer.CUDA}, "not on the host"),
    ],
)
def test_a_tensor_that_is_refused_is_given_back(tensor, cause):
    data = np.zeros(4, "f4")
    tensor = peer.Tensor((peer.CPU, 0), data.ctypes.data, [1], **tensor)
    with pytest.raises(BufferError, match=cause):
        nm.from_dlpack(tensor)
    assert tensor.lent == 0


def test_a_tensor_on_an_unknown_device_is_refused():
    with pytest.raises(BufferError, match="device type 10; move it to the host"):
        nm.from_dlpack(peer.Tensor((10, 0), 256, [1]))


def test_a_kernel_takes_host_tensors(sample_device):
    x, y = np.arange(4, dtype="f4"), np.zeros(4, "f4")
    kernel = nm.Library(SCALE).scale
    source = peer.Tensor((peer.CPU, 0), x.ctypes.data, [4], flags=peer.READ_ONLY)
    kernel(source, peer.Tensor((peer.CPU, 0), y.ctypes.data, [3], offset=4), threads=3)
    assert y.tolist() == [0, 0, 2, 4]
    with pytest.raises(nm.ArgumentError, match="read-only"):
        kernel(y, source, threads=4)


def test_writes_to_a_tensor_that_is_lent_as_a_copy_are_refused(sample_device):
    x, y = np.arange(4, dtype="f4"), np.zeros(4, "f4")
    kernel = nm.Library(SCALE).scale
    lent = peer.Tensor((peer.CPU, 0), x.ctypes.data, [4], flags=peer.COPIED)
    kernel(lent, y, threads=4)
    assert y.tolist() == [0, 2, 4, 6]
    with pytest.raises(nm.ArgumentError, match="read-only"):
        kernel(y, lent, threads=4)
    with pytest.raises(ValueError, match="read-only"):
        nm.from_dlpack(lent, device="cpu", copy=False)[0] = 9
    ours = nm.from_dlpack(lent)
    ours += 1
    assert ours.tolist() == [1, 2, 3, 4]


def test_a_tensor_leaves_the_other_arguments_as_they_are(cpu):
    class Settings(dict):
        __getattr__ = dict.__getitem__

    y, pair = np.zeros(1, "f4"), namedtuple("Pair", "x y")(2, 3)
    others = pair, Settings(by=5), nm.Sampler(), nm.ThreadgroupMemory(4)
    nm.Library(MIXED).mixed(Lender(y), *others, threads=1)
    assert y[0] == 15


def test_tensors_that_a_mapping_makes_on_demand_are_told_apart(cpu):
    class Row(Mapping):
        def __init__(self, value):
            self.data = np.full(1, value, "f4")

        def __getitem__(self, name):
            return Lender(self.data)

        def __iter__(self):
            return iter(["x"])

        def __len__(self):
            return 1

    y = np.zeros(64, "f4")
    nm.Library(MIXED).firsts([Row(value) for value in range(64)], y, threads=64)
    assert y.tolist() == list(range(64))


@pytest.mark.parametrize("storage", ["shared", "managed", "private"])
def test_an_array_shares_memory_with_what_it_has_lent(sample_device, storage):
    a = nm.zeros(4, storage=storage)
    lent = [a[2:].device_view()]
    if sample_device.id.startswith("cpu"):
        lent.append(np.from_dlpack(lent[0]))
    for theirs in lent:
        assert nm.shares_memory(a, theirs) and nm.may_share_memory(theirs, a)
        assert not nm.shares_memory(a[:2], theirs)
    assert not nm.shares_memory(a, np.zeros(4, object))


def test_a_tensor_can_be_a_launchs_size(cpu):
    class Count(Lender):
        def __index__(self):
            return int(self.data)

    x, y = np.ones(4, "f4"), np.zeros(4, "f4")
    nm.Library(SCALE).scale(Lender(x), y, threads=Count(np.array(3)))
    assert y.tolist() == [2, 2, 2, 0]


def test_an_empty_host_view_is_no_obstacle(cpu):
    a = managed()
    empty, theirs = a[:0].numpy(), np.from_dlpack(a.device_view())
    nm.Library(SCALE).scale(a[:2], a[2:], threads=2)
    assert theirs.tolist() == [0, 1, 0, 2] and not empty.size

"""MTLBuffers, exchanged as MLX and PyTorch exchange them, on the stand-in."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import numetal as nm
from machine import is_standin
from sharing import peer
from standin.metal import control

ADD = """
struct Operands { const device float* x; device float* y; };
kernel void add(const device float* x, device float* y, uint i [[thread_position_in_grid]]) {
    y[i] += x[i];
}
kernel void nested(constant Operands& both, uint i [[thread_position_in_grid]]) {
    both.y[i] += both.x[i];
}"""


@pytest.fixture
def gpu(sample_device):
    if not is_standin(sample_device):
        pytest.skip("needs the stand-in")
    return sample_device


def foreign(storage, count=32, length=None):
    """Another library's buffer on the current GPU, and its floats as that library's kernels see."""
    ours = peer.take(nm.empty(1).device_view())
    buffer = control.ForeignBuffer(ours.data, length or 4 * count, storage)
    peer.release(ours)
    values = peer.floats_at(control.gpu_address(buffer.handle), count)
    values[:] = range(count)
    return buffer, values


def tensor_of(buffer, shape, **options):
    return peer.Tensor((peer.METAL, 0), buffer.handle, shape, **options)


def test_an_export_is_a_buffer_and_an_offset_with_no_work_left(gpu):
    a = nm.asarray(np.arange(6, dtype="f4")) + 1
    tensor = peer.take(a[2:].device_view())
    assert (tensor.platform, tensor.index) == (peer.METAL, int(gpu.id.split(":")[1]))
    assert (tensor.offset, tensor.shape[0], tensor.strides[0]) == (8, 4, 1)
    values = peer.floats_at(control.gpu_address(tensor.data), 6)
    assert values.tolist() == [1, 2, 3, 4, 5, 6]
    values[0] = 10
    a += 1
    assert values.tolist() == a.tolist() == [11, 3, 4, 5, 6, 7]
    values[1] = 20
    peer.release(tensor)
    assert np.asarray(a)[1] == 20


def test_a_lent_buffer_is_never_reused(gpu):
    gpu.empty_cache()
    peer.release(peer.take(nm.empty(1000).device_view()))
    assert gpu.stats().bytes_cached == 0


def test_an_export_raises_the_failure_of_its_array(gpu):
    a = nm.asarray(np.ones(4, "f4"))
    gpu.synchronize()
    with control.failing(), pytest.raises(nm.DeviceError):
        nm.Library(ADD).add(a, a, threads=4).wait()
    with pytest.raises(nm.DeviceError, match="compute them again"):
        a.device_view()


@pytest.mark.parametrize("storage", ["shared", "managed", "private"])
def test_an_import_shares_the_buffer_on_its_own_gpu(gpu, storage):
    buffer, values = foreign(storage)
    tensor = tensor_of(buffer, [2, 3], strides=[1, 4], offset=4)
    with nm.device("cpu"):
        a = nm.from_dlpack(tensor)
    assert a.device is gpu and a.storage == storage.replace("managed", "private")
    assert a.tolist() == [[1, 5, 9], [2, 6, 10]] and tensor.streams == [None]
    before = a + 1
    values[1] = 100
    a += 1
    assert values[:4].tolist() == [0, 101, 3, 3] and before[0, 0] == 2
    assert tensor.lent == 1
    del a, before
    assert tensor.lent == 0


@pytest.mark.parametrize("storage", ["shared", "private"])
def test_two_imports_of_one_buffer_are_known_to_overlap(gpu, storage):
    buffer, values = foreign(storage)
    first, second = tensor_of(buffer, [16]), tensor_of(buffer, [16], offset=4)
    with pytest.raises(nm.ArgumentError, match="overlap in part"):
        nm.Library(ADD).add(first, second, threads=16)
    a, b = nm.from_dlpack(first), nm.from_dlpack(second)
    assert nm.shares_memory(a, b) and not nm.shares_memory(a[:1], b)
    b[...] = a
    assert values[:18].tolist() == [0, *range(16), 17]


def test_a_kernel_has_finished_with_its_tensors_when_it_returns(gpu):
    buffer, values = foreign("private")
    x, y = tensor_of(buffer, [4], offset=4), tensor_of(buffer, [4], offset=64)
    library = nm.Library(ADD)
    library.add(x, y, threads=4)
    assert values[16:20].tolist() == [17, 19, 21, 23]
    library.nested({"x": x, "y": y}, threads=4)
    assert values[16:20].tolist() == [18, 21, 24, 27]
    with nm.check():
        library.add(y, y, threads=4)
    assert values[16:20].tolist() == [36, 42, 48, 54] and x.lent == y.lent == 0


def test_copy_and_device_are_honoured(gpu):
    buffer, values = foreign("private", 4)
    writable, read_only = tensor_of(buffer, [4]), tensor_of(buffer, [4], flags=peer.READ_ONLY)
    copies = [
        nm.from_dlpack(writable, copy=True),
        nm.from_dlpack(writable, device="cpu"),
        nm.from_dlpack(read_only),
    ]
    shared = nm.from_dlpack(read_only, copy=False)
    values[0] = 9
    assert [each.tolist() for each in copies] == [[0, 1, 2, 3]] * 3 and shared[0] == 9
    with pytest.raises(ValueError, match="read-only"):
        shared += 1
    with pytest.raises(ValueError, match="needs a copy"):
        nm.from_dlpack(writable, device="cpu", copy=False)


def test_a_buffer_that_is_lent_as_a_copy_is_not_written(gpu):
    buffer, values = foreign("private", 4)
    lent = tensor_of(buffer, [4], flags=peer.COPIED)
    with pytest.raises(ValueError, match="read-only"):
        nm.from_dlpack(lent, copy=False)[0] = 9
    ours = nm.from_dlpack(lent)
    ours += 1
    assert ours.tolist() == [1, 2, 3, 4] and values.tolist() == [0, 1, 2, 3]


def test_a_buffers_ends_are_respected(gpu):
    buffer, _ = foreign("shared", 1, length=7)
    odd = nm.from_dlpack(tensor_of(buffer, [7], code=1, bits=8))
    odd[...] = 1
    assert odd.tolist() == [1] * 7 and odd.sum() == 7
    with pytest.raises(nm.ArgumentError, match="reaches to byte 8 of a buffer that has 7"):
        nm.from_dlpack(tensor_of(buffer, [2]))
    assert nm.from_dlpack(peer.Tensor((peer.METAL, 0), None, [0, 3])).shape == (0, 3)


def play_pytorch(monkeypatch, version, synchronize):
    class Tensor(peer.Tensor):
        def storage_offset(self):
            return self._managed.offset // 4

        def numel(self):
            return self._managed.shape[0]

    mps = SimpleNamespace(synchronize=synchronize)
    torch = SimpleNamespace(Tensor=Tensor, mps=mps, __version__=version)
    monkeypatch.setitem(sys.modules, "torch", torch)
    return Tensor


def test_pytorchs_queued_work_is_finished_first(gpu, monkeypatch):
    buffer, values = foreign("private", 4)
    make = play_pytorch(monkeypatch, (2, 10), lambda: values.fill(7))
    assert nm.from_dlpack(make((peer.METAL, 0), buffer.handle, [3], offset=4)).tolist() == [7] * 3


def test_an_older_pytorchs_slice_is_refused(gpu, monkeypatch):
    buffer, _ = foreign("private", 4)
    make = play_pytorch(monkeypatch, (2, 9), lambda: None)
    assert nm.from_dlpack(make((peer.METAL, 0), buffer.handle, [2])).tolist() == [0, 1]
    with pytest.raises(BufferError, match=r"upgrade PyTorch, or pass the tensor's clone"):
        nm.from_dlpack(make((peer.METAL, 0), buffer.handle, [2], offset=4))


def test_an_import_shares_memory_with_its_tensor(gpu):
    buffer, _ = foreign("private")
    first, second = tensor_of(buffer, [4]), tensor_of(buffer, [4], offset=16)
    a = nm.from_dlpack(first)
    assert nm.shares_memory(a, first) and not nm.shares_memory(a, second)


def test_an_older_mlx_names_the_gpu_and_lends_host_memory(gpu):
    class OlderMlx:
        def __dlpack_device__(self):
            return peer.METAL, 0

        def __dlpack__(self):
            return np.arange(4, dtype="f4").__dlpack__()

    a = nm.from_dlpack(OlderMlx())
    nm.Library(ADD).add(OlderMlx(), a, threads=4)
    assert a.device is gpu and a.tolist() == [0, 2, 4, 6]


def test_the_checker_keeps_the_writes_through_two_imports_of_one_buffer(gpu):
    buffer, values = foreign("private")
    both = nm.Library("kernel void k(device float* x, device float* y) { x[0] = 7; y[1] = 8; }")
    with nm.check():
        both.k(tensor_of(buffer, [2]), tensor_of(buffer, [2]), threads=1)
    assert values[:2].tolist() == [7, 8]

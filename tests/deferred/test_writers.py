"""A pending result has the values that its inputs had at the call, whatever writes them later."""

import numpy as np
import pytest

import numetal as nm
from deferred.support import affine, assert_bits, pending, ramp
from machine import needs
from numetal._runtime.memory import is_pending
from runtime.support import STORAGES, library

KERNELS = """
kernel void clear(device float* x, uint i [[thread_position_in_grid]]) { x[i] = 0; }
kernel void peek(device const float* x, device float* out) { *out = *x; }
"""
MEMBERS = """
struct Target { device float* x; };
kernel void clear(constant Target& target, uint i [[thread_position_in_grid]]) { target.x[i] = 0; }
"""


def through_an_argument_buffer(a):
    needs("argument buffers")
    library(MEMBERS).clear({"x": a}, threads=a.size)


def within_fuse(a):
    nm.fuse(lambda x: x.fill(0))(a)


WRITERS = {
    "+=": "a += 7",
    "+= on a slice": "a[1:] += 7",
    "+= itself": "a += a",
    "whole": "a[...] = 0",
    "whole from an array": "a[...] = other",
    "whole from the host": "a[...] = ramp(4, 4).T",
    "row": "a[1] = 0",
    "element": "a[3, 3] = 0",
    "element from an element": "a[3, 3] = a[0, 0]",
    "transposed": "a.T[...] = a",
    "reversed": "a[::-1] = a",
    "reshaped": "a.reshape(-1)[...] = 0",
    "as bytes": "a.view(nm.uint8)[3, -1] = 0",
    "fill": "a.fill(0)",
    "copyto": "nm.copyto(a, other)",
    "out=": "nm.add(other, other, out=a)",
    "out= where": "nm.add(other, other, out=a, where=mask)",
    "out= from NumPy": "np.add(other, other, out=a)",
    "out= of a sum": "nm.sum(other, axis=0, out=a[0])",
    "out= of a scan": "nm.cumsum(other, axis=1, out=a)",
    "out= of a product": "nm.matmul(other, other, out=a)",
    "out= of a join": "nm.concatenate([other[:1], other[1:]], out=a)",
    "out= of take": "nm.take(other, rows, axis=0, out=a[:2])",
    "scatter": "a[rows] = 0",
    "mask": "a[mask] = 0",
    "ufunc.at": "nm.add.at(a, rows, 7)",
    "sort": "a[:, ::-1].sort()",
    "sort whole": "a[...] = a[:, ::-1]; a.sort(axis=0)",
    "kernel": "library(KERNELS).clear(a, threads=16)",
    "kernel on a row": "library(KERNELS).clear(a[2], threads=4)",
    "argument buffer": "through_an_argument_buffer(a)",
    "view": "np.asarray(a)[1] = 0",
    "view of a row": "a[1].numpy()[0] = 0",
    "DLPack": "nm.from_dlpack(a)[1] = 0",
    "DLPack to NumPy": "np.asarray(np.from_dlpack(a, device='cpu'))[1] = 0",
    "fuse": "within_fuse(a)",
}


@pytest.mark.parametrize("statement", WRITERS.values(), ids=WRITERS)
def test_a_write_comes_after_the_calls_before_it(statement, mode):
    # The second turn replays the plans of the first, and the third its launches.
    for is_stored in (True, True, True, False):
        host = ramp(4, 4) if is_stored else ramp(4, 4) + 1
        a = nm.asarray(host) if is_stored else pending(nm.asarray(ramp(4, 4)) + 1)
        names = {"a": a, "other": nm.asarray(-host), "mask": nm.asarray(host > 6)}
        names["rows"] = nm.asarray(np.int32([3, 1]))
        readers = [pending(each) for each in (a.copy(), a[::-1].T * 3, nm.roll(a, 1, 0))]
        readers.append(pending(affine(a) if is_stored else a * 3))
        last = a[3, 3]
        exec(statement, globals(), names)
        expected = [host, host[::-1].T * 3, np.roll(host, 1, 0)]
        expected.append(affine(host) if is_stored else host * 3)
        assert not np.array_equal(np.array(a), host)
        for actual, wanted in zip(readers, expected, strict=True):
            assert_bits(actual, wanted)
        assert last.item() == host[3, 3]


@pytest.mark.parametrize("storage", STORAGES)
def test_a_kernel_writes_after_its_readers_on_every_device(device, storage):
    a = nm.asarray(ramp(8), storage=storage)
    before = pending(a * 3)
    library(KERNELS).clear(a, threads=8)
    assert_bits(before, ramp(8) * 3)
    assert a.storage == storage and not np.array(a).any()


@pytest.mark.parametrize("storage", STORAGES)
def test_an_assignment_keeps_the_storage(storage):
    a = nm.asarray(ramp(8), storage=storage)
    a[...] = a * 3
    assert a.storage == storage
    assert_bits(a, ramp(8) * 3)


def test_reading_and_writing_elsewhere_force_nothing():
    a, out = nm.asarray(ramp(8)), nm.empty(1)
    early = a[:4] * 3
    library(KERNELS).peek(a, out, threads=1)
    a[4:] = 0
    a.numpy(writable=False), a.tolist(), early.shape, early.dtype, early.strides, early.T
    assert_bits(pending(early), ramp(4) * 3)


def test_a_call_is_not_put_off_while_the_host_may_write():
    a = nm.asarray(ramp(8))
    view = np.asarray(a)
    results = [a * 3, a.copy(), nm.roll(a, 1), a[0]]
    assert not any(map(is_pending, results))
    view[:] = 0
    expected = [ramp(8) * 3, ramp(8), np.roll(ramp(8), 1), np.float32(1)]
    for actual, wanted in zip(results, expected, strict=True):
        assert_bits(actual, wanted)
    del view
    assert is_pending(a * 3)


def test_an_ndarray_is_finished_with_when_the_call_returns():
    host, a, target = ramp(8), nm.asarray(ramp(8)), nm.zeros(8)
    total = a + host
    target[...] = host
    host[:] = 0
    assert_bits(total, ramp(8) * 2)
    assert_bits(target, ramp(8))


def test_adopted_memory_is_read_at_the_call():
    if not nm.device()._traits.wraps_host_memory:
        pytest.skip("the device cannot use the host's memory")
    host = ramp(8)
    a, target = nm.asarray(host, copy=False), nm.zeros(8)
    tripled = a * 3
    target[...] = a
    host[:] = 0
    assert_bits(tripled, ramp(8) * 3)
    assert_bits(target, ramp(8))


def test_a_read_only_view_shows_an_assignment_at_once(mode):
    a = nm.asarray(ramp(8))
    view = a.numpy(writable=False)
    a[...] = affine(a)
    assert_bits(view, affine(ramp(8)))


def test_a_texture_takes_and_gives_the_values_of_the_moment():
    a = nm.asarray(ramp(4, 4))
    texture = nm.Texture.from_array(pending(a * 3), "r32float")
    first = texture.to_array() * 3
    texture.write(pending(a + 5))
    a[...] = 0
    assert_bits(first, ramp(4, 4) * 9)
    assert_bits(texture.numpy(), ramp(4, 4) + 5)


def test_many_readers_each_keep_their_value():
    a, host = nm.asarray(ramp(100)), ramp(100)
    readers = [a[k : k + 2] * 3 for k in range(99)]
    for k in range(0, 100, 7):
        a[k] = 0
    assert [each.tolist() for each in readers] == [list(host[k : k + 2] * 3) for k in range(99)]


def test_elements_swap_as_numpys_do(mode):
    a = nm.asarray(ramp(4))
    a[0], a[3] = a[3], a[0]
    assert a.tolist() == [4, 2, 3, 1]
    a += a[0]
    assert a.tolist() == [8, 6, 7, 5]
    first = a[0]
    a[...] = 1
    a += first
    assert a.tolist() == [9] * 4


# Each runs on ndarrays too. `e` is kept, to show that the write leaves it alone.
FEEDBACK = [
    "a[k] = affine(a[k])",
    "e = affine(a[k]); a[k] = e",
    "e = affine(a[k]); a[k] = e; a[k] = 0",
    "e = affine(a[k]); a[k] = e; e[...] = 0",
    "e = a[k] * 3; a[k] = e + 5",
    "t = a[k] * 3; e = t * 3; a[k] = t + 5; del t",
    "a[k] += a[k] * 3",
    "e = a[k] * 3; a[k] += e",
    "e = a.copy(); a[k] = affine(a[k])",
    "e = a[::-1]; a[k] = affine(a[k])",
    "a[k] = affine(a[k][::-1])",
    "a[k] = affine(a[k])[::-1]",
    "a[k] = affine(a[::-1][k])",
    "a[k] = affine(a[k][:1])",
    "a[k] = affine(a)[k]",
    "a[k] = np.roll(a[k], 1, 0)",
    "a[k] = a[k].copy()",
    "a[k] = affine(a[k]); a[k] = affine(a[k])",
]
SMALL_TARGETS = [
    ((6, 5), np.s_[...]),
    ((6, 5), np.s_[1:-1]),
    ((6, 5), np.s_[1:, ::2]),
    ((6, 5), np.s_[::-1, ::-1]),
]
# From 1 MiB, most of an array is rewritten in a new buffer, and the rest is copied there.
LARGE_TARGETS = [
    ((300_000,), np.s_[...]),
    ((300_000,), np.s_[3:-2]),
    ((601, 503), np.s_[1:-1, 2:-1]),
    ((601, 503), np.s_[:, 1:]),
    ((601, 503), np.s_[:-1]),
    ((601, 503), np.s_[1:, None, :-1]),
    ((601, 503), np.s_[:0:-1, 1:]),
    ((70, 66, 68), np.s_[1:-1, 1:, :-2]),
    ((70, 66, 68), np.s_[:, 1:, :]),
    ((2, 3, 250, 251), np.s_[:, :, 1:-1, 1:-1]),
    ((2, 1, 400, 401), np.s_[:, :, 1:, 1:]),
]


def check_feedback(statement, shape, key):
    expected = {"a": ramp(*shape), "k": key}
    actual = {"a": nm.asarray(expected["a"]), "k": key}
    for names in (expected, actual):
        exec(statement, globals(), names)
    for name in sorted(expected.keys() - {"k"}):
        assert_bits(actual[name], expected[name], (name, shape, key))


@pytest.mark.parametrize("statement", FEEDBACK)
def test_a_target_takes_an_expression_of_itself(statement, mode):
    for shape, key in SMALL_TARGETS:
        check_feedback(statement, shape, key)


@pytest.mark.parametrize("statement", [FEEDBACK[i] for i in (1, 7, 8, 9, 12, 17)])
def test_a_large_target_takes_an_expression_of_itself(statement, fused):
    for shape, key in LARGE_TARGETS:
        check_feedback(statement, shape, key)


def test_a_large_target_with_a_view_is_written_in_place(fused):
    a, host = nm.asarray(ramp(300_000)), ramp(300_000)
    view = a.numpy(writable=False)
    a[1:] = affine(a[:-1])
    host[1:] = affine(host[:-1])
    assert_bits(view, host)

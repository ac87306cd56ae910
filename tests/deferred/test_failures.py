"""A mistake raises at the call. What only running can show raises at the read."""

import contextlib

import numpy as np
import pytest

import numetal as nm
from arrays.support import dispatches
from deferred.support import affine, assert_bits, pending, ramp
from metal.support import gpu
from numetal._runtime.memory import is_pending
from runtime.support import empty_pool, library, standin_control


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("t + t[:, :2]", ValueError),
        ("t[:, :2] = t", ValueError),
        ("t[0] += t", ValueError),
        ("nm.add(t, t, out=t[:1])", ValueError),
        ("nm.broadcast_to(t[0], t.shape)[...] = t", ValueError),
        ("t.reshape(5)", ValueError),
        ("t.sum(axis=2)", ValueError),
        ("t[2]", IndexError),
        ("t << 3", TypeError),
        ("n += t", TypeError),
        ("n + 2**31", OverflowError),
        ("n[0] = 2**31", OverflowError),
        ("nm.broadcast_to(t[0, :1], (1 << 30, 1 << 20)) * 3", nm.OutOfMemoryError),
    ],
)
def test_a_mistake_raises_at_the_call(statement, error):
    t, n = nm.asarray(ramp(2, 3)) * 3, nm.full((2, 3), 7, nm.int32)
    # These leave plans, which must not let the mistake through.
    t + t, n + 3, t[0] + t, t * 3
    with pytest.raises(error):
        exec(statement, {"nm": nm, "t": pending(t), "n": n})
    assert_bits(t, ramp(2, 3) * 3)
    assert_bits(n, np.full((2, 3), 7, np.int32))


@pytest.fixture
def control():
    with gpu("apple") as device:
        yield standin_control(device)
        with contextlib.suppress(nm.DeviceError):  # It reports each failure once more.
            device.synchronize()


def sound_array():
    array = nm.asarray(ramp(8))
    array.device.synchronize()
    return array


def spoiled_array(control):
    array = sound_array()
    kernel = library("kernel void clear(device float* x) { *x = 0; }").clear
    with control.failing(), pytest.raises(nm.DeviceError):
        kernel(array, threads=1).wait()
    return array


def assert_spoiled(array):
    with pytest.raises(nm.DeviceError):
        array.tolist()


def test_a_failed_batch_raises_at_every_read(control, mode):
    a = sound_array()
    with control.failing():
        result, untouched = affine(a), a * 3
        assert_spoiled(result)
    assert_spoiled(result)
    assert_spoiled(result * 3)
    assert_bits(untouched, ramp(8) * 3)
    assert_bits(a, ramp(8))


def test_a_failed_input_spoils_what_is_computed_from_it(control, mode):
    lost = spoiled_array(control)
    for result in (affine(lost), lost.copy(), nm.roll(lost, 1), (lost * lost).sum(), lost[0] * 3):
        assert_spoiled(result)


@pytest.mark.parametrize("lost_first", [True, False])
@pytest.mark.parametrize("read", [lambda x: x, lambda x: np.roll(x, 1)], ids=["stream", "table"])
def test_one_kernel_spoils_only_the_outputs_of_its_failed_input(control, fused, lost_first, read):
    lost, sound = spoiled_array(control), sound_array()
    bad, good, constant = affine(read(lost)), affine(read(sound)), nm.full(8, 7.0) * 3
    results = [bad, good][:: 1 if lost_first else -1]
    before = sound.device.stats().dispatches
    nm.evaluate(results, constant)
    assert sound.device.stats().dispatches - before == 1
    assert_spoiled(bad)
    assert_bits(good, affine(read(ramp(8))))
    assert constant.tolist() == [21] * 8


def test_a_temporary_that_is_stored_beside_a_spoiled_result_is_sound(control, fused):
    lost, sound = spoiled_array(control), sound_array()
    good = sound * 3
    bad = good + lost
    before = sound.device.stats().dispatches
    sound.device.completion()._finish()
    assert sound.device.stats().dispatches - before == 1
    assert_spoiled(bad)
    assert_bits(good, ramp(8) * 3)


def test_a_node_that_runs_out_of_memory_stays_pending(control, mode):
    host = ramp(1 << 18)
    a = nm.asarray(host)
    empty_pool(a.device)
    with control.memory_limit(1 << 16):
        result = affine(a)
        for attempt in (result.tolist, lambda: nm.evaluate(result), a.device.synchronize):
            with pytest.raises(nm.OutOfMemoryError):
                attempt()
        # Its input cannot be written until it has been read.
        with pytest.raises(nm.OutOfMemoryError):
            a[0] = 0
        with pytest.raises(nm.OutOfMemoryError):
            np.asarray(a)
        assert is_pending(result)
    assert_bits(result, affine(host))
    assert_bits(a, host)


def test_dropping_a_node_that_does_not_fit_ends_the_trouble(control):
    a = nm.asarray(ramp(1 << 18))
    empty_pool(a.device)
    with control.memory_limit(1 << 16):
        result = a * 3
        with pytest.raises(nm.OutOfMemoryError):
            a.device.synchronize()
        del result
        assert dispatches(a.device, lambda: None) == 0

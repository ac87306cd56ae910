"""On the CPU, a batch of small built-in kernels runs on the thread that commits it."""

import ctypes
import ctypes.util
import os
import platform
import subprocess
import sys

import numpy as np
import pytest

import numetal as nm
from runtime.support import library, timer_stopped

pytestmark = pytest.mark.portable

WAITING = """
kernel void wait_for(device atomic_int* flag, device int* out, uint i [[thread_position_in_grid]]) {
    // It gives up in the end, so that a fault fails a test rather than hanging it.
    for (long n = 0; n < 1l << 35 && !atomic_load_explicit(flag, memory_order_relaxed); ++n) {}
    out[i] = 10;
}"""


def fill_a_batch(values):
    """Adds 1 until the batch is committed. Returns how often."""
    device, count = values.device, 0
    before = device.stats().command_buffers
    while device.stats().command_buffers == before:
        values += 1
        count += 1
    return count


@pytest.fixture
def values():
    values = nm.zeros(2, nm.int32, device="cpu")
    values += 0
    with timer_stopped(values.device):
        yield values


@pytest.fixture
def flag():
    """An array, and its memory behind numetal's back, where the host ends the kernel's wait."""

    def on(device):
        array = nm.zeros(1, nm.int32, device=device, storage="shared")
        address = array.numpy().ctypes.data
        made.append((array, ctypes.c_int.from_address(address)))
        return made[-1]

    made = []
    yield on
    for _, memory in made:
        memory.value = 1


def test_it_has_finished_once_it_is_committed(values):
    total = 0
    for _ in range(20):
        total += fill_a_batch(values)
        assert values.device.completion().done()
    assert values.tolist() == [total, total]


def test_it_keeps_its_place_behind_a_users_kernel(values, flag):
    array, memory = flag("cpu")
    library(WAITING).wait_for(array, values, threads=2)
    count = fill_a_batch(values) + fill_a_batch(values)
    assert not values.device.completion().done()
    memory.value = 1
    np.testing.assert_array_equal(values, [10 + count] * 2)


def test_it_does_not_wait_for_the_pool(values, flag):
    array, memory = flag("cpu:discrete")
    out = nm.empty(2, nm.int32, device="cpu:discrete")
    held = library(WAITING).wait_for(array, out, threads=2, group_size=1)
    rows = nm.ones((8, 500), nm.int32, device="cpu")
    assert rows.sum(axis=1).tolist() == [500] * 8
    assert not held.done()
    memory.value = 1
    held.wait()


@pytest.mark.skipif("san.so" in os.environ.get("LD_PRELOAD", ""), reason="sanitizers need stack")
def test_a_thread_with_a_tiny_stack_leaves_its_kernels_to_the_queue():
    program = """if True:
        import threading, numpy as np, numetal as nm
        x = nm.asarray(np.arange(1200, dtype="f4").reshape(30, 40), device="cpu")
        work = lambda: print(x.argmax(0)[0].item())
        work()
        threading.stack_size(32 << 10)
        threading.Thread(target=work).start()
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "29\n29\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it names x86's rounding mode")
def test_a_threads_rounding_mode_does_not_reach_a_kernel():
    libm, upward = ctypes.CDLL(ctypes.util.find_library("m")), 0x800
    x = nm.asarray(np.float32([1]), device="cpu")
    tiny = nm.asarray(np.float32([2**-30]), device="cpu")
    assert (x + tiny).item() == 1
    assert libm.fesetround(upward) == 0
    try:
        total = (x + tiny).item()
    finally:
        libm.fesetround(0)
    assert total == 1

"""One thread writes through a live view while another's kernels write the rest of the array."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import numpy as np
import pytest

import numetal as nm
from machine import needs
from runtime.support import (
    basics,
    empty_pool,
    library,
    moved_since,
    run_python,
    standin_control,
    transfers,
)

pytestmark = pytest.mark.filterwarnings("ignore:a live NumPy view")
LAUNCHES = 40


def kernels():
    return library("""
    kernel void odd_bytes(device uchar* values, uint i [[thread_position_in_grid]]) {
        values[2 * i + 1] += 1;
    }
    struct Pointers { device int* to; device const int* from; };
    kernel void through(constant Pointers& p, uint i [[thread_position_in_grid]]) {
        p.to[i] += p.from[i];
    }
    kernel void distance(device int* to, device const int* from) { to[0] = from - to; }
    """)


def race(launch, view):
    """Adds 1 to the view for as long as the launches take, and returns how often."""
    launch()  # Compiles.
    count = 0
    with ThreadPoolExecutor(1) as pool:
        launches = pool.submit(copy_context().run, lambda: [launch() for _ in range(LAUNCHES - 1)])
        while not launches.done():
            view += 1
            count += 1
            time.sleep(0)
        launches.result()
    return count


@pytest.mark.parametrize("storage", ["managed", "shared"])
@pytest.mark.parametrize(
    ("viewed", "updated"), [(0, 1), (np.s_[:, 0], np.s_[:, 1])], ids=["rows", "interleaved"]
)
def test_no_write_is_lost(device, storage, viewed, updated):
    a = nm.zeros((2, 1024) if viewed == 0 else (1024, 2), nm.int32, storage=storage)
    target = a[updated]
    count = race(lambda: nm.add(target, 1, out=target), np.asarray(a[viewed]))
    assert set(a[viewed].tolist()) == {count}
    assert set(target.tolist()) == {LAUNCHES}


@pytest.mark.parametrize("storage", ["managed", "shared"])
@pytest.mark.parametrize("form", ["index", "where", "where, ndarray"])
def test_a_mask_leaves_the_other_elements_alone(sample_device, storage, form):
    a, odd = nm.zeros(1 << 16, nm.int32, storage=storage), nm.arange(1 << 16) % 2 == 1
    sevens = nm.full(a.shape, 7, nm.int32)

    def store():
        if form == "index":
            a[odd] = 7
        else:
            nm.positive(sevens, where=odd, out=a if form == "where" else np.asarray(a))

    store()  # A plan from before the view must not be replayed.
    count = race(store, np.asarray(a)[::2])
    assert (set(a[::2].tolist()), set(a[1::2].tolist())) == ({count}, {7})


@pytest.mark.parametrize("size", [4096, 1 << 18])
def test_a_kernel_writes_part_of_an_ndarray(sample_device, size):
    host = np.zeros(size, np.uint8)
    count = race(lambda: kernels().odd_bytes(host, threads=size // 2), host[::2])
    assert (set(host[::2]), set(host[1::2])) == ({count % 256}, {LAUNCHES})


def test_a_kernel_may_write_the_very_next_byte(device):
    a = nm.zeros(4096, nm.uint8, storage="managed")
    count = race(lambda: kernels().odd_bytes(a, threads=2048), np.asarray(a)[::2])
    assert a.tolist() == [count % 256, LAUNCHES] * 2048


def test_an_update_may_end_inside_a_word(device):
    a = nm.zeros(11, nm.uint8, storage="managed")
    middle = a[1:10]
    count = race(lambda: nm.add(middle, 1, out=middle), np.asarray(a)[::10])
    assert a.tolist() == [count % 256, *[LAUNCHES] * 9, count % 256]


def test_through_an_argument_buffer(sample_device):
    needs("argument buffers")
    a = nm.ones((3, 512), nm.int32, storage="managed")
    pointers = {"to": a[2], "from": a[1]}
    count = race(lambda: kernels().through(pointers, threads=512), np.asarray(a[0]))
    assert a.tolist() == [[1 + count] * 512, [1] * 512, [1 + LAUNCHES] * 512]


def test_threads_update_the_same_elements_under_a_view(device):
    a = nm.zeros(300, nm.int32, storage="managed")
    view, increment = np.asarray(a), basics().increment
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: increment(a, threads=300), range(4 * LAUNCHES)))
    assert set(view.tolist()) == {4 * LAUNCHES}


def test_a_write_made_while_the_gpu_is_busy_survives(device):
    control = standin_control(device)
    a = nm.zeros(128, nm.int32, storage="managed")
    view, increment = np.asarray(a), basics().increment
    increment(a, threads=1)
    launch = threading.Thread(target=lambda: increment(a, threads=64))
    dispatches = device.stats().dispatches
    with control.held():
        launch.start()
        while device.stats().dispatches == dispatches:
            time.sleep(0.001)
        view[64:] = 7
    launch.join()
    assert a.tolist() == [2] + [1] * 63 + [7] * 64


def test_only_the_bound_bytes_move_and_pointers_keep_their_distance(device):
    a = nm.zeros(1 << 16, nm.int32, storage="managed")
    view, before = np.asarray(a), transfers(device)
    kernels().distance(a[1001:1002], a[4096:4100], threads=1)
    assert view[1001] == 4096 - 1001
    assert moved_since(device, before)[1] == 4


def test_running_out_of_memory_names_the_view(device):
    control = standin_control(device)
    a = nm.zeros((1024, 1024), nm.int32, storage="managed")
    view = np.asarray(a)
    empty_pool(device)
    with control.memory_limit(a.nbytes):
        with pytest.raises(nm.OutOfMemoryError, match="delete the view"):
            a[:, 0] = 2
        del view
        a[:, 0] = 2
    assert a[-1, :2].tolist() == [2, 0]


def test_failed_work_leaves_a_view_as_it_was(device):
    control = standin_control(device)
    a = nm.ones(64, nm.int32, storage="managed")
    view = np.asarray(a)
    with control.failing(), pytest.raises(nm.DeviceError, match="failed"):
        basics().increment(a, threads=64)
    assert view.tolist() == [1] * 64
    with pytest.raises(nm.DeviceError, match="failed"):
        a.tolist()


def test_results_reach_a_view_after_ctrl_c(device):
    standin_control(device)
    result = run_python(
        """
        import _thread, signal, threading, time
        from standin.metal import control
        signal.signal(signal.SIGINT, signal.default_int_handler)
        a, increment = nm.zeros(4, nm.int32, storage="managed"), basics().increment
        view = np.asarray(a)
        increment(a, threads=4)
        device = nm.device()
        def interrupt_once_queued(before):
            while device.stats().dispatches == before:
                time.sleep(0.001)
            _thread.interrupt_main()
        with control.held():
            try:
                before = device.stats().dispatches
                threading.Thread(target=interrupt_once_queued, args=[before]).start()
                increment(a, threads=2)
            except KeyboardInterrupt:
                view[3] = 9
        while view[0] == 1:  # With no call to numetal.
            time.sleep(0.001)
        view[0] = 5
        print(a.tolist())
        del a, view
        nm.device().synchronize()
        print(nm.device().stats().bytes_in_use)
        """,
        device,
    )
    assert result.stdout == "[5, 2, 1, 9]\n0\n"

import contextlib
import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numetal as nm
from runtime.support import (
    HEADER,
    STORAGES,
    basics,
    empty_pool,
    run_python,
    standin_control,
    timer_stopped,
)


@pytest.mark.filterwarnings("ignore:a live NumPy view")
def test_eight_threads_share_arrays_and_kernels(device):
    turns = 60
    shared = nm.zeros(64, nm.int32, storage="managed")
    ones = nm.asarray(np.ones(64, np.int32), storage="managed")
    kernels = basics()

    def work(number):
        own = nm.zeros(64, nm.int32, device=device, storage=STORAGES[number % 3])
        for turn in range(1, turns + 1):
            kernels.accumulate(ones, shared, threads=64)
            kernels.accumulate(ones, own, threads=64)
            if turn % 7 == number:
                assert turn <= shared.numpy(writable=False)[5]
                assert np.asarray(ones)[0] == 1
                assert (own + own).tolist() == [2 * turn] * 64
        return own[63].item()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == [turns] * 8
    assert shared.tolist() == [8 * turns] * 64


def test_a_million_launches_hold_on_to_nothing(real_device):
    result = run_python(
        """
        import resource, sys
        values, increment = nm.zeros(1, nm.int32), basics().increment
        def peak_after(launches):
            for _ in range(launches):
                increment(values, threads=1)
            nm.device().synchronize()
            unit = 1 if sys.platform == "darwin" else 1024
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
        early = peak_after(50_000)
        print(peak_after(950_000) - early, values.item(), nm.device().stats().bytes_in_use)
        """,
        real_device,
    )
    growth, count, in_use = map(int, result.stdout.split())
    assert (count, in_use) == (1_000_000, 256)
    # The smallest leak that malloc allows would be 16 bytes a launch.
    assert growth < 8_000_000


def test_a_buffer_past_the_limit_empties_the_pool_and_raises(device):
    empty_pool(device)
    kept = nm.asarray(np.arange(4, dtype=np.int32))
    nm.zeros(1 << 16, nm.int32)
    with pytest.raises(nm.OutOfMemoryError, match=f"{device.id}.*chunks") as caught:
        nm.empty(device.limits.max_buffer_bytes + 1, nm.uint8)
    assert isinstance(caught.value, MemoryError)
    assert device.stats().bytes_cached == 0
    basics().increment(kept, threads=4)
    assert kept.tolist() == [1, 2, 3, 4]


def test_cached_memory_is_given_up_when_the_device_is_full(device):
    control = standin_control(device)
    empty_pool(device)
    with control.memory_limit(10 << 20):
        nm.empty(8 << 20, nm.uint8)
        nm.evaluate(smaller := nm.zeros(4 << 20, nm.uint8))
        with pytest.raises(nm.OutOfMemoryError):
            nm.empty(8 << 20, nm.uint8)
        assert smaller[-1].item() == 0


@pytest.mark.parametrize("storage", STORAGES)
def test_failed_work_never_looks_like_a_result(device, storage):
    control = standin_control(device)
    lost, sound, derived = (nm.zeros(8, nm.int32, storage=storage) for _ in range(3))
    basics().increment(sound, threads=8)
    with timer_stopped(device):
        with control.failing():
            failed = basics().accumulate(sound, lost, threads=8)
            # This puts the sound array's transfer, if it needs one, into the failing batch.
            with contextlib.suppress(nm.DeviceError):
                np.array(sound)
            failed._finish()
        later = basics().accumulate(lost, derived, threads=8)

    for read in (failed.wait, later.wait, lost.tolist, derived.tolist, derived[1].item):
        with pytest.raises(nm.DeviceError, match="failed"):
            read()
    assert sound.tolist() == [1] * 8
    for _ in range(70):
        basics().increment(sound, threads=8).wait()
    with pytest.raises(nm.DeviceError, match="failed"):
        (derived + 1).tolist()

    del lost, derived, read
    assert nm.zeros(8, nm.int32, storage=storage).tolist() == [0] * 8
    assert nm.asarray(np.ones(8, np.int32), storage=storage).tolist() == [1] * 8


def test_synchronize_raises_a_failure_once(device):
    control = standin_control(device)
    values = nm.zeros(8, nm.int32)
    with timer_stopped(device), control.failing():
        basics().increment(values, threads=8)
        with pytest.raises(nm.DeviceError, match="failed"):
            device.synchronize()
    device.synchronize()


def test_ctrl_c_interrupts_a_wait_and_loses_nothing(sample_device):
    result = run_python(
        """
        import signal, time
        # Python's handler for Ctrl-C, on a signal that a timer can send.
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        state, spin = nm.zeros(1, nm.uint32), basics().spin
        def seconds(turns):
            start = time.perf_counter()
            spin(state, turns, threads=1).wait()
            return time.perf_counter() - start
        # Each launch is short enough for a GPU's watchdog. Together they outlast the signal.
        turns = 10**4
        while min(seconds(turns), seconds(turns)) < 0.05:
            turns += turns // 2
        def interrupted():
            with nm.profile():  # It gives each launch a command buffer of its own.
                completion = [spin(state, turns, threads=1) for _ in range(7)][-1]
                try:
                    signal.setitimer(signal.ITIMER_REAL, 0.01)
                    np.asarray(state)
                    time.sleep(60)
                except KeyboardInterrupt:
                    return not completion.done()
        print(any(interrupted() for _ in range(10)))
        values = nm.zeros(1, nm.int32)
        basics().increment(values, threads=1)
        print(values.item(), state.item() != 0)
        """,
        sample_device,
    )
    assert result.stdout == "True\n1 True\n"


def test_a_forked_child_is_told_to_spawn(sample_device):
    result = run_python(
        """
        import os, sys
        values = nm.zeros(4, nm.int32)
        view = values.numpy(writable=False)
        basics().increment(values, threads=4)
        if os.fork() == 0:
            launch = lambda: basics().increment(values, threads=4)
            for use in (values.tolist, lambda: nm.zeros(1), launch):
                try:
                    use()
                except nm.DeviceError as error:
                    print("spawn" in str(error))
            del values, view
            sys.exit(0)
        print(os.wait()[1], values.tolist())
        """,
        sample_device,
    )
    assert result.stdout == "True\nTrue\nTrue\n0 [1, 1, 1, 1]\n"


def test_a_forked_pool_raises_in_place_of_hanging(sample_device):
    result = run_python(
        """
        import multiprocessing, operator
        from concurrent.futures import ProcessPoolExecutor
        from functools import partial
        context, values = multiprocessing.get_context("fork"), nm.ones(4, nm.int32)
        launch = partial(basics().increment, threads=4)
        launch(values)
        calls = [(function, values) for function in (nm.sum, np.array, launch, operator.neg)]
        calls += [(float, values.sum()), (nm.Device.synchronize, nm.device())]
        calls += [(nm.random.Generator.random, nm.random.default_rng(0))]
        with context.Pool(1) as pool, ProcessPoolExecutor(1, context) as executor:
            for function, argument in calls:
                for mapper in (pool.map, executor.map):
                    try:
                        list(mapper(function, [argument]))
                    except nm.DeviceError as error:
                        print("spawn" in str(error))
            print(pool.map(len, [values]))
            for array in (values, values.sum()):
                try:
                    pool.map(nm.squeeze, [array])  # The worker fails only in sending it back.
                except multiprocessing.pool.MaybeEncodingError as error:
                    print("spawn" in str(error))
        """,
        sample_device,
    )
    assert result.stdout == "True\n" * 14 + "[4]\nTrue\nTrue\n"


def test_queued_work_outlives_its_library(device):
    values = nm.zeros(1, nm.int32)
    with timer_stopped(device):
        nm.Library(HEADER + "kernel void k(device int* x) { x[0] = 7; }").k(values, threads=1)
        gc.collect()
    assert values.item() == 7

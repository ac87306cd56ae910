"""Built-in kernels, fills and copies of buffers run in pieces that the watchdog spares."""

import contextlib
import signal
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numetal as nm
from algorithms.pieces import cost_limit
from metal.support import gpu, needs_standin
from numetal._algorithms import scan
from runtime.support import moved_since, timer_stopped, transfers
from standin.metal import control

pytestmark = needs_standin

RNG = np.random.default_rng(0)
SIZE = 2**19
REALS = RNG.integers(0, 8, SIZE).astype(np.float32)
SMALL = RNG.integers(0, 200, SIZE, np.int32)


def add_at(xp, reals, small):
    totals = xp.zeros(200, np.float32)
    xp.add.at(totals, small, reals)
    return totals


WORK = {
    "dense": lambda xp, x, n: x + x,
    "strided": lambda xp, x, n: x[::-1] + x,
    "transposed": lambda xp, x, n: xp.ascontiguousarray(x.reshape(512, -1).T),
    "gather": lambda xp, x, n: x[n],
    "add.at": add_at,
    "sum": lambda xp, x, n: x.sum(),
    "column sums": lambda xp, x, n: x.reshape(512, -1).sum(axis=0),
    "cumsum": lambda xp, x, n: xp.cumsum(x),
    "column cumsum": lambda xp, x, n: xp.cumsum(x.reshape(-1, 64), axis=0),
    "mask": lambda xp, x, n: x[x > 0],
    "nonzero": lambda xp, x, n: xp.flatnonzero(x),
    "argsort": lambda xp, x, n: xp.argsort(x[: SIZE // 4], stable=True),
    "medium sort": lambda xp, x, n: xp.sort(x[: SIZE // 4].reshape(-1, 512)),
    "median": lambda xp, x, n: xp.median(x.reshape(-1, 2048), axis=1),
    "isin": lambda xp, x, n: xp.isin(n, n[:99]),
    "short sort": lambda xp, x, n: xp.sort(x.reshape(-1, 8)),
    "searchsorted": lambda xp, x, n: xp.searchsorted(xp.arange(8, dtype=np.float32), x),
    "bincount": lambda xp, x, n: xp.bincount(n),
    "weighted bincount": lambda xp, x, n: xp.bincount(n, x),
    "product by MPS": lambda xp, x, n: x[: 2**17].reshape(256, -1) @ x[: 2**17].reshape(-1, 256),
    "product by a kernel": lambda xp, x, n: (
        n[: 2**16].reshape(512, -1) @ n[: 2**16].reshape(-1, 512)
    ),
    "deep product": lambda xp, x, n: n.reshape(8, -1) @ n.reshape(-1, 8),
    "zeros": lambda xp, x, n: xp.zeros(16 * SIZE, np.uint8),
}
NUMETALS_OWN = {
    "random": lambda x: nm.random.default_rng(1).random(SIZE),
    "private upload": lambda x: nm.asarray(np.tile(REALS, 4), storage="private"),
    "matrix_sum": lambda x: nm.matrix_sum([x.reshape(512, -1)] * 3),
}


def run(device, compute, limit, watchdog):
    """The result, and the most work that one command buffer had."""
    with cost_limit(device, limit), timer_stopped(device), control.watchdog(watchdog):
        control.reset_most_work()
        result = np.array(compute())
        device.synchronize()
        return result, control.most_work()


def run_whole_and_in_pieces(device, compute):
    whole, work = run(device, compute, 2**40, watchdog=2**40)
    pieces, _ = run(device, compute, 2**17, watchdog=work // 3)
    np.testing.assert_array_equal(pieces, whole)
    return pieces


@pytest.mark.parametrize("name", WORK)
def test_large_work_runs_in_pieces(name):
    with gpu("apple") as device:
        arrays = nm.asarray(REALS), nm.asarray(SMALL)
        result = run_whole_and_in_pieces(device, lambda: WORK[name](nm, *arrays))
    np.testing.assert_array_equal(result, WORK[name](np, REALS, SMALL))


@pytest.mark.parametrize("name", NUMETALS_OWN)
def test_so_does_work_that_numpy_lacks(name):
    with gpu("apple") as device:
        x = nm.asarray(REALS)
        run_whole_and_in_pieces(device, lambda: NUMETALS_OWN[name](x))


@pytest.mark.parametrize("name", ["in place", "product", "histogram"])
def test_pieces_send_a_live_view_once_and_do_not_warn(name):
    compute = {
        "in place": lambda xp, x: xp.add(x, x, out=x),
        "product": lambda xp, x: x[:256, :256] @ x[256:, 3:259],
        "histogram": lambda xp, x: xp.histogram(x, 8, (0, 8))[0],
    }[name]
    host = REALS.reshape(512, -1)
    with gpu("discrete") as device, cost_limit(device, 2**17), warnings.catch_warnings():
        warnings.simplefilter("error")
        x = nm.asarray(host)
        view, before = np.asarray(x), transfers(device)
        result = compute(nm, x)
        assert max(moved_since(device, before)) < 3 * view.nbytes
    expected = host.copy()
    np.testing.assert_array_equal(np.array(result), compute(np, expected))
    np.testing.assert_array_equal(view, expected)


@pytest.mark.parametrize("attempt", range(6))
def test_an_interrupt_leaves_no_array_half_updated(attempt):
    with gpu("apple") as device, cost_limit(device, 2**15):
        x = nm.zeros(SIZE)
        x += 1
        device.synchronize()
        # A timer's signal is handled at the first wait that releases the GIL.
        before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
        try:
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
                while True:
                    x += 1
        finally:
            signal.signal(signal.SIGVTALRM, before)
    assert np.unique(np.array(x)).size == 1


def test_an_update_that_metal_stops_half_way_cannot_be_read():
    with gpu("apple") as device, cost_limit(device, 2**17):
        raised = set()
        for nth in range(1, 40):
            x = nm.zeros(SIZE // 8)
            x += 1
            device.synchronize()
            with control.raising(nth), contextlib.suppress(nm.DeviceError):
                x += 1
            with contextlib.suppress(nm.DeviceError):
                device.synchronize()
            try:
                assert np.unique(np.array(x)).size == 1
            except nm.DeviceError as error:
                raised.add("half-way" in str(error))
    assert True in raised


def test_no_other_thread_comes_between_the_pieces_of_a_store():
    """Its write to the rest of a managed buffer would be lost."""
    with gpu("discrete") as device, cost_limit(device, 2**14), ThreadPoolExecutor(1) as pool:
        nm.evaluate(ones := nm.ones(SIZE // 4))
        for _ in range(5):
            out, before = nm.empty(ones.size + 4), device.stats().dispatches
            storing = pool.submit(nm.add, ones, 1, out=out[:-4])
            while (first_seen := device.stats().dispatches) == before and not storing.done():
                pass
            np.asarray(out[-4:])[:] = 7
            storing.result()
            assert first_seen in (before, device.stats().dispatches)
            np.testing.assert_array_equal(np.array(out), np.repeat([2, 7], [ones.size, 4]))


def test_one_threads_share_of_a_scan_does_not_grow_with_the_data():
    device = gpu("apple")
    assert len({scan._chunk_size(device, 64, 2**power, 1, 8) for power in (24, 30)}) == 1


def test_a_batch_closes_on_the_bytes_that_a_users_kernels_bind():
    library = nm.Library("kernel void touch(device uchar* bytes) { bytes[0] += 1; }")
    with gpu("integrated") as device:
        large = nm.empty(device._native.cost_limit // 4, nm.uint8)
        with timer_stopped(device):
            before = device.stats().command_buffers
            for _ in range(12):
                library.touch(large, threads=1)
            assert device.stats().command_buffers - before == 3


@pytest.mark.parametrize("model", ["apple", "discrete", "integrated", "paravirtual"])
def test_the_limit_follows_the_core_count(model):
    device = gpu(model)
    assert device._native.cost_limit == device._traits.compute_units * 2**26


def test_a_deep_product_gives_every_core_work():
    with gpu("paravirtual") as device:
        x = nm.asarray(REALS.reshape(-1, 8))
        before = control.counts()
        np.testing.assert_array_equal(np.array(x.T @ x), np.array(x).T @ np.array(x))
    assert (control.counts() - before)["threadgroups"] >= 4 * device._traits.compute_units

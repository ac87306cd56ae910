import gc
import warnings
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest

import numetal as nm
from deferred.modes import MODES, running
from runtime.support import (
    basics,
    empty_pool,
    moved_since,
    standin_control,
    timer_stopped,
    transfers,
)

SIZE = 1024
BYTES = 4 * SIZE


@pytest.fixture(autouse=True, params=MODES)
def mode(request, device):
    if request.param != "deferred" and device.id != "cpu:discrete":
        pytest.skip("one device with memory of its own is enough for the other modes")
    with running(request.param):
        yield


def managed(values=None):
    empty_pool(nm.device())
    return nm.asarray(
        np.arange(SIZE, dtype=np.int32) if values is None else values, storage="managed"
    )


def test_ten_chained_kernels_upload_once_and_download_once(device):
    before = transfers(device)
    values = managed()
    for _ in range(10):
        basics().increment(values, threads=SIZE)
    np.testing.assert_array_equal(np.asarray(values), np.arange(SIZE) + 10)
    np.testing.assert_array_equal(np.array(values), np.arange(SIZE) + 10)
    assert moved_since(device, before) == (BYTES, BYTES)


def test_chained_calls_upload_once_and_download_once(device):
    before = transfers(device)
    values = managed()
    values[...] = values ^ 5
    values ^= 9
    np.testing.assert_array_equal(np.asarray(values), np.arange(SIZE) ^ 12)
    assert moved_since(device, before) == (BYTES, BYTES)


def test_a_view_is_the_buffer(device):
    values = managed()
    first, second = np.asarray(values), values[5:].numpy()
    assert second.ctypes.data == first.ctypes.data + 20
    first[5] = -1
    assert second[0] == -1


@pytest.mark.parametrize("storage", ["shared", "managed"])
def test_a_live_view_is_always_true(device, storage):
    values = nm.zeros(SIZE, nm.int32, storage=storage)
    view = memoryview(np.asarray(values)[2:])
    basics().increment(values, threads=SIZE)
    assert view[0] == 1
    view[0] = 40
    basics().increment(values, threads=SIZE)
    assert (view[0], view[1]) == (41, 2)


def test_only_a_changed_slice_is_uploaded(device):
    values = managed()
    basics().increment(values, threads=SIZE)
    before = transfers(device)
    np.asarray(values[10:20])[:] = 0
    basics().increment(values, threads=SIZE)
    assert moved_since(device, before) == (40, BYTES)
    assert values[9:12].tolist() == [11, 1, 1]


def test_a_read_only_view_costs_no_upload(device):
    values, total = managed(), nm.zeros(SIZE, nm.int32)
    basics().accumulate(values, total, threads=SIZE)
    before = transfers(device)
    view = values.numpy(writable=False)
    basics().accumulate(values, total, threads=SIZE)
    del view
    basics().accumulate(values, total, threads=SIZE)
    assert moved_since(device, before) == (0, 0)


def test_a_scalar_read_moves_only_its_own_bytes(device):
    values = managed()
    basics().increment(values, threads=SIZE)
    before = transfers(device)
    assert values.item(7) == 8
    assert moved_since(device, before) == (0, 4)


def test_calls_are_asynchronous_again_once_the_last_view_dies(device):
    values = managed()
    with timer_stopped(device):
        view = np.asarray(values)
        assert basics().increment(values, threads=SIZE).done()
        del view
        assert not basics().increment(values, threads=SIZE).done()


@pytest.mark.parametrize("storage", ["shared", "managed"])
def test_the_host_waits_before_it_overwrites_what_queued_work_reads(device, storage):
    source = nm.asarray(np.full(SIZE, 5, np.int32), storage=storage)
    total = nm.zeros(SIZE, nm.int32)
    with timer_stopped(device):
        basics().accumulate(source, total, threads=SIZE)
        np.asarray(source)[:] = 7
    assert set(total.tolist()) == {5}


@pytest.mark.parametrize("storage", ["shared", "managed"])
def test_a_pooled_block_is_not_overwritten_under_queued_work(device, storage):
    total = nm.zeros(SIZE, nm.int32)
    with timer_stopped(device):
        for turn in range(1, 6):
            source = nm.asarray(np.full(SIZE, turn, np.int32), storage=storage)
            basics().accumulate(source, total, threads=SIZE)
            del source
    assert set(total.tolist()) == {15}


def test_an_upload_does_not_need_its_source_afterwards(device):
    source = np.full(SIZE, 3, np.int32)
    with timer_stopped(device):
        arrays = [nm.asarray(source, storage=each) for each in ("managed", "private")]
        source[:] = 0
        del source
    assert [set(each.tolist()) for each in arrays] == [{3}, {3}]


@pytest.mark.parametrize("storage", ["shared", "managed"])
def test_a_view_that_makes_a_loop_synchronous_warns_once(device, storage):
    values = nm.zeros(SIZE, nm.int32, storage=storage)
    view = np.asarray(values)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(30):
            basics().increment(values, threads=SIZE)
    assert ["live NumPy view" in str(each.message) for each in caught] == [True]
    assert view[0] == 30


@pytest.mark.filterwarnings("error")
def test_a_view_taken_anew_in_each_turn_does_not_warn(device):
    values = nm.zeros(SIZE, nm.int32, storage="shared")
    for turn in range(30):
        view = np.asarray(values)
        basics().increment(values, threads=SIZE)
        assert view[0] == turn + 1
        del view


@pytest.mark.filterwarnings("error")
def test_an_array_bound_twice_counts_once_towards_that_warning(device):
    values = managed()
    view = np.asarray(values)
    for _ in range(7):
        basics().accumulate(values, values, threads=SIZE)
    assert view[1] == 2**7


def test_a_view_outlives_its_array(device):
    values = managed()
    basics().increment(values, threads=SIZE)
    view = np.asarray(values)
    del values
    gc.collect()
    nm.zeros(SIZE, nm.int32, storage="managed").numpy()
    device.empty_cache()
    np.testing.assert_array_equal(view, np.arange(SIZE) + 1)


def test_adopted_memory_is_shared_at_any_address(device):
    memory = np.zeros(SIZE + 2, np.int32)
    if not device._traits.wraps_host_memory:
        with pytest.raises(ValueError, match="copy=False"):
            nm.asarray(memory, copy=False)
        return
    adopted = nm.asarray(memory[1:-1], copy=False)
    assert adopted.storage == "shared"
    memory[1] = 9
    basics().increment(adopted, threads=SIZE)
    assert memory[[0, 1, 2, -2, -1]].tolist() == [0, 10, 1, 1, 0]


def test_an_ndarray_that_views_an_array_is_that_array(device):
    values = managed()
    view = np.asarray(values)
    basics().accumulate(view, values, threads=SIZE)
    basics().accumulate(values, view, threads=SIZE)
    np.testing.assert_array_equal(view, 4 * np.arange(SIZE))
    with pytest.raises(nm.ArgumentError, match="overlap"):
        basics().accumulate(view[:64], values[32:96], threads=64)


def test_a_view_is_not_sent_while_another_threads_result_is_on_its_way(device):
    control = standin_control(device)
    values = managed()
    view = np.asarray(values)
    basics().increment(values, threads=SIZE)
    before = transfers(device)
    with ThreadPoolExecutor(2) as pool:
        with control.held():
            launches = [pool.submit(basics().increment, values, threads=SIZE) for _ in range(2)]
            assert not wait(launches, timeout=0.2).done
            assert moved_since(device, before)[0] <= BYTES
        for launch in launches:
            launch.result()
    np.testing.assert_array_equal(view, np.arange(SIZE) + 3)

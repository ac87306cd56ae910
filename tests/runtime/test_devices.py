import asyncio
import pickle
import threading

import numpy as np
import pytest

import numetal as nm
from runtime.support import STORAGES, basics, empty_pool, timer_stopped


def test_devices_are_listed_best_first():
    kinds = [each.id.split(":")[0] for each in nm.devices()]
    assert kinds == sorted(kinds, key=["metal", "cuda", "cpu"].index)
    assert nm.devices()[-1].id == "cpu:discrete"


def test_a_device_is_found_by_id(device):
    assert nm.device(device.id) is device
    assert pickle.loads(pickle.dumps(device)) is device
    if device.id.endswith(":0"):
        assert nm.device(device.id[:-2]) is device
    assert device.limits.max_threadgroup_bytes <= 32768 * 2
    assert 1 <= device.limits.max_group_size <= 1024


def test_an_unknown_device_is_refused_with_the_choices(monkeypatch):
    with pytest.raises(nm.DeviceError, match=r"'gpu'.*cpu:discrete"):
        nm.device("gpu")
    monkeypatch.setenv("NUMETAL_DEVICE", "tpu")
    with pytest.raises(nm.DeviceError, match="NUMETAL_DEVICE"):
        nm.device()


def test_the_current_device_belongs_to_a_thread_or_task():
    default, other, seen = nm.device(), nm.device("cpu:discrete"), []

    async def inside(device):
        with device:
            await asyncio.sleep(0)
            return nm.device()

    async def both():
        return await asyncio.gather(inside(other), inside(default))

    with other:
        thread = threading.Thread(target=lambda: seen.append(nm.device()))
        thread.start()
        thread.join()
        assert nm.zeros(1).device is other
    assert seen == [default] == [nm.device()]
    assert asyncio.run(both()) == [other, default]


def test_mixing_devices_names_to_device():
    a = nm.zeros(4, nm.int32, device="cpu")
    b = nm.zeros(4, nm.int32, device="cpu:discrete")
    basics().accumulate(a, a, threads=4)
    with pytest.raises(nm.ArgumentError, match=r"'to' is on cpu:discrete.*to_device"):
        basics().accumulate(a, b, threads=4)


@pytest.mark.parametrize("storage", STORAGES)
def test_each_storage_holds_data(device, storage):
    data = np.arange(1001, dtype=np.uint8 if storage == "private" else np.int32)
    array = nm.asarray(data, storage=storage)
    assert array.storage == storage
    np.testing.assert_array_equal(np.array(array), data)
    np.testing.assert_array_equal(np.array(array[3:998]), data[3:998])
    assert not np.array(nm.zeros(1001, nm.uint8, storage=storage)).any()


def test_an_unknown_storage_is_refused():
    with pytest.raises(ValueError, match="'shared', 'managed', 'private'"):
        nm.zeros(1, storage="memoryless")


def test_the_pool_reuses_and_frees_memory(device):
    empty_pool(device)
    before = device.stats()
    array = nm.empty(1 << 18, nm.float32)
    assert device.stats().bytes_in_use - before.bytes_in_use == 1 << 20
    for _ in range(5):
        del array
        array = nm.empty(1 << 18, nm.float32)
    del array
    assert device.stats().bytes_cached == 1 << 20
    device.empty_cache()
    assert device.stats()[-2:] == (before.bytes_in_use, 0)


def test_small_launches_are_batched(device):
    values = nm.zeros(4, nm.int32)
    basics().increment(values, threads=4)
    with timer_stopped(device):
        before = device.stats()
        for _ in range(1000):
            basics().increment(values, threads=4)
        device.synchronize()
        after = device.stats()
    assert after.dispatches - before.dispatches == 1000
    assert 1 < after.command_buffers - before.command_buffers <= 50
    assert values.tolist() == [1001] * 4


def test_work_waits_for_the_timer_and_then_starts_unasked(device):
    values = nm.zeros(4, nm.int32)
    with timer_stopped(device):
        completion = basics().increment(values, threads=4)
        threading.Event().wait(0.05)
        assert not completion.done()
    while not completion.done():
        threading.Event().wait(0.001)
    assert values.tolist() == [1] * 4

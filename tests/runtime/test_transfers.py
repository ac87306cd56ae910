"""Copies to and from a device, at the sizes where they change their route. None needs a kernel."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numetal as nm
from runtime.support import empty_pool, moved_since, timer_stopped, transfers

MIB = 1 << 20
SIZES = [5, MIB // 16, MIB // 16 + 1, 2 * MIB, 2 * MIB + 1, 4 * MIB - 1, 11 * MIB + 3]


def noise(size, seed=0):
    return np.frombuffer(np.random.default_rng(seed).bytes(size), np.uint8).copy()


@pytest.mark.parametrize("storage", ["managed", "private"])
def test_bytes_come_back_whole_and_in_parts(sample_device, storage):
    for size in SIZES:
        data = noise(size, seed=size)
        source = data.copy()
        array = nm.asarray(source, storage=storage)
        source[:] = 0
        for part in (np.s_[1:], np.s_[size // 2 : -1], np.s_[:]):
            assert np.array_equal(np.array(array[part]), data[part]), (size, part)
        assert np.array_equal(array.numpy(), data), size


@pytest.mark.parametrize("size", [MIB // 2, 3 * MIB])
def test_a_change_through_a_view_is_read_and_dies_with_its_array(sample_device, size):
    empty_pool(sample_device)
    array = nm.asarray(noise(size), storage="managed")
    array.numpy()[:] = 7
    assert (np.array(array) == 7).all()
    del array
    data = noise(size, seed=1)
    successor = nm.asarray(data, storage="managed")
    assert np.array_equal(np.array(successor[:9]), data[:9])
    assert np.array_equal(np.array(successor), data)


def test_transfers_keep_their_order_with_queued_work(sample_device):
    empty_pool(sample_device)
    data = noise(3 * MIB)
    nm.asarray(data, storage="private")
    with timer_stopped(sample_device):
        assert not np.array(nm.zeros(data.size, nm.uint8, storage="private")).any()
        nm.zeros(data.size, nm.uint8, storage="private")
        array = nm.asarray(data, storage="private")
    sample_device.synchronize()
    assert np.array_equal(np.array(array), data)


def test_threads_transfer_at_once(sample_device):
    def round_trip(seed):
        data = noise(5 * MIB, seed)
        return np.array_equal(np.array(nm.asarray(data, device=sample_device)), data)

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(round_trip, range(6)))


def test_large_transfers_are_counted_and_profiled(sample_device):
    data, before = noise(3 * MIB), transfers(sample_device)
    with nm.profile() as profile:
        np.array(nm.asarray(data, storage="private"))
    assert moved_since(sample_device, before) == (data.size, data.size)
    assert [(e.kind, e.bytes) for e in profile.events] == [
        ("upload", data.size),
        ("download", data.size),
    ]


def test_a_large_texture_comes_back_and_is_counted_once(sample_device):
    pixels, before = noise(1101 * 2001).reshape(1101, 2001), transfers(sample_device)
    texture = nm.Texture.from_array(pixels, "r8uint", storage="private")
    assert np.array_equal(texture.numpy(), pixels)
    assert moved_since(sample_device, before) == (pixels.size, pixels.size)

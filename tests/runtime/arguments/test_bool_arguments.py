"""A user's kernel sees true for any byte but 0, as NumPy does."""

import gc

import numpy as np
import pytest
from PIL import Image

import numetal as nm
from machine import needs
from runtime.support import STORAGES, library

BYTES = np.uint8([0, 1, 2, 255, 128, 0, 254, 3])
TRUTH = (BYTES != 0).astype(int).tolist()
RECORD = np.dtype([("level", "u1"), ("on", "?"), ("pair", [("n", "u1"), ("on", "?")], (2,))])


def kernels():
    # `raw` reads the byte itself, so nothing depends on what a compiler makes of a bad one.
    return library("""
    #define AT uint i [[thread_position_in_grid]]
    int raw(device const bool& flag) { return *reinterpret_cast<device const uchar*>(&flag); }
    struct Pair { uchar n; bool on; };
    struct Record { uchar level; bool on; Pair pair[2]; };
    struct Pointers { device const bool* in; device bool* toggled; };

    kernel void read(device const bool* in, device int* out, AT) { out[i] = raw(in[i]) * in[i]; }
    kernel void lanes(constant bool3* in, device int* out, AT) {
        out[i] = reinterpret_cast<constant uchar*>(in)[i / 3 * 4 + i % 3];
    }
    kernel void invert(device const bool* in, device bool* out, AT) { out[i] = raw(in[i]) != 1; }
    kernel void threshold(device const uchar* in, device bool* out, AT) { out[i] = in[i] > 100; }
    kernel void members(device const Record* in, device int* out, AT) {
        out[i] = in[i].level + in[i].pair[1].n + 1000 * (raw(in[i].on) + raw(in[i].pair[1].on));
    }
    kernel void through(constant Pointers& p, AT) {
        p.toggled[i] = raw(p.toggled[i]) != raw(p.in[i]);
    }
    """)


def read(mask):
    out = nm.zeros(len(mask), nm.int32)
    kernels().read(mask, out, threads=len(mask))
    return out.tolist()


@pytest.mark.parametrize("storage", STORAGES)
def test_an_input_is_true_and_keeps_its_bytes_in_every_launch(sample_device, storage):
    assert read(nm.asarray(BYTES != 0, storage=storage)) == TRUTH
    for _ in range(3):
        stored = nm.asarray(BYTES, storage=storage)
        assert read(stored.view(bool)) == TRUTH
        assert read(stored[3:].view(bool)) == TRUTH[3:]
        assert stored.tolist() == BYTES.tolist()


@pytest.mark.parametrize("copies", [1, 20_000], ids=["copied", "in place"])
def test_ndarrays(sample_device, copies):
    given, truth = np.tile(BYTES, copies), np.tile(TRUTH, copies)
    assert read(given.view(bool)) == truth.tolist()
    np.testing.assert_array_equal(given, np.tile(BYTES, copies))
    kernels().invert(given.view(bool), given.view(bool), threads=given.size)
    np.testing.assert_array_equal(given, 1 - truth)


def test_a_one_bit_image(sample_device):
    mask = np.asarray(Image.new("1", (3, 1), 1)).ravel()
    assert mask.view(np.uint8).tolist() == [255] * 3
    assert read(mask) == read(nm.asarray(mask)) == [1, 1, 1]


def test_a_live_view_may_bring_such_bytes_later(sample_device):
    mask = nm.zeros(8, bool)
    view = np.asarray(mask).view(np.uint8)
    assert read(mask) == [0] * 8
    view[:] = BYTES
    assert read(mask) == TRUTH
    assert view.tolist() == BYTES.tolist()


def test_vectors_and_inline_values(sample_device):
    out = nm.zeros(6, nm.int32)
    vectors = BYTES.reshape(2, 4).view(bool)
    for given in (nm.asarray(vectors), [vectors[0, :3], tuple(vectors[1, :3])]):
        kernels().lanes(given, out, threads=6)
        assert out.tolist() == [0, 1, 1, 1, 0, 1]


def test_only_the_bools_of_a_struct_change(sample_device):
    stored = nm.asarray(np.uint8([7, 255, 9, 4, 200, 2, 50, 0, 9, 9, 100, 128]))
    before, out = stored.tolist(), nm.zeros(2, nm.int32)
    kernels().members(stored.view(RECORD), out, threads=2)
    assert out.tolist() == [2207, 1150]
    assert stored.tolist() == before


def test_pointers_in_an_argument_buffer(sample_device):
    needs("argument buffers")
    given, toggled = nm.asarray(BYTES), nm.asarray(BYTES[::-1])
    kernels().through({"in": given.view(bool), "toggled": toggled.view(bool)}, threads=8)
    assert toggled.tolist() == [int(a != b) for a, b in zip(TRUTH, TRUTH[::-1], strict=True)]
    assert given.tolist() == BYTES.tolist()


def test_one_array_as_input_and_output(sample_device):
    stored = nm.asarray(BYTES)
    kernels().invert(stored.view(bool), stored.view(bool), threads=8)
    assert stored.tolist() == [1 - each for each in TRUTH]


def test_bytes_that_another_parameter_takes_for_numbers_stay(sample_device):
    stored = nm.asarray(BYTES)
    kernels().threshold(stored, stored.view(bool), threads=8)
    assert stored.tolist() == (BYTES > 100).astype(int).tolist()


def test_a_refused_launch_changes_nothing(sample_device):
    stored = nm.asarray(BYTES)
    with pytest.raises(nm.ArgumentError, match="overlap in part"):
        kernels().invert(stored[:4].view(bool), stored[2:6].view(bool), threads=4)
    assert stored.tolist() == BYTES.tolist()


def test_values_and_new_outputs_cost_no_dispatch(sample_device):
    out, levels, mask = nm.zeros(3, nm.int32), nm.asarray(BYTES), nm.empty(8, bool)
    before = sample_device.stats().dispatches
    kernels().lanes((True, False, True), out, threads=3)
    kernels().threshold(levels, mask, threads=8)
    assert out.tolist() == [1, 0, 1]
    assert sample_device.stats().dispatches == before + 2


def test_the_copy_is_freed_at_once(sample_device):
    mask = nm.asarray(BYTES).view(bool)
    read(mask)
    gc.collect()
    gc.disable()
    try:
        before = sample_device.stats().bytes_in_use
        read(mask)
        assert sample_device.stats().bytes_in_use == before
    finally:
        gc.enable()


@pytest.mark.portable
def test_the_checker_sees_true_and_still_knows_what_is_unwritten():
    with nm.check():
        assert read(nm.asarray(BYTES).view(bool)) == TRUTH
        half = nm.empty(16, bool)
        kernels().threshold(nm.asarray(BYTES), half[4:], threads=8)
        assert read(half[4:12]) == (BYTES > 100).astype(int).tolist()
        with pytest.raises(nm.KernelFault, match=r"reads in\[8\]") as caught:
            read(half[4:13])
    assert {finding.threads for finding in caught.value.findings} == {((8, 0, 0),)}


def test_a_launch_with_no_bools_is_not_replayed_for_one_with_some(device):
    count = nm.Library("""
    kernel void count(device const bool* mask, device int* out,
                      uint i [[thread_position_in_grid]]) {
        out[i] = mask[i];
    }""").count
    mask, out = nm.asarray(np.uint8([255, 2, 0, 1]).view(bool)), nm.zeros(4, nm.int32)
    count(mask[:0], out, threads=0)
    count(mask, out, threads=4)
    assert out.tolist() == [1, 1, 0, 1]

import numpy as np
import pytest

import numetal as nm
from machine import needs
from numetal import _compiler
from runtime.support import basics, library

SOURCE = """
kernel void positions(device uint* out, uint3 at [[thread_position_in_grid]],
                      uint3 grid [[threads_per_grid]], uint3 size [[threads_per_threadgroup]]) {
    out[(at.z * grid.y + at.y) * grid.x + at.x] += size.x * 10000 + size.y * 100 + size.z;
}
[[max_total_threads_per_threadgroup(64)]]
kernel void narrow(device uint* out, uint i [[thread_position_in_grid]]) { out[i] = 1; }
kernel void total(device const uint* values, device atomic_uint* sum,
                  uint i [[thread_position_in_grid]]) {
    const uint partial = simd_sum(values[i]);
    if (simd_is_first()) atomic_fetch_add_explicit(sum, partial, memory_order_relaxed);
}
kernel void saturate(device float* x) { x[0] = tanh(x[0]); }
"""


def test_threads_are_exact_and_edge_groups_shrink(device):
    out = nm.zeros(3 * 5 * 10 + 8, nm.uint32)
    library(SOURCE).positions(out, threads=(10, 5, 3), group_size=(4, 2, 2))
    z, y, x = np.ogrid[:3, :5, :10]
    sizes = np.where(x < 8, 4, 2) * 10000 + np.where(y < 4, 2, 1) * 100 + np.where(z < 2, 2, 1)
    assert out.tolist() == [*sizes.ravel(), *[0] * 8]


def test_groups_are_whole(device):
    out = nm.zeros(50, nm.uint32)
    library(SOURCE).positions(out, groups=(3, 2), group_size=[4, np.int64(2)])
    assert out.tolist() == [40201] * 48 + [0, 0]


@pytest.mark.parametrize("threads", [(1,), (257,), (33, 9), (1, 300), (2, 3, 70)])
def test_the_default_group_size_covers_the_grid_once(device, threads):
    count = int(np.prod(threads))
    out = nm.zeros(count + 1, nm.uint32)
    library(SOURCE).positions(out, threads=threads)
    assert np.count_nonzero(np.array(out)[:count]) == count
    assert out[count].item() == 0


def test_a_group_past_the_pipelines_limit_is_refused(device):
    kernel, out = library(SOURCE).narrow, nm.zeros(128, nm.uint32)
    assert kernel.max_group_size == 64
    kernel(out, threads=128)
    kernel(out, threads=128, group_size=64)
    for group_size in (65, (16, 8), (2**31, 2**31, 4)):
        with pytest.raises(nm.ArgumentError, match="limit of 64"):
            kernel(out, threads=128, group_size=group_size)
    assert set(out.tolist()) == {1}


@pytest.mark.parametrize(
    ("sizes", "reason"),
    [
        ({"grid": 4}, "no grid="),
        ({}, "either threads="),
        ({"threads": 4, "groups": 1, "group_size": 4}, "either threads="),
        ({"groups": 1}, "give group_size="),
        ({"groups": 1, "group_size": None}, "give group_size="),
        ({"threads": -1}, "from 0"),
        ({"threads": 2**32}, r"2\*\*32"),
        ({"threads": 4.0}, "an int"),
        ({"threads": (1, 1, 1, 1)}, "up to three"),
        ({"threads": 4, "group_size": 0}, "from 1"),
        ({"groups": 2**31, "group_size": 4}, r"2\*\*32"),
    ],
)
def test_bad_sizes_are_refused(sizes, reason):
    values = nm.zeros(4, nm.int32)
    basics().increment(values, threads=4)
    basics().increment(values, threads=4, group_size=4)
    basics().increment(values, groups=1, group_size=4)
    with pytest.raises(nm.ArgumentError, match=reason):
        basics().increment(values, **sizes)
    assert values.tolist() == [3] * 4


@pytest.mark.parametrize("count", [1, 33, 65, 300])
def test_a_partly_filled_simd_group_keeps_its_sum(device, count):
    needs("SIMD reductions")
    total = nm.zeros(1, nm.uint32)
    library(SOURCE).total(nm.asarray(np.arange(1, 400, dtype=np.uint32)), total, threads=count)
    assert total.item() == count * (count + 1) // 2


def test_precise_maths_is_the_default(device):
    x = np.array([50], np.float32)
    library(SOURCE).saturate(x, threads=1)
    assert x[0] == 1


@pytest.mark.parametrize(
    "sizes",
    [
        {"threads": (2**32 - 1,) * 3},
        {"groups": (2**31, 2**31, 4), "group_size": 1},
        {"groups": (2**20, 2**20, 2**20), "group_size": (2, 2, 2)},
    ],
)
def test_a_grid_whose_size_would_wrap_around_is_refused(device, sizes):
    kernel, x = library(SOURCE).saturate, nm.zeros(1)
    kernel(x, **dict.fromkeys(sizes, 1))  # The next call would be replayed.
    with pytest.raises(nm.ArgumentError, match=r"fewer than 2\*\*63 threads"):
        kernel(x, **sizes)
    if _compiler.available():
        with pytest.raises(nm.ArgumentError, match=r"fewer than 2\*\*63 threads"), nm.check():
            kernel(x, **sizes)

"""Atomics under contention, in device and threadgroup memory."""

import numpy as np
import pytest

import numetal as nm
from machine import needs, on_metal
from stdlib.harness import DTYPES, HEADER, failed_checks, library_of

pytestmark = pytest.mark.usefixtures("real_device")

FOLDS = """
template <typename Pointer> void fold(Pointer cells, T x) {
    atomic_fetch_add_explicit(&cells[0], x, memory_order_relaxed);
    atomic_fetch_sub_explicit(&cells[1], x, memory_order_relaxed);
    atomic_fetch_min_explicit(&cells[2], x, memory_order_relaxed);
    atomic_fetch_max_explicit(&cells[3], x, memory_order_relaxed);
    atomic_fetch_and_explicit(&cells[4], x | 0x0f0, memory_order_relaxed);
    atomic_fetch_or_explicit(&cells[5], x & 0x0f0f, memory_order_relaxed);
    atomic_fetch_xor_explicit(&cells[6], x, memory_order_relaxed);
    T seen = atomic_load_explicit(&cells[7], memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&cells[7], &seen, seen + 3, memory_order_relaxed,
                                                  memory_order_relaxed)) {}
}

kernel void folds(const device T* x, device atomic<T>* whole, device T* groups,
                  uint i [[thread_position_in_grid]], uint local [[thread_index_in_threadgroup]],
                  uint group [[threadgroup_position_in_grid]]) {
    threadgroup atomic<T> cells[8];
    if (local < 8) atomic_store_explicit(&cells[local], 0x7777, memory_order_relaxed);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    fold(whole, x[i]);
    fold(&cells[0], x[i]);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (local >= 8) return;
    groups[8 * group + local] = atomic_load_explicit(&cells[local], memory_order_relaxed);
}
"""


def group_count():
    """A GPU runs them all at once, and its retries then grow with the square of their number."""
    return 8 if on_metal() else 64


def folded(x):
    start = x.dtype.type(0x7777)
    total = x.sum(dtype=np.int64)
    cells = [
        start + total,
        start - total,
        x.min(initial=start),
        x.max(initial=start),
        np.bitwise_and.reduce(x | 0x0F0) & start,
        np.bitwise_or.reduce(x & 0x0F0F) | start,
        np.bitwise_xor.reduce(x) ^ start,
        start + 3 * x.size,
    ]
    return np.array(cells, np.int64).astype(x.dtype)


@pytest.mark.parametrize("element", ["int", "uint"])
def test_integer_folds(element):
    count = group_count()
    x = np.random.default_rng(1).integers(0, 2**32, count * 256, np.uint32).view(DTYPES[element])
    whole, groups = np.full(8, 0x7777, x.dtype), np.zeros((count, 8), x.dtype)
    library_of(FOLDS, element).folds(x, whole, groups, threads=x.size, group_size=256)
    np.testing.assert_array_equal(whole, folded(x))
    np.testing.assert_array_equal(groups, [folded(row) for row in x.reshape(count, 256)])


def test_floats_and_tickets():
    needs("float atomics")
    library = nm.Library(
        HEADER
        + """
        kernel void contend(device atomic_float* floats, volatile device atomic_uint* counters,
                            device packed_uint3* seen, uint i [[thread_position_in_grid]]) {
            atomic_fetch_add_explicit(&floats[0], 0.5, memory_order_relaxed);
            atomic_fetch_sub_explicit(&floats[1], 2, memory_order_relaxed);
            seen[i] = uint3(atomic_fetch_add_explicit(&counters[0], 1, memory_order_relaxed),
                            atomic_exchange_explicit(&counters[1], i + 1, memory_order_relaxed),
                            atomic_exchange_explicit(&floats[2], i + 1, memory_order_relaxed));
        }"""
    )
    threads = 256 * group_count()
    floats, counters = np.zeros(3, np.float32), np.zeros(2, np.uint32)
    seen = np.zeros((threads, 3), np.uint32)
    library.contend(floats, counters, seen, threads=threads)

    assert floats[:2].tolist() == [threads / 2, -2 * threads]
    assert sorted(seen[:, 0]) == list(range(threads))
    assert sorted([*seen[:, 1], counters[1]]) == list(range(threads + 1))
    assert sorted([*seen[:, 2], floats[2]]) == list(range(threads + 1))


def test_longs_bools_and_fences():
    needs("64-bit atomics", "fences")
    library = nm.Library(
        HEADER
        + """
        kernel void contend(const device ulong* x, device atomic_ulong* longs,
                            device atomic_bool* flag, device bool* seen,
                            uint i [[thread_position_in_grid]]) {
            atomic_min_explicit(&longs[0], x[i], memory_order_relaxed);
            atomic_max_explicit(&longs[1], x[i], memory_order_relaxed);
            atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst, thread_scope_device);
            seen[i] = atomic_exchange_explicit(flag, true, memory_order_relaxed);
        }"""
    )
    x = np.random.default_rng(2).integers(0, 2**64, 256 * group_count(), np.uint64)
    longs, seen = np.full(2, 2**63, np.uint64), np.zeros(x.size, bool)
    library.contend(x, longs, np.zeros(4, bool), seen, threads=x.size)

    assert longs.tolist() == [x.min(), x.max()]
    assert seen.sum() == x.size - 1


def test_a_failed_compare_exchange_reports_the_value_and_stores_nothing():
    statements = """
        device atomic_float* cell = (device atomic_float*)memory;
        atomic_store_explicit(cell, 2.5, memory_order_relaxed);
        float expected = one;
        bool exchanged = atomic_compare_exchange_weak_explicit(
            cell, &expected, 7, memory_order_relaxed, memory_order_relaxed);
    """
    checks = [
        "!exchanged",
        "expected == 2.5",
        "atomic_load_explicit(cell, memory_order_relaxed) == 2.5",
    ]
    assert failed_checks(checks, statements=statements) == []

"""Barriers and SIMD-group functions, which the CPU runs by cutting a kernel into regions."""

import numpy as np
import pytest

import numetal as nm
from compiler.programs import random_program
from compiler.support import THOROUGH, library, output_of
from machine import needs


@pytest.mark.parametrize("seed", range(300 if THOROUGH else 12))
@pytest.mark.portable
def test_divergent_programs_agree_with_a_lockstep_model(seed):
    source, model = random_program(seed)
    kernel = nm.Library(source, device="cpu").program
    for name in ("cpu", "cpu:discrete"):
        with nm.device(name):
            for count in (1, 33, 128):
                found = output_of(kernel, count, dtype=np.uint32, threads=count, group_size=count)
                assert found == model(count, kernel.simd_width).tolist(), source


def test_a_returned_thread_does_not_hang_a_barrier(real_device):
    needs("barriers that excuse finished threads")
    kernel = library("""
        kernel void k(device int* out, constant uint& n, uint t [[thread_index_in_threadgroup]]) {
          threadgroup int shared[128];
          if (t >= n) return;
          shared[t] = t;
          threadgroup_barrier(mem_flags::mem_threadgroup);
          out[t] = shared[n - 1 - t];
        }""").k
    assert output_of(kernel, 70, 70, groups=1, group_size=128) == list(range(70))[::-1]


def test_lanes_that_finish_in_one_branch_are_missing_from_the_other(real_device):
    needs("SIMD reductions")
    kernel = library("""
        kernel void k(device int* out, uint t [[thread_index_in_threadgroup]]) {
          if (t % 4 == 0) out[t] = simd_sum(1); else out[t] = simd_prefix_inclusive_sum(10);
        }""").k
    assert output_of(kernel, 6, threads=6) == [2, 10, 20, 30, 2, 40]


def test_values_of_every_kind_survive_a_barrier(real_device):
    needs("64-bit integers")
    kernel = library("""
        struct Mixed { half h; long big; float3 v; };
        kernel void k(device int* out, const device int* in,
                      uint t [[thread_index_in_threadgroup]]) {
          int history[8];
          for (int i = 0; i < 8; ++i) history[(i + in[t]) % 8] = i;
          const Mixed mixed = {half(in[t]), long(in[t]) << 40, float3(in[t], 1, 2)};
          const bool odd = in[t] % 2;
          device int* mine = out + in[t];
          switch (in[0]) {
            case 0: threadgroup_barrier(mem_flags::mem_device); break;
            case 5: out[0] = 1; threadgroup_barrier(mem_flags::mem_device); break;
            case 9: return;
          }
          *mine = history[t % 3] + int(mixed.h) + int(mixed.big >> 40) + int(mixed.v.x) + odd;
        }""").k
    t = np.arange(40, dtype=np.int32)
    expected = (t % 3 - t) % 8 + 3 * t + t % 2
    assert output_of(kernel, 40, t, groups=1, group_size=40) == expected.tolist()


def test_edge_groups_shrink_on_every_axis(real_device):
    kernel = library("""
        kernel void k(device int* out, threadgroup int* shared, uint3 p [[thread_position_in_grid]],
                      uint3 grid [[threads_per_grid]], uint3 size [[threads_per_threadgroup]],
                      uint t [[thread_index_in_threadgroup]]) {
          const int own = (p.z * grid.y + p.y) * grid.x + p.x;
          shared[t] = own;
          threadgroup_barrier(mem_flags::mem_threadgroup);
          out[own] = shared[size.x * size.y * size.z - 1 - t];
        }""").k
    expected = np.arange(3 * 5 * 7).reshape(3, 5, 7)
    for z, y, x in np.ndindex(2, 3, 2):
        group = expected[2 * z : 2 * z + 2, 2 * y : 2 * y + 2, 4 * x : 4 * x + 4]
        group[...] = np.flip(group).copy()
    launch = {"threads": (7, 5, 3), "group_size": (4, 2, 2)}
    assert output_of(kernel, 105, nm.ThreadgroupMemory(16), **launch) == expected.ravel().tolist()


def test_each_worker_has_its_own_threadgroup_memory(real_device):
    kernel = library("""
        kernel void k(device int* out, const device int* in, uint i [[thread_position_in_grid]],
                      uint t [[thread_index_in_threadgroup]],
                      uint g [[threadgroup_position_in_grid]]) {
          threadgroup int partial[256];
          partial[t] = in[i];
          for (uint half_size = 128; half_size > 0; half_size /= 2) {
            threadgroup_barrier(mem_flags::mem_threadgroup);
            if (t < half_size) partial[t] += partial[t + half_size];
          }
          if (t == 0) out[g] = partial[0];
        }""").k
    values = np.random.default_rng(0).integers(0, 1000, (8192, 256), np.int32)
    found = output_of(kernel, 8192, values, groups=8192, group_size=256)
    assert found == values.sum(axis=1).tolist()


def test_threadgroup_atomics_lose_no_update_in_a_vectorised_region(real_device):
    kernel = library("""
        kernel void k(device float* out, const device float* x, threadgroup atomic_uint* bins,
                      uint t [[thread_index_in_threadgroup]]) {
          atomic_store_explicit(bins + t, 0, memory_order_relaxed);
          threadgroup_barrier(mem_flags::mem_threadgroup);
          out[t] = exp(x[t]) + log(x[t]) + sin(x[t]);  // Makes vectors well worth while.
          atomic_fetch_add_explicit(bins + t / 32, 1, memory_order_relaxed);
          threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);
          out[t] = atomic_load_explicit(bins + t / 32, memory_order_relaxed);
        }""").k
    arguments = np.ones(128, np.float32), nm.ThreadgroupMemory(128)
    found = output_of(kernel, 128, *arguments, dtype=np.float32, groups=1, group_size=128)
    assert found == [32] * 128


def test_loops_that_touch_no_memory_give_each_thread_its_own_answer(real_device):
    kernel = library("""
        kernel void k(device int* out, const device uint* in, uint i [[thread_position_in_grid]]) {
          if (i % 7 == 0) return;
          uint n = in[i];
          int steps = 0;
          bool flipped = false;
          while (n != 1) {
            flipped = !flipped;
            if (n % 2 == 0) { n /= 2; continue; }
            if (++steps == int(i)) break;
            n = 3 * n + 1;
          }
          float x = 0;
          if (i % 3) for (uint j = 0; j < in[i] && x < 90; ++j) x = max(fma(x, 1.0f, j), 2.0f);
          out[i] = 2 * (1000 * steps + int(x)) + flipped;
        }""").k

    def expected(i, start):
        n, steps, flipped, x = start, 0, False, 0
        while n != 1:
            flipped = not flipped
            steps += n % 2
            if n % 2 and steps == i:
                break
            n = 3 * n + 1 if n % 2 else n // 2
        for j in range(start if i % 3 else 0):
            x = max(x + j, 2) if x < 90 else x
        return 2 * (1000 * steps + x) + flipped if i % 7 else 0

    starts = np.random.default_rng(0).integers(1, 40, 150, np.uint32)
    found = output_of(kernel, 150, starts, threads=150, group_size=70)
    assert found == [expected(i, start) for i, start in enumerate(starts.tolist())]


@pytest.mark.filterwarnings("ignore::numetal.KernelWarning")
@pytest.mark.portable
def test_a_barrier_in_a_recursive_function_is_refused_by_name():
    source = """
        void down(int n) {
          if (n) { down(n - 1); threadgroup_barrier(mem_flags::mem_none); }
        }
        kernel void k(device int* n) { down(*n); }"""
    with nm.device("cpu"), pytest.raises(nm.CompileError, match="recursive function"):
        output_of(library(source).k, 1)

"""Constructs that public Metal projects rely on, each reduced to a few lines."""

import pytest

import numetal as nm
from compiler.support import library, output_of

SOURCE = """
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define STEPS 4
kernel void computed_unrolling(device int* out) {
#pragma unroll (LESSER(STEPS, 8))
  for (int i = 0; i < 2; ++i) out[i] = i + 1;
  _Pragma("clang loop unroll_count(STEPS)") for (int i = 2; i < 4; ++i) out[i] = -i;
}

kernel void coherence(volatile coherent(device) device int* out) {
  device coherent volatile int* second = out + 1;
  int coherent = 5;
  *second = coherent;
}

constant int kSteps[2][2] = {{1, 2}, {3, 4}};
int corner(constant const int steps[2][2], device int out[]) { return out[1] = steps[1][1]; }
kernel void array_parameters(device int* out) { out[0] = corner(kSteps, out) + 1; }

template <typename T> struct Pair {
  operator vec<T, 2>() const thread { return vec<T, 2>(a, b); }
  operator vec<T, 2>() const device { return vec<T, 2>(b, a); }
  T a, b;
};
kernel void conversions(device int* out) {
  out[0] = 1;
  int2 swapped = *(device Pair<int>*)out;
  out[0] = swapped.x;
  out[1] = swapped.y;
}

kernel void guarded_constant(device int* out, uint i [[thread_position_in_grid]]) {
  if (out[i] == 0) out[i] = 3;
}

template <typename T> struct Tally {
  constexpr Tally<T>() = default;
  constexpr Tally<T>() threadgroup = default;
  T count, sum;
};
kernel void aggregates(device int* out) {
  Tally<int> tally = {2, 7};
  out[0] = tally.sum;
  out[1] = __is_valid_simdgroup_type<float2>::value;
  out[2] = __is_valid_simdgroup_type<Tally<int>>::value;
}

kernel void filter(device int* out) { out[0] = 6; }

template <typename T> struct Limits { static constant constexpr T max = numeric_limits<T>::max(); };
struct Wrapped { int value; };
Wrapped max(Wrapped a, Wrapped b) { return {metal::max(a.value, b.value)}; }
constant int kLargest = numeric_limits<short>::max();
kernel void own_overloads(device int* out) { out[0] = Limits<uchar>::max + kLargest; }
"""

EXPECTED = {
    "computed_unrolling": [1, 2, -2, -3],
    "coherence": [0, 5],
    "array_parameters": [5, 4],
    "conversions": [0, 1],
    "guarded_constant": [3],
    "aggregates": [7, 1, 0],
    "filter": [6],
    "own_overloads": [255 + 32767],
}


@pytest.mark.portable
def test_each_compiles_and_gives_its_values():
    lib = library(SOURCE)
    assert {name: output_of(lib[name], len(EXPECTED[name])) for name in lib} == EXPECTED


def test_a_barrier_is_found_through_its_flags():
    lib = nm.Library("""#include <metal_stdlib>
    kernel void k(device int* out) {
      threadgroup_barrier(metal::mem_flags::mem_device | metal::mem_flags::mem_threadgroup);
      *out = 1;
    }""")
    assert output_of(lib.k, 1) == [1]


def test_a_function_constant_may_be_constexpr():
    lib = library("""static constant constexpr const int radix [[function_constant(0)]];
    kernel void k(device int* out) { *out = radix; }""")
    assert output_of(lib.k.specialize(radix=8), 1) == [8]

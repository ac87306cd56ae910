"""Constructs that public Metal projects rely on, each reduced to a few lines."""

import numpy as np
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


# One kernel, with a few outputs for each construct, since each kernel costs a build.
LOOSE_SOURCE = """
class Counter {
  thread float state;

 public:
  thread Counter(float seed);
  thread float next() { return state += 1; }
};
thread Counter::Counter(float seed) { state = seed; }

struct Cell {
  thread Cell& operator=(const thread Cell&) thread = default;
  threadgroup Cell& operator=(const thread Cell&) threadgroup = default;
  float value;
};
struct Inner { float a, b; };
struct Outer { Inner inner; float c; };
float weigh(float3 v, float2 w = 0) { return dot(v, float3(1, 10, 100)) + w.y; }
int letter(constant char* word, int i) { return word[i]; }
constant char* constant kWords[] = {"one", "two"};
constant int3 kFirst = int3(int4(4, 5, 6, 7));
constant int kScale [[function_constant(0)]];

kernel void k(device float* out, const device float4* in) {
  *out++ = Counter(in->x).next();
  for (int step : {-1, 0, 1}) *out++ = step;
  for (auto corner : {in->xy, in->zw}) *out++ = corner.y;

  float4x4 zero = {0};
  float4 padded = {in->xy, 9};
  *out++ = zero[0][0] + zero[3][3];
  *out++ = padded.z + padded.w;
  *out++ = weigh({1, 2}, {3, 4000});
  *out++ = cross({0, 0, 2}, in->xyz).y + max({0, 5}, in->xy).y;

  *out++ = float3(*in).z + kFirst.z;
  *out++ = float4(in->xy, 0.0f).y + uint4(7u, uint2(0)).x;
  simd_float3 alias = in->zyx;
  *out++ = simd::length_squared(alias.xy);

  const constant char* word = "abc";
  *out++ = word[int(in->x)] + letter("xyz", 2) + kWords[1][int(in->y)];
  threadgroup float3 shared(6);
  threadgroup Cell cell;
  cell = Cell{in->y};
  *out++ = shared.z + cell.value;
  volatile const device float4* changing = in;
  padded = *changing;
  *out++ = padded.w;

  float scale = (is_function_constant_defined(kScale) ? kScale : 3);
  float ray_data = 2, object_data = ray_data * scale;
  *out++ = object_data;
  Outer outer{.inner.b = 8, .c = 2};
  *out++ = outer.inner.a + outer.inner.b;
}"""


def test_what_apples_compiler_lets_pass(portable_device):
    text = ord("b") + ord("z") + ord("o")
    expected = [2, -1, 0, 1, 2, 4, 0, 9, 4021, 7, 9, 9, 13, text, 8, 4, 6, 8]
    kernel, values = library(LOOSE_SOURCE).k, np.float32([[1, 2, 3, 4]])
    assert output_of(kernel, len(expected), values, dtype=np.float32) == expected


SHARED_HEADER = """
#ifndef SharedTypes_h
#define SharedTypes_h

#ifdef __METAL_VERSION__
#define NS_ENUM(_type, _name) enum _name : _type _name; enum _name : _type
typedef metal::int32_t Backing;
#define NSInteger metal::int32_t
#else
#import <Foundation/Foundation.h>
typedef NSInteger Backing;
#endif

#include <simd/simd.h>

typedef NS_ENUM(Backing, Slot) { SlotResults = 0, SlotCamera = 2 };
typedef NS_ENUM(NSInteger, Field) { FieldPlace = 0, FieldPicture = 1, };
typedef struct { matrix_float4x4 view; vector_float3 eye; } Camera;

#endif
"""
SHADERS = """
#include <metal_stdlib>
#include <simd/simd.h>
#import "SharedTypes.h"
using namespace metal;

typedef struct { float3 place [[attribute(FieldPlace)]]; } Corner;
typedef struct { float4 place [[position]]; float2 uv; } Varying;

vertex Varying project(Corner in [[stage_in]], constant Camera & camera [[ buffer(SlotCamera) ]]) {
  return {camera.view * float4(in.place, 1.0), in.place.xy};
}
fragment float4 paint(Varying in [[stage_in]], texture2d<half> picture [[texture(FieldPicture)]]) {
  constexpr sampler smooth(mip_filter::linear, mag_filter::linear, min_filter::linear);
  sampler plain(filter::nearest);
  return float4(picture.sample(smooth, in.uv) + picture.sample(plain, in.uv));
}
kernel void k(device int* out [[buffer(SlotResults)]], constant Camera& c [[buffer(SlotCamera)]]) {
  Slot slot = SlotCamera;
  *out = slot + sizeof(Slot) + c.eye.y;
}
"""


@pytest.mark.portable
def test_the_idioms_of_xcodes_template(tmp_path):
    (tmp_path / "SharedTypes.h").write_text(SHARED_HEADER)
    kernel = nm.Library(SHADERS, include_dirs=tmp_path).k
    camera = np.zeros(1, kernel.dtype("c"))
    camera["eye"] = 10, 20, 30
    assert [parameter.index for parameter in kernel.parameters] == [0, 2]
    assert output_of(kernel, 1, camera) == [26]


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


@pytest.mark.portable
def test_the_words_of_other_address_spaces_may_name_types():
    kernel = library("""
    struct ray_data { int a; };
    typedef struct { int a; } object_data;
    struct Scene { static object_data make(); };
    object_data Scene::make() { return {2}; }
    object_data operator*(object_data left, int right) { return {left.a * right}; }
    int first(ray_data const device* rays) { return rays->a; }
    kernel void k(device int* out, ray_data const device* rays) {
      *out = first(rays) + (Scene::make() * 3).a;
    }""").k
    assert output_of(kernel, 1, np.array([10], np.int32).view([("a", np.int32)])) == [16]


@pytest.mark.portable
def test_a_defaulted_assignment_stays_beside_a_written_one():
    kernel = library("""
    struct Cell {
      thread Cell& operator=(const thread Cell&) thread = default;
      void operator=(const thread Cell& other) device { value = other.value + 100; }
      int value;
    };
    kernel void k(device int* out) {
      Cell a{1}, b{2};
      a = b;
      out[0] = a.value;
      *(device Cell*)(out + 1) = b;
    }""").k
    assert output_of(kernel, 2) == [2, 102]


@pytest.mark.parametrize(
    "start", ["const\nkernel void", "kernel void const", "[[kernel]] const void"]
)
def test_a_kernels_void_may_be_const(start):
    assert output_of(library(f"{start} k(device int* const out) {{ *out = 4; }}").k, 1) == [4]


@pytest.mark.portable
@pytest.mark.parametrize(
    "declared",
    [
        "enum Kind { a, b, ray_data };",
        "decltype(1) ray_data = 2;",
        "struct P { int a, b; }; auto [a, ray_data] = P{1, 2};",
    ],
)
def test_a_value_with_an_address_spaces_name_is_kept(declared):
    body = f"{declared} out[0] = ray_data + 1; out[1] = ray_data * 3; out[2] = 7 > ray_data * 4;"
    assert output_of(library(f"kernel void k(device int* out) {{ {body} }}").k, 3) == [3, 6, 0]


@pytest.mark.portable
def test_a_member_with_that_name_leaves_the_address_space_usable():
    kernel = library("""
    struct Work { int object_data; };
    [[object]] void choose(object_data Work& work [[payload]]) { work.object_data = 1; }
    kernel void k(device int* out) { *out = Work{4}.object_data + 1; }""").k
    assert output_of(kernel, 1) == [5]


@pytest.mark.portable
@pytest.mark.parametrize(
    ("declared", "value"),
    [
        ("struct alignas(16) ray_data { enum { n = 4 }; };", "ray_data::n"),
        ("struct alignas(16) ray_data { int f() thread { return 4; } };", "ray_data().f()"),
        ("typedef struct { enum { n = 4 }; } ray_data __attribute__((unused));", "ray_data::n"),
        ("namespace a::ray_data { constant int n = 4; } using namespace a;", "ray_data::n"),
        ("constant int ray_data alignas(16) = 4;", "ray_data"),
        ("constant int __attribute__((unused)) ray_data = 1;", "2 * ray_data * 2"),
        ("constant int ray_data = 6;", "(ray_data not_eq n) + (ray_data xor 5)"),
    ],
)
def test_that_name_is_kept_beside_attributes_scopes_and_word_operators(declared, value):
    source = f"constant int n = 8; {declared} kernel void k(device int* out) {{ *out = {value}; }}"
    assert output_of(library(source).k, 1) == [4]

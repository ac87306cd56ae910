"""The parts of MSL that are not C++."""

import numpy as np
import pytest

import numetal as nm
from compiler.support import library, output_of

# What newer versions of MSL allow draws warnings, which other tests are about.
lenient = pytest.mark.filterwarnings("ignore::numetal.KernelWarning")

TEMPLATES = """
template <typename T, int N>
[[kernel, max_total_threads_per_threadgroup(N * 32)]] void fill(
    device T* out [[buffer(N)]], uint i [[thread_position_in_grid]]) { out[i] = N; }

#define INSTANTIATE(T, N) \\
  template [[host_name("fill_" #T "_" #N)]] [[kernel]] decltype(fill<T, N>) fill<T, N>;
INSTANTIATE(int, 2) INSTANTIATE(short, 3)

typedef decltype(fill<int, 1>) fill_t;
template [[host_name("by_typedef")]] kernel fill_t fill<int, 4>;
template [[host_name("spelled out")]] kernel void fill<int, 5>(device int*, uint);

template <typename T> kernel void deduced(device T* out) { *out = sizeof(T); }
template [[host_name("deduced_int")]] kernel void deduced(device int*);
template <> [[host_name("special")]] kernel void deduced<uint>(device uint* out) { *out = 77; }

int twice(int x) { return 2 * x; }
kernel void twice(device int* out);
kernel void twice(device int* out) { *out = twice(4); }

namespace outer { namespace inner {
[[kernel]] void nested(device int* out) { *out = 9; }
} }
"""


def test_kernels_come_from_templates_macros_and_namespaces(portable_device):
    lib = library(TEMPLATES)
    expected = {
        "fill_int_2": 2,
        "fill_short_3": 3,
        "by_typedef": 4,
        "spelled out": 5,
        "deduced_int": 4,
        "special": 77,
        "twice": 8,
        "outer::inner::nested": 9,
    }
    found = {name: output_of(lib[name], 1, dtype=lib[name].dtype("out"))[0] for name in lib}
    assert found == expected


def test_attributes_may_depend_on_template_arguments(portable_device):
    kernel = library(TEMPLATES).fill_short_3
    assert (kernel.parameters[0].index, kernel.max_group_size) == (3, 96)


def test_parameters_without_an_index_take_the_first_free_one():
    kernel = library("""
        enum Slot { kSecond = 1 };
        kernel void k(device int* a, constant int& b [[buffer(kSecond)]], const device int* c,
                      texture2d<float> t, threadgroup int* s, sampler m,
                      texture2d<float> u [[texture(0)]]) { *a = b; }
    """).k
    assert {p.name: (p.kind, p.index, p.writable) for p in kernel.parameters} == {
        "a": ("buffer", 0, True),
        "b": ("buffer", 1, False),
        "c": ("buffer", 2, False),
        "s": ("threadgroup", 0, True),
        "u": ("texture", 0, False),
        "t": ("texture", 1, False),
        "m": ("sampler", 0, False),
    }


def test_an_array_of_textures_is_bound_one_by_one(real_device):
    kernel = library("""
        kernel void k(device int* out, array<texture2d<int>, 2> pair [[texture(3)]]) {
          for (int i = 0; i < 2; ++i) out[i] = pair[i].read(uint2(0)).x;
        }""").k
    pair = [nm.Texture.from_array(np.full((1, 1), v, np.int32), "r32sint") for v in (5, 6)]
    assert [p.index for p in kernel.parameters[1:]] == [3, 4]
    assert output_of(kernel, 2, *pair) == [5, 6]


def test_a_struct_by_value_holds_resources_and_inputs(portable_device):
    kernel = library("""
        struct Where { uint i [[thread_position_in_grid]]; uint n [[threads_per_grid]]; };
        struct Data { constant int& scale [[buffer(2)]]; device int* out [[buffer(1)]]; };
        kernel void k(Data data, Where at) { data.out[at.i] = data.scale * at.i + at.n; }
    """).k
    assert [(p.name, p.index) for p in kernel.parameters] == [("out", 1), ("scale", 2)]
    assert output_of(kernel, 3, 10, threads=3) == [3, 13, 23]


def test_layouts_are_read_back():
    kernel = library("""
        enum class Mode : ushort { a, b };
        typedef struct { char c; float3 v; packed_half3 p; } Inner;
        template <int N> struct Whole {
          static constexpr constant int kIgnored = 1;
          bool flag; Inner inner[N]; Mode mode; float2x3 m; array<short, 3> a; int grid[2][3];
          alignas(32) atomic_uint counter;
          int method() const { return 0; }
        };
        kernel void k(device Whole<2>* w) { w->flag = true; }
    """).k
    whole = kernel.dtype("w")
    offsets = {name: whole.fields[name][1] for name in whole.names}
    assert offsets == dict(flag=0, inner=16, mode=112, m=128, a=160, grid=168, counter=192)
    assert (whole.itemsize, whole["mode"], whole["grid"].shape) == (224, np.uint16, (2, 3))
    assert [field[1] for field in whole["inner"].base.fields.values()] == [0, 16, 32]


def test_overloads_and_methods_follow_the_address_space(real_device):
    kernel = library("""
        int where(thread const int&) { return 1; }
        int where(device const int&) { return 2; }
        int where(constant int&) { return 3; }
        int where(threadgroup const int&) { return 4; }
        struct Cell {
          int value;
          Cell() thread = default;
          Cell() threadgroup = default;
          int own() const thread { return 10; }
          int own() const device { return 10 * where(value); }
          int own() constant { return 10 * where(this->value); }
          int own() const threadgroup;
          int next() const device { return own() + 1; }
          device int& operator[](int value) device { return (&this->value)[value]; }
          operator float() const device { return value + 0.5; }
        };
        int Cell::own() const threadgroup { return 10 * where(value); }
        struct Plain { int value; int get() const { return value; } };
        kernel void k(device int* out, device Cell* far, constant Cell& fixed, constant Plain& p) {
          threadgroup Cell near;
          Cell mine;
          Plain copy = p;
          (*far)[0] = 7;
          const int found[] = {mine.own(), far->own(), fixed.own(), near.own(), far->next(),
                               int(2 * float(*far)), copy.get()};
          for (int i = 0; i < 7; ++i) out[i] = found[i];
        }""").k
    far = nm.zeros(1, kernel.dtype("far"))
    assert output_of(kernel, 7, far, {"value": 0}, {"value": 5}) == [10, 20, 30, 40, 21, 15, 5]


@lenient
def test_threadgroup_variables_in_every_form(portable_device):
    kernel = library("""
        struct Counted { int n; Counted() : n(-1) {} };
        template <int N> kernel void k(device int* out, uint t [[thread_index_in_threadgroup]]) {
          threadgroup int a[N], b, *alias = a, grid[2][N];
          alignas(16) threadgroup vec<int, 2> pair;
          threadgroup volatile int flag;
          threadgroup Counted counted;
          threadgroup int start = 5;
          threadgroup int* threadgroup pointer;
          if (t == 1) {
            a[1] = 1; b = 2; grid[1][2] = 3; pair.y = 4; flag = 6; counted.n = 7; pointer = &b;
          }
          {
            threadgroup int a[N];
            a[t] = 8;
            threadgroup_barrier(mem_flags::mem_threadgroup);
            if (t == 0) out[8] = a[1];
          }
          if (t != 0) return;
          const int found[] = {alias[1], b, grid[1][2], pair.y, start, flag, counted.n, *pointer};
          for (int i = 0; i < 8; ++i) out[i] = found[i];
        }
        template [[host_name("k4")]] kernel void k<4>(device int*, uint);
    """).k4
    assert output_of(kernel, 9, groups=1, group_size=2) == [1, 2, 3, 4, 5, 6, 7, 2, 8]


CONSTANTS = """
constant bool biased [[function_constant(0)]];
namespace tuning { constant short3 steps [[function_constant(1 + 1)]]; }
static constant half scale [[function_constant(7)]];
constant int unrelated [[function_constant(9)]];
constant bool plain = !biased;
constant float factor = is_function_constant_defined(scale) ? scale : 1.0;
kernel void k(device int* out, constant int& bias [[buffer(1), function_constant(biased)]],
              constant int& other [[buffer(1), function_constant(plain)]]) {
  *out = factor * tuning::steps.z + (biased ? bias : -other);
}
"""


@pytest.mark.portable
def test_a_kernel_lists_the_function_constants_that_it_uses():
    found = [(c.name, c.index, c.required) for c in library(CONSTANTS).k.constants]
    assert found == [("biased", 0, True), ("tuning::steps", 2, True), ("scale", 7, False)]


@pytest.mark.parametrize(
    ("values", "parameter", "expected"),
    [({"biased": True, "scale": 2.5}, "bias", 90), ({"biased": False}, "other", -104)],
)
def test_function_constants_gate_parameters(portable_device, values, parameter, expected):
    kernel = library(CONSTANTS).k.specialize(**values, **{"tuning::steps": (1, 2, -4)})
    assert [p.name for p in kernel.parameters] == ["out", parameter]
    assert output_of(kernel, 1, 100) == [expected]


def test_other_stages_and_odd_spellings_are_accepted(portable_device):
    lib = library("""
        struct Varying { float4 position [[position]]; half4 tint [[user(tint), flat]]; };
        vertex Varying move(uint id [[vertex_id]], constant float4* at [[buffer(0)]]) {
          return {at[id], half4(1.0h)};
        }
        [[fragment]] half4 shade(Varying in [[stage_in]]) { return in.tint; }
        constant int kCount = 2;
        constant float table[kCount] = {0.5, 1.5};
        int pick(float) { return 1; }
        int pick(half) { return 2; }
        /* kernel void commented() {} */ // threadgroup "
        kernel void k(device int out[]) {
          const int requires = 3, concept = 1'0;
          out[0] = pick(0.5) + 10 * pick(0.5H) + requires * concept * 10;
          out[1] = 2 * table[1] + '}' + sizeof(1.0);
        }""")
    assert list(lib) == ["k"]
    assert output_of(lib.k, 2) == [321, 3 + ord("}") + 4]


def test_a_macro_of_the_library_can_be_undefined():
    lib = library("""
        #undef M_PI_F
        constant int M_PI_F = 3;
        kernel void k(device int* out) { *out = M_PI_F; }""")
    assert output_of(lib.k, 1) == [3]


@lenient
@pytest.mark.portable
def test_recursion_works_on_the_cpu():
    kernel = library("""
        int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
        kernel void k(device int* out, constant int& n) { *out = fibonacci(n); }""").k
    assert output_of(kernel, 1, 20) == [6765]

"""Braced lists that C++ would refuse or misread, since vectors are classes here."""

import numpy as np
import pytest

from compiler.support import library, output_of

SOURCE = """
struct Pair { float a, b; };
struct Scale {
  float of(Pair p, vec<float, 3> v) const device { return by * (p.b + v.y + v.z); }
  float by;
};
struct Member { Member(float2 v) : round(v, 5), curly{v, 6} {} float4 round, curly; };
float mixed(float3 v, Pair p, float4 w) { return v.y + v.z + p.b + w.y + w.w; }
float corner(float3 v, float2x2 m) { return v.y + m[1][1]; }
float4 returned(float2 v) { return {v, 8}; }
float sum(float4 v) { return dot(v, float4(1)); }
template <class V> float last(V v) { return float4(v, 7).w; }

kernel void k(device float* out, const device float4* in) {
  float4 direct{in->xy, 9}, copied = {in->xy, 9}, round(in->xy, 9);
  *out++ = direct.w + copied.w + float4{in->xy, 9}.w + Member(0).curly.w;
  *out++ = direct.z + copied.z + round.w + Member(0).round.w;
  *out++ = last(in->xy) + last(in->xyz);
  copied = {7, in->xy};
  *out++ = sum(copied) + sum(returned(in->xy)) + sum({in->xy, 100});

  *out++ = max({0.5h, 2049}, in->xy).y;
  *out++ = min({1u, -1}, in->xy).y;
  *out++ = dot({1, 2}, in->xyz);

  *out++ = mixed({1, 2}, {3, 40}, {5, 600});
  *out++ = corner({1, 2}, {3, 4, 5, 60});
  *out++ = ((const device Scale*)in)->of({1, 2}, {3, 40});
}"""


def test_each_list_gives_its_values(portable_device):
    expected = [0, 32, 14, 124, 2049, -1, 5, 642, 62, 42]
    kernel, values = library(SOURCE).k, np.float32([[1, 2, 3, 4]])
    assert output_of(kernel, len(expected), values, dtype=np.float32) == expected


def test_an_unbound_texture_takes_braced_coordinates(portable_device):
    kernel = library("""
    kernel void k(device int* out, texturecube<float, access::write> cube, depth2d<float> depth) {
      cube.write(float4(1), {1, 2}, 0);
      *out = 5 + depth.read({1, 2}) + depth.sample(sampler(), {0.5f, 0.5f});
    }""").k
    out = np.zeros(1, np.int32)
    kernel(out, cube=None, depth=None, threads=1).wait()
    assert out[0] == 5


def test_default_arguments_may_compare(portable_device):
    kernel = library("""
    float g(vec<float, 2> a, bool b = 1 > 0, bool c = 1 < 2, bool d = 2 > 1, float3 v = {1, 2, 3}) {
      return v.y + v.z;
    }
    kernel void k(device int* out) { *out = g(0, true, true, true, {1, 7}); }""").k
    assert output_of(kernel, 1) == [7]


@pytest.mark.parametrize(
    "first",
    [
        "conditional_t<N == 2, float, int> a,",
        "enable_if_t<N != 1 && N >= 1 && N <= 4, float> a,",
        "enable_if_t<1 << N == 4, float> a,",
        "float a, // 1) The offset, in metres.\n",
        "float a /* x, or y */,",
    ],
)
def test_earlier_parameters_may_hold_operators_and_comments(portable_device, first):
    kernel = library(f"""
    template <int N> float g({first} float3 v) {{ return a + v.y + v.z; }}
    kernel void k(device int* out) {{ *out = g<2>(1, {{1, 7}}); }}""").k
    assert output_of(kernel, 1) == [8]

"""Inputs and bindings that are declared at program scope, as MSL 3.1 and 3.2 allow."""

import contextlib

import numpy as np
import pytest

import numetal as nm
from compiler.support import library, output_of

pytestmark = pytest.mark.portable

SOURCE = """
uint gid [[thread_position_in_grid]];
namespace place {
static const ushort2 local [[thread_position_in_threadgroup]], size [[threads_per_threadgroup]];
}

int later();
int tens(int depth) { return depth ? tens(depth - 1) + tens(0) : 10 * gid; }
int one(int) { return 1; }
struct Place { Place(); int value; };
Place::Place() : value(place::local.x) {}
kernel void inputs(device int* out) {
  auto chosen = gid % 2 ? tens : one;
  out[gid] = chosen(gid % 3) + Place().value + later();
}
uint group [[threadgroup_position_in_grid]];
int later() { return 1000 * group; }

kernel void shadowed(device int* out, uint gid [[threads_per_grid]]) { out[::gid] = gid; }
kernel void unaffected(device int* out) { *out = 7; }

struct Scale { int factor; };
extern device int* constant results [[buffer(0)]];
device int* constant results [[buffer(0)]];
device int* constant same_results [[buffer(0)]];
constant Scale& scale [[buffer(2)]];
threadgroup int* constant shared [[threadgroup(0)]];
int mirrored(int value) {
  shared[place::local.x] = value * scale.factor;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  return shared[place::size.x - 1 - place::local.x];
}
kernel void buffers(const device int* values) {
  results[gid] = mirrored(values[gid]);
  same_results[gid] += simd_sum(1);
}

texture2d<float> constant image [[texture(0)]];
constant array<sampler, 2> samplers [[sampler(0)]];
kernel void textures() { results[gid] = image.sample(samplers[gid], float2(0.5)).x; }
"""


@pytest.fixture(params=["plain", "checked"])
def lib(request, portable_device):
    if request.param == "checked" and portable_device.id != "cpu":
        pytest.skip("one device is enough for the checker")
    with nm.check() if request.param == "checked" else contextlib.nullcontext():
        yield library(SOURCE)


def test_inputs_reach_every_function(lib):
    expected = [(10 * i * (i % 3 + 1) if i % 2 else 1) + i % 4 + i // 4 * 1000 for i in range(7)]
    assert output_of(lib.inputs, 7, threads=7, group_size=4) == expected
    assert output_of(lib.shadowed, 3, threads=3) == [3, 3, 3]
    assert output_of(lib.unaffected, 1) == [7]


def test_buffers_join_the_kernels_own(lib):
    names = [parameter.name for parameter in lib.buffers.parameters]
    assert names == ["results", "values", "scale", "shared"]
    arguments = np.arange(8, dtype=np.int32), {"factor": 10}, nm.ThreadgroupMemory(16)
    found = output_of(lib.buffers, 8, *arguments, threads=8, group_size=4)
    assert found == [34, 24, 14, 4, 74, 64, 54, 44]


def test_textures_and_samplers(lib):
    image = nm.Texture.from_array(np.array([[2, 6]], np.float32), "r32float")
    samplers = nm.Sampler(filter="nearest"), nm.Sampler(filter="linear")
    assert output_of(lib.textures, 2, image, *samplers, threads=2) == [6, 4]


def test_the_checker_sees_a_program_scope_buffer():
    with nm.device("cpu"), pytest.raises(nm.KernelFault, match="results"), nm.check():
        source = "device int* constant results [[buffer(0)]]; kernel void k() { results[4] = 1; }"
        output_of(library(source).k, 4)

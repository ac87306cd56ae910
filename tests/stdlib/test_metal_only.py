"""Code that only Metal can run compiles beside kernels, and fails only the kernel that needs it."""

import numpy as np
import pytest

import numetal as nm
from numetal._compiler import load_library
from numetal._compiler.types import Source
from stdlib.harness import HEADER

pytestmark = pytest.mark.portable

SOURCE = """
#include <CoreImage/CoreImage.h>
#include <MetalPerformanceShaders/MetalPerformanceShaders.h>
#include <SceneKit/scn_metal>
#include <SwiftUI/SwiftUI_Metal.h>
#include <metal_mesh>
using namespace raytracing;

struct Corner { float4 place [[position]]; };
struct Work {
  thread uint& start() thread { return first; }
  object_data uint& start() object_data { return first; }
  uint end() const object_data { return first + 1; }
  uint first;
};
[[object]] void choose(object_data Work& work [[payload]], mesh_grid_properties grid) {
  threadgroup uint count;
  work.start() = count + work.end();
  grid.set_threadgroups_per_grid(uint3(1));
}
[[mesh]] void emit(mesh<Corner, void, 3, 1, topology::triangle> out, Work object_data& work) {
  out.set_vertex(work.first, {float4(1)});
  out.set_index(0, 0);
  out.set_primitive_count(1);
}
struct Verdict { bool accept [[accept_intersection]]; float at [[distance]]; };
[[intersection(bounding_box)]] Verdict ball(float3 from [[origin]], ray_data float& t [[payload]]) {
  return {true, t = from.x};
}
extern "C" float4 tint(coreimage::sampler in, coreimage::destination out) {
  return coreimage::premultiply(in.sample(in.transform(out.coord())));
}
[[stitchable]] half4 ripple(float2 at, SwiftUI::Layer layer) { return layer.sample(at); }
struct Input { float4 place [[attribute(SCNVertexSemanticPosition)]]; };
vertex float4 place(Input in [[stage_in]], constant SCNSceneBuffer& frame) {
  return frame.viewProjectionTransform * in.place;
}

float trace(bool enabled, instance_acceleration_structure scene) {
  intersector<instancing, triangle_data> finder;
  return enabled ? finder.intersect(ray(0, 1), scene, 0xff).distance : 0;
}
kernel void traces(device float* out, instance_acceleration_structure scene [[buffer(1)]]) {
  *out = trace(true, scene);
}
struct Commands { command_buffer buffer [[id(0)]]; };
kernel void encodes(device Commands& commands) {
  render_command(commands.buffer, 0).draw_primitives(primitive_type::triangle, 0, 3, 1, 0);
}
kernel void calls(device float* out, visible_function_table<float(float)> table) {
  *out = table[0](1);
}
struct Tile { half4 colour [[color(0)]]; };
kernel void tiles(imageblock<Tile> block) { block.data(ushort2(0))->colour = 1; }
kernel void staged(Input in [[stage_in]], device float4* out) { *out = in.place; }
kernel void places(device ushort2* out, ushort2 at [[pixel_position_in_tile]]) { *out = at; }
kernel void derives(device float* out) { *out = dfdx(*out); }

kernel void plain(device float* out) {
  const ray line(float3(1, 2, 3), float3(0, 0, 1));
  out[0] = (line.origin + line.direction).z + trace(false, {});
  out[1] = sizeof(MPSRayOriginMaskDirectionMaxDistance);
  out[2] = sizeof(MPSIntersectionDistancePrimitiveIndexCoordinates);
  out[3] = sizeof(MTLAccelerationStructureInstanceDescriptor);
}
"""
REASONS = {
    "traces": "uses ray tracing, which numetal cannot run; launch it from your own Metal",
    "encodes": "encodes indirect commands",
    "calls": "calls through a function table",
    "tiles": "uses an imageblock",
    "staged": r"has a \[\[stage_in\]\] parameter",
    "places": "has an input of a render pass's tiles",
    "derives": "calls a function that is only for graphics",
}


@pytest.fixture(scope="module")
def library():
    return nm.Library(HEADER + SOURCE, device="cpu")


def test_the_other_kernels_run(library):
    out = np.zeros(4, np.float32)
    library.plain(out, threads=1).wait()
    assert out.tolist() == [4, 32, 16, 64]


@pytest.mark.parametrize("name", REASONS)
def test_the_error_names_the_kernel_and_the_feature(library, name):
    with pytest.raises(nm.CompileError, match=f"kernel '{name}' {REASONS[name]}") as caught:
        library[name].parameters  # noqa: B018
    assert f"void {name}(" in (HEADER + SOURCE).splitlines()[caught.value.line - 1]


def test_cuda_refuses_alike():
    with pytest.raises(nm.CompileError, match="kernel 'traces' uses ray tracing"):
        load_library(Source(HEADER + SOURCE), "sm_90").build("traces", {})

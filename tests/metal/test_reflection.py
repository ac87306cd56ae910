"""The signature made from Metal's reflection is the one that the portable front end reads."""

import pytest

import numetal as nm
from metal.support import HEADER
from numetal import _compiler
from numetal._compiler.source.includes import make_source

METAL_DEVICES = [device for device in nm.devices() if device.id.startswith("metal")]
pytestmark = pytest.mark.skipif(not _compiler.available(), reason="needs the portable extra")

STRUCTS = """
struct Mixed { bool flag; half3 h; float3 v; uchar tail; };
struct Packed { packed_float3 position; float mass; packed_half3 colour; ushort id; };
struct Offset { float first; packed_float4 second; char c; packed_uchar4 third; };
struct Nested { char c; Packed one; Mixed many[2]; packed_float3 points[3]; float grid[2][3]; };
struct Matrices { float2x2 a; float3x3 b; half4x3 c; float2x4 d; };
struct Leaf { device float* data; texture2d<half, access::write> image; };
struct Table {
  const device uint* pointers[2];
  texture3d<int> volumes[2];
  Leaf leaves[2];
  constant Leaf* next;
  sampler filter;
  float scale;
};
struct Node { device Node* next; int value; };
"""
PLAIN = """
kernel void numbers(device void* raw [[buffer(9)]], const device char* text, constant short2& s,
                    device float3* padded, device packed_float3* packed, device half4x2* matrices,
                    constant bool& flag, device long* wide) {}
kernel void structs(constant Mixed& a, device Packed* b, constant Offset& c, device Nested* d,
                    constant Matrices& e) {}
kernel void images(texture1d<uint> a, texture2d<float, access::read_write> b [[texture(7)]],
                   texture2d_array<half, access::read> c, texture3d<short, access::write> d,
                   texturecube<float> e, sampler f [[sampler(3)]]) {}
kernel void tables(constant Table& table, device Node* list) {}
"""
WRAPPED = """
struct Counters { atomic_uint total; array<float2, 3> pairs; atomic_int each[4]; };
struct Arrays { array<device float*, 2> pointers; array<texture2d<float>, 2> images; };
kernel void wrappers(device atomic_float* sum, device Counters* counters, constant Arrays& arrays,
                     constant array<int, 5>& five) {}
kernel void slot_arrays(array<texture2d<float>, 3> images [[texture(1)]],
                        array<sampler, 2> filters) {}
"""
SHARED = ("name", "kind", "index", "access", "offset", "size", "alignment", "length")
DETAILS = {"numeric": ("scalar", "rows", "columns"), "texture": ("scalar", "texture_kind")}


def essentials(node):
    """Drops what only one side tells, such as address spaces and the defaults of unused fields."""
    if "type" in node:
        return {key: node[key] for key in SHARED if key in node} | {
            "type": essentials(node["type"])
        }
    kind = node["kind"]
    kept = {key: node[key] for key in ("kind", "size", "alignment", *DETAILS.get(kind, ()))}
    if kind in ("pointer", "texture"):
        kept["access"] = node["access"]
    if kind in ("pointer", "array"):
        kept["element"] = essentials(node["element"])
    if kind == "structure":
        kept["members"] = [essentials(member) for member in node["members"]]
    return kept


def signatures(text, kernel):
    if not METAL_DEVICES:
        pytest.skip("no Metal device")
    source = make_source(HEADER + text, None, None, (), False)
    library = METAL_DEVICES[0]._native.new_library(source.text, {}, False)
    image = _compiler.load_library(source, "host").build(kernel, {})
    return library.new_pipeline(kernel, []).signature, image["signature"]


@pytest.mark.parametrize(
    ("text", "kernel"),
    [
        *(
            pytest.param(STRUCTS + PLAIN, k, id=k)
            for k in ("numbers", "structs", "images", "tables")
        ),
        *(pytest.param(WRAPPED, k, id=k) for k in ("wrappers", "slot_arrays")),
    ],
)
def test_both_signatures_agree(text, kernel):
    reflected, read = signatures(text, kernel)
    assert [essentials(each) for each in reflected] == [essentials(each) for each in read]


def test_threadgroup_memory_has_only_a_size():
    reflected, _ = signatures("kernel void k(threadgroup float3* a, threadgroup void* b) {}", "k")
    assert [essentials(each["type"]) for each in reflected] == [
        {"kind": "opaque", "size": 16, "alignment": 16},
        {"kind": "opaque", "size": 0, "alignment": 1},
    ]

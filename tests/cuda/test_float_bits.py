"""A float's bits, widened or narrowed as an integer, are still its bits."""

import numpy as np
import pytest

import numetal as nm
from numetal._compiler.compiler import Compiler
from numetal._compiler.types import Source

SOURCE = """
#include <metal_stdlib>
using namespace metal;
kernel void bits(device const int* numbers, device ushort* low, device char* bytes,
                 device char2* pairs, device int* wide, uint i [[thread_position_in_grid]]) {
    const float x = float(numbers[i]) * 0.37f;
    const half h = half(numbers[i]);
    low[i] = ushort(as_type<uint>(x * 3.0f));
    bytes[i] = char(as_type<ushort>(h));
    pairs[i] = char2(char(as_type<int>(x)), char(as_type<short>(h)));
    wide[i] = int(as_type<short>(h * 2.0h));
}
kernel void reused(device const half* h, device const float* x, device float* floats,
                   device ushort* low, uint i [[thread_position_in_grid]]) {
    const float loaded = x[i];
    low[i] = ushort(as_type<uint>(loaded));
    floats[2 * i] = loaded * loaded;
    floats[2 * i + 1] = float(as_type<ushort>(h[i] * h[i]));
}
kernel void values(device const float* x, device short* whole, device long* wide) {
    *whole = short(int(*x));
    *wide = int(x[1]);
}
"""


def test_the_bits_arrive(portable_device):
    numbers = np.int32([0, 1, 3, 100, 1001])
    x, h = numbers.astype("f4") * np.float32(0.37), numbers.astype("f2")
    results = [np.zeros(5, "u2"), np.zeros(5, "i1"), np.zeros((5, 2), "i1"), np.zeros(5, "i4")]
    nm.Library(SOURCE).bits(numbers, *results, threads=5)
    low_bytes = [x.view("i4").astype("i1"), h.view("i2").astype("i1")]
    expected = [
        (x * 3).view("u4").astype("u2"),
        low_bytes[1],
        np.stack(low_bytes, 1),
        (h * 2).view("i2"),
    ]
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_array_equal(result, wanted)


def test_so_do_bits_that_are_loaded_or_made_a_float_again(portable_device):
    x = np.float32([0.37, 3.1, 1001.7])
    h, floats, low = x.astype("f2") / 8, np.zeros((3, 2), "f4"), np.zeros(3, "u2")
    nm.Library(SOURCE).reused(h, x, floats, low, threads=3)
    np.testing.assert_array_equal(low, x.view("u4").astype("u2"))
    np.testing.assert_array_equal(floats, np.stack([x * x, (h * h).view("u2")], 1))


@pytest.mark.parametrize(("name", "guarded"), [("bits", True), ("values", False)])
def test_only_the_bits_of_floats_get_an_instruction_more(name, guarded):
    ptx = Compiler(Source(SOURCE), "sm_90", builtin=False).build(name, {}, False)[1].decode()
    assert ("{ .reg .b32 r" in ptx) == guarded
    assert ("prmt.b32 bits" in ptx) == guarded

"""Faults that random kernels found, each in its smallest form."""

import re

import ml_dtypes
import numpy as np
import pytest

from compiler.support import HEADER, library
from numetal._compiler import toolchain
from numetal._compiler.compiler import Compiler
from numetal._compiler.ir.instructions import parse_blocks
from numetal._compiler.types import Source

pytestmark = pytest.mark.portable


def ptx_of(source):
    return Compiler(Source(HEADER + source), "sm_90", False).build("k", [], False)[1].decode()


def test_a_first_block_that_llvm_left_nameless_is_parsed():
    blocks = parse_blocks(
        "define i32 @f(i1 %c) {\n  br i1 %c, label %1, label %end\n\n1:\n  br label %end\n\n"
        "end:\n  %x = phi i32 [ 3, %0 ], [ 4, %1 ]\n  ret i32 %x\n}"
    )
    first, second, end = blocks.values()
    assert end.phis[0].incoming == [("3", first.label), ("4", second.label)]


BITS_TO_BFLOAT = """
kernel void k(device short* x, uint i [[thread_position_in_grid]]) {
  x[i] = as_type<short>(bfloat(as_type<short>(bfloat(x[i]))));
}"""


def test_the_bits_of_a_bfloat_convert_to_a_bfloat(portable_device):
    x = np.int16([0, 1, -300, 12345])
    expected = x.astype(ml_dtypes.bfloat16).view("i2").astype(ml_dtypes.bfloat16).view("i2")
    library(BITS_TO_BFLOAT).k(x, threads=4)
    np.testing.assert_array_equal(x, expected)


def test_that_conversion_gets_a_register_of_its_own_width():
    ptx = ptx_of(BITS_TO_BFLOAT)
    assert "prmt.b32 bits" in ptx and not re.search(r"cvt\.rn\.bf16\.s16\s+%\w+, bits;", ptx)


def test_no_name_is_another_with_an_ending_that_a_pass_might_add():
    blocks = parse_blocks(
        "define void @f() {\nstart:\n  br label %loop\n\nloop:\n"
        "  %iv = phi i32 [ 0, %start ], [ %iv.next, %loop.latch ]\n  br label %loop.latch\n\n"
        "loop.latch:\n  %iv.next = add i32 %iv, 1\n  br label %loop\n}"
    )
    start, loop, latch = blocks.values()
    counter, step = loop.instructions[0], latch.instructions[0]
    assert counter.incoming == [("0", start.label), (step.result, latch.label)]
    names = [*blocks, counter.result, step.result]
    assert not any(name.startswith(f"{other}.") for name in names for other in names)


BFLOAT_ARITHMETIC = """
kernel void k(const device bfloat* x, device bfloat* sums, device bfloat* products,
              device bfloat* fused, uint i [[thread_position_in_grid]]) {
  sums[i] = x[i] + 19.0bf;
  products[i] = bfloat(float(x[i]) * 3);
  fused[i] = x[i] * 2.0bf + 33.0bf;
}"""


def test_bfloat_ties_round_to_even_in_vectorised_code(portable_device):
    x = (8 + np.arange(1 << 14) // 3 % 128 / 16).astype(ml_dtypes.bfloat16)
    results = [np.zeros_like(x) for _ in range(3)]
    library(BFLOAT_ARITHMETIC).k(x, *results, threads=len(x))
    wide = x.astype("f4")
    for result, exact in zip(results, [wide + 19, wide * 3, wide * 2 + 33], strict=True):
        np.testing.assert_array_equal(result, exact.astype(x.dtype))


def test_llvm_is_left_no_bfloat_arithmetic_to_round_wrongly_on_arm64(monkeypatch):
    compile_ir, optimised = toolchain.compile_ir, []

    def also_as_text(ir, flags):
        optimised.append(compile_ir(ir, (*flags, "-S", "-emit-llvm")).decode())
        return compile_ir(ir, flags)

    monkeypatch.setattr(toolchain, "compile_ir", also_as_text)
    Compiler(Source(HEADER + BFLOAT_ARITHMETIC), "aarch64", False).build("k", [], False)
    assert re.search(r"fadd <\d+ x float>", optimised[-1])
    assert not re.search(r"(fadd|fmul|fmuladd).*bfloat", optimised[-1])


def test_a_saturated_sum_becomes_a_half_on_arm64_with_no_crash():
    source = """
    static_assert(addsat(char(100), char(100)) == 127 && subsat(ushort(1), ushort(2)) == 0, "");
    kernel void k(const device int* x, device half* sum, device bfloat* difference) {
      *sum = half(addsat(x[0], 26));
      *difference = bfloat(subsat(x[1], 26));
    }"""
    record, _, _ = Compiler(Source(HEADER + source), "aarch64", False).build("k", [], False)
    assert record["properties"]["compiler_crashes"] == 0


def test_a_condition_may_convert_what_a_cast_pointer_gives(portable_device):
    x = np.uint32([1, 2, 0, 0, 0, 0, 0, 0])
    library("""kernel void k(device uint* x) {
      if (bool(((device int*)x)[0])) x[2] = 7;
      switch (int(*(device int*)x)) { case 1: x[3] = 8; }
      while (uint(*(device int*)x)) x[0] = 0, x[4] = 9;
      if (int(declared) = ((device int*)x)[1]) x[5] = declared;
      for (int i = 3; int(*(device int*)(x + 1)) > x[6]; i++) x[6]++, x[7] += i;
      for (; metal::uint(*(device int*)x);) x[7] = 0;
      for (; int(declared) = ((device int*)x)[0];) x[7] = declared;
    }""").k(x, threads=1)
    assert x.tolist() == [0, 2, 7, 8, 9, 2, 2, 7]


# Only in a far larger kernel does NVIDIA's assembler fold this wrongly.
NEGATED_BOOL = """
kernel void k(device uint* n, device float* x, device half* h, device bfloat* b,
              uint i [[thread_position_in_grid]]) {
  const bool flag = n[i] > 5;
  x[i] = -float(flag), h[i] = -half(flag), b[i] = -bfloat(flag);
}"""


def test_false_negated_is_negative_zero(portable_device):
    results = [np.ones(4, dtype) for dtype in ("f4", "f2", ml_dtypes.bfloat16)]
    library(NEGATED_BOOL).k(np.uint32([0, 2, 3, 7]), *results, threads=4)
    for result in results:
        assert result.tobytes() == (-np.array([0, 0, 0, 1], result.dtype)).tobytes()


def test_nvidias_assembler_is_left_no_such_negation_to_fold():
    for source in (NEGATED_BOOL, NEGATED_BOOL.replace("bool flag = n[i] > 5", "uint flag = n[i]")):
        assert not re.search(r"neg\.b?f", ptx_of(source))
    assert "neg.f32" in ptx_of("kernel void k(device float* x) { *x = -*x; }")


def test_invalid_ir_from_llvm_itself_costs_only_speed(portable_device):
    source = """kernel void k(device half* x, device bool* any,
                              uint i [[thread_position_in_grid]]) {
      any[i] = bool(as_type<bfloat>(x[i] * x[i]));
    }"""
    # For AVX2, LLVM's output is read back.
    Compiler(Source(HEADER + source), "x86-64-v3", False).build("k", [], False)
    found = np.zeros(3, bool)
    library(source).k(np.float16([0, 2, -1]), found, threads=3)
    assert found.tolist() == [False, True, True]


def test_the_least_short_is_its_own_negative_and_magnitude(portable_device):
    source = """
        kernel void k(const device short* x, device int2* out, uint i [[thread_position_in_grid]]) {
          out[i] = int2(short(-x[i]), short(abs(x[i])));
        }"""
    x, out = np.int16([-32768, -5, 32767]), np.zeros((3, 2), np.int32)
    library(source).k(x, out, threads=3)
    assert out.tolist() == [[-32768, -32768], [5, 5], [-32767, 32767]]


def test_a_negative_char_is_large_as_a_uint(portable_device):
    source = """
        kernel void k(const device char4* x, device float4* out,
                      uint i [[thread_position_in_grid]]) {
          out[i] = float4(uint4(x[i]));
        }"""
    x, out = np.int8([[-1, -128, -9, -3], [1, 127, 9, 0]]), np.zeros((2, 4), np.float32)
    library(source).k(x, out, threads=2)
    np.testing.assert_array_equal(out, x.astype(np.uint32).astype(np.float32))

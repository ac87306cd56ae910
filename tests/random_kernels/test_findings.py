"""Faults that random kernels found, each in its smallest form."""

import re

import ml_dtypes
import numpy as np
import pytest

from frontend.support import HEADER, library
from numetal._types import Source
from numetal.portable.compiler import Compiler
from numetal.portable.instructions import parse_blocks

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

"""A result's bits depend on neither the loop that computes it nor the operations around it."""

import re
from pathlib import Path

import numpy as np
import pytest

import numetal as nm
from numetal import _compiler
from numetal._compiler import installation
from numetal._compiler.cpu import target as cpu
from numetal._compiler.source.includes import make_builtin_source
from numetal._runtime.library import KERNEL_FOLDER
from numetal._selftest.special_values import functions_of

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

TUNED_SIZE = 1 << 14  # From which contiguous arrays get a loop of their own.
# Functions for each kernel: few enough that LLVM still vectorises it.
TOGETHER = 16
# These round nothing.
EXACT = {"maximum", "minimum", "fmax", "fmin", "negative", "positive", "conjugate", "fabs"}
EXACT |= {"ceil", "floor", "trunc", "rint", "copysign", "nextafter", "heaviside", "fmod"}


def gives_floats(name):
    return not getattr(np, name).types[0].endswith("?")


def operand(dtype, seed):
    generator = np.random.default_rng(seed)
    parts = generator.normal(size=2 * TUNED_SIZE) * 10 ** generator.uniform(-2, 1, 2 * TUNED_SIZE)
    parts[::29] = generator.choice([0, -0.0, 1, 2, 1e30, np.inf, -np.inf, np.nan], len(parts[::29]))
    return parts.astype(np.finfo(dtype).dtype).view(dtype)[:TUNED_SIZE]


def assert_same_bits(actual, expected, name):
    """But for NaNs, and the subnormal numbers that a GPU may flush."""
    actual, expected = (np.array(x).view(x.real.dtype) for x in (actual, expected))
    tiny = np.finfo(np.float32).tiny
    counts = ~((abs(expected) > 0) & (abs(expected) < tiny) | np.isnan(expected))
    np.testing.assert_array_equal(actual[counts], expected[counts], name)
    np.testing.assert_array_equal(np.signbit(actual[counts]), np.signbit(expected[counts]), name)
    np.testing.assert_array_equal(np.isnan(actual), np.isnan(expected), name)


@pytest.mark.parametrize("dtype", [np.dtype(code) for code in "efdF"], ids=str)
def test_functions_in_short_strided_rows_between_a_product_and_a_sum(dtype):
    """Against the same functions over long contiguous arrays, with no neighbours."""
    names = [name for name in functions_of(dtype) if name not in EXACT and gives_floats(name)]
    x, y = operand(dtype, 0), operand(dtype, 1)
    scale = x.real.dtype.type(1.1)

    def short(array):
        return array.reshape(-1, 8)[:500, :6:2]

    def each(names, x, y):
        return [getattr(nm, name)(*(x, y)[: getattr(np, name).nin]) for name in names]

    for start in range(0, len(names), TOGETHER):
        some = tuple(names[start : start + TOGETHER])
        alone = nm.fuse(each)(some, nm.asarray(x) * scale, nm.asarray(y))
        between = nm.fuse(lambda some, x, y: [value - y for value in each(some, x * scale, y)])
        actual = between(some, short(nm.asarray(x)), short(nm.asarray(y)))
        for name, first, second in zip(some, actual, alone, strict=True):
            assert_same_bits(first, short(np.array(second) - y).copy(), name)


def test_a_function_of_a_short_array(real_device):
    values = nm.asarray(operand(np.float32, 0))
    for length in (1, 7, 37):
        assert_same_bits(nm.sin(values[:length]), nm.sin(values)[:length], f"of {length}")


def test_a_function_of_a_value_that_the_compiler_knows():
    flags = nm.asarray(np.arange(40) % 2 == 0)
    fused = nm.fuse(lambda flags: nm.exp(flags.astype(nm.float32)))
    assert_same_bits(fused(flags), nm.exp(nm.asarray(np.array(flags, np.float32))), "exp")


def test_a_sum_of_products_is_that_of_the_stored_products(real_device):
    x, y = np.random.default_rng(0).normal(size=(2, 50, 301)).astype(np.float32)
    fused = nm.fuse(lambda x, y: (x * y).sum(axis=1))
    assert_same_bits(fused(nm.asarray(x), nm.asarray(y)), nm.asarray(x * y).sum(axis=1), "sum")


def built(statement, target):
    text = f"""#include "elementwise/complex_math.metal"
        kernel void k(device const float* a, device float* x, uint i [[thread_position_in_grid]]) {{
          {statement};
        }}"""
    library = _compiler.load_library(make_builtin_source(text, KERNEL_FOLDER), target, builtin=True)
    return Path(library.build("k", {})["path"]).read_bytes()


@pytest.mark.portable
def test_ptx_forbids_its_assembler_to_fuse():
    ptx = built("x[i] = a[i] * x[i] + (float2(a[0], a[1]) * x[i] + a[2]).y", "sm_90")
    assert set(re.findall(rb"\b(?:add|mul|fma)[.\w]*\.f32", ptx)) == {b"add.rn.f32", b"mul.rn.f32"}


@pytest.mark.portable
@pytest.mark.parametrize(
    ("flags", "routine"),
    [
        (("--target=x86_64-linux-gnu", "-march=x86-64-v2"), b"_ZGVbN4v_asinf"),
        (("--target=aarch64-linux-gnu",), b"_ZGVnN4v_asinf"),
    ],
    ids=["SSE", "NEON"],
)
def test_other_processors_call_one_routine(monkeypatch, flags, routine):
    monkeypatch.setattr(installation, "host_flags", lambda: flags)
    monkeypatch.setattr(cpu.platform, "libc_ver", lambda: ("glibc", "2.41"))
    image = built("x[i] = asin(a[i])", "host")
    assert set(re.findall(rb"\0((?:_ZGV\w+)?asinf)\0", image)) == {routine}

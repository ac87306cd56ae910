"""Where Metal defines what C++ does not."""

import numpy as np
import pytest

import numetal as nm
from compiler.support import library, output_of
from machine import needs, on_metal

SOURCE = """
template <typename T>
kernel void integers(const device T* a, const device T* b, device T* out,
                     uint i [[thread_position_in_grid]]) {
  const int count = 33;
  const T x = a[i], y = b[i];
  const T results[] = {T(x << y), T(x >> y), T(x << (count + 0 * i)), T(x / y), T(x % y)};
  for (int k = 0; k < 5; ++k) out[5 * i + k] = results[k];
}
template <typename T>
kernel void convert(const device float* x, device T* out, uint i [[thread_position_in_grid]]) {
  out[i] = T(x[i]);
}
#define BOTH(name, T) \\
  template [[host_name("integers_" #name)]] kernel decltype(integers<T>) integers<T>; \\
  template [[host_name("convert_" #name)]] kernel decltype(convert<T>) convert<T>;
BOTH(int32, int) BOTH(uint32, uint) BOTH(int64, long) BOTH(uint8, uchar)
"""


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64"])
def test_shifts_wrap_and_division_never_traps(real_device, dtype):
    if dtype == "int64":
        needs("64-bit integers")
    limits = np.iinfo(dtype)
    edges = [0, 1, 5, 33, 70, limits.max] + [-1, limits.min] * (limits.min < 0)
    a, b = (grid.ravel() for grid in np.meshgrid(*[np.array(edges, dtype)] * 2))
    out = np.zeros((a.size, 5), dtype)
    library(SOURCE)[f"integers_{dtype}"](a, b, out, threads=a.size)

    count = b & np.array(limits.bits - 1, dtype)
    np.testing.assert_array_equal(out[:, :3].T, [a << count, a >> count, a << 33 % limits.bits])
    plain = (a >= 0) & (b > 0)
    defined = plain if on_metal() else b != 0
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal((out[:, 3] * b + out[:, 4])[defined], a[defined])
    np.testing.assert_array_equal(out[plain, 3], a[plain] // b[plain])


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint8"])
def test_floats_truncate_and_saturate_and_nan_is_zero(real_device, dtype):
    if dtype == "int64":
        needs("64-bit integers")
    edges = [np.nan, np.inf, -np.inf, 2.9, -2.9, -0.5, 255.5, 256, 1e30, -1e30]
    edges += [sign * 2.0**power for sign in (1, -1) for power in (31, 32, 63)]
    x = np.tile(np.array([*edges, 2**31 - 128, 2**32 - 256], np.float32), 4)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    if on_metal():  # It does not promise to saturate.
        x = x[[not (value <= low - 1 or value >= high + 1) for value in x.tolist()]]
    out = np.zeros(x.size, dtype)
    library(SOURCE)[f"convert_{dtype}"](x, out, threads=x.size)
    assert out.tolist() == [int(min(max(v, low), high)) for v in np.nan_to_num(x).tolist()]


@pytest.mark.filterwarnings("ignore::numetal.KernelWarning")
def test_constants_are_shifted_and_divided_as_variables_are(portable_device):
    kernel = library("""
        constant uint bits [[function_constant(0)]];
        template <int N> uint mask() { return (1u << N) - 1; }
        kernel void k(device int* out) {
          const int local = 3 << 33;
          out[0] = local;
          out[1] = mask<34>();
          out[2] = 64 >> bits;
          out[3] = 7 / (bits - 35) > 0 ? 5 : 6;
        }""").k
    found = output_of(kernel.specialize(bits=35), 4)
    assert found[:3] == [6, 3, 8] and found[3] in (5, 6)


@pytest.mark.portable
def test_a_misaligned_vector_does_not_kill_the_process():
    x = np.arange(12, dtype=np.float32)
    with nm.device("cpu"):
        source = "kernel void k(device float* x) { *(device float4*)(x + int(x[1])) *= 2; }"
        library(source).k(x, threads=1)
    assert x[:6].tolist() == [0, 2, 4, 6, 8, 5]


def test_guarded_stores_touch_only_their_own_elements(real_device):
    kernel = library("""
        kernel void k(device float* out, const device float* x, constant uint& n,
                      uint i [[thread_position_in_grid]]) {
          if (i < n && x[i] > 0) out[i] = x[i];
        }""").k
    x = np.repeat(np.random.default_rng(0).normal(size=400).astype(np.float32), 13)
    out = np.full_like(x, -1)
    kernel(out, x, 5003, threads=x.size)
    np.testing.assert_array_equal(out, np.where((x > 0) & (np.arange(x.size) < 5003), x, -1))


def test_the_contract_pragma_keeps_a_product_rounded(real_device):
    kernel = library("""
        #pragma METAL fp contract(off)
        kernel void k(device float* x) { x[0] = x[0] * x[0] - x[1]; }""").k
    factor = np.float32(1 + 2**-12)
    x = np.array([factor, factor * factor])
    kernel(x, threads=1)
    assert x[0] == 0


def test_the_contract_pragma_holds_with_fast_maths(portable_device):
    source = """
        #pragma METAL fp contract(off)
        kernel void k(device float2* x) { x[0] = x[0] * x[0] - x[1]; }"""
    factor = np.full(2, 1 + 2**-12, np.float32)
    x = np.array([factor, factor * factor])
    library(source, fast_math=True).k(x, threads=1)
    assert not x[0].any()

"""Checks that each optional feature that the device reports really works."""

import ctypes
import os
import sys
import tempfile

import ml_dtypes
import numpy as np

import numetal as nm
from numetal._selftest.features import require
from numetal._selftest.support import expect, library

# These are compiled apart from capabilities.metal. A GPU may refuse the first, and one call that
# logs makes Metal slow every kernel of its library.
_LONGS = "kernel void compute(device long* x) { x[0] = x[0] * x[1] / x[2] + (x[1] << 33); }"
_LOGGING = """
#include <metal_stdlib>
kernel void report(device int* x) { metal::os_log_default.log("counted %d", ++x[0]); }
"""


def raw_kernels_have_64_bit_integers() -> None:
    require("64-bit integers")
    x = np.array([2**40 + 1, 6, 3], np.int64)
    nm.Library(_LONGS).compute(x, threads=1)
    expect(x[0], 2**41 + 2 + (6 << 33))


def simd_groups_reduce() -> None:
    require("SIMD reductions")
    total = nm.zeros(1, nm.uint32)
    library("capabilities").simd_total(np.arange(101, dtype=np.uint32), total, threads=101)
    expect(total, [5050])


def floats_add_atomically() -> None:
    require("float atomics")
    total = nm.zeros(1, nm.float32)
    library("capabilities").add_halves(total, threads=1000)
    expect(total, [500])


def float32_textures_are_filtered() -> None:
    require("float32 filtering")
    image, out = nm.Texture.from_array(np.array([[1, 3]], np.float32), "r32float"), nm.zeros(1)
    library("capabilities").blend(image, nm.Sampler("linear"), out, threads=1)
    expect(out, [2])


def _inverted_in_place(pixels: np.ndarray, format: str) -> np.ndarray:
    image = nm.Texture.from_array(pixels, format)
    library("capabilities").invert(image, threads=image.extent)
    return image.numpy()


def r32_textures_are_read_and_written() -> None:
    require("tier 1 read-write textures")
    expect(_inverted_in_place(np.array([[0.25, 3]], np.float32), "r32float"), [[0.75, -2]])


def rgba8_textures_are_read_and_written() -> None:
    require("tier 2 read-write textures")
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    expect(_inverted_in_place(pixels, "rgba8unorm"), 255 - pixels)


def bfloats_multiply() -> None:
    require("bfloat")
    x = np.array([1.5, 2.0**100], ml_dtypes.bfloat16)
    library("capabilities").multiply_bfloats(x, threads=1)
    expect(float(x[0]), 1.5 * 2.0**100)


def mps_multiplies() -> None:
    require("MPS")
    # Small integers, so that float16 holds every partial sum.
    left, right = np.random.default_rng(0).integers(-2, 3, (2, 96, 80))
    for dtype in (np.float32, np.float16):
        expect(nm.asarray(left.astype(dtype)) @ nm.asarray(right.astype(dtype)).T, left @ right.T)
    # Added up in float16, this would stop at 2,048.
    ones = nm.ones((32, 4096), nm.float16)
    expect(ones @ ones.T, np.full((32, 32), 4096))


def a_wait_flushes_shader_logs() -> None:
    require("logging")
    report = nm.Library(_LOGGING).report
    flush_c_streams = ctypes.CDLL(None).fflush
    sys.stdout.flush()
    flush_c_streams(None)
    with tempfile.TemporaryFile() as printed:
        terminal = os.dup(1)
        os.dup2(printed.fileno(), 1)
        try:
            report(np.array([41], np.int32), threads=1).wait()
            flush_c_streams(None)
        finally:
            os.dup2(terminal, 1)
            os.close(terminal)
        printed.seek(0)
        expect(printed.read().strip(), b"counted 42")


CHECKS = [
    raw_kernels_have_64_bit_integers,
    simd_groups_reduce,
    floats_add_atomically,
    float32_textures_are_filtered,
    r32_textures_are_read_and_written,
    rgba8_textures_are_read_and_written,
    bfloats_multiply,
    mps_multiplies,
    a_wait_flushes_shader_logs,
]

import functools
import gc
import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager

import pytest

import numetal as nm
from machine import is_standin

HEADER = "#include <metal_stdlib>\nusing namespace metal;\n"
STORAGES = ["shared", "managed", "private"]


@functools.cache
def library(source):
    return nm.Library(HEADER + source)


def basics():
    return library("""
    kernel void scale_add(device const float* a, constant float& s, device const float* b,
                          device float* out, uint i [[thread_position_in_grid]]) {
        out[i] = a[i] * s + b[i];
    }
    kernel void increment(device int* values, uint i [[thread_position_in_grid]]) {
        values[i] += 1;
    }
    kernel void accumulate(device const int* from, device int* to,
                           uint i [[thread_position_in_grid]]) {
        to[i] = (to[i] + from[i]) % 9973;
    }
    kernel void spin(device uint* state, constant uint& turns) {
        uint x = state[0];
        for (uint i = 0; i < turns; ++i) x = (x ^ (x >> 7)) * 1664525u + 1013904223u;
        state[0] = x;
    }
    """)


@contextmanager
def timer_stopped(device):
    device.synchronize()
    device._native.set_timer(False)
    try:
        yield
    finally:
        device._native.set_timer(True)


def empty_pool(device):
    """Also of the arrays that earlier tests left for the garbage collector."""
    gc.collect()
    device.empty_cache()


def transfers(device):
    stats = device.stats()
    return stats.bytes_uploaded, stats.bytes_downloaded


def moved_since(device, before):
    return tuple(now - then for now, then in zip(transfers(device), before, strict=True))


def standin_control(device):
    if not is_standin(device):
        pytest.skip("needs the stand-in Metal")
    from standin.metal import control

    return control


def python_command(program, device):
    """The arguments and environment that run a program on a device, with these helpers at hand."""
    tests = os.path.dirname(os.path.dirname(__file__))
    path = os.pathsep.join(filter(None, [tests, os.environ.get("PYTHONPATH")]))
    prelude = "import numpy as np, numetal as nm\nfrom runtime.support import *\n"
    return {
        "args": [sys.executable, "-c", prelude + textwrap.dedent(program)],
        "env": {**os.environ, "NUMETAL_DEVICE": device.id, "PYTHONPATH": path},
        "text": True,
    }


def run_python(program, device):
    result = subprocess.run(**python_command(program, device), capture_output=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result

"""Operations give the same bits in one kernel as in a kernel each.

A compiler that ignored `#pragma METAL fp contract(off)`, or dropped a rounding, would fail these.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

import numetal as nm
from numetal._selftest.support import expect


def _stored(x: nm.Array) -> nm.Array:
    """Through the host, which nothing can be fused across."""
    return nm.asarray(np.array(x))


def _compare(function: Callable[..., Any], dtype: type) -> None:
    """`function` takes one that it applies to each intermediate result, and then three arrays."""
    real, imaginary = np.random.default_rng(0).uniform(0.5, 2, (2, 3, 1001))
    hosts = real + 1j * imaginary if np.dtype(dtype).kind == "c" else real
    arrays = [nm.asarray(host.astype(dtype)) for host in hosts]
    fused = nm.fuse(lambda a, b, c: function(lambda x: x, a, b, c))
    expect(fused(*arrays), np.array(function(_stored, *arrays)))


def a_product_and_a_sum() -> None:
    for dtype in (np.float32, np.float16, np.complex64):
        _compare(lambda step, a, b, c: step(a * b) - c, dtype)


def a_quotient_and_a_maths_function() -> None:
    _compare(lambda step, a, b, c: step(nm.exp(step(a / 3))) - c, np.float32)


CHECKS = [a_product_and_a_sum, a_quotient_and_a_maths_function]

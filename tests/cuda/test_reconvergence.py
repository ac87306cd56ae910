"""Lanes that part must meet again before a SIMD call. NVIDIA's scheduler does not promise it."""

from pathlib import Path

import numpy as np
import pytest

import numetal as nm
from numetal import _compiler
from numetal._compiler.types import Source

pytestmark = pytest.mark.portable

BEFORE = {
    "contended": """
      uint old = 0;
      while (!atomic_compare_exchange_weak_explicit(counter, &old, old + 1, RELAXED, RELAXED)) {}
    """,
    "one_contends": """
      const auto add = [&] {
        uint seen = 0;
        while (!atomic_compare_exchange_weak_explicit(counter, &seen, i, RELAXED, RELAXED)) {}
      };
      for (uint k = 0; k < 3 + out[0] / 100; ++k) {
        if (i % 8 == k) add();
        if (simd_sum(1u) < 32) return;
        if (i % 2) {
          for (uint n = 0; n < i % 3; ++n) add();
          if (simd_sum(1u) < 16) return;
        }
        threadgroup_barrier(mem_flags::mem_none);
      }""",
    "some_leave_for_a_barrier": """
      [&] {
        for (uint k = 0; atomic_load_explicit(counter, RELAXED) + k < i % 8; ++k) {
          if (k + out[i] == 4) return;
        }
        out[i] = simd_max(i);
      }();
      threadgroup_barrier(mem_flags::mem_none);""",
    "uneven": "for (uint k = 0; k < i % 7; ++k) atomic_fetch_add_explicit(counter, 1, RELAXED);",
    "searching": """
      for (uint k = 0; k < 64; ++k) {
        if (atomic_load_explicit(counter, RELAXED) + k >= i % 32) break;
        if (out[i] == 12345) return;
      }""",
    "slow_paths": "if (i % 3) out[i] = sin(1e30f * i) + 1e-39f * i / (i + 3.0f);",
    "nested": """
      for (uint k = 0; k < 4; ++k) {
        if ((i >> k) & 1) continue;
        for (uint n = 0; n < i % 5; ++n) atomic_fetch_add_explicit(counter, n, RELAXED);
        if (simd_sum(1u) != simd_sum(uint(i % 5 < 9) + out[i])) return;
      }""",
}
SOURCE = """
#include <metal_stdlib>
using namespace metal;
#define RELAXED memory_order_relaxed
""" + "".join(
    f"""
kernel void {name}(device atomic_uint* counter, device uint* out,
                   uint i [[thread_position_in_grid]]) {{
  {statements}
  out[i] = simd_sum(1u);
}}"""
    for name, statements in BEFORE.items()
)


@pytest.fixture(scope="module")
def library():
    return nm.Library(SOURCE, device="cpu")


@pytest.mark.parametrize("name", BEFORE)
def test_every_lane_takes_part_afterwards(portable_device, library, name):
    out = nm.zeros(512, nm.uint32)
    library[name](nm.zeros(1, nm.uint32), out, threads=512, group_size=128)
    np.testing.assert_array_equal(out, np.full(512, library[name].simd_width))


@pytest.mark.parametrize("name", ["contended", "one_contends", "searching"])
def test_the_ptx_waits_for_the_lanes(name):
    image = _compiler.load_library(Source(SOURCE), "sm_90").build(name, {})
    assert "bar.warp.sync" in Path(image["path"]).read_text()


DIVIDING = """
#include <metal_stdlib>
using namespace metal;
kernel void k(const device float2* x, const device uchar4* bytes, constant uint* counts,
              device atomic_uint* totals, device float2* out, device uint* votes,
              uint i [[thread_position_in_grid]], uint group [[threadgroup_position_in_grid]]) {
  float2 v = 26573 * x[i].xx;
  float z = x[i].y;
  if (uchar(v.y)) {
    uint k = 0, end = counts[uchar(v.x) % 8u];
    do {
      if (group % 4 == 0) {
        atomic_fetch_xor_explicit(totals + 6, uint(z), memory_order_relaxed);
        v = float2(bytes[i].wz);
      }
    } while (++k < end);
  }
  uint vote = uint(quad_vote::vote_t(quad_ballot(v.x != 0)));
  v += x[i] / -0.375f;
  out[i] = v;
  votes[i] = vote;
}"""


def test_lanes_meet_in_a_kernel_that_divides(portable_device):
    """NVIDIA's division calls a subroutine, which changes how the barriers are compiled."""
    x = np.random.default_rng(0).uniform(-90, 90, (128, 2)).astype("f4")
    inputs = x, np.full((128, 4), 7, "u1"), np.full(8, 10, "u4")
    votes, outputs = np.zeros(128, "u4"), (np.zeros(8, "u4"), np.zeros_like(x))
    nm.Library(DIVIDING).k(*inputs, *outputs, votes, threads=128, group_size=64)
    assert set(votes) == {0b1111}


@pytest.mark.parametrize(
    ("value", "calls"),
    [("x[i] / -0.375f", True), ("bytes[i].x % bytes[i].y", True), ("x[i] * -0.375f", False)],
)
def test_only_a_kernel_with_a_call_has_its_barriers_outlined(value, calls):
    source = Source(DIVIDING.replace("x[i] / -0.375f", value))
    ptx = Path(_compiler.load_library(source, "sm_90").build("k", {})["path"]).read_text()
    assert "bar.warp.sync" in ptx
    assert ("call.uni __numetal_meet" in ptx) == calls

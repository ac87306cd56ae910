"""Turning the checker on and off, and what a checked launch has in common with any other."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import numetal as nm
from checker.faults import PRELUDE, counting, only_finding, run_checked
from machine import needs
from numetal import _compiler

SOURCE = (
    PRELUDE
    + """
kernel void collide(device uint* out, uint i [[thread_position_in_grid]]) { out[i / 2] = 7; }
kernel void sizes(device uint* out, uint2 at [[thread_position_in_grid]],
                  uint2 group [[threads_per_threadgroup]], uint width [[threads_per_simdgroup]]) {
  out[at.y * 50 + at.x] = group.x + 1000 * group.y + 1000000 * width;
}
kernel void blend(texture2d<float> image, sampler how, device float* out) {
  out[0] = image.sample(how, float2(0.5)).r;
}
"""
)


@pytest.fixture(scope="module")
def lib():
    return nm.Library(SOURCE)


def test_it_applies_within_the_block_even_to_a_launch_seen_before(lib):
    out = nm.zeros(2, nm.uint32)
    for _ in range(2):
        lib.collide(out, threads=4)
        lib.collide(out, threads=4)
        assert only_finding(lib.collide, out, threads=4).kind == "race"


def test_a_checked_launch_sees_what_an_unchecked_one_does(lib, sample_device):
    needs("SIMD reductions")
    plain, checked = nm.zeros(1000, nm.uint32), np.zeros(1000, np.uint32)
    lib.sizes(plain, threads=(50, 20))
    run_checked(lib.sizes, checked, threads=(50, 20))
    np.testing.assert_array_equal(checked, plain)


def test_samplers_keep_their_options(lib, sample_device):
    image = nm.Texture.from_array(np.array([[0, 255]], np.uint8), "r8unorm")
    out = counting(1)
    run_checked(lib.blend, image, nm.Sampler("linear"), out, threads=1)
    assert np.asarray(out).tolist() == [0.5]


def test_bad_launches_are_still_refused_and_empty_ones_do_nothing(lib):
    out = nm.zeros(2, nm.uint32)
    with pytest.raises(nm.ArgumentError, match="limit"):
        run_checked(lib.collide, out, threads=4, group_size=2048)
    run_checked(lib.collide, out, threads=0)
    assert not np.asarray(out).any()


def test_a_finding_names_the_included_file(tmp_path):
    folder = tmp_path / "my shäders"
    folder.mkdir()
    (folder / "put.h").write_text("inline void put(device int* to) {\n  to[9] = 1;\n}\n")
    (folder / "k.metal").write_text('#include "put.h"\nkernel void k(device int* a) { put(a); }\n')
    finding = only_finding(
        nm.Library.from_file(folder / "k.metal").k, nm.zeros(1, nm.int32), threads=1
    )
    assert (finding.file, finding.line) == (str(folder / "put.h"), 2)
    assert "to[9] = 1;" in str(finding)


def test_a_fault_survives_pickling(lib):
    fault = nm.KernelFault([only_finding(lib.collide, nm.zeros(2, nm.uint32), threads=4)])
    assert pickle.loads(pickle.dumps(fault)).findings == fault.findings


def test_without_a_compiler_it_names_what_to_install(monkeypatch):
    monkeypatch.setattr(_compiler, "available", lambda: False)
    with pytest.raises(nm.DeviceError, match="ziglang"), nm.check():
        pass


PROGRAM = f"""
from concurrent.futures import ThreadPoolExecutor
import numetal as nm
kernel = nm.Library({SOURCE!r}).collide
fault = ThreadPoolExecutor().submit(kernel, nm.zeros(2, nm.uint32), threads=4).exception()
print(fault and fault.findings[0].kind)
"""


@pytest.mark.parametrize(("value", "printed"), [("1", "race"), ("0", "None")])
def test_the_environment_variable_covers_every_thread(value, printed):
    environment = {**os.environ, "NUMETAL_CHECK": value}
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True)
    assert output.strip() == printed

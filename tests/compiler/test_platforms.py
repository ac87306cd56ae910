"""Images for the machines that this one is not. Most can only be built here."""

import platform
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import numetal as nm
from compiler.support import HEADER, library
from numetal import _compiler
from numetal._compiler import installation
from numetal._compiler.types import Source

pytestmark = pytest.mark.portable

SOURCE = """
kernel void k(device float* x, device bfloat* narrow, device half3* h,
              uint t [[thread_index_in_threadgroup]]) {
  threadgroup float shared[64];
  shared[t] = exp(x[t]) + exp10(x[t]) + sin(x[t]) * cos(x[t]);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  narrow[t] = bfloat(simd_sum(shared[63 - t]));
  float y = x[t];
  while (y < 100) y = y * y + 1;
  h[t] *= half(int(y));
}
"""
ELF, MACH_O = b"\x7fELF", b"\xcf\xfa\xed\xfe"


@pytest.mark.skipif((platform.system(), platform.machine()) != ("Linux", "x86_64"), reason="x86")
def test_an_image_runs_on_the_oldest_x86_processors(monkeypatch):
    flags = (installation.host_flags()[0], "-march=x86-64")
    monkeypatch.setattr(installation, "host_flags", lambda: flags)
    x, narrow = np.zeros(64, np.float32), np.zeros(64, ml_dtypes.bfloat16)
    halves = np.ones((64, 4), np.float16)
    with nm.device("cpu"):
        library(SOURCE).k(x, narrow, halves, threads=64, group_size=64)
    assert (narrow == 64).all() and (halves[:, :3] == 677).all()


@pytest.mark.parametrize(
    ("flags", "magic", "processor_at", "processor"),
    [
        (("--target=aarch64-linux-gnu",), ELF, 18, b"\xb7\0"),
        (("--target=aarch64-apple-macos13",), MACH_O, 4, b"\x0c\0\0\1"),
        (("--target=x86_64-apple-macos13", "-march=x86-64-v3"), MACH_O, 4, b"\x07\0\0\1"),
    ],
    ids=["aarch64 Linux", "Apple silicon", "Intel Mac"],
)
def test_an_image_links(monkeypatch, flags, magic, processor_at, processor):
    if magic == MACH_O and not (Path(installation.zig()).parent / "lib").is_dir():
        pytest.skip("linking Mach-O needs the lib folder beside zig")
    monkeypatch.setattr(installation, "host_flags", lambda: flags)
    image = _compiler.load_library(Source(HEADER + SOURCE), "host").build("k", {})
    data = Path(image["path"]).read_bytes()
    assert data.startswith(magic) and data[processor_at:].startswith(processor)
    assert image["entry"].encode() in data

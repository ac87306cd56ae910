"""A process that has run out of memory can free some, and go on."""

import os
import sys

import pytest

from runtime.support import run_python

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS"),
    pytest.mark.skipif(
        "san.so" in os.environ.get("LD_PRELOAD", ""),
        reason="a sanitizer reserves terabytes of addresses",
    ),
]

PROGRAM = """
import resource
ones = nm.ones(4, nm.int32, storage="managed")
def make():
    return {make}
make(), ones.tolist()
for extra in (4 << 20, 9 << 20):
    kept = [None] * 1_000_000
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + extra, resource.RLIM_INFINITY))
    try:
        for place in range(len(kept)):
            kept[place] = make()
    except MemoryError:
        pass
    assert kept[-1] is None
    del kept
    resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
    print((ones + ones).tolist())
"""


@pytest.mark.parametrize(
    "make",
    [
        "nm.empty(4)",
        "nm.zeros(4)",
        "ones + ones",
        "np.asarray(nm.empty(64, storage='managed')[::2])",
    ],
)
def test_small_objects_fill_the_address_space(portable_device, make):
    if portable_device.id.startswith("cuda"):
        pytest.skip("NVIDIA's driver itself crashes when the address space is full")
    result = run_python(PROGRAM.format(make=make), portable_device)
    assert result.stdout == "[2, 2, 2, 2]\n" * 2

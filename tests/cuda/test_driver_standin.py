"""The stand-in for NVIDIA's driver refuses what it says it does, and its copies are late."""

from standin.cuda.machine import PRELUDE

PROGRAM = """
from ctypes import byref, c_size_t, c_void_p, string_at

def made(function, *arguments):
    handle = c_void_p()
    assert function(byref(handle), *arguments) == 0
    return handle

size = c_size_t(4)
assert driver.cuDeviceGetCount(byref(c_void_p())) == 3
assert driver.cuInit(0) == 0
assert driver.cuMemAlloc_v2(byref(c_void_p()), size) == 201

first, second = (made(driver.cuDevicePrimaryCtxRetain, gpu) for gpu in (0, 1))
driver.cuCtxSetCurrent(second)
other_memory, other_stream = made(driver.cuMemAlloc_v2, size), made(driver.cuStreamCreate, 1)
driver.cuCtxSetCurrent(first)
memory, stream = made(driver.cuMemAlloc_v2, size), made(driver.cuStreamCreate, 1)
pinned = made(driver.cuMemHostAlloc, size, 0)
assert driver.cuMemcpyDtoHAsync_v2(pinned, other_memory, size, stream) == 1
assert driver.cuMemcpyDtoHAsync_v2(pinned, memory, size, other_stream) == 400
assert driver.cuMemcpyDtoHAsync_v2(pinned, memory, c_size_t(5), stream) == 1

assert driver.cuMemcpyHtoDAsync_v2(memory, b"late", size, stream) == 0
assert driver.cuMemcpyDtoHAsync_v2(pinned, memory, size, stream) == 0
assert string_at(pinned, 4) != b"late" and driver.cuStreamQuery(stream) == 600
assert driver.cuStreamSynchronize(stream) == 0 and string_at(pinned, 4) == b"late"

put("fault", 700)
assert driver.cuMemcpyDtoHAsync_v2(pinned, memory, size, stream) == 0
assert driver.cuStreamSynchronize(stream) == driver.cuMemFree_v2(memory) == 700
"""


def test_it_is_strict_and_late(standin):
    result = standin.start(PRELUDE + PROGRAM)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("CUDA misused") == 5

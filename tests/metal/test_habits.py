"""The stand-in has the hardware's habits: a watchdog, flushed subnormals, a GPU without `long`."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numetal as nm
from metal.support import HEADER, NAMES, gpu, needs_standin, run_python
from standin.metal import control

pytestmark = needs_standin

KERNELS = (
    HEADER
    + """
kernel void turns(device uint* out, constant uint& count, uint i [[thread_position_in_grid]]) {
    uint sum = 0;
    for (uint k = 0; k < count; ++k) sum += k;
    if (i == 0) out[0] = sum;
}
kernel void endless(device uint* out) {
    while (out[0] == 0) threadgroup_barrier(mem_flags::mem_device);
}
kernel void tiny(const device float* in, device float* out, device half* halves,
                 uint i [[thread_position_in_grid]]) {
    if (i % 1000) return;
    out += i / 1000 * 5;
    out[0] = in[0] * in[2];
    out[1] = in[1] / in[2];
    out[2] = in[0];
    out[3] = as_type<float>(as_type<uint>(in[0]) + 1);
    out[4] = (as_type<uint>(in[0]) & 0x7fffffff) != 0;
    if (i == 0) halves[1] = halves[0] + halves[0];
}
kernel void narrow(device float2x2* m, device uint2* a) { a[0] += uint2(m[0][1][0]); }
kernel void least(device uint* a) { a[0] = min(ulong(a[0]), ulong(a[1])); }
kernel void wide(device uint* a) { a[0] = (ulong(a[0]) * a[1]) >> 32; }
"""
)


@pytest.fixture(scope="module")
def library():
    return nm.Library(KERNELS, device=gpu("apple"))


@pytest.fixture(params=NAMES)
def model(request):
    with gpu(request.param):
        yield request.param


def word():
    zero = nm.asarray(np.zeros(1, np.uint32))
    zero.device.synchronize()
    return zero


def test_the_watchdog_counts_threads_and_turns(model, library):
    out = word()
    control.reset_most_work()
    with control.watchdog(1000 + 1000 * 50):
        library.turns(out, 50, threads=1000).wait()
        assert control.most_work() == 1000 + 1000 * 50
        cause = "ImpactingInteractivity" if model in ("apple", "paravirtual") else "Timeout"
        with pytest.raises(nm.DeviceError, match=f"{cause}.*watchdog.*shorter launches"):
            library.turns(out, 51, threads=1000).wait()


def test_the_watchdog_counts_a_whole_command_buffer(library):
    with gpu("apple") as device, control.watchdog(150):
        out = word()
        library.turns(out, 0, threads=100).wait()
        library.turns(out, 0, threads=100).wait()
        device._native.set_timer(False)
        try:
            library.turns(out, 0, threads=100)
            with pytest.raises(nm.DeviceError, match="watchdog"):
                library.turns(out, 0, threads=100).wait()
        finally:
            device._native.set_timer(True)


def test_the_watchdog_counts_the_bytes_of_blits():
    with gpu("apple"), control.watchdog(1 << 16):
        control.reset_most_work()
        nm.zeros(1 << 20, nm.uint8, storage="private").device.synchronize()
        assert control.most_work() == 1 << 16
        with pytest.raises(nm.DeviceError, match="watchdog"):
            nm.zeros(2 << 20, nm.uint8, storage="private").device.synchronize()


def test_the_watchdog_ends_an_endless_loop(library):
    with gpu("apple"), control.watchdog(10_000), pytest.raises(nm.DeviceError, match="endless"):
        library.endless(word(), threads=512).wait()


def test_the_watchdog_is_always_on(library):
    with gpu("apple"), pytest.raises(nm.DeviceError, match="watchdog"):
        library.turns(word(), 0, threads=(1 << 16, 1 << 16)).wait()


def test_only_apple_gpus_flush_subnormals_and_only_in_float32_arithmetic(library):
    subnormal, normal, scale = np.float32([2.0**-130, 2.0**-120, 2.0**10])
    exact = np.float32([normal, subnormal, subnormal, np.nextafter(subnormal, scale), 1])
    flushed = exact * np.float32([0, 0, 1, 1, 1])
    # The other devices come after the flushing ones, whose threads they share.
    devices = [*map(gpu, ("apple", "paravirtual", "discrete", "integrated")), nm.device("cpu")]
    for position, device in enumerate(devices):
        with device:
            out, halves = nm.zeros((200, 5), nm.float32), nm.asarray(np.float16([2.0**-24, 0]))
            library.tiny(nm.asarray([subnormal, normal, scale]), out, halves, threads=200_000)
        np.testing.assert_array_equal(out, np.tile(flushed if position < 2 else exact, (200, 1)))
        assert np.array(halves)[1] == 2.0**-23


def test_a_gpu_without_long_refuses_just_the_kernels_that_compute_with_it(library):
    with gpu("integrated"):
        library.narrow(nm.zeros(4, nm.float32), nm.zeros(2, nm.uint32), threads=1).wait()
        for kernel in (library.wide, library.least):
            with pytest.raises(nm.CompileError, match="64-bit integers are unsupported"):
                kernel(nm.zeros(2, nm.uint32), threads=1)


def test_compilations_can_be_held_and_counted():
    def compile_and_run(number):
        with gpu("apple"):
            out = word()
            source = "kernel void k(device uint* out) { out[0] = 1; }"
            nm.Library(source + f" // {number}").k(out, threads=1)
            return np.array(out)[0]

    gpu("apple")
    before = control.counts()
    with ThreadPoolExecutor(2) as pool:
        with control.compiles_held():
            results = [pool.submit(compile_and_run, number) for number in range(2)]
            deadline = time.monotonic() + 60
            while control.compiles_waiting() < 2 and time.monotonic() < deadline:
                time.sleep(0.001)
            assert control.compiles_waiting() == 2
        assert [result.result() for result in results] == [1, 1]
    used = control.counts() - before
    assert (used["libraries"], used["pipelines"], used["reflections"]) == (2, 2, 2)


def test_only_apple_silicon_is_told_to_compile_concurrently_and_only_once():
    program = """if True:
    import numetal as nm
    from standin.metal import control
    gpus = [device for device in nm.devices() if device.id.startswith("metal")]
    print(control.counts()["concurrent_compilers"])
    for number, device in enumerate(gpus * 2):
        nm.Library("", device=device, fast_math=number >= len(gpus))
    print(control.counts()["concurrent_compilers"])
    """
    result = run_python("-c", program, gpus="all")
    assert result.stdout.split() == ["0", "1"], result.stderr

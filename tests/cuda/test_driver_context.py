"""Contexts, on the stand-in for NVIDIA's driver: whose is current, and what follows a loss."""

import subprocess
import sys
import textwrap

import pytest

import numetal as nm
from standin.cuda.machine import IN_WHEEL

# It asks only what NVIDIA's own driver can answer too.
LEAVES_THE_THREAD = textwrap.dedent("""
    import ctypes, pytest, numpy as np, numetal as nm
    libcuda = ctypes.CDLL("libcuda.so.1")

    def current():
        context = ctypes.c_void_p()
        assert libcuda.cuCtxGetCurrent(ctypes.byref(context)) == 0
        return context.value

    gpus = [each for each in nm.devices() if each.id.startswith("cuda")]
    gpu = gpus[-1]
    kernel = nm.Library("kernel void k(device float* x) { x[0] = 3; }", device=gpu).k
    large = np.ones((1024, 1024), np.float32)

    def refused():
        with pytest.raises(nm.OutOfMemoryError):
            nm.empty(gpu.limits.max_buffer_bytes, nm.uint8)

    uses = [
        lambda: nm.zeros(4).tolist(),
        lambda: np.asarray(nm.zeros(4)),
        lambda: np.array(nm.asarray(large)),
        lambda: kernel(nm.zeros(4), threads=1).gpu_time,
        lambda: gpu.completion().done(),
        lambda: nm.zeros((8, 8)) @ nm.zeros((8, 8)),
        lambda: nm.Texture.from_array(large, "r32float").numpy(),
        gpu.synchronize,
        gpu.empty_cache,
        refused,
    ]
    contexts = [ctypes.c_void_p() for _ in range(len(gpus) + 1)]
    for ordinal, context in enumerate(contexts[1:]):
        assert libcuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), ordinal) == 0
    with gpu:
        for context in contexts:
            assert libcuda.cuCtxSetCurrent(context) == 0
            for number, use in enumerate(uses):
                use()
                assert current() == context.value, (number, context)
""")


def test_a_call_leaves_the_thread_with_the_context_that_it_had(standin):
    standin.install(IN_WHEEL[13])
    standin.run(LEAVES_THE_THREAD + "assert get('cublas13 products') == 3")


@pytest.mark.skipif(all(d.id != "cuda:0" for d in nm.devices()), reason="needs an NVIDIA GPU")
def test_and_so_it_does_on_nvidias_driver():
    subprocess.run([sys.executable, "-c", LEAVES_THE_THREAD], check=True)


def test_a_lost_context_asks_for_a_new_process_and_spares_the_other_gpus(standin):
    standin.run("""
        import ctypes
        faults, others = [226, 700, 710, 714, 715, 716, 717, 718, 719, 721], [702, 810, 911]
        put("gpus", len(faults + others))
        for ordinal in range(get("gpus")):
            put(f"architecture {ordinal}", 90)
        for gpu, code in zip(nm.devices(), faults + others):
            earlier = nm.zeros(1 << 19, device=gpu)
            assert earlier.item(0) == 0
            put("fault", code)
            nm.evaluate(unusable := nm.zeros(4, device=gpu))
            for use in (unusable.tolist, earlier.tolist, nm.zeros(99, device=gpu).tolist):
                with pytest.raises(nm.DeviceError, match=f"{code}.*context is lost") as caught:
                    use()
                assert "new process" in str(caught.value) and "again" not in str(caught.value)
                assert ("nm.check()" in str(caught.value)) == (code in faults)
        context = ctypes.c_void_p()
        assert driver.cuCtxGetCurrent(ctypes.byref(context)) == 0 and not context
    """)


def test_other_failures_leave_the_gpu_usable(standin):
    standin.run("""
        put("fail cuDevicePrimaryCtxRetain", 46)
        with pytest.raises(nm.DeviceError, match="start the GPU: error 46"):
            nm.empty(4)
        put("fail cuDevicePrimaryCtxRetain", 0)

        put("fail cuEventQuery", 999)
        with pytest.raises(nm.DeviceError, match="error 999.*compute them again"):
            nm.zeros(4).tolist()
        put("fail cuEventQuery", 0)
        assert nm.zeros(4).tolist() == [0] * 4
    """)

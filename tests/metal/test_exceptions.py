"""An Objective-C exception from any call of Metal is a DeviceError, and the device goes on."""

import numpy as np
import pytest

import numetal as nm
from metal.support import TESTS, gpu, needs_standin, run_python
from standin.metal import control

pytestmark = needs_standin

INCREMENT = "kernel void increment(device float* a) { a[0] += 1; }"
# A message from each entry point of the driver, to show that the sweep reaches them all.
EVERY_GPU = """
    supportsFamily: newCommandQueue commandBuffer newBufferWithLength: newBufferWithBytesNoCopy:
    newTextureWithDescriptor: newSamplerStateWithDescriptor: replaceRegion: getBytes:
    newLibraryWithSource: newLibraryWithData: functionNames functionConstantsDictionary bindings
    newComputePipelineStateWithFunction:error: dispatchThreads: useResource: fillBuffer:
    copyFromBuffer:sourceOffset:toBuffer: copyFromBuffer:sourceOffset:sourceBytesPerRow:
    copyFromTexture: encodeToCommandBuffer:leftMatrix: encodeToCommandBuffer:sourceMatrices:
    endEncoding addCompletedHandler: commit status GPUEndTime startCaptureWithDescriptor:
    stopCapture
"""
SOME_GPUS = {
    "apple": "registryID gpuAddress gpuResourceID newLogStateWithDescriptor: waitUntilCompleted",
    "discrete": "didModifyRange: synchronizeResource:",
    "integrated": "newArgumentEncoderWithBufferIndex: setArgumentBuffer:",
}


@pytest.mark.parametrize("model", SOME_GPUS)
def test_every_message_may_raise(model):
    result = run_python(TESTS / "metal" / "exception_sweep.py", gpus=model, MTL_CAPTURE_ENABLED="1")
    assert result.returncode == 0, result.stderr
    raised = result.stdout.split()
    expected = (EVERY_GPU + SOME_GPUS[model]).split()
    assert [start for start in expected if not any(s.startswith(start) for s in raised)] == []


def test_an_argument_encoder_that_raises_has_its_own_advice():
    source = "struct T { device float* a; }; kernel void k(constant T& t) { t.a[0] = 1; }"
    with gpu("paravirtual"):
        kernel, a = nm.Library(source).k, nm.zeros(1, nm.float32)
        kernel({"a": a}, threads=1).wait()
        advice = "newArgumentEncoder.*members as separate parameters"
        with control.raising(1), pytest.raises(nm.DeviceError, match=advice):
            kernel({"a": a[:]}, threads=1)


def test_work_that_was_committed_before_the_exception_is_waited_for():
    with gpu("apple") as device:
        kernel, a = nm.Library(INCREMENT).increment, nm.asarray(np.zeros(1, np.float32))
        device.synchronize()
        with control.held(), control.raising_after_commit():
            before = control.counts()
            completion = kernel(a, threads=1)
            while not (control.counts() - before)["command_buffers"]:
                completion.done()
            assert not completion.done()
        with pytest.raises(nm.DeviceError, match="after commit"):
            completion.wait()


def test_encoders_that_will_not_end_never_fill_the_queue():
    program = f"""if True:
    import numetal as nm
    from standin.metal import control
    kernel, a = nm.Library({INCREMENT!r}).increment, nm.empty(1, nm.float32)
    kernel(a, threads=1).wait()
    nm.device()._native.set_timer(False)
    for _ in range(100):
        completion = kernel(nm.empty(1, nm.float32), threads=1)
        with control.raising(1):
            try:
                completion.wait()
            except nm.DeviceError as error:
                assert "endEncoding" in str(error)
    """
    result = run_python("-c", program, gpus="apple")
    assert result.returncode == 1
    assert "failed to finish encoding too often; restart" in result.stderr


def test_an_exception_of_any_other_type_reaches_python():
    program = f"""if True:
    import numetal as nm
    from standin.metal import control
    kernel, a = nm.Library({INCREMENT!r}).increment, nm.empty(1, nm.float32)
    kernel(a, threads=1).wait()
    # One gives up the GIL, and the other is a plain CPython slot.
    for call in (lambda: nm.Library("// new"), lambda: kernel(a, threads=1)):
        with control.raising(1, foreign=True):
            try:
                call()
            except RuntimeError as error:
                print(error)
    """
    result = run_python("-c", program, gpus="apple")
    assert result.stdout.count("unknown exception") == 2, result.stderr

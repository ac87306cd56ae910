"""Opening NVIDIA's driver, on its stand-in: only when needed, and never failing in silence."""

import pytest

from standin.cuda.machine import DRIVER


def test_gpus_come_before_the_cpu_whichever_was_opened_first(standin):
    standin.run("""
        cpu = nm.device("cpu")
        assert [each.id for each in nm.devices()] == ["cuda:0", "cuda:1", "cpu", "cpu:discrete"]
        assert nm.device() is nm.device("cuda") is nm.devices()[0] and nm.devices()[2] is cpu
        assert [each._traits.target for each in nm.devices()[:2]] == ["sm_90", "sm_80"]
        assert (get("calls cuInit"), get("calls cuDevicePrimaryCtxRetain")) == (1, 0)
    """)


def test_a_program_that_uses_only_the_cpu_does_not_start_cuda(standin):
    standin.run("""
        import os, pickle
        a = nm.asarray(np.float32([1, 2]), device="cpu")
        library = nm.Library("kernel void k(device float* x) { x[0] = 3; }", device="cpu")
        assert library.k.dtype("x") == nm.float32
        library.k(a, threads=1)
        assert (a + a).tolist() == [6, 4]
        assert pickle.loads(pickle.dumps(a)).device is pickle.loads(pickle.dumps(a.device))
        with nm.device("cpu:discrete"), nm.profile() as profile:
            assert nm.zeros(2).tolist() == [0, 0]
        assert profile.events
        os.environ["NUMETAL_DEVICE"] = "cpu"
        assert nm.benchmark(nm.zeros, 2).median > 0
        assert get("calls cuInit") == 0
    """)


def test_a_device_that_is_opened_while_being_measured_is_measured(standin):
    standin.run("""
        with nm.profile() as profile:
            zeros = nm.zeros(4, device="cuda:1")
        assert [(event.device, event.name) for event in profile.events] == [("cuda:1", "fill")]
    """)


def test_a_forked_child_opens_no_further_driver(standin):
    standin.run("""
        import os
        cpu = nm.device("cpu")
        if os.fork() == 0:
            assert nm.devices()[0] is cpu
            with pytest.raises(nm.DeviceError, match="spawn"):
                nm.device("cuda")
            os._exit(get("calls cuInit"))
        assert os.wait()[1] == 0
    """)


def test_a_machine_without_a_gpu_is_silent_whatever_its_driver(standin):
    standin.run("""
        put("gpus", 0), put("version", 11080)
        assert nm.device().id == nm.devices()[0].id == "cpu" and get("calls cuInit") == 1
    """)


REPORTS = """
    {sabotage}
    with pytest.raises(RuntimeWarning, match={reason!r}):
        nm.zeros(1)
    assert nm.zeros(1).device.id == {default!r} and nm.devices()[-1].id == "cpu:discrete"
    with pytest.raises(nm.DeviceError, match={reason!r}):
        nm.device("cuda:0")
    assert get("calls cuInit") == 1
"""


@pytest.mark.parametrize(
    ("sabotage", "reason", "default"),
    [
        ("put('fail cuInit', 803)", r"parts do not match \(error 803\).*reboot", "cpu"),
        ("put('fail cuInit', 999)", "does not start: error 999.*nvidia-smi", "cpu"),
        ("put('version', 11080)", r"CUDA 11\.8.*needs 12\.0\. Update", "cpu"),
        ("put('fail cuDeviceGetCount', 999)", "count the GPUs: error 999", "cpu"),
        ("put('architecture 0', 61)", r"cuda:0 .*GPU 0 has compute capability 6\.1", "cuda:1"),
    ],
)
def test_an_unusable_gpu_is_reported_once_even_if_warnings_are_errors(
    standin, sabotage, reason, default
):
    standin.run(REPORTS.format(sabotage=sabotage, reason=reason, default=default))


@pytest.mark.parametrize("function", ["cuInit", "cuLaunchKernel"])
def test_a_missing_function_is_named(standin, function):
    standin.install(DRIVER, lacking=function)
    standin.run(f"""
        with pytest.warns(RuntimeWarning, match="lacks {function}. Update"):
            assert nm.devices()[0].id == "cpu"
    """)


def test_the_command_line_gives_the_reason(standin):
    (standin.folder / DRIVER).write_bytes(b"")
    result = standin.start("from numetal.__main__ import main; main(['devices'])")
    *usable, problem = result.stdout.splitlines()
    assert [line[:6] for line in usable] == ["* cpu ", "  cpu:"] and not result.stderr
    assert problem.startswith("! cuda cannot be used") and str(standin.folder / DRIVER) in problem

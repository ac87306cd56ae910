"""Whether a GPU has 64-bit integers is found by trying them, once."""

import textwrap

from metal.support import needs_standin, run_python
from standin.metal import control

pytestmark = needs_standin

IMPORTS = """
from concurrent.futures import ThreadPoolExecutor
import numetal as nm
from standin.metal import control
"""


def output(program, gpus):
    result = run_python("-c", IMPORTS + textwrap.dedent(program), gpus=",".join(gpus))
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def test_a_gpu_without_metal_3_has_them_if_they_work():
    program = """
    with control.int64("right"):
        print(nm.device()._has_int64)
        a = nm.asarray([3 << 40], nm.int64)
        nm.Library("kernel void k(device long* a) { a[0] *= 5; }").k(a, threads=1)
        print(a.tolist())
    """
    assert output(program, ["integrated"]) == ["True", str([15 << 40])]


def test_a_gpu_with_metal_3_lacks_them_if_they_are_refused_or_any_operation_is_wrong():
    faults = control.INT64[2:]
    program = f"""
    for device, fault in zip(nm.devices(), {faults}):
        with control.int64(fault):
            print(device._has_int64)
    """
    assert output(program, ["discrete"] * len(faults)) == ["False"] * len(faults)


def test_an_unrelated_failure_is_not_taken_for_absence():
    program = """
    for trouble in (control.failing(), control.memory_limit(0), control.compiler_down(100)):
        try:
            with trouble:
                nm.device()._has_int64
        except (nm.DeviceError, nm.OutOfMemoryError, nm.CompileError) as error:
            print(type(error).__name__)
    with control.compiler_down(1):
        print(nm.device()._has_int64)
    """
    assert output(program, ["apple"]) == ["DeviceError", "OutOfMemoryError", "CompileError", "True"]


def test_threads_share_one_probe_which_leaves_the_open_batch_alone():
    program = """
    native = nm.device()._native
    native.set_timer(False)
    nm.zeros(4, nm.uint8, storage="private")
    before = control.counts()
    with ThreadPoolExecutor(4) as pool:
        print(list(pool.map(lambda _: native.supports_int64(), range(4))))
    used = control.counts() - before
    print(used["libraries"], used["reflections"], used["command_buffers"])
    """
    assert output(program, ["apple"]) == [str([True] * 4), "1 0 1"]

"""What starts pending work, and the thread that compiles its kernels."""

import os
import subprocess
import sys
import threading

import pytest

import numetal as nm
from arrays.support import dispatches
from deferred.modes import running
from deferred.support import affine, assert_bits, pending, ramp
from numetal import _core
from numetal._expressions import evaluation
from numetal._runtime import compiling
from numetal._runtime.memory import is_pending
from runtime.support import run_python


def test_evaluate_takes_nests_and_leaves_the_rest():
    a = nm.asarray(ramp(9))
    wanted, other = [a[:k] * 3 for k in (1, 2, 3)], a * 3
    nm.evaluate(wanted[0], {"x": [(wanted[1][1:],), None], "y": wanted[2]}, "text", a, wanted[0])
    assert not any(map(is_pending, wanted)) and is_pending(other)
    assert [each.tolist() for each in wanted] == [[3], [3, 6], [3, 6, 9]]


def test_evaluate_refuses_a_list_that_holds_itself():
    nest = []
    nest.append(nest)
    with pytest.raises(RecursionError):
        nm.evaluate(nest)


def test_results_of_one_shape_share_a_kernel(fused):
    a = nm.asarray(ramp(8))

    def both():
        results = affine(a), a + 5
        nm.evaluate(results)
        return results

    assert dispatches(a.device, both) == 1


@pytest.mark.parametrize("method", ["synchronize", "completion"])
def test_a_device_covers_its_live_arrays(device, method):
    elsewhere = "cpu:discrete" if device.id == "cpu" else "cpu"
    results = [pending(nm.asarray(ramp(k)) * 3) for k in (2, 3)]
    foreign = nm.asarray(ramp(2), device=elsewhere) * 3
    getattr(device, method)()
    assert not any(map(is_pending, results)) and is_pending(foreign)
    before = device.stats().dispatches
    assert [each.tolist() for each in results] == [[3, 6], [3, 6, 9]]
    assert device.stats().dispatches == before


def test_eager_calls_leave_nothing_pending():
    a = nm.asarray(ramp(4))
    with running("eager"):
        results = [a * 3, a.copy(), nm.zeros(4), nm.roll(a, 1), a[0], nm.fuse(affine)(a), a]
        a[...] = a * 3
    assert not any(map(is_pending, results))


def test_the_environment_turns_it_off(monkeypatch):
    monkeypatch.setenv("NUMETAL_DEFER", "0")
    assert run_python("print(nm.zeros(2)._pending)", nm.device()).stdout == "False\n"
    for setting in ("", "1"):
        monkeypatch.setenv("NUMETAL_DEFER", setting)
        assert evaluation._defers_by_default()
    monkeypatch.setenv("NUMETAL_DEFER", "no")
    with pytest.raises(ValueError, match="NUMETAL_DEFER must be 0 or 1"):
        evaluation._defers_by_default()


@pytest.fixture
def unseen():
    """An array, for which `affine` has no kernel yet."""
    compiling.wait_for_compiler()
    _core.forget_generated_kernels()
    yield nm.asarray(ramp(8))
    compiling.wait_for_compiler()
    _core.forget_generated_kernels()


def recur(a):
    for _ in range(600):
        assert affine(a).tolist() == affine(ramp(8)).tolist()


def test_a_graph_that_recurs_becomes_one_kernel(unseen):
    requests = compiling.wait_for_compiler()
    assert dispatches(unseen.device, lambda: affine(unseen).tolist()) == 2
    assert compiling.wait_for_compiler() == requests
    recur(unseen)
    assert compiling.wait_for_compiler() == requests + 1
    assert dispatches(unseen.device, lambda: affine(unseen).tolist()) == 1
    assert_bits(affine(unseen), affine(ramp(8)))


def test_calls_do_not_wait_for_the_compiler(unseen, monkeypatch):
    release, load = threading.Event(), compiling.load
    monkeypatch.setattr(compiling, "load", lambda *request: release.wait() and load(*request))
    try:
        recur(unseen)
        assert dispatches(unseen.device, lambda: affine(unseen).tolist()) == 2
    finally:
        release.set()
    compiling.wait_for_compiler()
    assert dispatches(unseen.device, lambda: affine(unseen).tolist()) == 1


def test_a_kernel_that_fails_to_compile_costs_one_warning(unseen, monkeypatch):
    def refuse(*request):
        raise OSError("no room")

    monkeypatch.setattr(compiling, "load", refuse)
    with pytest.warns(RuntimeWarning, match="one by one: no room") as caught:
        for _ in range(2):
            recur(unseen)
            compiling.wait_for_compiler()
    assert len(caught) == 1


# It leaves the compiler's thread inside a compilation, which ends once `release` is set.
COMPILING = """
import atexit, os, threading
from numetal._runtime import compiling
nm._core.set_deferring(True)
started, release, load = threading.Event(), threading.Event(), compiling.load
def held_load(*request):
    started.set()
    release.wait()
    loaded = load(*request)
    print("compiled", flush=True)
    return loaded
compiling.load = held_load
a = nm.asarray(np.float32([1, 2]))
for _ in range(600):
    (a * 3 + 5).tolist()
started.wait()
left = a * 3 + 5
"""


def test_exit_waits_for_the_compiler():
    result = run_python(COMPILING + "atexit.register(release.set)", nm.device())
    assert (result.stdout, result.stderr) == ("compiled\n", "")


@pytest.mark.portable
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fork_waits_for_the_compiler():
    program = """
os.register_at_fork(before=release.set)
if os.fork() == 0:
    try:
        print(left.tolist())
    except nm.DeviceError as error:
        print("fork" in str(error))
    raise SystemExit
print(os.wait()[1], left.tolist())
"""
    assert run_python(COMPILING + program, nm.device()).stdout == "compiled\nTrue\n0 [8.0, 11.0]\n"


def test_exit_computes_nothing_that_is_still_pending():
    program = """if True:
        import atexit
        atexit.register(lambda: print(nm.device().stats().dispatches))
        import numetal as nm
        unread = nm.ones(3) * 5
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0\n"

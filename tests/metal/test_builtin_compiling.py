"""How the built-in kernels reach Metal's compiler. Each test has a process with none yet."""

import textwrap
from pathlib import Path

import numpy as np
import pytest

import numetal as nm
from metal.support import needs_standin, run_python
from numetal import _core
from numetal._expressions.dialects import builtin_kernel
from numetal._runtime.grids import Grid

PRELUDE = """
import time, numpy as np, pytest, numetal as nm
from standin.metal import control
host = np.arange(20_000, dtype=np.float32)
a = nm.asarray(host)
nm.device()._has_int64
before = control.counts()
"""


def run(program, gpus="apple"):
    result = run_python("-c", PRELUDE + textwrap.dedent(program), gpus=gpus)
    assert result.returncode == 0, result.stderr


@needs_standin
@pytest.mark.parametrize("model", ["apple", "discrete"])
def test_calls_go_on_while_their_kernels_compile_side_by_side(model):
    run(
        """
        backwards = nm.asarray(host[::-1].copy(), storage="private")
        with control.compiles_held():
            nm.evaluate(doubled := a + a)
            total, positive = doubled.max(), a > 0
            later = backwards + doubled
            nm.evaluate(positive), nm.evaluate(later)
            while control.compiles_waiting() < 3:
                time.sleep(0.001)
        assert float(total) == 39_998
        assert np.array(positive).sum() == 19_999
        assert (np.array(later) == host + 19_999).all()
        """,
        model,
    )


@needs_standin
def test_the_hosts_changes_reach_managed_storage_while_kernels_compile():
    run(
        """
        results = [nm.asarray(host + n).astype(kind) for n, kind in enumerate("iIhH")]
        for n, result in enumerate(results):
            assert (np.array(result) == host + n).all()
        """,
        "discrete",
    )


@needs_standin
def test_they_use_no_reflection_and_related_ones_share_a_library():
    run("""
        def made(*results):
            global before
            nm.device().synchronize()
            counts, before = control.counts() - before, control.counts()
            assert counts["reflections"] == 0
            return counts["libraries"], counts["pipelines"]

        assert made(a + 1, a - 1, a * 3, a / 3) == (1, 4)
        assert made(-a, abs(a), nm.sqrt(a), nm.exp(a)) == (1, 4)
        assert made(a < 1, a == 1) == (1, 2)
        assert made(nm.sort(a[:5000])) == (1, 3)
        assert made(nm.cumsum(a[:3000]), nm.cumsum(a[:30])) == (1, 2)
        """)


@needs_standin
@pytest.mark.parametrize("model", ["apple", "discrete"])
def test_a_kernel_that_does_not_compile_fails_only_its_own_result(monkeypatch, model):
    monkeypatch.delenv("NUMETAL_BUILTIN_TEXTS", raising=False)  # A broken text is not for checking.
    run(
        """
        from numetal._expressions.formulas import FORMULAS
        FORMULAS["rint"].code["f"] = "no_such_function({0})"
        with control.compiles_held():
            earlier, broken, later = a + a, nm.rint(a), a * a
            for each in (earlier, broken, later):
                nm.evaluate(each)
        with pytest.raises(nm.DeviceError, match="no_such_function"):
            np.array(broken)
        assert (np.array(earlier) == host + host).all()
        assert (np.array(later) == host * host).all()
        with pytest.raises(nm.CompileError, match="no_such_function"):
            nm.evaluate(nm.rint(a))
        assert (np.array(a) == host).all()
        """,
        model,
    )


@needs_standin
def test_a_failure_of_the_compiler_is_not_remembered():
    run("""
        with control.compiler_down(1):
            assert (np.array(a + a) == host + host).all()
        with control.compiler_down(100), pytest.raises(nm.Error):
            np.array(-a)
        assert (np.array(-a) == -host).all()
        """)


@needs_standin
def test_an_array_is_not_lost_to_an_update_that_does_not_compile():
    run("""
        with control.compiler_down(100), pytest.raises(nm.CompileError):
            a *= 3
        assert (np.array(a) == host).all()

        # These updates go to a new buffer, since something still wants the old values.
        large = nm.asarray(np.tile(host, 20))
        readers = a + 1, large + 1
        with control.compiler_down(100):
            a *= 3
            with pytest.raises(nm.CompileError):
                np.array(a)
            with pytest.raises(nm.CompileError):
                large[1:] //= 2
        assert (np.array(a) == 3 * host).all() and (np.array(large) == np.tile(host, 20)).all()
        """)


@needs_standin
def test_no_pipeline_is_destroyed_while_another_is_in_the_making():
    run("""
        import gc
        library = nm.Library("kernel void clear(device float* x) { *x = 0; }")
        library.clear(a, threads=1)
        np.array(a + 1)
        with control.compiles_held():
            nm.evaluate(later := a - 1)  # Of the same library, so only its pipeline is to be made.
            while not control.compiles_waiting():
                time.sleep(0.001)
            pipeline = library.clear._loaded_on(nm.device()).pipeline
            del library
            gc.collect()
            alive = control.idle_counts()["live_objects"]
            del pipeline
            assert control.counts()["live_objects"] == alive
        np.array(later)
        """)


@needs_standin
def test_a_users_launch_is_refused_at_the_call_while_others_compile(monkeypatch):
    monkeypatch.setenv("MTL_DEBUG_LAYER", "1")
    run("""
        copy = nm.Library("kernel void copy(device float* to, constant float* from) {"
                          " *to = *from; }").copy
        copy(a, host[:1], threads=1)
        nm.evaluate(doubled := a + a)
        with pytest.raises(nm.DeviceError, match="None or empty"):
            copy(doubled, None, threads=1)
        assert (np.array(doubled) == host + host).all()
        """)


def test_their_text_holds_no_path_of_this_installation():
    kernel = builtin_kernel(nm.device(), '#include "common/blocks.metal"\n', "none")
    text = kernel._library._source.text
    assert '#line 1 "types.metal"' in text
    assert str(Path(nm.__file__).parent) not in text


def test_a_launch_that_misstates_its_kernels_signature_is_refused():
    with nm.device("cpu") as device:
        text = '#include "common/literal.metal"\n// Launched the wrong way round.\n'
        kernel = builtin_kernel(device, text, "write_literal")
        with pytest.raises(nm.ArgumentError, match="it takes"):
            kernel.launch(Grid(1, 1), [], [nm.empty(1, nm.uint8)], [_core.Packed(b"a")])


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_arrays_that_start_inside_an_item_give_numpys_answer(sample_device, dtype):
    """With no reflection, nothing on Metal would refuse them."""
    host = np.random.default_rng(0).integers(0, 9, 600).astype(dtype)
    shift = host.itemsize // 2
    x = nm.asarray(np.pad(host.view(np.uint8), (shift, 0)))[shift:].view(dtype)
    np.testing.assert_array_equal(np.array(nm.cumsum(x)), np.cumsum(host))
    np.testing.assert_array_equal(np.array(nm.sort(x)), np.sort(host))
    np.testing.assert_array_equal(np.array(nm.histogram(x.real)[0]), np.histogram(host.real)[0])

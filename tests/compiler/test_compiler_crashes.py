"""A compiler that crashes, or is killed. A script in zig's place does so on any machine."""

import time
from pathlib import Path

import numpy as np
import pytest

import numetal as nm
from compiler.support import HEADER, library, output_of
from metal.support import needs_standin, run_python
from numetal import _compiler
from numetal._compiler import installation, toolchain
from numetal._compiler.types import Source

pytestmark = pytest.mark.portable

SOURCE = """
kernel void k(device int* out, uint t [[thread_index_in_threadgroup]]) {
  threadgroup int shared[4];
  shared[t] = t * t;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  out[t] = shared[3 - t] + (t % 2 ? simd_sum(100) : 0);
}"""
EXPECTED = [9, 204, 1, 200]
# Patterns for the arguments of a run on IR. Only a run that merely inlines has -opt-disable.
FULL, ANY_OPTIMISER, EVERY_RUN = "*-O2*", "*-O2*|*-O1\\ -fno-vectorize*", "clang*"


@pytest.fixture
def sabotage(tmp_path, monkeypatch):
    """Has the shell do `action` in place of the runs that match. Gives the file that lists them."""
    script, runs, real_run = tmp_path / "zig", tmp_path / "runs", toolchain.run
    zig = installation.zig()

    def run(arguments, text=""):
        with monkeypatch.context() as patch:
            if "ir" in arguments:
                patch.setattr(installation, "zig", lambda: str(script))
            return real_run(arguments, text)

    def sabotage(pattern, action="kill -SEGV $$"):
        case = f'case "$*" in {pattern}) echo run >> "{runs}"; {action};; esac'
        script.write_text(f'#!/bin/sh\nulimit -c 0\n{case}\nexec "{zig}" "$@"\n')
        script.chmod(0o700)
        runs.write_text("")
        return runs

    monkeypatch.setattr(toolchain, "run", run)
    return sabotage


@pytest.fixture
def source(tmp_path):
    """One that the cache has not seen."""
    return f"{SOURCE} // {tmp_path} {time.time_ns()}"


def build(source, target="host"):
    return _compiler.load_library(Source(HEADER + source), target).build("k", {})


def crashes(source, target="host"):
    return build(source, target)["properties"]["compiler_crashes"]


@pytest.mark.parametrize("pattern", [FULL, ANY_OPTIMISER], ids=["once", "twice"])
def test_a_kernel_runs_after_a_crash(sabotage, source, pattern):
    runs = sabotage(pattern)
    with nm.device("cpu"):
        assert output_of(library(source).k, 4, threads=4) == EXPECTED
    assert runs.read_text().count("run") == (1 if pattern == FULL else 2)


def test_the_checker_still_finds_faults_after_crashes(sabotage, source):
    runs = sabotage(ANY_OPTIMISER)
    with nm.device("cpu"), nm.check():
        kernel = library(source).k
        assert output_of(kernel, 4, threads=4) == EXPECTED
        with pytest.raises(nm.KernelFault, match="out"):
            output_of(kernel, 3, threads=4)
    assert runs.read_text()


def test_ptx_is_written_after_crashes(sabotage, source):
    sabotage(ANY_OPTIMISER)
    image = build(source, "sm_90")
    assert image["properties"]["compiler_crashes"] == 2
    assert "bar.sync" in Path(image["path"]).read_text()


@pytest.mark.parametrize(
    "action", ["exit 133", "echo 'fatal error: error in backend: Cannot select' >&2; exit 70"]
)
def test_a_plainer_build_is_cached_for_a_day(sabotage, source, monkeypatch, action):
    sabotage(FULL, action)
    assert crashes(source) == 1
    sabotage("nothing")
    assert crashes(source) == 1
    tomorrow = time.time() + 25 * 3600
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert crashes(source) == 0


def test_a_crash_at_every_level_is_a_compile_error(sabotage, source):
    runs = sabotage(EVERY_RUN)
    with pytest.raises(nm.CompileError, match="the compiler crashed"):
        build(source)
    assert runs.read_text().count("run") == 3


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        ("echo 'error: no such thing' >&2; exit 1", nm.CompileError, "no such thing"),
        ("kill -KILL $$", nm.DeviceError, "signal 9"),
        ("exit 130", nm.DeviceError, "signal 2"),
        ("echo 'LLVM ERROR: out of memory' >&2; kill -ABRT $$", nm.DeviceError, "out of memory"),
    ],
    ids=["error", "killed", "interrupted", "out of memory"],
)
def test_other_failures_are_neither_retried_nor_cached(sabotage, source, action, error, message):
    runs = sabotage(EVERY_RUN, action)
    with pytest.raises(error, match=message):
        build(source, "sm_90")
    assert runs.read_text() == "run\n"
    sabotage("nothing")
    assert crashes(source, "sm_90") == 0


@pytest.mark.parametrize("power", ["exp2(float(bytes[i]))", "pow(2.0f, float(bytes[i]))"])
def test_powers_of_two_are_optimised_for_avx512(power):
    source = f"""
        kernel void k(device half* out, device char* bytes, uint i [[thread_position_in_grid]]) {{
          out[i] = half({power});
        }}"""
    assert crashes(source, "x86-64-v4") == 0


def test_powers_of_two_of_small_integers(real_device):
    exponents = np.arange(-14, 16, dtype=np.int8).repeat(3)
    np.testing.assert_array_equal(nm.exp2(nm.asarray(exponents)), np.exp2(exponents), strict=True)


@needs_standin
def test_the_stand_ins_compiler_outlives_a_kill_and_a_crash(tmp_path):
    zig, killed = tmp_path / "zig", tmp_path / "killed"
    action = f'[ -e "{killed}" ] && exit 139; touch "{killed}"; kill -KILL $$'
    case = f'case "$*" in *-O2*-x\\ ir*) {action};; esac'
    zig.write_text(f'#!/bin/sh\n{case}\nexec "{installation.zig()}" "$@"\n')
    zig.chmod(0o700)
    program = f"""if True:
        import numetal as nm
        kernel, out = nm.Library({HEADER + SOURCE!r}).k, nm.asarray([0] * 4, nm.int32)
        try:
            kernel(out, threads=4)
        except nm.Error as error:
            print(error)
        kernel(out, threads=4)
        print(nm.device().id, out.tolist())"""
    variables = {"NUMETAL_ZIG": str(zig), "NUMETAL_CACHE_DIR": str(tmp_path)}
    done = run_python("-c", program, gpus="apple", **variables)
    assert "signal 9" in done.stdout and f"metal:0 {EXPECTED}" in done.stdout, done.stderr

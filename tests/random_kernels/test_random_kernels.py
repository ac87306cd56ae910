"""A short run of random kernels. docs/internals/contributing.md has the command for a long one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import numetal as nm
from numetal._compiler import toolchain
from numetal._compiler.cpu import conversions, masked_stores, pure_loops
from numetal._compiler.cpu import target as host
from numetal._compiler.ir.flow import Flow
from random_kernels.builds import REFERENCE, device_for
from random_kernels.comparison import checks, explain
from random_kernels.generator import generate
from random_kernels.styles import STYLES, guarded_stores, register_loops, waits

pytestmark = pytest.mark.portable

# Each style, both with fused products and without.
SEEDS = range(256) if os.environ.get("NUMETAL_TEST_THOROUGH") else range(40, 56)


def assert_all_right(seeds, target):
    wanted = "agreed" if device_for(target) else "built"
    for program, _, check in checks(seeds, [target]):
        try:
            outcome = check()
        except nm.DeviceError as error:
            if target == "ptx" and "libdevice" in str(error):
                continue  # Only some kernels need NVIDIA's maths library.
            raise
        assert outcome.verdict == wanted, explain(program, target, outcome, seconds=30)


@pytest.mark.parametrize("target", [REFERENCE, "avx512", "avx2", "arm64", "ptx"])
def test_each_build_agrees_with_the_model(target):
    assert_all_right(SEEDS, target)


def test_so_does_an_nvidia_gpu(portable_device):
    if not portable_device.id.startswith("cuda"):
        pytest.skip("not an NVIDIA GPU")
    assert_all_right(range(128), portable_device.id)


def test_a_seed_always_gives_the_same_kernel():
    assert str(generate(7)) == str(generate(7)) != str(generate(8)).replace("seed_8", "seed_7")


def first_fault(style):
    seeds = [seed for seed in range(200) if STYLES[seed % len(STYLES)] is style]
    for program, _, check in checks(seeds, ["avx2"]):
        if (outcome := check()).detail:
            return program, outcome
    pytest.fail("no kernel showed the fault")


def plant(monkeypatch, module, name, right, wrong):
    original = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: original(*given).replace(right, wrong))


@pytest.mark.skipif(not device_for("avx2"), reason="these passes are for x86")
class TestPlantedFaults:
    def test_one_that_the_unoptimised_build_shares_is_found_and_reduced(self, monkeypatch):
        plant(monkeypatch, conversions, "_float_to_integer", "fcmp ord", "fcmp ogt")
        program, outcome = first_fault(guarded_stores)
        report = explain(program, "avx2", outcome, seconds=600)
        assert report.startswith(f"Seed {program.seed} differed on avx2")
        assert "Its unoptimised build differed" in report
        assert report.partition("kernel void")[2].count(";") < str(program).count(";")

    def test_one_in_vectorised_code_is_found(self, monkeypatch):
        plant(monkeypatch, masked_stores, "_guarded", ".some [", ".all [")
        program, outcome = first_fault(guarded_stores)
        assert outcome.verdict == "differed"
        assert "Its unoptimised build agreed" in explain(program, "avx2", outcome, seconds=0)

    def test_one_in_a_loop_that_threads_run_together_is_found(self, monkeypatch):
        original = pure_loops._phi_as_selects

        def also_for_those_that_leave(phi, name, otherwise, masks):
            if "float" in phi.text:  # A wrong counter might never end.
                masks = dict.fromkeys(masks, "%going")
            return original(phi, name, otherwise, masks)

        monkeypatch.setattr(pure_loops, "_phi_as_selects", also_for_those_that_leave)
        assert first_fault(register_loops)[1].verdict == "differed"

    def test_one_in_the_cutting_at_waits_is_found(self, monkeypatch):
        original = Flow.divergence
        # As if no value differed between threads.
        monkeypatch.setattr(Flow, "divergence", lambda *given: (set(), original(*given)[1]))
        assert first_fault(waits)[1].verdict == "differed"

    def test_a_crash_of_llvm_is_not_taken_for_success(self, monkeypatch):
        def crash(module):
            raise toolchain.CompilerCrash("planted")

        monkeypatch.setattr(host, "guard_masked_stores", crash)
        assert first_fault(guarded_stores)[1].verdict == "fell back"


def test_the_long_run_counts_each_seed_once():
    command = [sys.executable, "-m", "random_kernels", "--seeds=31:33", "--processes=2"]
    path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    done = subprocess.run(
        [*command, f"--targets={REFERENCE}"],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.split()[-7:] == [REFERENCE, "2", "0", "0", "0", "0", "0"]

"""The differential test fails when it should, and its report is a script that shows the fault.

Each fault gets a process of its own, since cached plans would keep it.
"""

import subprocess
import sys

import pytest

import numetal as nm
from runtime.support import python_command, run_python

pytestmark = pytest.mark.portable

FAULTS = {
    "a store is skipped": "nm._expressions.assignment._is_same_view = lambda a, b: True",
    "a copy is a view": "nm.Array.__copy__ = lambda a: a[...]",
    "a broadcast view is writable": "nm._runtime.memory.repeats_elements = lambda a: False",
}
SEARCH = """
from differential.programs import run_seeds
from differential.themes import QUICK
print(*run_seeds(range(100), QUICK, alone=False)[1])
"""


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_fault_is_found_and_shrunk(fault):
    script = run_python(fault + SEARCH, nm.device()).stdout
    assert script.startswith("# Seed")
    assert len(script.splitlines()) < 25
    run_python(script, nm.device())
    faulty = subprocess.run(
        **python_command(f"{fault}\n{script}", nm.device()), capture_output=True
    )
    assert faulty.returncode == 1
    assert 'File "<string>"' in faulty.stderr


def test_the_long_form_counts_its_programs():
    command = python_command("", nm.device())
    options = f"--quick --seeds 99:101 --processes 2 --device {nm.device().id}"
    command["args"] = [sys.executable, "-m", "differential", *options.split()]
    result = subprocess.run(**command, capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "So far 2 programs" in result.stdout

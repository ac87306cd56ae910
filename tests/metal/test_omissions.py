"""The behaviour tests must notice when one of Metal's synchronising calls has no effect."""

import pytest

from metal.support import TESTS, needs_standin, run_python

pytestmark = needs_standin

STATE_MACHINE, ARGUMENT_BUFFERS = "test_state_machine.py", "arguments/test_argument_buffers.py"


@pytest.mark.parametrize(
    ("call", "gpu", "tests", "symptom"),
    [
        ("didModifyRange", "discrete", STATE_MACHINE, "AssertionError"),
        ("synchronizeResource", "discrete", STATE_MACHINE, "AssertionError"),
        ("wait", "apple", STATE_MACHINE, "AssertionError"),
        ("useResource", "apple", ARGUMENT_BUFFERS, "has not made resident"),
    ],
)
def test_behaviour_tests_fail_without(call, gpu, tests, symptom):
    result = run_python(
        *("-m", "pytest", "-xqs", "-p", "no:cacheprovider", "-p", "metal.first_failure"),
        TESTS / "runtime" / tests,
        gpus=gpu,
        NUMETAL_TEST_DEVICES="metal:0",
        NUMETAL_STANDIN_IGNORE=call,
    )
    assert result.returncode != 0
    assert symptom in result.stdout + result.stderr

"""The quick form of the differential test. docs/contributing.md tells how to run the long one."""

import pytest

from differential.programs import run_seeds
from differential.themes import QUICK


def test_programs_agree_with_numpy(device):
    _, scripts = run_seeds(range(60), QUICK)
    if scripts:
        pytest.fail(scripts[0], pytrace=False)

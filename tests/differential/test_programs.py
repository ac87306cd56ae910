"""The quick form of the differential test. docs/internals/contributing.md has the long one."""

import pytest

from differential.programs import run_seeds
from differential.themes import NUMBERS, QUICK
from numetal._arrays import dtypes

SEEDS = range(100)


def test_programs_agree_with_numpy(device):
    tally, scripts = run_seeds(SEEDS, QUICK)
    if scripts:
        pytest.fail(scripts[0], pytrace=False)
    assert tally["skipped"] < tally.total() / 20
    assert tally["refused"]


def test_every_dtype_is_drawn():
    assert set(NUMBERS) == set(dtypes.NUMERIC)

"""The quick form of the differential test. docs/internals/contributing.md has the long one."""

import pytest

from differential.programs import run_seeds
from differential.themes import NUMBERS, QUICK, QUICK_CHAINS
from numetal._arrays import dtypes

SEEDS = range(100)


def test_programs_agree_with_numpy(device):
    tally, scripts = run_seeds(SEEDS, QUICK)
    if scripts:
        pytest.fail(scripts[0], pytrace=False)
    assert tally["skipped"] < tally.total() / 20
    assert tally["refused"]


@pytest.mark.parametrize(("mode", "count"), [("eager", 5), ("deferred", 20), ("fused", 2)])
def test_chains_agree_with_numpy_and_with_eager_calls(mode, count):
    tally, scripts = run_seeds(range(count), QUICK_CHAINS, mode=mode)
    if scripts:
        pytest.fail(scripts[0], pytrace=False)
    assert tally["long pending"] == 0 if mode == "eager" else tally["long pending"] > 2 * count


def test_every_dtype_is_drawn():
    assert set(NUMBERS) == set(dtypes.NUMERIC)

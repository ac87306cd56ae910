"""Every public name of NumPy's is here, or has a reason for being left out."""

import functools
import importlib
import operator
import runpy
from pathlib import Path

import numpy as np
import pytest

import numetal as nm
from numetal._functions.host.left_out import OMISSIONS, omission_of
from numetal._registry import SUBMODULES

NEWEST_KNOWN = "2.4"
ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize("module", sorted(SUBMODULES.keys() - {"numetal.types"}))
def test_each_name_is_here_or_has_a_reason(module):
    ours = importlib.import_module(module)
    numpys = functools.reduce(getattr, module.split(".")[1:], np)
    names = getattr(numpys, "__all__", dir(numpys))
    prefix = f"{module}.".removeprefix("numetal.")
    unexplained = [
        name
        for name in sorted(names)
        if not (name.startswith("_") or hasattr(ours, name) or omission_of(prefix + name))
    ]
    if unexplained and np.lib.NumpyVersion(np.__version__) > f"{NEWEST_KNOWN}.99":
        pytest.skip(f"NumPy {np.__version__} has added {unexplained}")
    assert unexplained == []


def test_each_name_with_a_reason_is_absent_and_gives_it():
    for omission in OMISSIONS:
        for name in omission.names.split():
            with pytest.raises(AttributeError, match=omission.why):
                operator.attrgetter(name)(nm)


def test_the_page_says_what_runs_on_the_host_and_what_is_left_out():
    page = runpy.run_path(str(ROOT / "docs" / "write_functions.py"))["page"]()
    _, on_host, left_out = page.split("\n## What ")
    assert "`linalg.svd`" in on_host and "`loadtxt`" in on_host and "`sqrt`" not in on_host
    with pytest.raises(AttributeError) as error:
        _ = nm.ma
    remedy = omission_of("ma").remedy
    assert remedy in str(error.value) and f"`ma` | An Array has no mask | {remedy} |" in left_out

"""`numetal.testing` judges Arrays as `numpy.testing` does ndarrays."""

import subprocess
import sys

import numpy as np
import pytest

import numetal as nm

NAMES = [name for name in nm.testing.__all__ if not name.endswith(("less", "compare"))]


@pytest.mark.parametrize("name", NAMES)
def test_an_assertion_passes_and_fails_as_numpys_does(name):
    one, other = np.float32([1, 2]), np.float32([1, 3])
    for key in (1,) if name == "assert_approx_equal" else (1, ...):
        getattr(nm.testing, name)(nm.asarray(one)[key], nm.asarray(one)[key])
        with pytest.raises(AssertionError) as numpys:
            getattr(np.testing, name)(one[key], other[key])
        with pytest.raises(AssertionError) as ours:
            getattr(nm.testing, name)(nm.asarray(one)[key], nm.asarray(other)[key])
        assert str(ours.value) == str(numpys.value)


def test_options_and_containers():
    a = nm.asarray([1.0, np.nan])
    nm.testing.assert_equal({"a": [a, a[0]]}, desired={"a": [a, 1]})
    nm.testing.assert_allclose(a, [2, np.nan], 0, atol=a[0])
    nm.testing.assert_array_less(a[:1], 2)
    with pytest.raises(AssertionError):
        nm.testing.assert_array_less(a[:1], 1)
    with pytest.raises(AssertionError, match="Mismatched"):
        nm.testing.assert_array_compare(np.greater, a, a)
    with pytest.raises(AssertionError, match="dtypes"):
        nm.testing.assert_array_equal(a, np.float64([1, np.nan]), strict=True)


def test_the_other_helpers_are_numpys():
    from numetal.testing import assert_raises

    assert assert_raises is np.testing.assert_raises


def test_the_catalogue_imports_nothing_heavy():
    heavy = "numpy.testing numpy.ma scipy pandas xarray matplotlib PIL einops sklearn skimage"
    program = (
        "import sys, numetal as nm; nm.__all__, hasattr(nm, 'ma');"
        f"print(*sys.modules.keys() & {heavy.split()})"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []

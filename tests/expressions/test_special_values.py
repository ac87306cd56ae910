"""The formulas give C's special values by their own code, whatever Metal's functions give."""

import platform
import re
from pathlib import Path

import numpy as np
import pytest

import numetal as nm
from arrays.support import assert_same
from expressions.test_elementwise import complex_grid
from numetal._expressions import dialects

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

CARELESS = Path(__file__).with_name("careless_maths.metal").read_text()
CARELESS += "".join(
    f"#define {name} careless_{name}\n" for name in re.findall(r"float careless_(\w+)", CARELESS)
)
SIZES = [0, 1e-20, 0.25, 0.5, 1, 2, 3, 50, 89, 2**24 - 1, 2**24 + 2, 1e30, np.inf]
REALS = np.array([*SIZES, *[-float(size) for size in SIZES], np.nan], "f4")


@pytest.fixture
def carelessly(monkeypatch):
    """Calls NumPy's functions of these names, and ours in one kernel built on careless maths."""

    unchanged = dialects.for_device

    def both(names, *hosts):
        texts = []

        def for_device(text, device):
            texts.append(CARELESS + unchanged(text, device))
            return texts[-1]

        monkeypatch.setattr(dialects, "for_device", for_device)
        with nm.device("cpu:discrete"):
            fused = nm.fuse(lambda *xs: [getattr(nm, name)(*xs) for name in names])
            results = fused(*map(nm.asarray, hosts))
        assert texts, "a kernel compiled earlier was used"
        wide = [host.astype(np.promote_types(host.dtype, "f8")) for host in hosts]
        return zip(names, results, [getattr(np, name)(*wide) for name in names], strict=True)

    return both


def test_real_functions_of_one_operand(carelessly):
    names = ["ceil", "rint", "trunc", "sin", "cos", "tan", "arcsin", "arctan", "angle", "cbrt"]
    names += ["sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"]

    for name, actual, expected in carelessly(names, REALS):
        assert_same(actual, expected, 16, name)


def test_real_functions_of_two_operands(carelessly):
    names = ["arctan2", "power", "fmod", "remainder", "floor_divide"]
    for name, actual, expected in carelessly(names, REALS[:, None], REALS):
        assert_same(actual, expected, 4, name)


@pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc", reason="NumPy's answers here are the C library's, and vary"
)
def test_complex_functions(carelessly):
    names = ["angle", "log", "log1p", "exp", "cosh", "cos", "tanh", "tan", "rint"]
    names += ["arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"]
    values = complex_grid([0.0, -0.0, 0.5, -2.0, np.inf, -np.inf, np.nan])
    for name, actual, expected in carelessly(names, values):
        for part in (np.real, np.imag):
            np.testing.assert_allclose(
                part(np.array(actual)), part(expected), 1e-5, 1e-6, err_msg=name
            )


def test_an_infinite_complex_number_keeps_its_signs_and_its_first_power():
    values = np.array([complex(np.inf, -1), complex(-np.inf, 2), complex(2, -np.inf)], "c8")
    assert_same(nm.tanh(nm.asarray(values[:2])).imag, np.float32([-0.0, -0.0]))
    assert_same((nm.asarray(values) ** nm.ones(3, nm.complex64)).real, values.real)


def test_the_c_library_is_left_unguarded():
    text = '#include "elementwise/real_math.metal"\n'
    assert "MATHS_FOLLOWS_C" in dialects.for_device(text, nm.device("cpu"))
    assert dialects.for_device(text, nm.device("cpu:discrete")) == text

"""The modes of `pad` that compute values, and its other options."""

import numpy as np
import pytest

import numetal as nm
from arrays.support import THOROUGH, random_values
from catalogue.shapes.shape_operands import OPERANDS
from catalogue.support import agrees, both_raise, lines

MODES = """
"maximum"
"minimum", stat_length=(1, 2)
"mean", stat_length=((9, 2), (3, 1))
"median"
"linear_ramp", end_values=(4, 5)
"reflect", reflect_type="odd"
"symmetric", reflect_type="odd"
"""


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8", "u1", "c8"] if THOROUGH else ["i2", "f4"])
@pytest.mark.parametrize("mode", lines(MODES))
def test_modes(mode, dtype):
    x = random_values(dtype, (3, 4))
    agrees(f"xp.pad(x, ((1, 9), (11, 0)), {mode}), xp.pad(x[:1].T, 2, {mode})", 8, x=x)


RESULTS = """
xp.pad(i + 1_700_000_001, 1, "mean"), xp.pad(i + 1_700_000_001, 3, "linear_ramp")
xp.pad(e, ((0, 0), (1, 2)), "maximum"), xp.pad(s, 2, "mean"), xp.pad(v, 0, "median")
xp.pad(v, 2, "linear_ramp"), xp.pad(b, 1, "maximum"), xp.pad(v, 1, constant_values=(1, 2))
"""


@pytest.mark.parametrize("line", lines(RESULTS))
def test_results(line):
    agrees(line, **OPERANDS)


def test_a_function_fills_each_line():
    def fill(line, widths, axis, options):
        line[: widths[0]] = options.get("constant_values", -1) + axis
        line[-widths[1] :] = line.sum()

    line = "xp.pad(t[0], (1, 2), fill), xp.pad(i, 1, fill, constant_values=0)"
    agrees(line, fill=fill, **OPERANDS)


def test_widths_by_axis():
    assert nm.pad(nm.ones((1, 1, 1)), {0: 1, -1: (2, 3)}).shape == (3, 1, 6)


def test_an_unused_constant_is_still_accepted():
    assert nm.pad(np.arange(2), 1, "edge", constant_values=5).tolist() == [0, 0, 1, 1]


BAD = """
xp.pad(v, 1, "nearest")
xp.pad(v, 1, "edge", stat_length=1)
xp.pad(v, 1, "maximum", stat_length=0)
xp.pad(v, 1, "mean", stat_length=-1)
xp.pad(m, (1, 2, 3))
xp.pad(e, 1, "linear_ramp")
"""


@pytest.mark.parametrize("line", lines(BAD))
def test_errors(line):
    both_raise(line, **OPERANDS)

"""Runs one line of Python on NumPy and on numetal, and compares all that it gives."""

import re
import warnings

import numpy as np
import pytest

import numetal as nm
from arrays.support import narrowed
from numetal._arrays.dtypes import keeps_double


def lines(text):
    return text.strip().splitlines()


def _run(xp, line, operands):
    """The value of the line's last expression. Statements may come first, with semicolons."""
    names = {"xp": xp, "np": np}
    for name, value in operands.items():
        names[name] = xp.array(value) if isinstance(value, np.ndarray) else value
    *statements, last = line.split("; ")
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        exec("\n".join(statements), names)
        return eval(last, names)


def _compare(actual, expected, doubles, ulps, line):
    if isinstance(expected, tuple | list):
        assert isinstance(actual, tuple | list) and len(actual) == len(expected), line
        for one, other in zip(actual, expected, strict=True):
            _compare(one, other, doubles, ulps, line)
        return
    if not isinstance(expected, np.ndarray | np.generic):
        assert actual == expected, line
        return
    assert isinstance(actual, nm.Array) or type(actual) is type(expected) is np.bool_, line
    actual, expected = np.array(actual), np.asarray(expected) if doubles else narrowed(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), line
    if expected.dtype.kind in "fc" and ulps:
        largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        error = ulps * float(np.finfo(expected.dtype).eps) * float(largest)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=error, err_msg=line)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=line)


def agrees(line, ulps=0, **operands):
    """The same shapes, dtypes and values, within `ulps` of the largest. `xp` is the namespace, and
    each ndarray operand is copied to it. A double that no operand accounts for means a single."""
    named = re.findall(r"(?<![\w.'\"])\w+(?![\w'\"]|=[^=])", line)
    used = {name: value for name, value in operands.items() if name in named}
    dtypes = [each.dtype for each in used.values() if isinstance(each, np.ndarray)]
    doubles = keeps_double(*dtypes) or "float64" in line or "complex128" in line
    _compare(_run(nm, line, used), _run(np, line, used), doubles, ulps, line)


def both_raise(line, **operands):
    """NumPy refuses the line, and numetal raises an error of that class."""
    with pytest.raises(Exception) as numpys:
        _run(np, line, operands)
    public = next(kind for kind in numpys.type.__mro__ if "._" not in kind.__module__)
    assert public not in (NameError, SyntaxError), line
    with pytest.raises(public):
        _run(nm, line, operands)

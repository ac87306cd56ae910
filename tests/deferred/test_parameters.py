"""Offsets, lengths and numbers are a plan's parameters: new ones run no Python."""

import itertools
import math
import operator

import numpy as np
import pytest

import numetal as nm
from arrays.support import DOUBLES, DTYPES, THOROUGH
from deferred.support import python_calls, ramp
from machine import needs
from numetal import _core


def assign(m, k):
    m[k, 1] = 7
    return m[k]


def update(m, k):
    m[k] += 3 + k / 1024
    return m[k]


def assign_its_place(m, k):
    m[k, 1] = 3 + k / 1024
    return m[k]


CALLS = {
    "row": lambda m, k: m[k] * 2,
    "length": lambda m, k: m[:k] * 3,
    "sum of a length": lambda m, k: m[: 100 + k].sum(),
    "threshold": lambda m, k: m[0] >= 3 + k / 1024,
    "element": assign,
    "place and value": assign_its_place,
    "update": update,
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_new_values_run_no_python(call):
    host, m = ramp(600, 4), nm.asarray(ramp(600, 4))
    for k in (1, 2):
        call(host, k), call(m, k).tolist()
    slow = []
    for k in range(3, 600):
        names, result = python_calls(lambda k=k: [call(m, k)])
        slow += [(k, names[0])] if names else []
        assert result[0].tolist() == call(host, k).tolist()
    # A new kernel, or a new class of number, may need it once.
    assert len(slow) <= 4, slow


def boundaries():
    """Those of every dtype. Neighbours in this order are the likeliest to share a plan."""
    edges = [2**bits for bits in (0, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64)] + [65504, 65520]
    integers = sorted({edge + step for edge in edges for step in (-3, -2, -1, 0, 1, 2)})
    floats = [float(each) for each in integers] + [each + 0.5 for each in integers]
    floats += [0.1, 0.3, 1 + 2**-30, 2**-14, 2**-15, 2**-24, 2**-25, 2**-126, 1e-45, 1e-320]
    floats += [3e38, float(np.finfo("f4").max), 3.5e38, 1e300, math.inf]
    numbers = [sign * each for group in (integers, floats) for sign in (1, -1) for each in group]
    typed = [kind(each) for kind in (np.int8, np.uint64, np.float32) for each in (3, 127, 5)]
    return [*numbers, *typed, np.float64(0.1), np.float64(0.3), math.nan, True, False]


def filled(a, number):
    target = a.copy()
    target[1:] = number
    return target


def clipped(a, number):
    return nm.clip(a, number, 100)


def outcome(function, *args):
    try:
        result = np.array(function(*args))
    except (OverflowError, TypeError, ValueError) as error:
        return type(error)
    return result.dtype, repr(result.tolist())


def check_numbers(function, dtype):
    numbers = boundaries()
    if dtype in DOUBLES:
        needs("64-bit integers")
    values = [-(2**31), -129, -1, 0, 3, 127, 255, 2049, 65504, 2**24 + 1, 2**32 - 1, 2**53 + 1]
    a = nm.asarray(np.array(values).astype(dtype))
    _core.suspend_plans(True)
    try:
        expected = [outcome(function, a, number) for number in numbers]
    finally:
        _core.suspend_plans(False)
    for number, wanted in zip(numbers, expected, strict=True):
        assert outcome(function, a, number) == wanted, repr(number)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", DTYPES + DOUBLES, ids=str)
def test_a_stored_number_gives_what_a_first_call_gives(dtype):
    check_numbers(filled, dtype)


# Each takes a kernel for each dtype that a number may promote it to.
OPERATIONS = [(operator.ge, "u1"), (operator.ge, "f2"), (operator.add, "f2"), (operator.add, "i4")]
OPERATIONS += [(clipped, "u1")]
if THOROUGH:
    OPERATIONS = list(
        itertools.product([operator.ge, operator.add, operator.pow, clipped], DTYPES + DOUBLES)
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("function", "dtype"), OPERATIONS)
def test_an_operand_gives_what_a_first_call_gives(function, dtype):
    check_numbers(function, np.dtype(dtype))


def test_the_plan_that_was_used_longest_ago_is_evicted():
    calls = []
    copy = _core.planned(lambda x, tag: calls.append(tag) or x.copy())
    a = nm.asarray(ramp(2))
    for tag in range(1, 2000):
        copy(a, 0), copy(a, tag)
    assert calls == list(range(2000))
    for tag in (*range(1600, 2000), 0, 1):
        assert copy(a, tag).tolist() == [1, 2]
    assert calls[2000:] == [1]

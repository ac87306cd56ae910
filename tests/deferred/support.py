import gc
import math
import sys

import numpy as np

import numetal as nm
from deferred.modes import running
from numetal._runtime.memory import is_pending


def ramp(*shape):
    """An ndarray of distinct floats, with which these tests' arithmetic is exact."""
    return np.arange(1, math.prod(shape) + 1, dtype=np.float32).reshape(shape)


def affine(x):
    """Two calls. Tests share it, since each new graph costs a compilation."""
    return x * 3 + 5


def pending(array):
    assert is_pending(array)
    return array


def eagerly(function, *args):
    with running("eager"):
        return function(*args)


def assert_bits(actual, expected, what=""):
    actual, expected = np.array(actual), np.array(expected)
    np.testing.assert_array_equal(actual, expected, strict=True, err_msg=str(what))
    assert actual.tobytes() == expected.tobytes(), what


def peak_bytes(action):
    """The memory that the action takes at its height, which the pool then keeps, and its result."""
    device = nm.device()
    device.synchronize()
    gc.collect()
    device.empty_cache()
    before = device.stats().bytes_in_use
    result = action()
    nm.evaluate(result)
    stats = device.stats()
    return stats.bytes_in_use + stats.bytes_cached - before, result


def python_calls(action):
    """The functions of numetal's that the action runs in Python, and its result."""
    names = []

    def notice(frame, event, _):
        if event == "call" and frame.f_globals["__name__"].startswith("numetal"):
            names.append(frame.f_code.co_name)

    before = sys.getprofile()
    sys.setprofile(notice)
    try:
        result = action()
    finally:
        sys.setprofile(before)
    return names, result

"""A replayed call must do what the Python function would have done."""

import numpy as np
import pytest

import numetal as nm
from machine import lost
from numetal._core import planned
from runtime.support import basics


def counted(function):
    calls = []

    def spy(*args, **kwargs):
        calls.append(1)
        return function(*args, **kwargs)

    return planned(spy), calls


def accumulated(values, times=1):
    total = nm.zeros(values.shape, nm.int32, device=values.device)
    for _ in range(times):
        basics().accumulate(values, total, threads=values.size)
    return total, [total[1:], values]


def test_a_plan_is_replayed_on_new_arrays(device):
    planned, calls = counted(accumulated)
    for start in (1, 10, 100):
        values = nm.asarray(np.int32([start, start + 1]))
        total, (tail, same) = planned(values, times=2)
        assert (total.tolist(), tail.tolist()) == ([2 * start, 2 * start + 2], [2 * start + 2])
        assert same is values
    assert len(calls) == 1


def test_layouts_and_arguments_are_part_of_the_key():
    planned, calls = counted(accumulated)
    values = nm.asarray(np.int32([1, 2, 3]))
    for _ in range(2):
        results = [planned(values[:2]), planned(values[1:]), planned(values), planned(values, 3)]
        assert [each[0].tolist() for each in results] == [[1, 2], [2, 3], [1, 2, 3], [3, 6, 9]]
    assert len(calls) == 4


def test_aliasing_is_part_of_the_key():
    first, second, expected = nm.arange(6), nm.arange(6), np.arange(6)
    nm.add(first[1:], 1, out=second[:-1])
    nm.add(first[1:], 1, out=first[:-1])
    np.add(expected[1:], 1, out=expected[:-1])
    assert first.tolist() == expected.tolist()


def test_a_call_that_reads_results_or_other_arrays_is_not_replayed():
    other = nm.asarray(np.int32([5]))
    reads, _ = counted(lambda x: x + x[0].item())
    closes_over, _ = counted(lambda x: x + other)
    for number in (1, 2):
        values = nm.asarray(np.int32([number]))
        assert (reads(values).item(), closes_over(values).item()) == (2 * number, 4 + 2 * number)
        other = other + 1


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int32])
def test_a_scalar_may_vary_between_calls(dtype):
    host = np.array([1, -3, 7], dtype)
    values = nm.asarray(host)
    for scalar in (0.1, 2, 0.3, -1.0, 0.0, 1e-40, 1e39, float("inf"), 3, 2**24 + 1, 0.1):
        if dtype is np.int32 and isinstance(scalar, float):
            continue
        for actual, expected in [
            (values * scalar, host * scalar),
            (scalar - values, scalar - host),
        ]:
            expected[lost(expected)] = 0
            np.testing.assert_array_equal(np.array(actual), expected, strict=True)

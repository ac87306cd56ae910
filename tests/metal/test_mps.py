"""MPS gets the operands that it is known to get right, and the built-in kernels get the rest."""

import bisect
from collections import Counter

import numpy as np
import pytest

import numetal as nm
from algorithms.pieces import cost_limit
from metal.support import gpu, needs_standin
from numetal import _core
from runtime.support import timer_stopped
from standin.metal import control

pytestmark = needs_standin


def whole_numbers(*shape, dtype=np.float32):
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(dtype)


def mps_calls(function, *arguments, **named):
    before = control.counts()
    result = np.array(function(*arguments, **named))
    return result, (control.counts() - before)["mps"]


PRODUCTS = {
    "plain": lambda a, b: (a[0], b[0]),
    "batched": lambda a, b: (a, b),
    "transposed": lambda a, b: (a.mT, b.mT),
    "offset and padded": lambda a, b: (a[1, :, 2:], b[0, 2:, 1:5]),
    "broadcast": lambda a, b: (a[0], b),
}


@pytest.mark.parametrize("model", ["apple", "discrete"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("layout", PRODUCTS)
def test_products_go_to_mps(model, dtype, layout):
    a, b = whole_numbers(2, 8, 8, dtype=dtype), whole_numbers(2, 8, 8, dtype=dtype)[::-1].copy()
    with gpu(model):
        result, calls = mps_calls(nm.matmul, *PRODUCTS[layout](nm.asarray(a), nm.asarray(b)))
    np.testing.assert_array_equal(result, np.matmul(*PRODUCTS[layout](a, b)))
    assert calls == 1


def test_a_result_that_held_nans_is_overwritten():
    with gpu("discrete"):
        a = nm.asarray(np.ones((1, 2, 2), np.float32))
        result = nm.asarray(np.full((1, 2, 2), np.nan, np.float32))
        assert _core.call_library("matmul", [a, a], result)
    assert (np.array(result) == 2).all()


@pytest.mark.parametrize(
    ("model", "dtype", "left", "right"),
    [
        pytest.param("paravirtual", np.float32, (8, 8), (8, 8), id="paravirtual"),
        pytest.param("apple", np.int32, (8, 8), (8, 8), id="integers"),
        pytest.param("apple", np.float32, (1, 64), (64, 64), id="vector"),
        pytest.param("apple", np.float16, (9, 9), (9, 9), id="odd bytes"),
    ],
)
def test_other_products_go_to_a_kernel(model, dtype, left, right):
    a, b = whole_numbers(*left, dtype=dtype), whole_numbers(*right, dtype=dtype)
    with gpu(model):
        result, calls = mps_calls(nm.matmul, nm.asarray(a), nm.asarray(b))
    np.testing.assert_array_equal(result, a @ b)
    assert calls == 0


def test_mps_is_not_given_a_product_large_enough_for_its_nans():
    with gpu("apple") as device:
        square, result = (nm.empty((1, 13500, 13500), nm.float32) for _ in range(2))
        assert not _core.call_library("matmul", [square, square], result)
        del square, result
        device.empty_cache()


def test_mps_is_given_nothing_complex():
    with gpu("apple"):
        square, result = nm.zeros((1, 8, 8), nm.complex64), nm.empty((1, 8, 8), nm.complex64)
        assert not _core.call_library("matmul", [square, square], result)


def test_mps_is_given_no_padded_operand():
    with gpu("apple"):
        wide, result = nm.ones((1, 8, 16), nm.float16), nm.empty((1, 8, 8), nm.float16)
        assert not _core.call_library("matmul", [wide[:, :, :8], wide[:, :, 8:]], result)
        total, calls = mps_calls(nm.matrix_sum, [nm.ones((8, 16))[:, :8]] * 2)
    assert (total == 2).all()
    assert calls == 0


def test_kernel_objects_are_kept_but_not_for_ever():
    def kernels_made(sides):
        before = control.counts()
        for side in sides:
            np.array(nm.ones((side, 11)) @ nm.ones((11, 13)))
        return (control.counts() - before)["mps_kernels"]

    with gpu("apple"):
        assert kernels_made([21, 22, 21, 22, 21]) == 2
        assert kernels_made(range(100, 200)) == 100
        assert kernels_made([199, 21]) == 1


def test_a_product_too_large_for_one_call_still_goes_to_mps():
    """At its real size, with the GPU told to run nothing."""
    with gpu("apple") as device:
        square = nm.empty((10_000, 10_000), nm.float32)
        with control.failing(), nm.profile() as profile:
            square @ square
        with pytest.raises(nm.DeviceError):
            device.synchronize()
        del square
        device.empty_cache()
    names = Counter(event.name for event in profile.events)
    assert names["matmul (platform library)"] >= 10_000**3 // 32 // device._native.cost_limit
    assert "multiply_matrices" not in names


def test_python_and_the_core_give_a_product_the_same_cost():
    """Python cuts a product whose cost is over the limit. The core commits one that reaches it."""
    with gpu("apple") as device, timer_stopped(device):
        a, b = nm.ones((128, 64)), nm.ones((64, 96))

        def calls_and_commits(limit):
            device.synchronize()
            with cost_limit(device, limit):
                before = device.stats()
                a @ b
                after = device.stats()
            return (
                after.dispatches - before.dispatches,
                after.command_buffers - before.command_buffers,
            )

        limits = range(2**16, 2**18)
        cost = limits[
            bisect.bisect(limits, False, key=lambda each: calls_and_commits(each)[0] == 1)
        ]
        assert calls_and_commits(cost) == (1, 1)
        assert calls_and_commits(cost + 1) == (1, 0)
        assert mps_calls(nm.matmul, a, b)[1] == 1


@pytest.mark.parametrize(
    ("model", "count", "expected_calls"),
    [("apple", 3, 1), ("discrete", 2, 1), ("apple", 1, 0), ("paravirtual", 2, 0)],
)
def test_sums_go_to_mps_where_it_takes_them(model, count, expected_calls):
    terms, scales, bias = whole_numbers(count, 2, 3), whole_numbers(count), whole_numbers(3)
    with gpu(model):
        matrices = [nm.asarray(term) for term in terms]
        result, calls = mps_calls(nm.matrix_sum, matrices, scales=scales, bias=bias)
    np.testing.assert_array_equal(result, np.tensordot(scales, terms, 1) + bias)
    assert calls == expected_calls

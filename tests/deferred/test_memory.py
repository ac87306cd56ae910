"""Putting calls off keeps neither memory nor work without bound."""

import numpy as np
import pytest

import numetal as nm
from arrays.support import dispatches
from deferred.support import affine, assert_bits, peak_bytes, ramp

MIB = 1 << 20
# The budget for dead inputs, and a few arrays.
BOUND = 48 * MIB


def heights(step, turns):
    device = nm.device()
    device.synchronize()
    before, found = device.stats().bytes_in_use, []
    for _ in range(turns):
        step()
        found.append(device.stats().bytes_in_use - before)
    return found


def test_a_chain_stores_no_temporary(fused):
    a = nm.asarray(ramp(MIB // 4))
    peak, result = peak_bytes(lambda: affine(affine(a)))
    assert peak < 1.5 * MIB
    assert_bits(result, affine(affine(ramp(MIB // 4))))


def test_a_result_that_is_dropped_costs_nothing():
    a = nm.asarray(ramp(8))
    assert dispatches(a.device, lambda: affine(a).shape) == 0


def test_a_running_total_lets_go_of_its_terms():
    term, state = np.ones(MIB, np.float32), [nm.zeros(MIB)]

    def step():
        state[0] = state[0] + nm.asarray(term)

    assert max(heights(step, 40)) < BOUND
    assert_bits(state[0], term * 40)


def test_an_update_in_place_lets_go_of_its_terms():
    term, total = np.ones(MIB, np.float32), nm.zeros(MIB)
    assert max(heights(lambda: nm.add(total, nm.asarray(term), out=total), 40)) < BOUND
    assert_bits(total, term * 40)


@pytest.mark.parametrize(
    "keep", [lambda a: a[:2] * 3, lambda a: a[:2].copy(), lambda a: a[1]], ids=["*", "copy", "item"]
)
def test_small_results_do_not_keep_large_inputs(keep):
    data, kept = ramp(MIB), []
    assert max(heights(lambda: kept.append(keep(nm.asarray(data))), 40)) < BOUND
    for each in kept:
        assert_bits(each, keep(data))


def test_samples_of_a_state_do_not_keep_its_old_values():
    state, samples = nm.asarray(np.zeros(MIB, np.float32)), []

    def step():
        samples.append(state[:2].copy())
        state[...] = state + 5
        nm.evaluate(state)

    assert max(heights(step, 40)) < BOUND
    assert [each.tolist() for each in samples] == [[5 * k] * 2 for k in range(40)]


def test_a_long_chain_that_is_never_read():
    x = nm.asarray(ramp(4))
    for _ in range(20_000):
        x = x + 5
    assert_bits(x, ramp(4) + 100_000)


@pytest.mark.parametrize(
    "step", ["x = x.copy()", "x[...] = x[::-1]", "x = nm.roll(x, 1)", "x[...] = x[0]"]
)
def test_a_long_chain_of_moves(step):
    actual, expected = {"x": nm.asarray(ramp(4)) + 5, "nm": nm}, {"x": ramp(4) + 5, "nm": np}
    for names in (actual, expected):
        exec(f"for _ in range(5001): {step}", names)
    assert_bits(actual["x"], expected["x"])


def test_shared_nodes_are_not_walked_as_a_tree():
    x = nm.asarray(ramp(4))
    for _ in range(100):
        x = x + x
    assert_bits(x, ramp(4) * np.float32(2**100))


def test_elements_that_are_kept_do_not_keep_the_buffers_that_a_stencil_replaces():
    u, probes = nm.asarray(ramp(MIB)), []

    def step():
        u[1:-1] += u[2:]
        probes.append(u[0])

    assert max(heights(step, 30)) < BOUND
    assert {each.item() for each in probes} == {ramp(1).item()}

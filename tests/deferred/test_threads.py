"""Threads that share pending arrays see what some order of their calls would give."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numetal as nm
from deferred.support import affine, assert_bits, ramp
from numetal._runtime.builtin import BuiltinKernel
from numetal._runtime.memory import is_pending
from runtime.support import basics


def together(*functions):
    start, interval = threading.Barrier(len(functions)), sys.getswitchinterval()

    def run(function):
        start.wait()
        return function()

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(len(functions)) as pool:
            return list(pool.map(run, functions))
    finally:
        sys.setswitchinterval(interval)


def test_threads_read_the_same_pending_arrays(real_device, mode):
    a = nm.asarray(ramp(64))
    shared = [affine(a[k:]) for k in range(60)]
    expected = [affine(ramp(64)[k:]).tolist() for k in range(60)]

    def read():
        return [each.tolist() for each in shared]

    def derive():
        return [each.copy().tolist() for each in shared]

    assert together(read, derive, read, real_device.synchronize)[:3] == [expected] * 3


def add_in_place(a):
    a += 1


def assign(a):
    a[...] = a + 1


def assign_to_a_part(a):
    a[1:] = a[1:] + 1


def launch(a):
    basics().increment(a, threads=a.size)


@pytest.mark.parametrize("write", [add_in_place, assign, assign_to_a_part, launch])
def test_a_reader_sees_one_moment_of_an_input_that_is_being_written(write):
    a, turns = nm.asarray(np.zeros(64, np.int32)), 300

    def writer():
        for _ in range(turns):
            write(a)

    def reader():
        seen = []
        for _ in range(turns):
            first, second = a.copy(), a.copy()
            seen += [set(each[1:].tolist()) for each in (second, first)][::-1]
        return seen

    for seen in together(writer, reader, reader)[1:]:
        assert {len(each) for each in seen} == {1}
        counts = [min(each) for each in seen]
        assert counts == sorted(counts)
    assert set(a[1:].tolist()) == {turns}


@pytest.mark.parametrize("is_pending_at_first", [False, True])
def test_no_update_in_place_is_lost(is_pending_at_first):
    a = nm.zeros(64, nm.int32) if is_pending_at_first else nm.asarray(np.zeros(64, np.int32))

    def updates(write):
        def run():
            for _ in range(300):
                _reader = a.copy()
                write(a)

        return run

    together(updates(add_in_place), updates(add_in_place), updates(launch))
    assert set(a.tolist()) == {900}


def test_a_write_to_the_rim_survives_the_rewriting_of_the_rest(fused):
    a, turns = nm.asarray(np.zeros(300_000, np.float32)), 40

    def inner():
        for _ in range(turns):
            a[1:] = a[:0:-1] + 5

    def rim():
        for _ in range(10 * turns):
            a[:1] += 5

    together(inner, rim)
    assert_bits(a, np.float32([50 * turns] + [5 * turns] * (a.size - 1)))


def test_fuse_holds_only_for_its_own_thread():
    a = nm.asarray(ramp(4))
    _view = np.asarray(a)
    with ThreadPoolExecutor(1) as pool:
        inside = nm.fuse(
            lambda: (is_pending(a * 3), pool.submit(lambda: is_pending(a * 3)).result())
        )
        assert inside() == (True, False)


def test_an_element_keeps_its_value_while_a_store_of_it_waits_for_the_compiler(monkeypatch):
    """Any other thread could run at that point."""
    a, target = nm.asarray(np.uint16([5])), nm.asarray(np.uint16([0, 0, 0]))
    a[0] = 5
    element, load = a[0], BuiltinKernel.load

    def overwrite_and_load(*args):
        monkeypatch.setattr(BuiltinKernel, "load", load)
        a[0] = 99
        return load(*args)

    nm._core.forget_generated_kernels()
    monkeypatch.setattr(BuiltinKernel, "load", overwrite_and_load)
    target ^= element
    assert (target.tolist(), a.item()) == ([5, 5, 5], 99)

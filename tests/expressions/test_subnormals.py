"""What only tests, moves or orders floats keeps subnormal numbers, on a GPU that flushes them."""

import ml_dtypes
import numpy as np
import pytest

import numetal as nm
from arrays.support import assert_same
from machine import flushes, is_a_macs_gpu
from metal.support import gpu

TINY = np.float32([0, 1e-40, -1e-45, -0.0, 2e-40, 1e-40, 1, -1e-39])


@pytest.fixture(autouse=True)
def flushing():
    with nm.device() if is_a_macs_gpu(nm.device()) else gpu("apple"):
        yield


def assert_same_bits(actual, expected):
    for one, other in zip(actual, expected, strict=True):
        assert (one.dtype, np.array(one).tobytes()) == (other.dtype, other.tobytes())


def test_the_stand_in_does_flush():
    with gpu("apple"):
        assert flushes("f4")


def test_they_are_true_in_every_float_dtype():
    def truths(xp, real, half, imaginary, narrow):
        converted = [x.astype(bool) for x in (real, half, imaginary, narrow)]
        logic = [xp.logical_not(real), xp.logical_and(real, imaginary), xp.logical_xor(real, 1)]
        return [*converted, *logic, xp.logical_or(half, 0), xp.where(real, 1, xp.int8(2))]

    halves = np.float16([0, 6e-8, -6e-8, -0.0, 1e-6, np.nan, 1, 0])
    hosts = TINY, halves, TINY * np.complex64(1j), TINY.astype(ml_dtypes.bfloat16)
    assert_same(nm.fuse(lambda *xs: truths(nm, *xs))(*hosts), truths(np, *hosts))


@pytest.mark.parametrize("name", ["any", "all", "count_nonzero", "flatnonzero"])
def test_reductions_and_searches_see_them(name):
    host = TINY[1:3]
    assert_same(getattr(nm, name)(nm.asarray(host)), getattr(np, name)(host))


def test_they_count_alone_and_in_a_norm():
    assert bool(nm.asarray(TINY)[1])
    assert nm.linalg.norm(nm.asarray(TINY), 0).item() == 6


def test_signs_and_neighbours():
    def moves(xp, x, y, z):
        signs = [-x, abs(x), xp.fabs(x), xp.copysign(x, y), xp.signbit(x), xp.sign(x), -z]
        kinds = [xp.isnan(x), xp.isfinite(x), xp.heaviside(x, y), xp.nan_to_num(x)]
        neighbours = [xp.nextafter(x, y), xp.where(xp.signbit(y), x, y), xp.conj(z)]
        return [*signs, *kinds, *neighbours, x.astype(xp.complex64)]

    hosts = TINY, TINY[::-1].copy(), np.repeat(TINY, 2).view("c8")
    assert_same_bits(nm.fuse(lambda *xs: moves(nm, *xs))(*hosts), moves(np, *hosts))


@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_sorting_and_sets_tell_them_apart(dtype):
    def sets(xp, x):
        found = [xp.searchsorted(xp.sort(x), x), xp.isin(x, x[1:3]), xp.isin(x, x[:1], invert=True)]
        return [xp.sort(x, stable=True), xp.unique(x, return_counts=True)[1], *found]

    host = TINY.astype(dtype)
    a = nm.asarray(host)
    assert_same_bits(sets(nm, a), sets(np, host))
    assert not nm.array_equal(a[1], a[4]) and nm.array_equal(a[0], a[3])

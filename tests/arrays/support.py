"""Strategies and comparisons for checking numetal against NumPy."""

import os
from dataclasses import dataclass

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import numetal as nm
from machine import lost, on_metal

THOROUGH = bool(os.environ.get("NUMETAL_TEST_THOROUGH"))

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
DTYPES = [np.dtype(bool), *INTEGERS, np.dtype("f2"), np.dtype("f4"), np.dtype("c8")]
DOUBLES = [np.dtype("f8"), np.dtype("c16")]
# One of each size is enough for functions that only move elements.
MOVED = [np.dtype(name) for name in ("u1", "f2", "i4", "c8")]
RECORD = np.dtype([("tag", "u1"), ("weight", "f4"), ("corner", "i2", (3,))])


def examples(count):
    return settings(
        max_examples=count * (20 if THOROUGH else 1),
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


def shapes(min_dims=0, max_dims=4, min_side=0, max_side=5):
    return hnp.array_shapes(
        min_dims=min_dims, max_dims=max_dims, min_side=min_side, max_side=max_side
    )


def random_values(dtype, shape, seed=0):
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        full_range = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        return np.asarray(full_range >> rng.integers(0, limits.bits, shape, dtype))
    values = rng.standard_normal(shape) * 3
    if dtype.kind == "c":
        values = values + 3j * rng.standard_normal(shape)
    return np.asarray(values).astype(dtype)


@dataclass
class Strided:
    """A view of `base`, to be taken alike from an ndarray and from an Array."""

    base: np.ndarray
    key: tuple
    order: tuple

    def view_of(self, base):
        return base[self.key].transpose(self.order)

    @property
    def host(self):
        return self.view_of(self.base.copy())

    @property
    def array(self):
        return self.view_of(nm.asarray(self.base))


@st.composite
def strided(draw, dtype, shape):
    """An array of that dtype and shape, with any offset, steps and order of axes."""
    dtype = draw(dtype) if isinstance(dtype, st.SearchStrategy) else dtype
    shape = draw(shape) if isinstance(shape, st.SearchStrategy) else shape
    order = draw(st.permutations(range(len(shape))))
    extents, key = [], []
    for axis in np.argsort(order):
        step, start = draw(st.sampled_from([1, 1, -1, 2, -3])), draw(st.integers(0, 1))
        extents.append(start + shape[axis] * abs(step))
        backward = slice(None, start - 1 if start else None, step)
        key.append(slice(start, None, step) if step > 0 else backward)
    base = random_values(dtype, tuple(extents), draw(st.integers(0, 999)))
    return Strided(base, (*key, ...), tuple(order))


def narrowed(expected):
    expected = np.asarray(expected)
    narrow = {np.dtype("f8"): "f4", np.dtype("c16"): "c8"}.get(expected.dtype, expected.dtype)
    with np.errstate(all="ignore"):
        return expected.astype(narrow)


def assert_same(actual, expected, ulps=0, what="", doubles=False):
    """The same dtype, shape and values, signs of zero included. NumPy's float64 means float32,
    unless the operands had `doubles`."""
    if isinstance(expected, tuple | list):
        for one, other in zip(actual, expected, strict=True):
            assert_same(one, other, ulps, what, doubles)
        return
    assert isinstance(actual, nm.Array), what
    actual, expected = np.array(actual), np.asarray(expected) if doubles else narrowed(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), what
    if expected.dtype.kind == "f":
        # A subnormal may come back as a zero of either sign.
        expected = np.where(lost(expected) & (actual == 0), actual, expected)
    if ulps and expected.dtype.kind in "fc":
        # Metal allows its functions 4 ulp and more, where the C library's keep within one.
        ulps *= 4 if on_metal() and expected.dtype != np.float16 else 1
        info = np.finfo(expected.dtype)
        tolerances = {"rtol": ulps * float(info.eps), "atol": float(info.tiny)}
        wide = np.promote_types(expected.dtype, "f8")
        np.testing.assert_allclose(
            actual.astype(wide), expected.astype(wide), **tolerances, err_msg=what
        )
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=what)
    if expected.dtype.kind == "f":
        zeros = (expected == 0) & (actual == 0)
        np.testing.assert_array_equal(np.signbit(actual[zeros]), np.signbit(expected[zeros]), what)


def dispatches(device, action):
    """The kernels that the action needs, counting those that it puts off."""
    device.completion()
    before = device.stats().dispatches
    _result = action()
    device.completion()
    return device.stats().dispatches - before

"""Any byte but 0 is True. Pillow stores True as 255, and a view can show any byte as a bool."""

import numpy as np
import pytest

import numetal as nm
from arrays.support import assert_same

SIDE = 144  # Enough for the kernels that are tuned to a layout.


def odd_bytes(seed):
    choices = np.uint8([0, 0, 0, 1, 2, 64, 128, 254, 255])
    return np.random.default_rng(seed).choice(choices, (SIDE, SIDE))


def assigned(x, key, value):
    x[key] = value
    return x


CALLS = {
    "dense": lambda xp, a, b: [~a, a == b, a.astype("f4")],
    "strided": lambda xp, a, b: [a[:5, ::2] ^ b[:5, 1::2], a[:5, ::2].astype("i8")],
    "transposed": lambda xp, a, b: [b < a.T],
    "masks": lambda xp, a, b: [
        xp.where(a, np.float32(2), np.float32(3)),
        assigned(xp.zeros((SIDE, SIDE), "f4"), a, 1),
        *xp.nonzero(a),
    ],
    "reductions": lambda xp, a, b: [a.sum(), a[:9].argmax(1), a[:9, :2].all(1), a[:9].mean(0)],
    "scans": lambda xp, a, b: [a.cumsum(), a.cumsum(0), xp.repeat(b[0], a[0])],
    "sorts": lambda xp, a, b: [
        xp.argsort(a.ravel(), kind="stable"),
        xp.argsort(a[:3], kind="stable"),
        *xp.unique(a[0], return_counts=True),
    ],
    "searches": lambda xp, a, b: [
        xp.searchsorted(a[0][xp.argsort(a[0], kind="stable")], b[0], side="right"),
        xp.isin(a[0], b[0][b[0]][:1]),
    ],
    "bins": lambda xp, a, b: [xp.bincount(a.ravel()), xp.bincount(a[0], b[0])],
    "products": lambda xp, a, b: [a[:9, :2] @ b[:2, :9]],
}


@pytest.mark.parametrize("name", CALLS)
def test_any_byte_but_zero_is_true(sample_device, name):
    a, b = odd_bytes(0), odd_bytes(1)
    actual = CALLS[name](nm, nm.asarray(a).view(bool), nm.asarray(b).view(bool))
    assert_same(actual, CALLS[name](np, a != 0, b != 0), ulps=1)


def test_a_computed_bool_is_0_or_1(sample_device):
    a = nm.asarray(odd_bytes(0).view(bool))
    for result in (a | a, a[:9].max(1)):
        assert set(np.array(result).view("u1").ravel()) <= {0, 1}


def test_a_field_and_a_live_view(device):
    records = nm.zeros(3, [("flag", "?"), ("count", "u1")])
    np.asarray(records).view("u1")[:] = [255, 7, 0, 7, 2, 7]
    assert records["flag"].astype("i8").tolist() == [1, 0, 1]


@pytest.mark.parametrize("host", [False, True], ids=["Array", "ndarray"])
def test_where_leaves_the_other_bytes_of_out_alone(sample_device, host):
    pixels = (np if host else nm).asarray([255, 255, 128, 0], np.uint8)
    out = pixels.view(bool)
    where = nm.asarray([True, False, False, True])
    assert nm.less(nm.asarray([1.0, 0.0, 1.0, 0.0]), 0.5, out=out, where=where) is out
    assert pixels.tolist() == [0, 255, 128, 1]

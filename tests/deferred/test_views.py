"""A view of a pending array is a view of what it will hold."""

import ml_dtypes
import numpy as np
import pytest

import numetal as nm
from arrays.support import RECORD, dispatches
from deferred.support import affine, assert_bits, pending, ramp
from machine import needs
from runtime.support import run_python

# Of an array with the shape (4, 6, 6).
VIEWS = [
    "t[1:3]",
    "t[2]",
    "t[1, 2, 3, ...]",
    "t[:, ::2, 1::3]",
    "t[::-1]",
    "t[::-2, ::-1, 4:0:-3]",
    "t[:, None, :, 2]",
    "t[:0]",
    "t.T",
    "t.transpose(0, 2, 1)",
    "t.transpose(1, 2, 0)[1:, ::-1]",
    "t.reshape(-1)",
    "t.reshape(-1)[::-1]",
    "t.reshape(-1)[::7]",
    "t.reshape(-1)[4:9]",
    "t.reshape(-1)[5::-5]",
    "t.reshape(-1)[3:39].reshape(6, 6)",
    "t.reshape(6, 4, 6)",
    "t.reshape(9, 16).T",
    "t.reshape(24, 6)[5:8]",
    "t.reshape(2, 2, 3, 2, 2, 3)[:, ::-1, 1:, :, ::-1]",
    "t.diagonal(0, 1, 2)",
    "t.diagonal(1, 0, 2)",
    "t[:, :, ::-1].diagonal(0, 1, 2)",
    "np.broadcast_to(t, (2, 4, 6, 6))",
    "np.broadcast_to(t[:, :1], (4, 6, 6))",
    "np.broadcast_to(t[0, 0, :1], (4, 6, 6))",
    "t.view(np.int32)",
    "t.view(np.uint8)[..., 1::4]",
    "t.view(np.complex64).imag",
    "t.reshape(-1).view(np.uint8)[2:-2].view(np.int32)",
]
# Each gives that shape, from operands in another layout.
SOURCES = {
    "dense": lambda make: make(ramp(4, 6, 6)) * 3,
    "transposed": lambda make: make(ramp(6, 6, 4)).T * 3,
    "strided": lambda make: make(ramp(9, 6, 13))[7::-2, :, 1::2] * 3,
    "broadcast": lambda make: make(ramp(4, 1, 6)) * make(ramp(6, 1)),
    "one element": lambda make: make(ramp(4, 6, 6)) * make(ramp(3))[2:],
    "copied": lambda make: make(ramp(6, 4, 6)).transpose(1, 0, 2)[::-1].copy(),
    "rolled": lambda make: np.roll(make(ramp(4, 6, 6)), (1, 2), (0, 2)),
    "filled": lambda make: np.full_like(make(ramp(4, 6, 6)), 7),
    "view of a view": lambda make: (make(ramp(6, 6, 5)) * 3).T[:0:-1] * 3,
}


def viewed(text, t):
    return eval(text, {"np": np, "t": t})


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_a_call_reads_a_view_of_a_pending_array(source, mode):
    host = np.ascontiguousarray(source(np.asarray))
    for text in VIEWS:
        expected = viewed(text, host)
        assert_bits(viewed(text, pending(source(nm.asarray))) + 5, expected + 5, text)
        assert_bits(viewed(text, source(nm.asarray)).copy(), expected, text)
        assert_bits(viewed(text, source(nm.asarray)), expected, text)


def test_a_range_is_read_through_a_view(mode):
    host = np.arange(5, 149, dtype=np.int32).reshape(4, 6, 6)
    for text in VIEWS[:-4]:
        t = nm.arange(5, 149, dtype=nm.int32).reshape(4, 6, 6)
        assert_bits(viewed(text, t) + 5, viewed(text, host) + 5, text)


def test_a_write_through_a_view_reaches_the_pending_array(mode):
    for text in VIEWS:
        if viewed(text, ramp(4, 6, 6)).flags.writeable:
            host, t = ramp(4, 6, 6) * 3, pending(nm.asarray(ramp(4, 6, 6)) * 3)
            viewed(text, host)[...] = viewed(text, t)[...] = 9
            assert_bits(t, host, text)


@pytest.mark.parametrize("text", ["t[1:3]", "t.T", "t[::-1]", "t.reshape(9, 16)"])
def test_a_view_does_not_part_a_kernel(text, fused):
    a = nm.asarray(ramp(4, 6, 6))
    assert dispatches(a.device, lambda: viewed(text, a * 3) + 5) == 1


@pytest.mark.parametrize(
    "combine",
    [
        lambda t: t + t,
        lambda t: t + t.T,
        lambda t: t[1:] + t[:-1],
        lambda t: t[:2] + t[2:],
        lambda t: t + t[0],
        lambda t: np.vecdot(t, t),
        lambda t: np.add(t, t, out=np.empty_like(t)),
    ],
    ids=["itself", "transpose", "stencil", "halves", "row", "dot", "out"],
)
@pytest.mark.parametrize("source", [lambda a: a * 3, lambda a: a.copy()], ids=["product", "copy"])
def test_one_call_reads_a_pending_array_twice(source, combine, mode):
    assert_bits(combine(pending(source(nm.asarray(ramp(4, 4))))), combine(source(ramp(4, 4))))


def test_large_views_agree(real_device, fused):
    """From 2**14 elements, loops are vectorised or tiled."""
    host = ramp(131, 259)
    for text in ["t[1:, 3:]", "t.T", "t.reshape(-1)[1:]"]:
        assert_bits(viewed(text, nm.asarray(host) * 3) + 5, viewed(text, affine(host)), text)


@pytest.mark.parametrize("dtype", [bool, ml_dtypes.bfloat16, np.complex128, RECORD], ids=str)
def test_pending_copies_keep_every_byte(dtype, mode):
    data = np.random.default_rng(0).integers(0, 256, 12 * np.dtype(dtype).itemsize, np.uint8)
    host = data.view(dtype).reshape(3, 4)
    actual = nm.roll(nm.asarray(host).copy().T.copy()[::-1], 1, 0).copy()
    words = host.view(f"V{host.itemsize}")
    assert actual.tobytes() == np.roll(words.T[::-1], 1, 0).tobytes()


def test_a_pending_array_takes_a_value_of_another_dtype(mode):
    a = nm.zeros((2, 3))
    a.view(nm.int32).reshape(-1)[...] = nm.asarray(ramp(6).view(np.int32)).copy()
    assert_bits(a + 5, ramp(2, 3) + 5)
    a = nm.zeros(4, bool)
    a.view(nm.uint8)[...] = 2
    assert (a + nm.asarray(ramp(4))).tolist() == [2, 3, 4, 5]


@pytest.mark.parametrize("dtype", ["?", "i1", "f2", "i8", "c8"])
def test_a_fill_is_a_constant_among_the_kernels_others(dtype, fused):
    if dtype == "i8":
        needs("64-bit integers")
    result = (nm.asarray(ramp(4)) * 3 + nm.full(4, 7, dtype)) * 3
    assert result.tolist() == ((ramp(4) * 3 + np.full(4, 7, dtype)) * 3).tolist()


def test_a_copy_of_what_cannot_join_is_read_twice():
    """In a process of its own, since a fault here is a crash."""
    program = """
    host = np.float32([[7, 8, -3, 3], [2, 8, 7, 5]])
    for a in (nm.asarray(host), host):
        a[...] = a.copy().T.reshape(2, 4)
        print((a - (a - 1 - a[::-1])).tolist())
    """
    actual, expected = run_python(program, nm.device()).stdout.splitlines()
    assert actual == expected

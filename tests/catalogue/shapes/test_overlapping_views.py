"""Sliding windows, arbitrary strides, and whether arrays share memory."""

import numpy as np
import pytest

import numetal as nm
from catalogue.shapes.shape_operands import OPERANDS
from catalogue.support import agrees, both_raise, lines
from numetal._checker import checking
from numetal.lib.stride_tricks import as_strided, sliding_window_view


def spelled(line):
    tricks = "xp.lib.stride_tricks"
    return line.replace("windows", f"{tricks}.sliding_window_view").replace(
        "strided", f"{tricks}.as_strided"
    )


VIEWS = """
windows(m, (2, 3)), windows(t[::-1], 2, 1), windows(v, (2, 3), (0, 0)), windows(v, 0), windows(r, 2)
windows(v * 2, 3).sum(-1), windows(m + 1, (2, 2)).max((2, 3)), windows(v + 1, 5) * 2
strided(v, (2, 3), (8, 4)), strided(v[4:], (3,), (-8,)), strided(m, (2, 2)), strided(m.T)
strided(m + 1, (3, 4), (4, 4)) + 1, strided(u, (0, 9), (1, 999))
windows(v, 2, writeable=True)[1, 1] = 9; strided(m, (3,), (20,))[...] = 0; v, m
"""


@pytest.mark.parametrize("line", lines(VIEWS))
def test_views(real_device, line):
    agrees(spelled(line), **OPERANDS)


@pytest.mark.portable
def test_a_masked_write_to_windows_stores_nowhere_else():
    # Storing an old value would race with storing the new one, which the checker reports.
    with nm.device("cpu:discrete"), checking(builtins=True):
        x, mask = nm.zeros(4), nm.asarray([[False, True], [False, False], [False, False]])
        sliding_window_view(x, 2, writeable=True)[mask] = 5
        assert x.tolist() == [0, 5, 0, 0]


BAD = """
windows(v, 6)
windows(v, -1)
windows(m, 2)
windows(m, (2, 2), 0)
windows(v, 2).fill(0)
xp.add(1, 1, out=strided(v, writeable=False)[1:])
strided(v, (2, 2), (4,))
"""


@pytest.mark.parametrize("line", lines(BAD))
def test_errors(line):
    both_raise(spelled(line), **OPERANDS)


@pytest.mark.parametrize(
    ("shape", "strides"),
    [((5,), (4,)), ((2,), (13,)), ((2,), (-4,)), ((5,), (2**62,)), ((2, 2), (2**62, -(2**62)))],
)
def test_a_view_cannot_leave_its_buffer(device, shape, strides):
    with pytest.raises(ValueError, match="outside"):
        as_strided(nm.zeros(4), shape, strides)


def test_a_view_cannot_leave_adopted_memory():
    x = nm.asarray(np.arange(6)[1:5], device="cpu", copy=False)
    assert as_strided(x[:1], (2,), (24,)).tolist() == [1, 4]
    with pytest.raises(ValueError, match="outside"):
        as_strided(x, (5,), (8,))


def test_an_ndarrays_strides_must_survive_its_upload():
    host = np.arange(6).reshape(2, 3)
    assert sliding_window_view(host.T, 3, 0).tolist() == [[[0, 1, 2], [3, 4, 5]]]
    with pytest.raises(ValueError, match="other strides"):
        as_strided(host.T, (2,), host.T.strides[:1])


PAIRS = "v, v; v, v.copy(); v[::2], v[1::2]; v[:2], v[2:]; m.T[1], m[2]; z.real, z.imag; e, e; v, 1"


@pytest.mark.parametrize("pair", PAIRS.split("; "))
def test_sharing(real_device, pair):
    agrees(f"xp.may_share_memory({pair}), xp.shares_memory({pair})", **OPERANDS)


def test_sharing_with_the_host(real_device):
    x = nm.zeros(4, storage="shared")
    assert nm.shares_memory(x[1:], x.numpy()[::2])
    assert not np.shares_memory(x.numpy()[::2], x[1::2])
    assert not nm.may_share_memory(x, np.array(x))
    assert not nm.may_share_memory(nm.zeros(4, storage="private"), x.numpy())


def test_arrays_that_adopt_the_same_memory_share_it():
    host = np.zeros(4)
    first, second = (nm.asarray(each, device="cpu", copy=False) for each in (host[:3], host[2:]))
    assert nm.shares_memory(first, second)
    assert not nm.shares_memory(first[:2], second)

"""Orders, grids, spaced values and arrays of indices."""

import pickle

import numpy as np
import pytest

import numetal as nm
from catalogue.shapes.shape_operands import OPERANDS
from catalogue.support import agrees, both_raise, lines

LAYOUTS = """
xp.zeros((2, 3), xp.int64, "F")
xp.ones((2, 3), xp.float32, order="f")
xp.full((2, 3), [1, 2, 3], order="F")
xp.eye(2, 3, 1, xp.float32, "F")
xp.zeros_like(m, None, "F", True, (4, 2))
xp.ones_like(a=m, order="F")
xp.full_like(m.T, 3, order="C")
xp.array(object=m, order="F", subok=True)
xp.array([[1, 2], [3, 4]], order="F")
xp.asarray(m.T, None, "C")
xp.asarray(a=m.T, order="A")
xp.asarray_chkfinite(m, order="F")
xp.asfortranarray(t)
xp.asfortranarray(s)
xp.copy(m, "F", subok=True)
xp.require(m, xp.int64, "FAW")
xp.require(m.T, requirements=["C_CONTIGUOUS", "owndata"])
"""


@pytest.mark.parametrize("line", lines(LAYOUTS))
def test_the_order_is_numpys(line):
    agrees(f"x = {line}; x, x.strides, xp.isfortran(x)", **OPERANDS)


def test_orders_k_and_a_still_give_c_order():
    x = nm.ones((2, 3), order="F")
    for order in "KA":
        made = nm.array(x, order=order), nm.zeros_like(x, order=order), nm.copy(x, order)
        assert [each.strides for each in made] == [(12, 4)] * 3


def test_an_order_copies_only_if_it_must(real_device):
    x = nm.ones((2, 3), order="F")
    assert nm.asarray(x, order="F") is nm.asfortranarray(x) is nm.require(x, None, "FW") is x
    assert not nm.shares_memory(nm.array(x, order="F"), x)
    assert nm.asarray(x, order="C", storage="private").storage == "private"
    assert nm.require(nm.broadcast_to(x, (2, 2, 3)), None, "W").flags.writeable
    with pytest.raises(ValueError, match="needs a copy"):
        nm.asarray(x, order="C", copy=False)


EXACT = """
xp.ravel(t.transpose(1, 2, 0)[::-1], "K"), t.T.ravel("A"), t.T[::2].ravel("A"), t.ravel(None)
xp.broadcast_to(m.T[:, None], (4, 2, 3)).ravel("K"), t.T.reshape(4, 6, order="A"), t.T.flatten("A")
xp.mgrid[0:3, 5:-1:-2], xp.mgrid[:4], xp.mgrid[1:1, :2], xp.mgrid[[slice(2)]]
xp.mgrid[0:1:5j, 0:2:0.5], xp.mgrid[0:1:5j], xp.mgrid[0:1:1j], xp.mgrid[0:1:0.25], xp.mgrid[:s]
xp.ogrid[0:2, 1:2:3j, :3], xp.ogrid[3:0, :2], xp.ogrid[2**60 : 2**60 + 2, :1]
xp.indices((2, 3)), xp.indices((2, 0), float), xp.indices(()), xp.indices((2, 3), sparse=True)
xp.fromfunction(lambda y, x, k: y * k - x, (2, 3), k=2), xp.fromfunction(abs, [3], dtype=int)
xp.meshgrid(v, [1, 2], copy=False), xp.meshgrid(v, i, copy=False, sparse=True)
xp.ix_([0, 2], b, []), m[xp.ix_([0, 2], i)]
xp.diagflat(m[:2, :2], 1), xp.diagflat(s), xp.vander(i, 3), xp.vander(v, 0), xp.vander(b[:0])
xp.vander(v, 3, True), xp.vander([2**30 + 0.5, 1], 2)
xp.diag_indices(3), xp.diag_indices(2, 3), xp.diag_indices_from(m[:, :3])
xp.tril_indices(3), xp.triu_indices(3, 1, 4), xp.tril_indices_from(m, -1), xp.triu_indices_from(e)
xp.mask_indices(3, xp.triu, 1)
xp.unravel_index(t, (3, 4)), xp.unravel_index(t.argmax(), t.shape, "F"), xp.unravel_index(0, ())
xp.unravel_index([2**40 + 1], (2**21, 2**20)), xp.unravel_index(i[:0], (0, 2))
xp.ravel_multi_index((i % 3, [[0], [1]]), (3, 2)), xp.ravel_multi_index((1, 2), (3, 4), order="F")
xp.ravel_multi_index(t, (3, 4), ("wrap", "clip")), xp.ravel_multi_index([u, u], (256, 2**40))
xp.linspace(i, 10, 3, dtype=int), xp.linspace(v, v, 1), xp.linspace([0, 1], 2, 0, axis=1)
xp.geomspace(1, 1, 1), xp.geomspace(1, 2, 0)
"""
CLOSE = """
xp.linspace(v, m[:, :1], 4, axis=1, retstep=True), xp.linspace(0, v, 3, False, axis=-1)
xp.linspace([0, 0.1], [0, 1e30], 7), xp.linspace(z, 1, 3), xp.linspace(0, 1, 3, axis=-1)
xp.linspace(d, 0.1, 4)
xp.linspace(v, 2**70, 3), xp.logspace(0, 1, 3, base=xp.ones(2, "f2") * 3)
xp.logspace(v, 1, 3, axis=1), xp.logspace(0, 2, 3, base=[2, 3, 4]), xp.logspace([0, 30.1], 31, 3)
xp.geomspace(1, 1000, 4), xp.geomspace(-1, -256, 8, False), xp.geomspace([1, 2], 64, 3, axis=1)
xp.geomspace(1j, 1000j, 4), xp.geomspace(-1 + 0j, 1 + 0j, 5)
xp.geomspace(d, 7, 3), xp.vander(d)
"""


@pytest.mark.parametrize("line", lines(EXACT))
def test_exact_values(line):
    agrees(line, **OPERANDS)


@pytest.mark.parametrize("line", lines(CLOSE))
def test_rounded_values(line):
    agrees(line, 4, **OPERANDS)


def test_the_float64_default_gives_numpys_dtypes():
    with nm.set_default_float(nm.float64):
        agrees("xp.mgrid[0:1:0.1, 0:1:7j], xp.ogrid[np.float32(0) : np.float32(2), :2]")
        agrees("xp.linspace([0, 0.1], v[:2], 7), xp.linspace(v, 1, 3)", **OPERANDS)
        agrees("xp.geomspace(v[:1], 48, 5), xp.vander(v)", 4, **OPERANDS)


def test_a_geometric_sequence_ends_exactly_at_its_limits():
    assert nm.geomspace(0.3, 20.3, 5, dtype=nm.float64)[::4].tolist() == [0.3, 20.3]


BAD = """
xp.zeros(2, order="K")
xp.zeros(2, order=1)
xp.zeros(2, like=[1])
xp.zeros_like(v, order="X")
m.reshape(12, order="K")
xp.asarray_chkfinite(v / 0)
xp.require(m, None, "CF")
xp.require(m, None, "Z")
xp.linspace(v, [1, 2])
xp.linspace(v, 1, -1)
xp.linspace(0, 1, axis=1)
xp.geomspace(v, 1)
xp.geomspace(1, 0)
xp.mgrid[3:0, :2]
xp.mgrid(3)
xp.ix_(m)
xp.vander(m)
xp.diag_indices_from(m)
xp.tril_indices_from(v)
xp.unravel_index(i, (2, 2))
xp.unravel_index(4, (2, 2))
xp.unravel_index(v, (9,))
xp.unravel_index([0], ())
xp.ravel_multi_index((i,), (3,))
xp.ravel_multi_index((1, 1), (3,))
xp.ravel_multi_index(([0], [0]), (3, 0), "clip")
xp.ravel_multi_index((1, 1), (2**40, 2**40))
"""


@pytest.mark.parametrize("line", lines(BAD))
def test_errors(line):
    both_raise(line, **OPERANDS)


def test_ndmax_limits_the_axes():
    assert nm.array([[1]], ndmax=2).shape == (1, 1)
    with pytest.raises(ValueError, match="ndmax"):
        nm.array([[1]], ndmax=1)


@pytest.mark.portable
def test_results_are_on_the_operands_device():
    x = nm.asarray([1.0, 2.0], device="cpu:discrete")
    results = [
        *[make(2, like=x) for make in (nm.zeros, nm.ones, nm.arange, nm.eye, nm.tri, nm.array)],
        *[space(x, [3, 4], 2) for space in (nm.linspace, nm.logspace, nm.geomspace)],
        *nm.meshgrid([1], x),
        *nm.meshgrid([1], [x[0], x[1]]),
        *nm.ix_([1], x > 1),
        *nm.triu_indices_from(nm.vander(x)),
        nm.fromfunction(lambda n: n, [2], like=x),
        nm.ravel_multi_index(([0], x > 1), (2, 2)),
        nm.mgrid[: x[1], :2],
    ]
    assert {each.device.id for each in results} == {"cpu:discrete"}


def test_subscripted_names_pickle():
    assert pickle.loads(pickle.dumps(nm.mgrid)) is nm.mgrid
    assert nm.s_[1:, ...] == np.s_[1:, ...]

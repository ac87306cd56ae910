"""Joining, editing, choosing, writing in place, packing bits and looping."""

import numpy as np
import pytest

import numetal as nm
from catalogue.shapes.shape_operands import OPERANDS
from catalogue.support import agrees, both_raise, lines
from metal.support import gpu, needs_standin

RESULTS = """
xp.concatenate([v, v], dtype=int, casting="unsafe"), xp.hstack([i, b], casting="safe")
xp.stack(arrays=[v, v], out=xp.zeros((2, 5), int), casting="unsafe"), xp.vstack([v], casting="no")
xp.block([[m, m[:, :1]], [v]]), xp.block([1, v, s]), xp.block([[[1]], [[2]]]), xp.block(s)
xp.block([[t], [t[:, :1]]]), xp.block([e, e]), xp.block([r, r])
xp.r_[1:4, 0, i], xp.r_[v, 0.1, 0:1:3j], xp.r_[u[0], 3], xp.r_[0:1:0.25], xp.r_[[], 1], xp.r_[s]
xp.r_["1", m, m], xp.r_["0,2", v, 0:5], xp.r_["1,3,0", i, i], xp.c_[v, v, 0:5], xp.c_[m, [1, 2, 3]]
xp.r_[d, 0.1, [0.2], 0:0.3:0.1], xp.c_[[[1, 2]], 0, 0]
xp.dsplit(t, 2), xp.dsplit(t, [1]), xp.rollaxis(t, 2), xp.rollaxis(t, 0, 3), xp.rollaxis(t, 0, -1)
xp.resize(m.T, (5, 3)), xp.resize(m, 2), xp.resize(e, 2), xp.resize(v, (0, 2)), xp.resize(s, ())
xp.delete(m, 1, 0), xp.delete(m, -1), xp.delete(m, i, 1), xp.delete(v, b), xp.delete(v, [])
xp.delete(v, np.s_[::2]), xp.delete(v, np.s_[3:0:-1]), xp.delete(v, np.s_[2:2]), xp.delete(r, i[0])
xp.insert(m, 1, 9, 0), xp.insert(m, 1, [7, 8, 9], 1), xp.insert(m, [1], [7, 8, 9], 1)
xp.insert(v, i, [1, 2, 3, 4]), xp.insert(v, 5, [1, 2]), xp.insert(m, -1, s), xp.insert(i, 0, 2.7)
xp.insert(m, [4, 0], [[1], [2], [3]], 1), xp.insert(v, np.s_[::2], 0), xp.insert(v, [], [])
xp.insert(d, i[0], 0.1), xp.insert(e, 0, 1, 0)
xp.trim_zeros(v[3:]), xp.trim_zeros(v[:4], "b"), xp.trim_zeros(v[3:4], "f")
xp.trim_zeros([0, 1, 0]), xp.trim_zeros((0, 1e-60)), xp.trim_zeros(v * 0)
xp.compress(b, v), xp.compress([0, 1], m, 1), xp.compress([1, 0, 1, 0], m, 0), xp.compress(b, m.T)
xp.compress([], v), xp.compress(b, v, out=xp.zeros(3, "f4"))
xp.extract(t % 2, t.T), xp.extract(b, r)
xp.choose(t % 3, [m, 0.1, v[:4]]), xp.choose(i, m, mode="wrap"), xp.choose(i, [1, 2], mode="clip")
xp.choose(t, list(range(11))), xp.choose(b, [r, r[::-1]]), xp.choose(1, v), xp.choose(i * 0, [s])
xp.choose(b[:3], [d, 0.1]), xp.choose(b[:3], (0, d), out=d * 0)
xp.choose(b[:3], [0.1, [0.2]], out=d * 0), xp.compress(b, [0.1] * 5, out=d * 0)
xp.packbits(b), xp.packbits(t * 256, 1), xp.packbits(u, 0, "little"), xp.packbits(u[:, :0], 1)
xp.packbits(xp.arange(64) % 3 > 0), xp.packbits(xp.arange(17, dtype="u1")[1:] * 16), xp.packbits(1)
xp.unpackbits(u), xp.unpackbits(u, 0, 19), xp.unpackbits(u.T, 1, -3, "little"), xp.unpackbits(u[:0])
xp.apply_along_axis(xp.sum, 1, t), xp.apply_along_axis(xp.diag, 1, t)
xp.apply_along_axis(len, 0, v), xp.apply_along_axis(lambda x, n, k: [x[n], k], 0, t, 1, k=2)
xp.apply_along_axis(lambda x: x.item(), 0, d[None]), list(xp.broadcast(d, [0.1]))
xp.apply_over_axes(xp.sum, t, [0, -1]), xp.apply_over_axes(xp.cumsum, t, 1)
list(xp.ndenumerate(m[:2, :2].T)), list(xp.ndenumerate(s)), list(xp.ndindex(2, 1))
x = xp.broadcast(i, xp.broadcast([[1], [2]])); x.shape, x.nd, x.size, x.numiter, list(x), x.index
x = xp.broadcast(i, 1); next(x); x.reset(); x.index, next(x), xp.broadcast().shape
"""
WRITES = """
xp.put(m, i, [1, 2, 3]); m
xp.put(m.T, [[1, 13]], 5, "wrap"); xp.put(m, [-5, 99], v, mode="clip"); xp.put(m, [0], []); m
xp.put(r, i, r[1]); xp.put(s, 0, 1); r, s
xp.put(v, [1, 2, 3], v); v
xp.putmask(m.T, m > 9, v); xp.putmask(v, b, v[::-1]); m, v
xp.putmask(i, [1, 0, 0, 2], 7.5); xp.putmask(v, b, []); xp.putmask(e, e > 0, 1); i, v, e
xp.place(m.T, m.T > 9, [1, 2, 3]); xp.place(v, b, 0); xp.place(i, i > 9, []); m, v, i
xp.place(r, b, r[::-1]); xp.place(s, True, [4, 5]); r, s
xp.copyto(m, v[:4], where=b[:3, None]); xp.copyto(i, 2.5, "unsafe", [True, False] * 2); m, i
xp.copyto(z, z[::-1], where=z != 0.5); xp.copyto(v, 1, where=False); z, v
xp.copyto(d, [0.1, 0.2, 0.3], "no"); d
xp.fill_diagonal(m, [1, 2]); xp.fill_diagonal(t[:, :2, :2], -1); xp.fill_diagonal(e, 1); m, t
x = xp.zeros((7, 2), int); xp.fill_diagonal(x, i, wrap=True); xp.fill_diagonal(m.T, 5, True); x, m
"""


@pytest.mark.parametrize("line", lines(RESULTS) + lines(WRITES))
def test_results(line):
    agrees(line, **OPERANDS)


def test_on_every_device(device):
    line = "xp.place(v, b, [1, 2]); v, xp.unpackbits(xp.packbits(u)), xp.choose(b, [v, 0])"
    agrees(line, **OPERANDS)


BAD = """
xp.concatenate([v, v], dtype=int, casting="same_kind")
xp.vstack([i, i], dtype="i4", casting="safe")
xp.hstack([v, i], casting="no")
xp.concatenate([v], out=v, dtype=v.dtype, casting="no")
xp.stack([v], casting="any")
xp.block([v, [v]])
xp.block([[v], []])
xp.block((v, v))
xp.block([[m], [v]])
xp.r_[v, "0"]
xp.r_["x", v]
xp.r_[u[0], 300]
xp.dsplit(m, 2)
xp.rollaxis(t, 0, 4)
xp.resize(v, -1)
xp.delete(v, 5)
xp.delete(v, i + 3)
xp.delete(v, [0.5, 1])
xp.delete(m, b)
xp.insert(v, 6, 0)
xp.insert(v, [0, 6], 0)
xp.insert(v, [[0]], 0)
xp.insert(v, [0, 1], [1, 2, 3])
xp.compress(b, v[:3])
xp.compress(m, m)
xp.choose(i, [1, 2, 3])
xp.choose(v, [1, 2])
xp.choose(b, [])
xp.choose(b, [v, i])
xp.choose(b, [1, 2], mode="nearest")
xp.put(v, i + 3, 0)
xp.put([1], 0, 0)
xp.put(e, 0, 0, "clip")
xp.put(xp.broadcast_to(s, 3), 0, 0)
xp.putmask(m, b, 0)
xp.putmask(i, i > 0, v)
xp.place(v, b, [])
xp.copyto(i, v[:4], where=i > 0)
xp.copyto(i, 0, where=i)
xp.copyto(v, 0, where=m > 0)
xp.fill_diagonal(v, 0)
xp.fill_diagonal(t, 0)
xp.packbits(v)
xp.packbits(b, bitorder="middle")
xp.unpackbits(i)
xp.unpackbits(u, count=-81)
xp.apply_along_axis(xp.sum, 1, e)
xp.apply_over_axes(lambda x, axis: x.sum(), t, 0)
xp.broadcast(v, i)
"""


@pytest.mark.parametrize("line", lines(BAD))
def test_errors(line):
    both_raise(line, **OPERANDS)


def test_forms_that_some_releases_of_numpy_lack():
    m = nm.pad(nm.ones((1, 2), int), ((1, 2), (3, 1)))
    assert nm.trim_zeros(m).tolist() == [[1, 1]]
    assert nm.trim_zeros(m, "f", axis=-1).shape == (4, 3)
    assert nm.insert(nm.arange(3), [True, False, True], 9).tolist() == [9, 0, 1, 9, 2]
    assert nm.row_stack([[1], [2]]).tolist() == [[1], [2]]
    with pytest.raises(ValueError, match="trim must be"):
        nm.trim_zeros(m, "x")


@needs_standin
def test_a_list_of_floats_is_trimmed_on_a_gpu_with_no_float64():
    with gpu("integrated"):
        assert nm.trim_zeros([0.0, 1.5]) == [1.5]


def test_a_join_still_converts_to_any_dtype_by_default():
    assert nm.concat([nm.asarray([1.5])], dtype=int).tolist() == [1]


def test_matrices_are_refused():
    with pytest.raises(ValueError, match=r"np\.matrix"):
        nm.r_["r", 1, 2]


def test_copies_are_copies():
    x = nm.arange(4)
    copies = nm.resize(x, 4), nm.delete(x, slice(0)), nm.block(x), nm.r_[x], nm.choose(x * 0, [x])
    assert not any(nm.may_share_memory(x, each) for each in copies)


def test_an_ndarray_can_be_written():
    host, mask = np.zeros(3), nm.asarray([True, False, False])
    nm.putmask(host, mask, 1)
    np.put(host, nm.asarray([1]), nm.asarray([2]))
    nm.copyto(host, nm.asarray(3), where=mask[::-1])
    assert host.tolist() == [1, 2, 3]


def test_a_masked_write_beside_a_live_view(real_device):
    x = nm.asarray([1, 2, 3, 4], storage="shared")
    view = x.numpy()
    nm.copyto(x, x[::-1], where=[True, True, False, True])
    assert view.tolist() == [4, 3, 3, 1]


def test_a_repeated_call_sees_new_values():
    for shift in range(3):  # The later rounds replay a plan.
        x, picks = nm.zeros(3, int), nm.asarray([0, 1, 0]) + shift
        nm.place(x, picks == 1, picks)
        assert x.tolist() == [[0, 0, 0], [1, 0, 2], [0, 0, 0]][shift]
    for _ in range(3):
        assert nm.choose(picks - 2, [x, picks]).tolist() == [0, 3, 0]
    with pytest.raises(ValueError, match="choice must be"):
        nm.choose(picks - 1, [x, picks])


@pytest.mark.portable
def test_results_are_on_the_operands_device():
    x = nm.asarray([1, 0], device="cpu:discrete")
    results = [
        nm.block([np.array([5, 6]), x, 7]),
        nm.r_[0:2, [5], x],
        nm.delete([5, 6], x),
        nm.insert([5, 6], [0, 1], x),
        nm.compress(x, [5, 6]),
        nm.extract([1, 0], x),
        nm.choose([0, 1], [x, 5]),
        nm.choose(x, np.array([5, 6])),
        nm.apply_along_axis(len, 0, x),
    ]
    assert {each.device.id for each in results} == {"cpu:discrete"}


MASKED = """
nm.put(a, f.astype(int), 1); nm.put(a, [0], f); nm.putmask(a, f, 1); nm.place(a, a > 0, f)
nm.copyto(a, 1, where=f > 0); nm.fill_diagonal(a[None], f); nm.put(f, 0, 1); nm.insert(a, 0, f)
nm.delete(a, f.astype(int)); nm.compress(f, a); nm.choose([0], [f]); nm.block([a, f]); nm.r_[a, f]
nm.linspace(f, 1); nm.geomspace(f, 1); nm.unravel_index(f.astype(int), (9,)); nm.trim_zeros(f)
nm.pad(a, 1, "linear_ramp", end_values=f[1:]); nm.vander(f); nm.resize(f, 2); nm.require(f)
"""


@pytest.mark.parametrize("call", "; ".join(lines(MASKED)).split("; "))
def test_masked_elements_are_refused(call):
    names = {"nm": nm, "a": nm.ones(3), "f": np.ma.masked_equal(np.float32([1, 2, 3]), 3)}
    with pytest.raises(nm.ArgumentError, match="masked elements"):
        eval(call, names)

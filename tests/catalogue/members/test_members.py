"""ndarray's less common members: flags, base, flat, the constructor and the rest."""

import pickle

import numpy as np
import pytest

import numetal as nm
from arrays.support import RECORD
from catalogue.support import agrees, both_raise, lines

DATA = {
    "m": np.arange(12, dtype="i4").reshape(3, 4),
    "z": np.arange(6, dtype="f4").view("c8"),
    "v": np.int32([5, 1, 4, 2, 3]),
}
SAME = """
m.flat[5], m.T.flat[5], m.T.flat[-1], m.T.flat[2:9:3], m.T.flat[[[1, 7], [0, 0]]], m.flat[...]
m.T.flat[m.ravel() > 6], list(m[:2, ::2].flat), len(m.flat), m.T.flat.copy(), m.T.flat == 4
part = m.flat[:3]; part[0] = 9; m
m.flat[::5] = -1; m
m.T.flat[1:8] = [7, 8, 9]; m
m.T.flat[[0, 11]] = v; m
m[:, 1:3].flat = [1, 2, 3, 4]; m
m.T.flat[3] = 2.9; m.flat[:] = []; m
m.T.flat = v.flat; m
walk = m.T.flat; next(walk), next(walk), next(walk), next(walk), walk.index, walk.coords
xp.sum(m.T.flat), xp.asarray(m.T.flat)
v + v[::-1].flat, m.flat * v[0]
m.shape = 2, -1; m + 1
view = m[1:]; view.shape = 8; view[0] = 0; view, m
total = m + 1; total.shape = (4, 3); total.shape = 12; total.shape = (4, 3); total
m.base is None, m[1:].base is m, m.T[1:].base is m, m.reshape(-1).base is m, m.real.base
a = xp.sort(m); b = a[1:]; b.base is a, a.base, a.flags.owndata
w = xp.lib.stride_tricks.sliding_window_view(v, 3, writeable=True); w += 1; w[...] = w * 2; v
w = xp.lib.stride_tricks.sliding_window_view(z, 2, writeable=True); w *= 2; z
m.copy().base, (m + 1).base, m.sum(0, keepdims=True).base, m[0, 0].base, m.flatten().base
[str(each.flags) for each in (m, m.T, m[::2], m[:1], m[:0], xp.broadcast_to(v, (2, 5)))]
[m.T.flags[key] for key in "C F O W A X B CA FA FNC FORC".split()]
m.setflags(write=False); m[1:].flags.writeable, m.copy().flags.writeable, (m + 1).flags.writeable
m.flags.writeable = False; m.flags["W"] = True; m += 1; m
m.setflags(write=False); np.asarray(m).flags.writeable
z.getfield("f4", 4), m.getfield("u1"), m.T.byteswap(), z.byteswap().view("u4")
z.setfield(7, "f4"); m[1].byteswap(True); z, m
m.T.tobytes("A"), m.T.tobytes("a"), m.tobytes("F"), m.T.tobytes()
made = xp.ndarray((2, 3), "i2"); made[...] = 1; made, xp.ndarray(2).dtype == xp.zeros(2).dtype
xp.ndarray((2, 3), "i2", order="F").strides, xp.ndarray(3, "i2", strides=(2,)).strides
xp.ndarray((2, 2), "i4", m, 4), xp.ndarray((2, 2), "i4", m[1], order="F")
xp.ndarray(3, "i4", m, 44, (-16,)), xp.ndarray((2, 3), "i2", order="A").strides
v.sort(0, "stable", None); v, m.view(xp.ndarray), m.view("i2", xp.ndarray)
v.partition(2); v[2], xp.sort(v[:2]), m.argpartition(1)[:, 1]
v.put([0, -1], [8, 9]); v, m.compress([0, 1], axis=0), (v % 2).choose(v, -v), (v % 2).choose([3, 4])
"""
REFUSED = """
m.flat[12]
m.T.flat[-13]
m.T.flat[[12]]
m.flat[0, 0]
m.T.flat[0] = [1, 2]; m
xp.broadcast_to(v, (2, 5)).flat[7] = 1; v
total = m.sum(); total.shape = 1; total
m.view(type=int)
m.shape = 5; m
view = m.T; view.shape = 12; view
m.flags["Q"]
m.setflags(write=False); m[1:].setflags(write=True)
m.getfield("i4", 1)
xp.ndarray(-1)
xp.ndarray(4, "i4", m[1], 4)
xp.ndarray(4, "i4", strides=(8,))
"""
WRITES = """
x[0] = 1
x[...] = x
x[x > 3] = 0
x[[0, 1]] = 0
x += 1
x[1:] *= 2
x.T[0] = 1
x.reshape(-1)[0] = 1
x.view("f4").fill(0)
x.flat[0] = 1
x.sort()
x.byteswap(True)
nm.add(x, 1, out=x, where=x > 3)
nm.sum(x[None], axis=0, out=x)
nm.cumsum(x, axis=0, out=x)
nm.matmul(x, nm.eye(4, dtype="i4"), out=x)
nm.add.at(x, [0], 1)
nm.copyto(x, 0)
nm.put_along_axis(x, nm.zeros((3, 1), int), 0, 1)
nm.random.default_rng(0).shuffle(x)
nm.random.default_rng(0).random(out=x.view("f4"))
np.asarray(x)[0] = 1
"""


@pytest.mark.parametrize("line", lines(SAME))
def test_as_in_numpy(line):
    for _ in range(2):  # The second time, calls are replayed.
        agrees(line, **DATA)


@pytest.mark.parametrize("line", lines(REFUSED))
def test_refused_as_in_numpy(line):
    both_raise(line, **DATA)


@pytest.mark.parametrize("line", lines(WRITES))
def test_nothing_writes_a_read_only_array(line):
    exec(line, {"nm": nm, "np": np, "x": nm.asarray(DATA["m"])})  # Leaves a plan for the call.
    x = nm.asarray(DATA["m"])
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        exec(line, {"nm": nm, "np": np, "x": x})
    assert x.tolist() == DATA["m"].tolist()


def test_a_kernel_reads_a_read_only_array_and_may_not_write_it(sample_device):
    source = "kernel void copy(const device int* from, device int* to) { *to = *from; }"
    copy, a, b = nm.Library(source).copy, nm.ones(1, "i4"), nm.zeros(1, "i4")
    a.flags.writeable = False
    copy(a, b, threads=1)
    with pytest.raises(nm.ArgumentError, match="read-only"):
        copy(b, a, threads=1)
    assert b.tolist() == [1]


def test_the_constructor_shares_host_memory():
    memory = bytearray(8)
    with nm.device("cpu"):
        nm.ndarray(1, "i4", memory, 4)[0] = 7
    assert list(memory) == [0, 0, 0, 0, 7, 0, 0, 0]


def test_the_constructor_reads_a_buffer_as_frombuffer_does():
    with nm.device("cpu"), pytest.warns(RuntimeWarning, match="ndarray reads .* as float64"):
        assert nm.ndarray(2, float, np.float64([0.1, 2])).tolist() == [0.1, 2]


def test_annotations_may_give_the_class_parameters():
    assert nm.ndarray[tuple[int], nm.dtype[nm.float32]] is nm.typing.NDArray is nm.Array


def test_records_swap_each_field():
    records = np.array([(1, 2.5, (3, 4, 5))], RECORD)
    assert nm.asarray(records).byteswap().tobytes() == records.byteswap().tobytes()


def test_files(tmp_path):
    m = nm.asarray(DATA["m"]).T
    m.tofile(tmp_path / "text", ",")
    m.dump(tmp_path / "pickle")
    assert (tmp_path / "text").read_text().startswith("0,4,8,1")
    assert (tmp_path / "pickle").read_bytes() == m.dumps()
    assert pickle.loads(m.dumps()).tolist() == m.tolist()


def test_only_two_members_are_absent_and_each_names_a_remedy():
    a = nm.zeros((2, 2))
    absent = {name for name in dir(np.ndarray) if name[0] != "_" and not hasattr(a, name)}
    # Older releases of NumPy keep the names of removed methods.
    assert absent - {"itemset", "newbyteorder", "ptp", "tostring"} == {"ctypes", "resize"}
    with pytest.raises(AttributeError, match=r"nm\.resize"):
        a.resize(3)

"""Containers that mean more than their ndarray: masked arrays, np.matrix and sparse matrices."""

import subprocess
import sys
from collections import deque

import numpy as np
import pytest

import numetal as nm
from runtime.support import basics, library

# Each takes `a`, an Array of three floats, and one of the host values that `given` makes.
DOORS = """
nm.asarray(f); nm.asarray(f, nm.int32); nm.array([[f], [f]]); nm.asarray(deque([f, f]))
nm.asarray([a, f]); nm.asarray([1.0, x]); nm.asarray(Wrapper(f))
nm.asarray(records); nm.from_dlpack(f); nm.mean(f); nm.copy(f); nm.astype(f, nm.int32)
a + f; a + x; a < f; a @ f; a.__iadd__(f); a.__rsub__(f); np.add(f, a); np.concatenate([a, f])
n & nm.asarray([1, 1, 1]); nm.where(b, a, 0); nm.add(a, 1, out=a, where=b); nm.clip(a, x)
a[n]; a[b]; a[k]; a[[k, k]]; a[k:]; a.take(n); nm.take_along_axis(a, n, 0); a.item(k)
assigned(a, ..., f); assigned(a, 0, x); assigned(a, [0, 1], [x, x]); assigned(a, n, 5)
assigned(a, a > 0, x); assigned(nm.zeros(2, records.dtype), ..., records); a.fill(x)
nm.put_along_axis(a, n, 1, 0); nm.add.at(a, [0, 0, 1], f); nm.copyto(a, f)
nm.add(a, a, out=f); nm.cumsum(a, out=f); nm.copyto(f, a); nm.full(3, x); nm.full(3, f, nm.int32)
nm.full_like(a, x); nm.pad(a, 1, constant_values=x); nm.pad(a, k); nm.nan_to_num(a, nan=x)
nm.average(a, weights=f); nm.bincount([0, 1, 1], f); nm.bincount([0], minlength=k)
nm.histogram(a, f); nm.histogram(a, k); nm.histogram(a, 2, (0, x)); nm.quantile(a, x)
nm.isclose(a, a, x); nm.var(a, ddof=k); nm.linalg.norm(a, k); nm.sum(a[None], k); nm.round(a, k)
nm.repeat(a, n); nm.repeat(a, k); nm.tile(a, [k]); nm.roll(a, k); nm.split(a, n); nm.diff(a, k)
nm.diff(a, prepend=x); nm.zeros(n); nm.eye(2, k=k); nm.arange(k); nm.linspace(0, x, 3)
nm.searchsorted(a, f); nm.isin(a, f); nm.matrix_sum([a], scales=[x]); nm.matrix_sum([a], bias=f)
rng.normal(f); rng.uniform(0, x); rng.integers(k); rng.choice(3, p=f / 6); rng.permutation(f)
nm.fuse(lambda p, q: p + q)(a, f); nm.fuse(lambda p, q=f: p + q)(a)
nm.Texture.from_array(f, "r32float", kind="1d").numpy()
nm.Texture(3, "r32float", kind="1d").write(f); nm.copyto(np.zeros(3), f)
basics().scale_add(f, 2, a, a, threads=3); basics().scale_add(a, x, a, a, threads=3)
basics().scale_add(a, 2, a, f, threads=3); basics().scale_add([1, 2, x], 2, a, a, threads=3)
kernel({"scale": (x, 1, 1), "values": a}, a, threads=3)
kernel({"scale": f, "values": a}, a, threads=3)
kernel({"scale": (1, 1, 1), "values": f}, a, threads=3)
"""
CALLS = [call.strip() for line in DOORS.strip().splitlines() for call in line.split(";")]
NESTED = np.dtype([("id", "i4"), ("at", [("x", "f4"), ("y", "f4")])])


class Wrapper:
    def __init__(self, data):
        self.data = data

    def __array__(self, dtype=None, copy=None):
        return self.data


def assigned(array, key, value):
    array[key] = value
    return array


def given(wrap):
    """`wrap` takes the data, and a mask that hides part of it."""
    last = [False, False, True]
    return {
        "f": wrap(np.float32([1, 2, 3]), last),
        "n": wrap(np.int64([0, 1, 2]), last),
        "b": wrap(np.array([True, False, True]), last),
        "x": wrap(np.array(1, np.float32), True),
        "k": wrap(np.array(1), True),
        "records": wrap(np.ones(2, NESTED), [(False, (False, False)), (False, (False, True))]),
    }


def outcome(call, wrap):
    kernel = library("""
    struct Inputs { packed_float3 scale; device const float* values; };
    kernel void scaled(constant Inputs& in, device float* out, uint i [[thread_position_in_grid]]) {
        out[i] = in.values[i] * in.scale[i];
    }""").scaled
    names = given(wrap) | {"a": nm.asarray([4.0, 5.0, 7.0]), "kernel": kernel}
    tools = {"rng": nm.random.default_rng(0), "deque": deque, "basics": basics}
    result = eval(call, globals() | names | tools)
    results = result if isinstance(result, list | tuple) else [result]
    return [
        np.array(each).tolist()
        for each in (*results, names["a"], names["f"])
        if hasattr(each, "shape")
    ]


@pytest.mark.parametrize("call", CALLS)
def test_a_mask_is_refused_unless_it_hides_nothing(call):
    # The plain call comes first and twice, so that whatever can be replayed has been.
    plain = [outcome(call, lambda data, mask: data) for _ in range(2)][-1]
    assert outcome(call, lambda data, mask: np.ma.array(data, mask=False)) == plain
    with pytest.raises(nm.ArgumentError, match=r"masked elements.*filled\(value\)"):
        outcome(call, lambda data, mask: np.ma.array(data, mask=mask))


def test_a_masked_array_is_not_adopted(device):
    with pytest.raises(nm.ArgumentError, match="filled"):
        nm.asarray(np.ma.masked_equal(np.float32([1, 2]), 2), copy=False)


def test_following_the_advice(device):
    readings = np.ma.masked_equal(np.float32([1, 2, -9999, 3]), -9999)
    with pytest.raises(nm.ArgumentError, match="filled"):
        nm.sum(readings)
    assert nm.asarray(readings.filled(0)).tolist() == [1, 2, 0, 3]
    assert nm.asarray(readings.data).tolist() == [1, 2, -9999, 3]


def test_the_masked_constant():
    a = nm.ones(2)
    for call in (
        nm.asarray,
        a.__add__,
        a.fill,
        a.__getitem__,
        nm.zeros,
        lambda m: nm.array([1, m]),
    ):
        with pytest.raises(nm.ArgumentError, match="filled"):
            call(np.ma.masked)


def test_what_keeps_the_mask_or_reads_no_value_works():
    masked = np.ma.array(np.float32([1, 2]), mask=[False, True])
    assert (masked + nm.ones(2)).tolist() == [2, None]
    assert (masked > nm.ones(2)).tolist() == [False, None]
    assert nm.zeros_like(masked).tolist() == [0, 0]


def test_numpy_ma_is_not_imported():
    program = (
        "import sys, numpy as np, numetal as nm\n"
        "a = nm.asarray([[1, 2]]); a[np.array([0])].tolist(); nm.zeros((2, 2))\n"
        "print('numpy.ma' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_is_an_array_except_to_the_star():
    data = np.float32([[1, 2], [3, 4]])
    a, matrix = nm.asarray(data), np.matrix(data)
    for product in (lambda: a * matrix, lambda: matrix * a):
        with pytest.raises(TypeError, match=r"np\.matrix.*@.*nm\.multiply"):
            product()
    assert (a @ matrix).tolist() == (data * matrix).tolist()
    assert nm.multiply(a, matrix).tolist() == (data * data).tolist()
    assert (a.sum() * matrix).tolist() == (10 * data).tolist()
    assert (a + matrix).tolist() == (2 * data).tolist()
    assert a[np.matrix([[True, False], [False, True]])].tolist() == [1, 4]

    corner = library("""
    struct Transform { float2x2 m; };
    kernel void corner(constant Transform& t, device float* out) { *out = t.m[1][0]; }""").corner
    corner({"m": matrix}, a, threads=1)
    assert a[0, 0] == 3


def test_a_sparse_matrix_is_told_to_become_dense():
    sparse = pytest.importorskip("scipy.sparse").eye_array(2, dtype=np.float32)
    for dtype in (None, nm.float32, nm.bool):
        with pytest.raises(TypeError, match=r"sparse.*toarray\(\)"):
            nm.asarray(sparse, dtype)
    assert nm.asarray(sparse.toarray()).tolist() == [[1, 0], [0, 1]]

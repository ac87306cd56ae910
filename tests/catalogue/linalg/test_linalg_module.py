"""Every function of numetal.linalg, against NumPy's."""

import inspect
import pickle

import numpy as np
import pytest

import numetal as nm
from catalogue.support import agrees, both_raise, lines

_values = np.random.default_rng(0).normal(size=(2, 4, 4))
OPERANDS = {
    "a": _values[0].astype("f4"),
    "s": _values.astype("f4"),
    "p": (_values[0] @ _values[0].T).astype("f4"),
    "d": _values[1],
    "z": (_values[0] + 1j * _values[1]).astype("c8"),
    "i": np.int32([[2, 1], [7, 4]]),
}

ON_THE_HOST = """
L.inv(a); L.inv(d.T); L.inv(z); L.inv(i); L.inv(i > 1); L.inv(a[:0, :0]); L.inv(s[:0])
L.solve(a, a[0]); L.solve(s, a[0]); L.solve(a, d); L.solve(i, [1.5, 2]); L.det(a); L.det(a[:0, :0])
L.slogdet(z); L.cholesky(p); L.cholesky(p, upper=True); L.eig(a); L.eig(p); L.eigvals(s)
L.eigh(z, "U"); L.eigvalsh(s); L.qr(a[:, :2]); L.qr(a[:, :2], "complete"); L.qr(s, "r")
L.qr(a, "raw"); L.svd(a[:2]); L.svd(s, False); L.svd(p, compute_uv=False, hermitian=True)
L.svdvals(i); L.pinv(a[:3]); L.pinv(s, xp.asarray([0.5, 0])); L.pinv(a, rtol=None)
L.lstsq(a[:, :2], a[3]); L.lstsq(d[:2], a[:2], 0.1); L.matrix_rank(s); L.matrix_rank(a, rtol=0.5)
L.matrix_rank([[1, 1], [1, 1 + 1e-10]]); L.cond(a); L.cond(s, "fro"); L.cond(i * 0, 1)
L.tensorinv(a.reshape(4, 2, 2), 1); L.tensorsolve(a.reshape(2, 4, 2), a[0], axes=(0, 2))
"""
COMPOSED = """
L.matrix_power(i, 5); L.matrix_power(s, 0); L.matrix_power(a, 6); L.matrix_power(i, -2)
L.multi_dot([a, a[:, :2], a[:2]]); L.multi_dot([a[0], a, a, a[1]]); L.multi_dot([a, a[0]])
L.multi_dot([a, a, a], out=a.copy()); L.norm(a, 2); L.norm(s, -2, (2, 0), True)
L.norm(i, "nuc"); L.matrix_norm(s); L.matrix_norm(s, ord=2, keepdims=True); L.vector_norm(s)
L.vector_norm(s, axis=(0, 2), ord=1, keepdims=True); L.vector_norm(a[0, 0]); L.trace(s, offset=1)
L.diagonal(s, offset=-1); L.outer(a[0], a[1]); L.cross(a[:3], a[1:], axis=0); L.matmul(s, a)
L.tensordot(s, a, axes=1); L.vecdot(s, a, axis=-2); L.matrix_transpose(s)
"""
REFUSED = """
L.inv(a[0]); L.inv(a[:2]); L.inv(a * 0); L.inv(a.astype("f2")); L.det(a[0, 0]); L.slogdet(a[:3])
L.solve(a, a[0, :3]); L.solve(a, 1.0); L.solve(s, xp.ones((3, 4, 1))); L.solve(a * 0, a)
L.cholesky(-p); L.eig(a * np.nan); L.eigh(a, "X"); L.qr(a, "full-size"); L.svd(a[0])
L.lstsq(s, a); L.pinv(a, 1, rtol=1); L.cond(a[:2], 1); L.cond(a[:0, :0]); L.tensorinv(s, 0)
L.tensorinv(s, 1); L.tensorsolve(s, a[0]); L.matrix_power(a, 1.5); L.matrix_power(a[:2], 2)
L.matrix_power(a * 0, -1); L.multi_dot([a]); L.multi_dot([a, a[0], a]); L.multi_dot([a, a[:2], a])
L.norm(a, 3); L.norm(a[0], "nuc"); L.matrix_norm(a[0]); L.vector_norm(a, ord="fro")
L.outer(a, a[0]); L.cross(a[:, :2], a[:, :2])
"""


def calls(text):
    return [call.replace("L.", "xp.linalg.") for line in lines(text) for call in line.split("; ")]


@pytest.mark.parametrize("default", [nm.float32, nm.float64])
@pytest.mark.parametrize("call", calls(ON_THE_HOST))
def test_lapacks_answers(call, default):
    with nm.set_default_float(default):
        agrees(call, 8, **OPERANDS)


@pytest.mark.parametrize("call", calls(COMPOSED))
def test_compositions(call):
    agrees(call, 16, **OPERANDS)


@pytest.mark.parametrize("call", calls(REFUSED))
def test_errors(call):
    both_raise(call, **OPERANDS)


def test_it_has_numpys_names_and_parameters():
    assert nm.linalg.LinAlgError is np.linalg.LinAlgError
    for name in set(np.linalg.__all__) - {"LinAlgError"}:
        ours, theirs = (inspect.signature(getattr(xp.linalg, name)).parameters for xp in (nm, np))
        assert [(p.name, p.kind) for p in ours.values()] == [
            (p.name, p.kind) for p in theirs.values()
        ]


@pytest.mark.parametrize("name", ["eig", "eigh", "qr", "svd", "slogdet"])
def test_results_have_numpys_fields_and_the_operands_device(device, name):
    other = nm.device("cpu:discrete" if device.id == "cpu" else "cpu")
    result = getattr(np.linalg, name)(nm.asarray(OPERANDS["p"], device=other))
    assert result._fields == getattr(np.linalg, name)(OPERANDS["p"])._fields
    assert {each.device for each in result} == {other}
    assert type(pickle.loads(pickle.dumps(result))) is type(result)


def test_a_determinant_is_a_scalar():
    assert {nm.linalg.det([[2, 0], [0, 4]]).round(): "found"}[8] == "found"


def test_multi_dot_takes_the_cheap_order():
    column, row = nm.ones((2**18, 1)), nm.ones((1, 2**18))  # Their product would take 256 GiB.
    assert nm.linalg.multi_dot([column, row, column])[0, 0] == 2**18

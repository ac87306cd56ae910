"""`kron`, `cross`, `inner`, `vdot`, `matvec`, `vecmat`, and the options of other products."""

import numpy as np
import pytest

import numetal as nm
from catalogue.support import agrees, both_raise, lines

_values = np.random.default_rng(0).integers(-4, 5, (2, 3, 3))
OPERANDS = {
    "t": _values.astype("f4"),
    "a": _values[0].astype("f4"),
    "r": _values[1, :2].astype("f4"),
    "v": _values[1, 2].astype("f4"),
    "z": (_values[0] + 1j * _values[1]).astype("c8"),
    "i": (_values[0] * 30).astype("i1"),
    "big": np.int32([2**24 + 1, 2**24, 2**24]),
}


def calls(text):
    """NumPy 2.1 lacks two of the functions."""
    each = [call for line in lines(text) for call in line.split("; ")]
    return [f"xp.{call}" for call in each if hasattr(np, call.partition("(")[0])]


@pytest.mark.parametrize(
    "call",
    calls("""
kron(r, a); kron(v, t); kron(r.T, v); kron(v[0], v[1]); kron(i, 2); kron(r[:0], a); kron([1.5], v)
inner(v, v); inner(t, r); inner(v[0], r); inner(z, z); vdot(z, a); vdot(r.T, r); vdot(v[:0], [])
cross(v, r); cross(a, a.T, axis=0); cross(a, t, 0, 1, 0); cross(i, i[::-1])
cross(big, [1.0, 1, 1])
matvec(r, v); matvec(a, r); matvec(t, r); vecmat(z[0], z); vecmat(r, t); vecmat(z, a)
matvec(t, r, axes=[(1, 2), 1, 0]); vecmat(v, a, out=v); matvec(i, i, dtype="f4")
matmul(t, t, axes=[(2, 1), (1, 2), (0, 2)]); matmul(t, v, axes=[(0, 1), 0, 0])
matmul(v, v, axes=[0, 0, ()])
matmul(i, i, dtype="f4"); matmul(a, a, dtype="i1", casting="unsafe")
matmul(i, i, signature="ff->f")
matmul(a, a, out=i, casting="unsafe"); matmul(a, a, out=(a,)); matmul(r, a, order="F").strides
matmul(r, a, order="C", subok=False); matmul(big, [1, -1, 0], dtype=float)
vecdot(t, a, keepdims=True); vecdot(t, a, axis=-2, keepdims=True); vecdot(r, r.T, axes=[0, 1])
vecdot(z, z, axis=0); vecdot(i, i, dtype="f4"); vecdot(big, [1.0, -1, 0], axis=0)
tensordot(a=t, b=a, axes=np.array([[1, 2], [1, 0]]))
"""),
)
def test_answers(call):
    agrees(call, **OPERANDS)


@pytest.mark.parametrize(
    "call",
    calls("""
inner(r, r.T); vdot(r, a); cross(v, v[0]); cross(v[:1], v); cross(a, a, axisa=2)
cross(a, a, axisc=2)
cross(a > 0, a > 0); cross(r, a); matvec(v, v); matvec(r, r.T); vecmat(v, r); vecmat(v[0], a)
matmul(a, a, axis=0); matmul(a, a, keepdims=True); matmul(a, a, axes=[(0, 1), (0, 1)])
matmul(a, a, axes=((0, 1),) * 3); matmul(a, a, axes=[0, 0, 0]); matmul(a, a, axes=[(0, 2)] * 3)
matmul(a, a, axes=[(0, 0)] * 3); matmul(a, a, dtype="i4"); matmul(a, i, casting="no")
matmul(a, a, casting="never"); matmul(a, a, order="X"); matmul(a, a, signature="fd->f")
matmul(a, a, out=i, order="C"); matmul(a, a, where=True); vecdot(a, a, axis=0, axes=[0, 0])
vecdot(a, a, axis=2); vecdot(v[0], v)
"""),
)
def test_errors(call):
    both_raise(call, **OPERANDS)


@pytest.mark.parametrize("lengths", [(2, 2), (2, 3), (3, 2)])
def test_cross_of_short_vectors(lengths):
    a, b = OPERANDS["t"][..., : lengths[0]], OPERANDS["a"][:, : lengths[1]]
    wanted = np.cross(*(np.insert(x, [2] * (3 - x.shape[-1]), 0, axis=-1) for x in (a, b)))
    for _ in range(2):  # The second replays a plan.
        with pytest.warns(DeprecationWarning, match="2 elements"):
            result = nm.cross(nm.asarray(a), nm.asarray(b))
        assert result.tolist() == (wanted[..., 2] if lengths == (2, 2) else wanted).tolist()

"""`einsum` and `einsum_path`."""

import numpy as np
import pytest

import numetal as nm
from arrays.support import THOROUGH
from catalogue.support import agrees, both_raise, lines

_values = np.random.default_rng(0).integers(-4, 5, (3, 3, 3))
OPERANDS = {
    "t": _values.astype("f4"),
    "a": _values[0].astype("f4"),
    "r": _values[1, :2].astype("f4"),
    "v": _values[2, 0].astype("f4"),
    "z": (_values[0] + 1j * _values[1]).astype("c8"),
    "i": (_values[0] * 30).astype("i1"),
    "big": np.int32([2**24 + 1, -(2**24)]),
    "h": np.float16([300, 300]),
}


def calls(text):
    return [f"xp.einsum({each})" for line in lines(text) for each in line.split("; ")]


@pytest.mark.parametrize(
    "call",
    calls("""
"ij,jk", r, a; "ij,jk->ki", r, a; "ba", r; "aB", r; "ii", a; "iji->j", t; "ij->", r; "", v[0]
"i,i", v, v; "i,j", v, v; "i,j->", v, v; "ij,ij->i", r, r; "ij,ji->", a, a; "ij,j", r, v
"bij,bjk->bik", t, t; "bij,bj->ib", t, a; "ijk,kjl->li", t, t; "iij,jkk->ik", t, t
"ij,jk,kl->il", r, a, r.T; "i,ij,j", v, a, v; "i,i,i->i", v, v, v; "i,j,k,l,i,j", v, v, v, v, v, v
"...j,j", t, v; "i...,...->...i", t, v; "...ii->...i", t; "i...j,...j->...", t, a; "...,...", 2.5, a
" i j , j k -> i k ", r, a; b"ij->j", r; "ij,jk", r[:, :1], a; "ij,ij->ij", r[:1], r[:, :1]
"ij,jk", r[:, :0], a[:0]; "i,j->", v[:0], v * np.nan; "ij->j", r[:1]; "ij,j", [[1.5, 2]], [2, 3]
r, [0, 1], a, [1, 2]; r, [0, 1], a, [1, 2], [2, 0]; t, [..., 0, 0], [..., 0]; r, [26, 0]
r, np.arange(2), (); "ij,jk", z, a; "ij,jk", i, i; "ij->", i; "ij,jk", a > 0, a > 2; "ij->i", a > 3
"i,i", big, v[:2] * 0 + 1; "ij,jk", i, i, dtype="f4"; "i,i", v, v, dtype="i1", casting="unsafe"
"ij->i", i, out=v.copy(); "ij,jk->ki", a, a, out=a; "ij->ji", a, out=a; "ij,jk", r, a, order="F"
"ij,jk,kl", r, a, a, optimize=["einsum_path", (1, 2), (0, 1)]; "i,i,i", v, v, v, optimize=True
"ij,jk,kl", r, a, a, optimize=("greedy", 1); "i,i,i", h, h, h / 9e3
"""),
)
def test_answers(call):
    agrees(call, **OPERANDS)


@pytest.mark.parametrize(
    "call", calls('"bcij,bcij->bc", x, x * x; "bcij,bcij->cb", x, x; "bcij,bcji->bc", x, x')
)
def test_many_short_dot_products(real_device, call):
    agrees(call, x=np.random.default_rng(0).integers(-4, 5, (65, 64, 5, 5)).astype("f4"))


@pytest.mark.parametrize("length", [129, 256, 511])
def test_dot_products_of_a_few_hundred_elements(length):
    x = np.random.default_rng(0).integers(-4, 5, (20, length)).astype("f4")
    agrees('xp.einsum("ij,ij->i", x, x[::-1])', x=x)


def test_a_path_that_names_an_operand_twice_is_refused():
    a = nm.asarray(OPERANDS["a"])
    with pytest.raises(ValueError, match="different places"):
        nm.einsum("ij,jk,kl", a, a, a, optimize=["einsum_path", (0, 0), (0, 1)])


def test_every_device_contracts(device):
    agrees('xp.einsum("bij,bj,ik->kb", t, a, a)', **OPERANDS)


@pytest.mark.parametrize(
    "call",
    calls("""
"i"; "i,i", v; "i", v, v; "ij", v; "i", a; "i.", v; "...i...", v; "i$", a; "i->ii", v; "i->j", v
"i->i->i", v; "i-", v; "...->", v; "ii", r; "ii", a[:1]; "ij,jk", r, r; "...,...", r, a; v, [52]
v, [-1]; v, [0.0]; v, 0; "i", v, order="X"; "i,i", v, v, casting="never"; "i,i", v, v, dtype="i4"
"i,i", v, i[0], casting="no"; "ij->i", a, out=i[0]; "ij->i", a, out=a; "ij->i", a, out=v[:2]
"ij->i", a, out=[0, 0, 0]; "i,i", v, v, optimize=1.5; "i", v, unknown=1
"""),
)
def test_errors(call):
    both_raise(call, **OPERANDS)


@pytest.mark.parametrize("subscripts", ["ijk->kij", "iij->ji", "...", "iii->i"])
def test_a_permutation_or_a_diagonal_is_a_view(subscripts):
    for _ in range(2):  # The second replays a plan.
        agrees(f"xp.einsum({subscripts!r}, t)[...] = 9; t", **OPERANDS)


def test_a_sum_over_one_element_is_a_copy():
    agrees('xp.einsum("ij->j", r[:1])[...] = 9; r', **OPERANDS)


@pytest.mark.parametrize("order", ["C", "F", "A"])
def test_order(order):
    agrees(f'xp.einsum("ij,jk->ik", a.T, r.T, order={order!r}).strides', **OPERANDS)


def test_the_default_order_is_cheap():
    v = nm.ones(2**18)  # From left to right, the first temporary would take 256 GiB.
    assert nm.einsum("i,j,j,i->", v, v, v, v) == 2**36


def test_einsum_path_is_numpys():
    agrees('xp.einsum_path("ij,jk,k->i", r, a, v, optimize="optimal")', **OPERANDS)
    agrees("xp.einsum_path(r, [0, 1], a, [1, 2], v, [2])[0]", **OPERANDS)


@pytest.mark.skipif(not THOROUGH, reason="compiles many kernels")
def test_random_subscripts(real_device):
    rng = np.random.default_rng(0)
    for _ in range(300):
        extents = dict(zip("abcde", rng.integers(1, 5, 5), strict=True))
        terms = [
            "".join(rng.choice([*extents], rng.integers(5))) for _ in range(rng.integers(1, 5))
        ]
        labels = rng.permutation(sorted({*"".join(terms)}))
        subscripts = ",".join(terms) + "->" + "".join(labels[: rng.integers(len(labels) + 1)])
        operands = {
            f"x{n}": np.array(
                rng.integers(-2, 3, [extents[k] for k in term]), "f4", order=rng.choice([*"CF"])
            )
            for n, term in enumerate(terms)
        }
        agrees(f"xp.einsum({subscripts!r}, {', '.join(operands)})", **operands)

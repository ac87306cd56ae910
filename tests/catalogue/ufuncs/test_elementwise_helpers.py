"""The elementwise functions that are not ufuncs, `emath`, and the helpers for dtypes."""

import typing

import numpy as np
import pytest

import numetal as nm
import numetal.typing as nmt
from catalogue.support import agrees, both_raise, lines
from machine import needs

OPERANDS = {
    "x": np.float32([[-2.75, 0, 1.5], [8, 0.5, -3]]),
    "n": np.int32([4, -6, 0]),
    "z": np.complex64([1 + 1e-9j, 2, -3 - 1e-8j]),
}
SAME = """
xp.fix(x), xp.fix(n), xp.fix(-2.5), xp.fix(x, out=x) is x
xp.sinc(x), xp.sinc(n), xp.sinc(z), xp.sinc(0), xp.sinc([0.5]), xp.sinc(x[:0])
xp.i0(x), xp.i0(n), xp.i0([0.5, 30])
xp.iscomplex(z), xp.isreal(z), xp.iscomplex(x), xp.isreal(1), xp.iscomplex([1e-60j])
xp.real_if_close(z), xp.real_if_close(z, 1e-9), xp.real_if_close(n), xp.real_if_close([1 + 1e-9j])
xp.real(val=z), xp.imag(val=n)
xp.array_equiv(n, [n, n]), xp.array_equiv(n, n[:2]), xp.array_equiv(x, 0), xp.array_equiv(1, [1])
xp.select([x > 1, x > 0], [n.astype("i2"), x], -1), xp.select(x > 0, [1, 2.5])
xp.select([True], [n])
xp.select([n == k for k in range(40)], [n + k for k in range(40)], default=n)
xp.piecewise(x, [x < 0, x > 1], [-1, lambda v, k: v - v.min() * k, 7], 2)
xp.piecewise(n, n > 0, [2.5]), xp.piecewise(n, [1, 0, 1], [abs, 9]), xp.piecewise(n, [n > 9], [max])
xp.piecewise(3, [False, True], [4, lambda v: -v]), xp.piecewise(3.5, True, [1, 0])
xp.vectorize(lambda a, b: a if a > b else b / 2)(x, n), xp.vectorize(divmod)(n, 3)
xp.vectorize(abs, otypes=[float])(n), xp.vectorize(abs, "b")(n[:0]), xp.vectorize(str)(n).tolist()
xp.vectorize(abs, [np.float64])(n)
xp.vectorize(lambda a, p: a * len(p), excluded=["p"])(n, p=[1, 2])
xp.vectorize(sum, signature="(n)->()")(x), xp.vectorize(otypes=[int])(abs)(x)
xp.emath.sqrt(x), xp.emath.sqrt(x * x), xp.emath.sqrt(-4), xp.emath.sqrt(z), xp.emath.sqrt(n)
xp.emath.log(n[:2]), xp.emath.log2([4, 8]), xp.emath.log10(-1e50), xp.emath.logn(2, [-4, 8])
y = x[1:, :2].astype("float64"); xp.emath.logn(10, y), xp.emath.logn(n[:2].astype("f2"), y)
xp.emath.arccos(x), xp.emath.arcsin([0.5]), xp.emath.arctanh(x)
xp.emath.power([2, 4], 2), xp.emath.power([2, 4], -2), xp.emath.power(x, 2), np.emath.sqrt(x)
xp.isscalar(x.sum()), xp.isscalar(x[0, 0, ...]), xp.isscalar(x), xp.isscalar(1), xp.isscalar("a")
xp.iterable(x.sum()), xp.iterable(x), type(xp.float64(x.sum())), float(xp.float64(x.sum()))
xp.min_scalar_type(n[1]), xp.min_scalar_type(n), xp.min_scalar_type(300), np.min_scalar_type(n[0])
xp.common_type(x), xp.common_type(x, z), xp.mintypecode([x, "F"]), xp.typename("f")
xp.binary_repr(n[1], 8), xp.base_repr(n[1], 3, 1)
xp.format_float_positional(x[1, 1] / 5), xp.format_float_scientific(x[0, 0], 1)
f = xp.finfo(x.dtype); f.nmant, f.maxexp, float(f.smallest_subnormal), float(f.epsneg)
xp.finfo(np.float64(1)).bits, xp.iinfo(1).bits
n.astype(xp.longlong) + 1, xp.ones(2, xp.ubyte), xp.issubdtype(n.dtype, xp.signedinteger)
"""
REFUSED = """
xp.i0(z)
xp.fix(z)
xp.select([], [])
xp.select([x > 0], [1, 2])
xp.select([n], [1])
xp.select([n > 0], [n[:2]])
xp.piecewise(x, [x > 0], [1, 2, 3])
xp.vectorize(abs)(n[:0])
xp.common_type(n > 0)
xp.binary_repr(x[0, 0])
xp.finfo("f4").absent
"""


@pytest.mark.parametrize("line", lines(SAME))
def test_calls(line):
    agrees(line, ulps=8, **OPERANDS)


@pytest.mark.parametrize("line", lines(REFUSED))
def test_refusals(line):
    both_raise(line, **OPERANDS)


@pytest.mark.parametrize(("dtype", "greatest"), [("f4", 88), ("f8", 709)])
def test_i0_is_accurate_over_its_whole_range(real_device, dtype, greatest):
    if dtype == "f8":
        needs("64-bit integers")
    x = np.concatenate([np.linspace(-25, 25, 2001), np.linspace(25, greatest, 99)]).astype(dtype)
    tolerance = 12 * float(np.finfo(dtype).eps)
    np.testing.assert_allclose(np.array(nm.i0(nm.asarray(x))), np.i0(x.astype("f8")), tolerance)


def test_integers_have_the_default_float_in_common():
    assert nm.common_type(nm.arange(2)) is np.float32
    assert nm.common_type(nm.arange(2), np.ones(2)) is np.float64


def test_annotations():
    def function(a: nmt.ArrayLike, dtype: nmt.DTypeLike) -> nm.typing.NDArray[nm.float32]: ...

    assert typing.get_type_hints(function)["return"] is nm.Array

"""The keywords and attributes of ufuncs, and of `astype`, `clip`, `round` and `nan_to_num`."""

import numpy as np
import pytest

import numetal as nm
from arrays.support import THOROUGH
from catalogue.support import agrees, both_raise, lines

OPERANDS = {
    "x": np.float32([[-2.75, 0, 1.5], [8, 0.5, -3]]),
    "n": np.int32([[4, -6, 10], [3, 9, -12]]),
    "m": np.array([[True, False, True], [False, False, False]]),
    "odd": np.float32([np.nan, np.inf, -np.inf, 1]),
}
SAME = """
xp.add(x, 1, out=n, casting="unsafe")
xp.add(x, 1, out=n, casting="unsafe", where=m)
t = n + 2**30; xp.multiply(t, 0.7, out=t, casting="unsafe")
t = n + 2**30; xp.clip(t, 0.5, 2e9, out=t, casting="unsafe")
xp.add(x, 1.9, dtype="i4", casting="unsafe")
xp.add(1.5, 2, dtype=int, casting="unsafe")
xp.add(n, 2**24, dtype=float, casting="unsafe"), xp.add(n, n, dtype=float, casting="safe")
xp.add(x, x, casting="no"), xp.add(x, 1.0, casting="no"), xp.divide(n, n, casting="safe")
xp.add(n, n, signature="ff->f"), xp.add(n, n, signature=(None, None, "float64"))
xp.less(x, 0.75, signature="ii->?", casting="unsafe"), xp.add(n, 0.5, signature=(None,) * 3)
xp.add(n + 2**30, -(2**30), signature=(float,) * 3), xp.less(n, 2**40, signature=(None, None, bool))
xp.float_power(n, 2, signature=(float,) * 3), xp.float_power(n, 2, dtype=float, casting="unsafe")
xp.float_power(n + 1j, 2, dtype=float, casting="unsafe")
xp.abs(n + 1j, signature=(float, float), casting="unsafe"), xp.abs(n, signature=(float, float))
xp.add(n, n, dtype=np.dtypes.Float32DType)
xp.add.resolve_dtypes((n.dtype, n.dtype, None), signature=(None, None, np.dtypes.Float32DType))
xp.add.outer([0.1, 2], [3, 4], order="F").flags.f_contiguous
xp.add.outer([0.1], [3], signature=(None,) * 3)
xp.add(x, 1, subok=False, order="c")
xp.add(x, 1, order="F").strides, xp.add(x.T, 1, order="C").strides, xp.add(x, 1, order="F")
xp.add(x[:, :1], 1, order="F").shape, xp.add(x, 1, order="F").strides
xp.negative(x, out=(x,)) is x, xp.negative(x, out=(None,))
xp.add(x, 1, where=m, out=None)[m], xp.add(1, 2, where=m, out=None).shape
xp.add.outer([0.1, 2], [3], out=(None,))
xp.sqrt.nin, xp.add.nargs, xp.modf.nout, xp.add.identity, xp.maximum.identity, xp.add.signature
isinstance(xp.add, xp.ufunc), isinstance(xp.divmod, xp.ufunc), isinstance(xp.sum, xp.ufunc)
xp.add.resolve_dtypes((n.dtype, int, None)), xp.frexp.resolve_dtypes((x.dtype, None, None))
xp.add.resolve_dtypes((None, x.dtype, None), reduction=True)
xp.add.reduce(n, 1, None, None, True, 5), xp.multiply.reduce(x, None, initial=2, where=m)
xp.add.reduce(n, 1, where=m), xp.add.reduce(n, 1, where=[True, False, True])
xp.add.reduce(n, where=False), xp.add.reduce(n, initial=2.5), xp.add.reduce(n, initial=n[0, 0])
xp.add.reduce(n, initial=None), xp.add.reduce(n, (), initial=1), xp.add.reduce(n[:0], initial=7)
xp.maximum.reduce(x, 1, initial=-1, where=m), xp.maximum.reduce(x[:, :0], 1, initial=-np.inf)
xp.bitwise_and.reduce(n, 1, where=m), xp.logical_and.reduce(x, 1, where=m)
xp.gcd.reduce(n, 1, initial=-8, where=m), xp.gcd.reduce(n[:0], initial=-8)
xp.gcd.reduce(n[:1], initial=None)
xp.subtract.reduce(n, initial=100), xp.subtract.reduce(n, 1, initial=100, where=m, keepdims=True)
xp.subtract.reduce(n, (), initial=1, where=m), xp.subtract.reduce(n[:0], initial=1)
xp.subtract.reduce(n[:0], 1, initial=1, where=m[:0])
xp.subtract.reduce(n[0], initial=1, where=m[0])
np.subtract.reduce(n, 0, initial=1, where=m), np.add.reduce(n, out=(n[0],))
xp.add.accumulate(n, dtype="i4", out=(n,)), xp.subtract.reduceat(n, [0, 1], out=(n,))
x.astype(dtype="i4", order="F").strides, x.astype("f4", "F").strides, x.astype("i4", "F")
x.astype("f4", "C", "no", True, False) is x, n.astype(float, casting="safe")
t = x.T; [t.astype("f4", order, copy=False) is t for order in "CFAK"]
[y.astype("f4", "C", copy=False) is y for y in (x[:, ::2], x, x.T, x)]
x.astype("f4", "F", copy=False).strides, x[:, ::2].astype("f4", "A", copy=False).strides
[y.astype("u2", order="F").strides[0] for y in (n.reshape(6, 1), n)]
xp.clip(n, 0, 5, signature="fff->f"), xp.clip(n, 0, None, signature=(None, None, "i8"))
xp.clip(0.1, x, 1, dtype="float64"), xp.clip([0.1], x, 1, dtype="float64")
xp.clip(a=x, a_min=0, a_max=1), x.clip(0, 1, out=(x,)), xp.clip(n, -5, 5, dtype="f4")
xp.clip(x, -1.5, 4.5, out=n, casting="unsafe"), xp.clip(x, 0, 1, out=x, where=m)
xp.clip(x, 0, 1, order="F").strides, xp.clip(n, None, None, dtype="f4")
xp.round(a=x, decimals=1), xp.round(x * (1 + 0.3j), 1), xp.round(x, 400), xp.round(x, -400)
xp.nan_to_num(odd, nan=np.inf, posinf=-np.inf)
y = np.float32([np.nan]); xp.nan_to_num(y, copy=False); y.tolist()
ys = np.array(0.1), np.array(np.inf); [xp.nan_to_num(y, False) for y in ys]; [*map(float, ys)]
xp.nan_to_num(xp.broadcast_to(n[0], (2, 3)), copy=False)
xp.isclose(x, 1, atol=x), xp.isclose(x, 1, rtol=[0, 0.5, 4]), xp.allclose(n, 0, atol=abs(n))
"""
REFUSED = """
xp.add(x, 1, out=n)
xp.add(x, 1, dtype="i4")
xp.add(x, n, casting="no")
xp.add(n, n, out=x, casting="safe")
xp.add(n, n, dtype="i2", casting="safe")
xp.add(x, x, casting="never")
xp.add(x, x, signature="ii->i")
xp.add(x, x, signature="ff->f", dtype="f4")
xp.add(x, x, signature=("f4",))
xp.abs(x + 1j, signature=(float, float))
xp.add(x, x, order="Z")
xp.add(x, x, order=1)
xp.add(x, x, subok="yes")
xp.add(x, x, out=(x, x))
xp.add(x, x, out=[x])
xp.maximum.reduce(x, where=m)
xp.subtract.reduce(x, where=m)
xp.add.reduce(x, where=m, initial=None)
xp.add.reduce(x[:0], initial=None)
xp.add.reduce(x, where=n)
xp.add.reduce(x[0], where=m)
xp.add.reduce(x, initial=[1, 2])
xp.maximum.reduce(n, initial=2**40)
x.astype("i4", casting="same_kind")
x.astype("i4", order="Z")
xp.clip(x, 0, 1, out=n)
xp.clip(x, 0, 1, unknown=1)
xp.clip(x, 0, 1, signature="ffd->d")
xp.clip(x, 0, 1, signature="ff->f")
xp.nan_to_num(odd, nan=1j)
xp.nan_to_num(odd[:1], nan=odd)
"""


@pytest.mark.parametrize("line", lines(SAME))
def test_options(line):
    for _ in range(2):  # The second replays any plan.
        agrees(line, **OPERANDS)


@pytest.mark.parametrize("line", lines(REFUSED))
def test_refusals(line):
    both_raise(line, **OPERANDS)


@pytest.mark.skipif(not THOROUGH, reason="compiles every kernel again")
def test_options_under_the_float64_default(real_device):
    with nm.set_default_float(nm.float64):
        for line in lines(SAME):
            agrees(line, **OPERANDS)


def test_elements_that_where_leaves_out_are_zero():
    assert nm.divide(6, nm.asarray([2.0, 0.0]), where=[True, False]).tolist() == [3, 0]


def test_the_conjugate_method_takes_every_option():
    assert nm.asarray([[1j, 2], [3, 4]]).conj(order="F").flags.f_contiguous
    assert nm.asarray([1.5]).conjugate(nm.zeros(1, int), casting="unsafe").tolist() == [1]


def test_the_equiv_rule_with_a_python_number():
    assert nm.add(nm.ones(1), 1, casting="equiv").tolist() == [2]
    assert nm.add.resolve_dtypes((np.dtype("u1"), int, None), casting="equiv")[-1] == nm.uint8
    with pytest.raises(TypeError, match="Cannot cast"):
        nm.add(nm.ones(1, nm.int32), 0.5, casting="equiv")


def test_an_ellipsis_asks_for_an_array():
    x = nm.ones(2)
    for _ in range(2):
        assert nm.isscalar(nm.add(x[0], 1)) and nm.isscalar(nm.add.reduce(x))
        arrays = nm.add(x[0], 1, out=...), nm.add.reduce(x, out=...), *nm.modf(x[0], out=...)
        assert [(each.shape, nm.isscalar(each)) for each in arrays] == [((), False)] * 4


def test_attributes_describe_our_dtypes():
    assert nm.float_power.types == ["dd->d", "DD->D"] and nm.float_power.ntypes == 2
    integers = (np.dtype("i4"), np.dtype("i4"), None)
    assert nm.divide.resolve_dtypes(integers)[-1] == (nm.ones(1, "i4") / 2).dtype == nm.float32
    assert nm.divide.resolve_dtypes(integers, signature=(None, None, "f8"))[-1] == nm.float64


def test_same_value_casting():
    assert nm.asarray([1.0, -3.0]).astype("i1", casting="same_value").tolist() == [1, -3]
    assert np.isnan(nm.asarray([np.nan]).astype("f2", casting="same_value").item())
    for number, source, to in [(1.5, "f4", "i1"), (-1, "i4", "u4"), (2**31 - 1, "i4", "f4")]:
        with pytest.raises(ValueError, match="would change a value"):
            nm.asarray([number], source).astype(to, casting="same_value")


def test_replacements_may_be_arrays():
    odd = nm.asarray(OPERANDS["odd"])
    replaced = nm.nan_to_num(odd, nan=[5, 6, 7, 8], posinf=nm.arange(4), neginf=np.array([-9.0]))
    assert (replaced.dtype, replaced.tolist()) == (nm.float32, [5, 1, -9, 1])


@pytest.mark.portable
def test_results_are_where_the_arrays_are():
    mask = nm.asarray([True, False], device="cpu:discrete")
    results = [
        nm.add([1.0, 2.0], 1, where=mask),
        nm.add(1, 2, where=mask),
        nm.add.reduce([1.0, 2.0], where=mask),
        nm.subtract.reduce([1, 2], where=mask, initial=1),
        nm.maximum.reduce([0.1, 2.0], initial=mask[0]),
        nm.isposinf([1, 2], out=mask.copy()),
        nm.round([1, 2], out=mask.astype(int)),
        nm.ldexp.outer([0.1], mask),
        nm.clip([1.0, 2.0], 0, 1, where=mask),
        nm.select([[True, False]], [mask]),
        nm.piecewise([1.0, 2.0], [mask], [1]),
        nm.vectorize(int)(mask),
    ]
    assert {result.device for result in results} == {mask.device}

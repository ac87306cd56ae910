"""Every ufunc against NumPy's. Many are fused into one kernel, since compiling takes the time."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import numetal as nm
from arrays.support import (
    DOUBLES,
    DTYPES,
    THOROUGH,
    assert_same,
    examples,
    random_values,
    shapes,
    strided,
)
from machine import flushes, needs
from numetal._expressions.formulas import FORMULAS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

UFUNCS = sorted(name for name, formula in FORMULAS.items() if not formula.like)
APPROXIMATE = {
    name for name in UFUNCS if re.search("^log(?!ical)|exp|sin|cos|tan|pow|cbrt|hypot|deg", name)
}
# Which of two equal zeros these return differs between NumPy's own dtypes and builds.
EITHER_ZERO = {"maximum", "minimum", "fmax", "fmin", "nextafter"}


def ufuncs_for(dtype, arity):
    """Those that take the dtype. Float functions of integers all convert alike, so few are kept."""
    names = []
    for name in UFUNCS:
        ufunc = getattr(np, name)
        try:
            loop = ufunc.resolve_dtypes((dtype,) * arity + (None,)) if ufunc.nin == arity else None
        except TypeError:
            continue
        if loop and (THOROUGH or loop[0].kind == dtype.kind or name in ("sqrt", "divide")):
            names.append(name)
    return names


@nm.fuse
def apply_all(names, *operands):
    return [getattr(nm, name)(*operands) for name in names]


def reference(name, operands):
    """NumPy's answer; for an approximate function, rounded from its answer in double precision."""
    ufunc, dtype = getattr(np, name), operands[0].dtype
    if name == "power" and dtype.kind == "i":
        base, exponent = operands
        truncated = np.where(np.abs(base.astype(float)) == 1, base ** (exponent & 1), 0)
        return np.where(exponent < 0, truncated, base ** np.maximum(exponent, 0)).astype(dtype)
    if name == "reciprocal" and dtype.kind in "biu":
        return np.where(operands[0] == 0, 0, ufunc(*operands))
    result = np.asarray(ufunc(*operands))
    if dtype.kind == "c" or (name in APPROXIMATE and dtype.kind == "f"):
        wide = [operand.astype(np.promote_types(dtype, "f8")) for operand in operands]
        return np.asarray(ufunc(*wide)).astype(result.dtype)
    return result


def check_all(hosts, arrays, names=None):
    dtype = hosts[0].dtype
    if dtype in DOUBLES:
        needs("64-bit integers")
    every = ufuncs_for(dtype, len(hosts))
    for first in range(0, len(every), 24):
        batch = tuple(every[first : first + 24])
        for name, actual in zip(batch, apply_all(batch, *arrays), strict=True):
            if names is not None and name not in names:
                continue
            expected = reference(name, hosts)
            if name in EITHER_ZERO and dtype.kind == "f":
                actual, expected = nm.asarray(np.array(actual) + 0), expected + 0
            rounded = name in APPROXIMATE or dtype.kind == "c" or dtype.kind != expected.dtype.kind
            ulps = 400 if (name, dtype.kind) == ("power", "c") else 8 * rounded
            assert_same(actual, expected, ulps, name, doubles=dtype in DOUBLES)


def edge_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        values = [0, 1, 2, 3, 7, -1, -2, -7, info.bits - 1, info.bits, 100]
        values += [info.min, info.min + 1, 2 ** (info.bits // 2) + 1, info.max - 1, info.max]
        return np.array([value for value in values if value >= info.min], dtype)
    info = np.finfo(dtype)
    sizes = [0, info.tiny, 1e-4, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 7, 50, 1000, info.max, np.inf]
    return np.array([*sizes, *[-float(size) for size in sizes], np.nan], dtype)


@pytest.mark.parametrize("dtype", [*DTYPES[:-1], DOUBLES[0]], ids=str)
def test_real_functions_at_the_edges(real_device, dtype):
    values = edge_values(dtype)
    check_all([values], [nm.asarray(values)])
    pairs = [values[:, None], values[None, :]]
    check_all(pairs, [nm.asarray(each) for each in pairs])


def test_a_sample_of_functions_on_every_device(device):
    for dtype in (np.dtype("i4"), np.dtype("f4")):
        pairs = [edge_values(dtype)[:, None], edge_values(dtype)[None, :]]
        check_all(pairs, [nm.asarray(each) for each in pairs])


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@examples(12)
@given(data=st.data())
def test_functions_over_shapes_and_strides(real_device, dtype, data):
    both = data.draw(hnp.mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_dims=4))
    cases = [data.draw(strided(dtype, shape)) for shape in both.input_shapes]
    for operands in (cases[:1], cases):
        check_all([case.host for case in operands], [case.array for case in operands])


each_complex_dtype = pytest.mark.parametrize("dtype", ["c8", "c16"])


def complex_grid(parts, dtype="c8"):
    return np.array([complex(re, im) for re in parts for im in parts], dtype)


@each_complex_dtype
def test_complex_functions_on_their_branch_cuts_and_far_out(real_device, dtype):
    sizes = [0.0, 1e-6, 0.3, 1.0, 2.0, 30.0]
    near = complex_grid([*sizes, *[-size for size in sizes]], dtype)
    near = near[(near != 0) & (np.abs(near) != 1)]
    # In double precision, NumPy's log1p is no reference near zero, as it rounds 1 + z.
    names = set(UFUNCS) - ({"exp2"} if dtype == "c8" else {"exp2", "log1p"})
    check_all([near], [nm.asarray(near)], names)
    extremes = [1e-30, 2e38] if dtype == "c8" else [1e-300, 1e12, 1e308]
    far = complex_grid([1.0, -1e20, *extremes], dtype)
    inverses = {name for name in UFUNCS if name.startswith(("arc", "log", "sqrt", "abs", "sign"))}
    # NumPy's complex log1p rounds 1 + z, so it is no reference near zero.
    check_all([far], [nm.asarray(far)], inverses - {"log1p"})
    # The cosh of the first two's real parts overflows, and the last one's size is subnormal.
    limits = np.finfo(dtype)
    edge, least = (
        np.log(limits.max) + 0.8,
        limits.tiny if flushes(limits.dtype) else limits.smallest_subnormal,
    )
    ends = np.array([complex(edge, 1), complex(-edge, 1), complex(least, least)], dtype)
    check_all([ends], [nm.asarray(ends)], {"sinh", "cosh", "log"})


@each_complex_dtype
def test_complex_functions_of_infinities_and_nans(real_device, dtype):
    values = complex_grid([0.0, 1.0, -2.0, np.inf, -np.inf, np.nan], dtype)
    names = {"isnan", "isinf", "isfinite", "absolute", "logical_not"}
    check_all([values], [nm.asarray(values)], names)
    pairs = [values[:, None], values[None, :]]
    names = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}
    check_all(pairs, [nm.asarray(each) for each in pairs], names)


@pytest.mark.parametrize("name", UFUNCS if THOROUGH else UFUNCS[::6])
def test_a_function_called_alone(name):
    arity = getattr(np, name).nin
    dtype = "f4" if name in ufuncs_for(np.dtype("f4"), arity) else "i4"
    hosts = [random_values(dtype, (3, 5), seed) for seed in range(arity)]
    assert_same(getattr(nm, name)(*map(nm.asarray, hosts)), reference(name, hosts), 8)


def test_every_spelling_is_numpys_function_of_that_name():
    synonyms = {"degrees": "rad2deg", "radians": "deg2rad"}
    for name in (*UFUNCS, *(alias for row in UFUNCS for alias in FORMULAS[row].aliases)):
        assert getattr(nm, name).__name__ == synonyms.get(name, getattr(np, name).__name__)


def test_operators_and_their_reflections(real_device):
    def operators(a, b):
        arithmetic = [a + b, a - b, a * b, a / b, a // b, a % b, a**2, -a, +a, abs(a), ~a]
        bits = [a & b, a | b, a ^ b, a << b, a >> b]
        return [*arithmetic, *bits, a < b, a <= b, a > b, a >= b, a == b, a != b]

    def reflections(b):
        return [
            9 + b,
            9 - b,
            9 * b,
            9 / b,
            *divmod(9, b),
            3**b,
            9 & b,
            9 | b,
            9 ^ b,
            9 << b,
            9 >> b,
        ]

    a, b = np.array([-7, 0, 5, 3], "i2"), np.array([2, 1, 3, 3], "i2")
    assert_same(nm.fuse(operators)(nm.asarray(a), nm.asarray(b)), operators(a, b), 1)
    assert_same(nm.fuse(reflections)(nm.asarray(b)), reflections(b), 1)


@pytest.mark.parametrize("source", DTYPES, ids=str)
@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
def test_astype_between_all_dtypes(real_device, source):
    if source.kind in "fc":
        values = np.array([0, -0.0, 0.4, 1, 2.5, 99.9, 127], source)
    else:
        values = edge_values(source)
    converted = nm.fuse(lambda x: [x.astype(dtype) for dtype in DTYPES])(nm.asarray(values))
    assert_same(converted, [values.astype(dtype) for dtype in DTYPES])


def test_astype_to_and_from_bfloat16(real_device):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    ties = np.array([0x3F808000, 0x3F818000, 0x7F7FFFFF, 0x7F800001], "u4").view("f4")
    values = np.concatenate([edge_values(np.dtype("f4")), random_values("f4", 99), ties])
    narrow = nm.asarray(values).astype(bfloat16)
    assert narrow.dtype == bfloat16
    assert_same(narrow.astype(nm.float32), values.astype(bfloat16).astype("f4"))
    with pytest.raises(TypeError, match="astype"):
        narrow + narrow


def test_promotion_is_numpys_with_float32_for_float64():
    narrow = {np.dtype("f8"): np.dtype("f4"), np.dtype("c16"): np.dtype("c8")}
    for left, right in itertools.product(DTYPES, [*DTYPES, True, 1, 1.0, 1j]):
        expected = np.result_type(left, right)
        other = nm.empty(0, right) if isinstance(right, np.dtype) else right
        assert (nm.empty(0, left) * other).dtype == narrow.get(expected, expected)
        assert nm.result_type(left, right) == narrow.get(expected, expected)


def test_comparisons_are_exact_across_integer_ranges(real_device):
    def comparisons(signed, unsigned, small):
        return [signed < unsigned, unsigned <= signed, signed == unsigned, small < 300, small > -1]

    signed = np.array([-1, 2**63 - 1, 2**62 + 1, 5], "i8")
    unsigned = np.array([2**64 - 1, 2**63, 2**62, 5], "u8")
    hosts = signed, unsigned, np.array([0, 255, 44, 1], "u1")
    assert_same(nm.fuse(comparisons)(*map(nm.asarray, hosts)), comparisons(*hosts))


@pytest.mark.parametrize("number", [2**24 + 0.5, 2.0**24, -0.5, 2**31 - 0.5, np.nan, -np.inf])
def test_integers_compare_exactly_with_python_floats(number):
    def comparisons(n):
        forward = [n < number, n <= number, n > number, n >= number, n == number, n != number]
        return [*forward, np.less(number, n), np.less_equal(number, n)]

    host = np.array([2**24, 2**24 + 1, -1, 0, 2**31 - 1], "i4")
    assert_same(nm.fuse(comparisons)(nm.asarray(host)), comparisons(host))


def test_bad_operands_raise_what_numpy_raises():
    with pytest.raises(OverflowError, match="300"):
        nm.zeros(3, nm.uint8) + 300
    with pytest.raises(ValueError, match="negative integer powers"):
        nm.zeros(3, nm.int32) ** -1
    with pytest.raises(ValueError, match=r"\(3,\) \(4,\)"):
        nm.zeros(3) + nm.zeros(4)
    with pytest.raises(TypeError, match="boolean subtract"):
        nm.zeros(3, bool) - nm.zeros(3, bool)
    with pytest.raises(TypeError, match="bitwise_and"):
        nm.zeros(3) & 1
    with pytest.raises(TypeError, match="unsupported operand"):
        nm.zeros(3) + object()


def test_operands_may_be_host_data(device):
    host = np.arange(3, dtype="f4")
    a = nm.asarray(host)
    assert_same([a + host, host + a, a + host.tolist(), nm.add(host, host)], [host + host] * 4)
    assert_same([a + np.float64(2), np.float64(2) + a, a + np.float32(2)], [host + 2] * 3)


def test_arrays_on_two_devices_are_refused():
    with pytest.raises(nm.ArgumentError, match="to_device"):
        nm.zeros(3, device="cpu") + nm.zeros(3, device="cpu:discrete")


@examples(25)
@given(data=st.data())
def test_composite_functions(real_device, data):
    def composites(xp, x, y):
        wild = xp.where(x > 2, xp.inf, xp.where(x < -3, xp.nan, x))
        return [
            xp.where(x > y, x, 0.5),
            xp.clip(wild, -1, y),
            xp.clip(x, None, 1),
            xp.round(x),
            xp.round(x, 2),
            xp.round(x * 100, -1),
            xp.round((x * 100).astype(xp.int32), -1),
            xp.nan_to_num(wild),
            xp.isposinf(wild),
            xp.isneginf(-wild),
            xp.isclose(wild, y, rtol=0.5),
            xp.isclose(wild, wild, equal_nan=True),
            xp.isclose(x.astype(xp.int8), y.astype(xp.int8), atol=1),
            xp.angle(x + 1j * y),
            xp.real(x * 2j + y),
            xp.imag(x * 2j + y),
        ]

    shape = data.draw(shapes(min_dims=1))
    x, y = (data.draw(strided("f4", shape)) for _ in range(2))
    actual = nm.fuse(lambda x, y: composites(nm, x, y))(x.array, y.array)
    assert_same(actual, composites(np, x.host, y.host), 4)


def test_whole_array_comparisons():
    a = nm.asarray([1.0, np.nan])
    assert nm.array_equal(a, a, equal_nan=True) and not nm.array_equal(a, a)
    assert not nm.array_equal(a, a[:1])
    assert nm.allclose(a[:1], 1.000001) and not nm.allclose(a[:1], 1.1)

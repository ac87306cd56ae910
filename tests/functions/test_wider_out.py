"""`out=` widens reductions and scans, and nothing else, as in NumPy."""

import numpy as np
import pytest

import numetal as nm

HALVES, NEIGHBOURS = np.float16([6e4, 6e4]), np.float16([1, 1 + 2**-10])
BYTES = np.int8([100, -100, 100, 100, 100, 100, 100, 100, 100, 100, 100])
CANCELLING, WRAPPING = np.int64([2**40 + 1, -(2**40)]), np.int64([2**62] * 3)
CASES = {
    "sum of halves": (lambda xp, x, out: xp.sum(x, out=out), HALVES, "f4"),
    "sum into complex": (lambda xp, x, out: xp.add.reduce(x, out=out), HALVES, "c8"),
    "sum with a dtype": (lambda xp, x, out: xp.sum(x, dtype="f2", out=out), HALVES, "f4"),
    "sum into less": (lambda xp, x, out: xp.sum(x, out=out), np.float32([1e5, -1e5, 1]), "f2"),
    "sum of bytes": (lambda xp, x, out: xp.sum(x, out=out), BYTES, "i2"),
    "sum of bools": (lambda xp, x, out: xp.sum(x, out=out), np.ones(2, bool), "?"),
    "sum that cancels": (lambda xp, x, out: xp.sum(x, out=out), CANCELLING, "f4"),
    "sum past int64": (lambda xp, x, out: xp.sum(x, out=out), WRAPPING, "f4"),
    "prod of halves": (lambda xp, x, out: xp.prod(x, out=out), HALVES, "f4"),
    "prod past int64": (lambda xp, x, out: xp.prod(x, out=out), BYTES, "f4"),
    "trace": (lambda xp, x, out: xp.trace(x, out=out), np.diag(HALVES), "f4"),
    "mean": (lambda xp, x, out: xp.mean(x, out=out), NEIGHBOURS, "f4"),
    "median": (lambda xp, x, out: xp.median(x, out=out), NEIGHBOURS, "f4"),
    "quantile": (lambda xp, x, out: xp.quantile(x, 0.5, out=out), NEIGHBOURS, "f4"),
    "nansum": (lambda xp, x, out: xp.nansum(x, out=out), np.append(HALVES, np.half("nan")), "f4"),
    "nanmean": (lambda xp, x, out: xp.nanmean(x, out=out), NEIGHBOURS, "f4"),
    "nanmax": (lambda xp, x, out: xp.nanmax(x, out=out), np.float16([1, np.nan]), "f4"),
    "nanmin": (lambda xp, x, out: xp.nanmin(x, out=out), np.float16([1, np.nan]), "f4"),
    "ptp of bytes": (lambda xp, x, out: xp.ptp(x, out=out), BYTES, "i4"),
    "ptp of halves": (lambda xp, x, out: xp.ptp(x, out=out), np.float16([6e4, -6e4]), "f4"),
    "cumsum": (lambda xp, x, out: xp.cumsum(x, out=out), HALVES, "f4"),
    "cumprod": (lambda xp, x, out: xp.multiply.accumulate(x, out=out), BYTES, "f4"),
    "matmul wraps": (lambda xp, x, out: xp.matmul(x, x, out=out), BYTES, "i4"),
    "add wraps": (lambda xp, x, out: xp.add(x, x, out=out), BYTES, "i4"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_answer_is_numpys(real_device, name):
    call, x, dtype = CASES[name]
    with np.errstate(over="ignore"):
        expected = call(np, x, np.zeros(np.shape(call(np, x, None)), dtype))
    out = nm.zeros(expected.shape, dtype)
    assert call(nm, nm.asarray(x), out) is out
    np.testing.assert_allclose(np.array(out), expected, rtol=1e-6)


@pytest.mark.parametrize("name", ["var", "std"])
def test_a_spread_of_halves(device, name):
    x = np.float16([0, 1, 6e4])  # NumPy squares these in float16, whatever `out` is.
    actual = getattr(nm, name)(x, out=nm.zeros(()))
    assert float(actual) == pytest.approx(getattr(np, name)(x, dtype="f8"), rel=1e-6)


def test_an_ndarray_of_float64_keeps_the_digits_of_integers():
    rows = nm.asarray([[2**40, 1, 0], WRAPPING.tolist()])
    assert nm.sum(rows, 1, out=np.zeros(2)).tolist() == [2**40 + 1, 3 * 2**62]


@pytest.mark.parametrize("name", ["sum", "mean", "nanmean"])
def test_floats_are_not_truncated_into_integers(name):
    with pytest.raises(TypeError, match="astype"):
        getattr(nm, name)(HALVES, out=nm.zeros((), nm.int32))

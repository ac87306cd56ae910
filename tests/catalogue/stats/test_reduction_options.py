"""The options of the reductions, such as `where=` and `initial=`, and those that skip NaN."""

import numpy as np
import pytest

import numetal as nm
from arrays.support import THOROUGH
from catalogue.support import agrees, both_raise, lines

nan, inf = np.nan, np.inf
OPERANDS = {
    "f": np.float32([[1, -2, 3.5, 8], [4, 0, -6, 2], [9, 5, 7, 0.5]]),
    "n": np.float32([[1, nan, -3, 8], [nan] * 4, [2, 5, nan, 0.5]]),
    "i": np.int8([[1, -2, 3, 100], [4, 0, -6, 100], [9, 5, 7, 100]]),
    "m": np.array([[1, 0, 1, 1], [0, 0, 0, 0], [1, 1, 0, 1]], bool),
    "z": np.complex64([1 + 2j, complex(0, nan), 3 - 1j, complex(nan, 1), 1 + 1j]),
}

CALLS = """
xp.sum(a=f, axis=1, where=m), f.sum(0, None, None, True, 2.5, m[0]), f.sum(where=False)
i.sum(initial=2.5), i.prod(1, initial=2, where=[1, 0, 1, 0]), m.sum(dtype=bool, initial=True)
f.sum(initial=f[0, 0]), f[:0].sum(0, initial=3), xp.sum([1, 2], initial=2**60)
i.sum(initial=0.5, out=xp.zeros((), "f4"))[...]
f.min(1, where=m, initial=2), f.max(initial=100), n.max(1, where=n == n, initial=-np.inf)
i[:0].min(0, initial=5), i[:0].max(keepdims=True, initial=-5), f.min(initial=np.nan)
f.all(1, where=m), f.any(1, where=m), xp.all(f, where=f != 0)
f.mean(1, where=m), i.mean(0, keepdims=True, where=m[2]), i.mean(1, dtype="i4")
f.var(1, where=m), f.std(1, ddof=1, where=m), f.var(1, ddof=3, where=m), i.var(0, dtype="i8")
xp.var(f, 1, mean=f.mean(1, keepdims=True), correction=1), f.std(mean=0), z[::2].var(mean=1j)
xp.nansum(n, 1, initial=1), xp.nanprod(n, 1), xp.nanprod(n, where=m), xp.nansum(i)
xp.nanmin(n, 1), xp.nanmax(n, 0), xp.nanmax(n, 1, initial=3, where=m), xp.nanmin(i)
xp.nanmin(z), xp.nanmax(z), xp.nanmean(z), xp.nanvar(z), xp.nansum(z)
xp.nanmean(n, 1), xp.nanmean(n, 0, where=m), xp.nanmean(n[:0]), xp.nanmean(i, where=m)
xp.nanvar(n, 1), xp.nanstd(n, 0, ddof=1), xp.nanvar(n, 1, ddof=3), xp.nanstd(i, 1)
xp.nanvar(n, 1, mean=xp.nanmean(n, 1, keepdims=True), where=m), xp.nanvar(n + [np.inf, 0, 0, 0], 1)
xp.nanargmin(n, 0), xp.nanargmax(n, keepdims=True), xp.nanargmax(i, 1), xp.nanargmin(n[:, :0], 0)
xp.nancumsum(n), xp.nancumprod(n, 1), xp.nancumsum(i, 0)
xp.average(f, 1, returned=True), xp.average(i, 0, [1, 2, 5], True), xp.average(f, None, f, True)
xp.cumsum(a=i), xp.ptp(a=f), xp.argmax(a=f), xp.count_nonzero(a=m) + i[0, 0], xp.diff(a=f)
"""

REFUSED = """
f.min(where=m)
xp.nanmax(n, where=m)
f.sum(where=i)
f[0].sum(where=m)
f.mean(where=m[:, 0])
f.sum(initial=[1, 2])
i.min(initial=1000)
f.var(1, mean=f.mean(1))
xp.nanmin(n[:0])
xp.nanargmin(n, 1)
xp.nanargmax(n[:0])
xp.nanmean(n, dtype=int)
xp.nanstd(n, dtype=int)
xp.nanvar(n, ddof=1, correction=1)
xp.average(f, weights=[1, 2])
xp.average(f, 0, [1, 2])
"""


@pytest.mark.parametrize("line", lines(CALLS))
def test_calls(line):
    agrees(line, 4, **OPERANDS)


@pytest.mark.parametrize("line", lines(REFUSED))
def test_refusals(line):
    both_raise(line, **OPERANDS)


def gappy(shape, dtype):
    rng = np.random.default_rng(0)
    data = rng.normal(50, 3, shape).astype(dtype)
    data[rng.random(shape) < 0.3] = nan
    data[1] = nan
    return data


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16"] if THOROUGH else ["f4"])
def test_the_folds_that_skip_nan(real_device, dtype):
    data = gappy((3, 20000 if dtype != "f2" else 300), dtype)
    for name in ("nanmean", "nanstd", "nanmax"):
        for axis in (None, 0, 1) if THOROUGH else (1,):
            agrees(f"xp.{name}(x, {axis})", 200 if dtype != "f2" else 20, x=data)


def test_a_mask_keeps_the_digits_of_wide_integers():
    seconds = np.arange(1_700_000_000, 1_700_000_100)
    agrees("x.std(where=x % 3 == 0), x.var(mean=1_700_000_010.5)", 1, x=seconds)


def test_a_replayed_call_still_checks_its_mask():
    x = nm.ones((20, 30))
    assert [float(x.sum(where=x > 0)) for _ in range(2)] == [600, 600]
    with pytest.raises(ValueError, match="broadcast"):
        x[:1].sum(where=x > 0)


def test_host_data_goes_to_the_device_of_the_mask(device):
    mask = nm.asarray([True, False, True])
    with nm.device("cpu"):
        total = nm.nansum(np.float32([1, 2, nan]), where=mask, initial=1)
    assert (total.device, float(total)) == (device, 2)


def test_an_average_has_numpys_dtypes_under_the_float64_default():
    with nm.set_default_float(nm.float64):
        line = "xp.average(i, 0, f[:, 0], True), xp.average(f, 0, [1, 2, 5])"
        agrees(line, 4, **OPERANDS)


def test_weights_that_add_up_to_zero_spoil_only_their_own_average():
    means = nm.average(nm.asarray([[1.0, 3.0]] * 3), 1, [[1, 1], [0, 0], [-1, 1]])
    np.testing.assert_array_equal(np.array(means), [2, nan, inf])

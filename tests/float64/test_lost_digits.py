"""Under the float32 default, an answer that NumPy gives in float64 is that answer, rounded."""

import numpy as np
import pytest

import numetal as nm
from interception import without_kernels
from machine import has, needs
from numetal._runtime import builtin

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# `t` has times in seconds, and `f` is float32. The first of each kind runs on every device.
KINDS = {
    "statistics of integers": """
        xp.std(xp.arange(1_700_000_000, 1_700_000_100))
        xp.mean(xp.asarray([2**40 + 1, -(2**40)]))
        xp.nanmean(xp.asarray([2**40 + 1, -(2**40)]))
        xp.median(xp.asarray([2**40 + 1, -(2**40)]))
        xp.quantile(xp.asarray([2**40 + 1, -(2**40)]), 0.5)
        xp.average(xp.asarray([2**40 + 1, -(2**40)]), weights=xp.asarray([1, 1]))
        xp.average(xp.asarray(np.int16([-30_001, 30_002])), weights=np.int16([30_001] * 2))
        xp.mean(xp.asarray([2**40 + 1, -(2**40)]), dtype=float)
        xp.sum(xp.asarray([2**40 + 1, -(2**40)]), dtype=float)
        xp.isclose(t, t * 0, rtol=0, atol=1_700_000_000)
        xp.linalg.norm(t, 5)
        xp.std(xp.asarray(np.uint16([60_000, 60_001] * 50 + [60_001])))
        xp.var(xp.asarray(np.int8([-100] * 999 + [-101])), ddof=1)
        xp.mean(xp.asarray(np.int16([32_767] * 99_999 + [-32_767] * 99_999 + [1])))
        xp.bincount(xp.asarray([0, 0]), xp.asarray([2**40 + 1, -(2**40)]))
        xp.bincount(xp.asarray([0] * 5), xp.asarray([2**62] * 3 + [2**31 + 1, 1]))
    """,
    "ranges": """
        xp.linspace(0, 19_999_999, 10, dtype=xp.int64)
        xp.logspace(0, 15, 16, dtype=xp.int64)
        xp.logspace(30.1, 37.3, 4)
    """,
    "python's numbers": """
        xp.sqrt(1e40)
        xp.sin(1e22)
        xp.subtract(1_700_000_000.5, 1_700_000_000)
        xp.log([1e-60, 1e60])
        xp.isinf(1e40)
        xp.isclose(1e300, 2e300)
        xp.subtract(t, 1_700_000_000.5, dtype=float)
        f - np.float64(2**24 + 1)
        f - [2**24 + 0.25]
        xp.asarray(np.int16([100])) - 100.1
        xp.asarray(np.uint16([60_000])) * 1e-42
        xp.where([1e-60], 1, 0)
    """,
    "lists of floats": """
        xp.sum([1e8, 1.0, -1e8])
        xp.std([1_700_000_000.5, 1_700_000_001.0])
        xp.diff([1_700_000_000.5, 1_700_000_001.0])
        xp.cumsum([1e8, 1.0, -1e8])
        xp.dot([1e8 + 1, 1e8], [1, -1])
        xp.argsort([1e8 + 1, 1e8])
        xp.equal([1e8 + 1, 1e8], 1e8)
        xp.isin([1e8 + 1], [1e8])
        xp.isclose([1e8 + 1], [1e8], rtol=0)
        xp.histogram([1e8 + 1, 1e8], [1e8, 1e8 + 0.5, 2e8])[0]
        xp.subtract.reduce([1e8 + 1, 1e8])
        xp.equal([1e8 + 1 + 1j], [1e8 + 1j])
        xp.isin([1e8 + 1 + 1j], [1e8 + 1j])
        xp.concatenate([[1e8 + 1.5]], dtype=xp.int64, **({"casting": "unsafe"} if xp is np else {}))
        xp.diff([t[0], 1_700_000_000.5])
        xp.subtract([t[1], f[0]], 1_700_000_000)
        xp.full_like(t, [f[0], 1_700_000_001.0])
    """,
    "integers against floats": """
        xp.asarray(np.int32([2**24 + 1])) == f
        t - 1_700_000_000.5
        t % 2.0
        xp.sin(t)
        xp.searchsorted(xp.asarray([2**24, 2**24 + 1]), f, side="right")
        xp.isin(xp.asarray([2**24 + 1]), f)
        xp.isclose(xp.asarray([2**24 + 1]), f, rtol=0)
        t @ xp.asarray(np.float32([1, -1]))
        xp.divide.reduce(t**2)
    """,
    "signed against unsigned": """
        xp.diff(t.astype(xp.uint64), prepend=0)
        t.astype(xp.uint64) - t[0]
        t.astype(xp.uint64) @ xp.asarray([1, -1])
    """,
}
FIRST = [lines.split("\n")[1].strip() for lines in KINDS.values()]
OTHERS = [line.strip() for lines in KINDS.values() for line in lines.strip().split("\n")[1:]]


def answer(xp, call):
    t, f = xp.asarray([1_700_000_000, 1_700_000_001]), xp.asarray(np.float32([2**24]))
    return np.array(eval(call, {"xp": xp, "np": np, "t": t, "f": f}))


def check(call):
    expected = answer(np, call)
    if expected.dtype == np.float64:
        np.testing.assert_allclose(answer(nm, call), expected.astype("f4"), 1.2e-7, strict=True)
    else:
        np.testing.assert_array_equal(answer(nm, call), expected, strict=True)


@pytest.mark.parametrize("call", FIRST)
def test_each_kind_on_every_device(device, call):
    needs("64-bit integers")
    check(call)


@pytest.mark.parametrize("call", OTHERS)
def test_the_rest_of_each_kind(call):
    needs("64-bit integers")
    check(call)


def test_a_double_out_receives_every_digit():
    needs("64-bit integers")
    t, small = np.array([1_700_000_001, 1_700_000_000]), np.uint8([1, 2])
    calls = [
        lambda xp, out: xp.divide(xp.asarray(small), 3, out=out),
        lambda xp, out: xp.subtract.accumulate(xp.asarray(t), out=out),
        lambda xp, out: xp.cumsum(xp.asarray(np.float32([2**24, 1])), out=out),
        lambda xp, out: xp.mean(xp.asarray(small[None] * small[:, None]) // 3, axis=0, out=out),
        lambda xp, out: xp.clip([0.1, 0.7], 0.2, None, out=out),
        lambda xp, out: xp.clip(xp.asarray(np.float32([0, 1])), np.float64(0.2), 1, out=out),
        lambda xp, out: xp.cumsum(xp.asarray(np.float32([2**24, 1])), dtype=float, out=out),
        lambda xp, out: xp.max([[0.1, 0.2]], axis=0, out=out),
        lambda xp, out: xp.take([0.1], [0, 0], out=out),
        lambda xp, out: xp.concatenate([[0.1], xp.asarray(t[:1])], out=out),
    ]
    for call in calls:
        expected = call(np, np.zeros(2)).tolist()
        assert call(nm, np.zeros(2)).tolist() == call(nm, nm.zeros(2, "f8")).tolist() == expected


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_sum_of_integers_into_floats_is_exact_unless_it_would_wrap(dtype):
    needs("64-bit integers")
    rows = nm.asarray([[2**62 + 1, -(2**62), 0], [2**62, 2**62, 2**62 + 2**20]])
    expected = np.array([1, 3 * 2**62 + 2**20], dtype).tolist()
    for out in (nm.zeros(2, dtype), np.zeros(2, dtype)):
        assert nm.sum(rows, axis=1, out=out).tolist() == expected


def test_a_fused_function_and_matrix_sum_keep_them_too():
    needs("64-bit integers")
    t, subtract = nm.asarray([2**24 + 1]), nm.fuse(lambda a, b: a - b)
    assert subtract(t, np.array(2**24 + 0.5)).tolist() == [0.5]
    assert subtract(nm.zeros(1, nm.float64), np.array(0.1)).tolist() == [-0.1]
    assert nm.fuse(lambda a, b: a - b.astype("f4"))(t, np.array(2**24 + 0.5)).tolist() == [1]
    assert nm.matrix_sum([t, [-(2**24) - 0.5]]).tolist() == [0.5]
    assert nm.matrix_sum([t, nm.full(1, 2.0**24)], scales=[1, -1]).tolist() == [1]


def test_a_fused_function_keeps_them_in_an_argument_whose_shape_it_sets():
    needs("64-bit integers")

    @nm.fuse
    def subtract(a, b):
        b.shape = (1, 1)
        return a - b

    assert subtract(nm.asarray([2**24 + 1]), np.array(2**24 + 0.5)).tolist() == [[0.5]]


def test_clip_rounds_nothing_before_it_meets_a_double_limit():
    needs("64-bit integers")
    for x in (0.3, 1e300, [0.3], np.int32([2**24 + 1]), np.float32([0])):
        most = np.array([1e301])
        assert nm.clip(x, 0.2, most).tolist() == np.clip(x, 0.2, most).tolist()


@pytest.mark.portable
def test_lists_go_to_the_device_that_the_function_chooses():
    here, there = nm.full(1, 0.5), nm.zeros(1, nm.int32, device="cpu:discrete")
    assert nm.take([here[0], 0.1], there).device == there.device
    assert nm.clip(0.3, [there[0]], 1).device == there.device
    assert nm.quantile([0.1, 0.2], there).device == here.device


def test_nextafter_steps_in_the_precision_of_its_result():
    one, expected = nm.ones(1), [1 + 2.0**-23]
    for toward in ([2], [2.1], np.float64(2.1), nm.asarray([2])):
        assert nm.nextafter(one, toward).tolist() == expected
    assert [nm.nextafter(1.0, 2.1).item()] == nm.nextafter(nm.asarray([1]), 2).tolist() == expected


def test_the_operands_device_decides_whether_float64_can_be_used(device):
    floats, x, mask = [0.1, 0.2], nm.asarray([0.5, 0.5]), nm.ones(2, bool)
    if has("64-bit integers"):
        pytest.skip("the current device could do the same")
    with nm.device("cpu"):
        assert nm.less(floats, [0.3, 0.1], out=mask.copy()).tolist() == [True, False]
        assert nm.isclose(floats, floats, atol=x).all()
        assert nm.clip(0.75, 0, x, out=np.zeros(2)).tolist() == [0.5, 0.5]
        assert nm.add(0.1, 0.4, out=np.zeros(2, "f4"), where=mask).tolist() == [0.5, 0.5]
        assert nm.histogram([x[0], 0.1], 2)[0].tolist() == [1, 1]


def test_a_python_float_is_rounded_to_compare_with_a_float32():
    tenth = nm.asarray([0.1])
    assert tenth == 0.1 and tenth == [0.1] and tenth == np.float64(0.1)
    assert nm.array_equal(np.float32(0.1), 0.1)
    assert nm.array_equal(tenth, [0.1]) and nm.isin(tenth, [0.1])


def test_uniform_stays_above_an_integer_limit_that_float32_rounds_down():
    needs("64-bit integers")
    draws = nm.random.default_rng(0).uniform(nm.full(100, 2**24 + 1), 2**24 + 7)
    assert min(draws.tolist()) == 2**24 + 2


def test_where_float32_serves_no_kernel_has_float64(monkeypatch):
    texts, compile_text = [], builtin.kernel_of_text
    monkeypatch.setattr(
        "numetal._expressions.dialects.kernel_of_text",
        lambda text, name: texts.append(text) or compile_text(text, name),
    )
    with without_kernels(monkeypatch):
        pixels, n, x = (nm.empty((41, 3), dtype) for dtype in ("u1", "i8", "f4"))
        _ = pixels / 255, pixels * 0.299, pixels - 127.5, pixels * [0.299, 0.587, 0.114]
        _ = (
            pixels.mean(),
            pixels.std(),
            pixels @ [0.299, 0.587, 0.114],
            nm.sqrt(pixels.astype("i2")),
        )
        _ = n > 0.1, n < np.inf, nm.clip(n, 0.1, 0.9), nm.linspace(0, 0.1), nm.sqrt(2.0)
        _ = x + 0.1, x * np.sqrt(2), x @ [1, 2, 3], nm.diff(x, prepend=0), x > np.float64(0.1)
        assert len(texts) > 15 and not any("float64" in text for text in texts)
        _ = n / 3
        assert "float64" in texts[-1]

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numetal as nm
from algorithms.support import (
    INTEGERS,
    any_axes,
    assert_close,
    assert_equal,
    dtypes,
    functions_and_dtypes,
    narrowed,
    one_axis,
    operands,
    quietly,
    sample,
    seeded,
    shapes,
    widened,
)
from numetal._algorithms import templates

EXACT = {
    "min": ("float32", "int8", "complex64"),
    "max": ("float32", "uint64", "float16"),
    "argmin": ("float32", "int64", "bool"),
    "argmax": ("float32", "uint8", "complex64"),
    "all": ("bool", "float32"),
    "any": ("bool", "complex64"),
    "count_nonzero": ("bool", "float16"),
}
ROUNDED = {
    "sum": ("float32", "float16", "int8", "uint64", "bool", "complex64"),
    "prod": ("float32", "int32", "complex64"),
    "mean": ("float32", "float16", "uint8", "complex64"),
    "var": ("float32", "complex64"),
    "std": ("float16", "int16"),
}


@functions_and_dtypes(EXACT)
@seeded
@given(operand=operands(), keepdims=st.booleans(), data=st.data())
def test_selections_are_numpys(real_device, name, dtype, operand, keepdims, data):
    host, x = operand.pair(dtype)
    axis = data.draw(st.none() | one_axis(x.ndim) if "arg" in name else any_axes(x.ndim))
    try:
        with quietly():
            expected = getattr(np, name)(host, axis=axis, keepdims=keepdims)
    except ValueError:
        with pytest.raises(ValueError, match=r"zero-size|empty"):
            getattr(nm, name)(x, axis=axis, keepdims=keepdims)
    else:
        assert_equal(getattr(nm, name)(x, axis=axis, keepdims=keepdims), expected)


@functions_and_dtypes(ROUNDED)
@seeded
@given(data=st.data(), keepdims=st.booleans())
def test_arithmetic_is_numpys(real_device, name, dtype, data, keepdims):
    # Long products leave float32's range, and complex infinities depend on the grouping.
    shape = shapes(max_dims=1 if name == "prod" and dtype[0] in "fc" else 4)
    operand = data.draw(operands(shape, special=False if dtype == "complex64" else None))
    host, x = operand.pair(dtype)
    options = {"axis": data.draw(any_axes(x.ndim)), "keepdims": keepdims}
    with quietly():
        result_dtype = narrowed(getattr(np, name)(host, **options)).dtype
        expected = getattr(np, name)(widened(host), **options)
    scale = np.iinfo(dtype).max if dtype in INTEGERS else np.sqrt(host.size)
    assert_close(getattr(nm, name)(x, **options), expected, result_dtype, scale)


LAYOUTS = [
    ((33,), None),
    ((300_001,), None),
    ((2**20 + 4096,), None),
    ((600, 512), 0),
    ((600, 512), 1),
    ((4099, 33), 0),
    ((4099, 33), 1),
    ((70_000, 3), 0),
    ((70_000, 3), 1),
    ((3, 70_000), 0),
    ((3, 70_000), 1),
    ((5, 3000, 8), (0, 2)),
    ((5, 3000, 8), 1),
    ((40, 7, 2052), (0, 2)),
    ((2, 3) * 5, (0, 2, 4, 6, 8)),
]


@pytest.mark.parametrize(("shape", "axis"), LAYOUTS, ids=str)
def test_every_layout_of_many_blocks(sample_device, shape, axis):
    # Small integers add up exactly, so one element missed or repeated shows.
    host = np.random.default_rng(0).integers(-9, 10, shape).astype(np.float32)
    x = nm.asarray(host)
    assert_equal(nm.sum(x, axis), host.sum(axis))
    assert_equal(nm.sum(x[1:], axis), host[1:].sum(axis))
    assert_equal(nm.sum(x.T, axis), host.T.sum(axis))
    assert_equal(nm.sum(x[..., ::-2], axis), host[..., ::-2].sum(axis))


@pytest.mark.parametrize(("shape", "axis"), LAYOUTS[:-3:2] + LAYOUTS[3:4], ids=str)
def test_positions_and_moments_of_many_blocks(real_device, shape, axis):
    host = np.random.default_rng(1).integers(0, 5000, shape).astype(np.float32)
    x = nm.asarray(host)
    assert_close(nm.var(x, axis), widened(host).var(axis))
    if not isinstance(axis, tuple):
        assert_equal(nm.argmax(x, axis), host.argmax(axis))
        assert_equal(nm.argmax(x.T, axis), host.T.argmax(axis))


@dtypes("uint8", "int64", thorough=INTEGERS)
def test_wide_loads_of_each_width(real_device, dtype):
    host = sample((272, 128), dtype)
    for axis in (None, 0, 1):
        assert_equal(nm.sum(nm.asarray(host), axis), host.sum(axis))


def test_every_device_reduces(device):
    host = sample((33, 70), "float32")
    assert_close(nm.asarray(host).sum(axis=0), widened(host).sum(axis=0))
    assert_equal(nm.asarray(host).argmax(), host.argmax())


def test_every_device_sums_in_64_bits(device):
    assert int(nm.asarray(np.full(33, 2**31 - 1, np.int32)).sum()) == 33 * (2**31 - 1)


@pytest.mark.parametrize("kind", ["uniform", "constant"])
def test_a_float32_sum_of_1e8_elements_is_as_accurate_as_numpys(real_device, kind):
    rng = np.random.default_rng(0)
    host = rng.random(10**8, np.float32) if kind == "uniform" else np.full(10**8, 0.1, np.float32)
    exact = host.sum(dtype=np.float64)
    allowed = max(abs(float(host.sum()) - exact), 2 * float(np.spacing(np.float32(exact))))
    assert abs(float(nm.asarray(host).sum()) - exact) <= allowed


def test_float16_is_accumulated_in_float32(real_device):
    assert_equal(nm.mean(nm.asarray(np.full(1000, 60_000, np.float16))), np.float16(60_000))
    assert_equal(nm.sum(nm.asarray(np.ones((4096, 2), np.float16)), 0), np.float16([4096, 4096]))


def test_variance_survives_a_large_mean(real_device):
    host = np.random.default_rng(0).normal(10_000, 1, 3000).astype(np.float32)
    np.testing.assert_allclose(float(nm.var(host)), host.var(dtype=np.float64), rtol=1e-4)
    assert float(nm.var(np.full(1000, 1e30, np.float32))) == 0


def test_degrees_of_freedom(real_device):
    host = np.float32([1, 2, 4])
    assert_close(nm.var(host, ddof=1), host.var(ddof=1))
    assert_close(nm.var(host, correction=0.5), host.var(ddof=0.5))
    assert float(nm.var(host, ddof=3)) == np.inf
    with pytest.raises(ValueError, match="ddof and correction"):
        nm.var(host, ddof=1, correction=1)


def test_a_requested_dtype_is_that_of_the_arithmetic(real_device):
    host = np.float32([100.7, 100.7, -1.5])
    assert_equal(nm.sum(host, dtype=nm.int8), host.sum(dtype=np.int8))
    assert_equal(nm.sum(np.array([True, True]), dtype=nm.bool), np.True_)
    assert_equal(nm.mean(host, dtype=nm.int32), host.mean(dtype=np.int32))


def test_out_may_overlap_the_input(real_device):
    host = np.arange(12, dtype=np.float32).reshape(3, 4)
    x = nm.asarray(host)
    row = x[0]
    assert nm.sum(x, 0, out=row) is row
    assert_equal(row, host.sum(0))


def test_bad_axes_are_refused():
    x = nm.zeros((2, 3))
    with pytest.raises(np.exceptions.AxisError):
        nm.sum(x, 2)
    with pytest.raises(ValueError, match="repeated"):
        nm.sum(x, (0, -2))
    with pytest.raises(TypeError):
        nm.argmax(x, (0, 1))


def test_a_fused_reduction_makes_no_temporary_array(real_device):
    host, weights = sample((512, 1024), "float32"), sample(1024, "float32", seed=1)
    x, w = nm.asarray(host), nm.asarray(weights)
    distance = nm.fuse(lambda x, w: nm.sum((x - w) * (x - w), axis=1))
    real_device.synchronize()
    real_device.empty_cache()
    before = real_device.stats()
    result = distance(x, w)
    after = real_device.stats()
    assert after.dispatches - before.dispatches == 1
    growth = after.bytes_in_use + after.bytes_cached - before.bytes_in_use - before.bytes_cached
    assert growth < x.nbytes / 20
    assert_close(result, ((widened(host) - weights) ** 2).sum(axis=1))


def test_a_broadcast_operand_beside_a_packed_one(real_device):
    host, column = sample((130, 256), "float32"), sample((130, 1), "float32", seed=1)
    largest = nm.fuse(lambda x, c: nm.max(x * c))
    assert_equal(largest(nm.asarray(host), nm.asarray(column)), (host * column).max())


def test_gpu_kernels_work_with_64_bit_indices(monkeypatch):
    monkeypatch.setattr(templates, "INT32_REACH", 0)
    host = sample(20_011, "float32")  # No other test has this size, and so a plan for it.
    x = nm.asarray(host, device="cpu:discrete")
    assert_equal(nm.argmax(x), host.argmax())
    assert_equal(nm.sort(x), np.sort(host))
    assert_equal(nm.histogram(x)[0], np.histogram(host)[0])


def test_offsets_past_32_bits():
    x = nm.empty(2**32 + 2**30, nm.uint8, device="cpu")[:: 2**29]  # Few pages are touched.
    x[...] = np.arange(10, dtype=np.uint8)
    assert int(x.sum()) == 45
    assert int(x[::-1].argmin()) == 9


def test_each_elementwise_header_can_share_a_kernel_with_a_reduction(real_device):
    def function(xp, x, n, z):
        return xp.sum(xp.log1p(x * x) + xp.hypot(x, x) + n // 3 + (n << 1) + xp.abs(xp.sqrt(z) / z))

    host = sample(33, "float32"), sample(33, "int8"), sample(33, "complex64")
    fused = nm.fuse(lambda *arrays: function(nm, *arrays))
    assert_close(fused(*map(nm.asarray, host)), function(np, *host), scale=100)

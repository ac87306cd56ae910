import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numetal as nm
from algorithms.support import (
    INTEGERS,
    REALS,
    any_axes,
    assert_close,
    assert_equal,
    assert_same_bits,
    dtypes,
    operands,
    quietly,
    sample,
    seeded,
    shapes,
)
from numetal._algorithms.sort.select import select_rows


@dtypes("float32", "int16")
@seeded
@given(data=st.data(), keepdims=st.booleans())
def test_median_is_numpys(real_device, dtype, data, keepdims):
    special = False if dtype == "complex64" else None
    host, x = data.draw(operands(shapes(max_dims=3, min_side=1), special)).pair(dtype)
    axis = data.draw(any_axes(x.ndim))
    with quietly():
        expected = np.median(host, axis, keepdims=keepdims)
    scale = np.iinfo(dtype).max if dtype in INTEGERS else 1
    assert_close(nm.median(x, axis, keepdims=keepdims), expected, scale=scale)


@dtypes("float32", "int16", thorough=("float32", *INTEGERS))
@seeded
@given(
    operand=operands(shapes(max_dims=3, min_side=1)),
    q=st.sampled_from([0, 50, 100, 12.5, [25, 75], [[0, 3], [99.9, 100]], np.array([10.0, 60.0])]),
    method=st.sampled_from(["linear", "lower", "higher", "nearest", "midpoint"]),
    data=st.data(),
)
def test_percentile_is_numpys(real_device, dtype, operand, q, method, data):
    host, x = operand.pair(dtype)
    options = {"axis": data.draw(any_axes(x.ndim)), "keepdims": data.draw(st.booleans())}
    with quietly():
        # NumPy's own subtraction of neighbouring integers can wrap.
        exact = host if method in ("lower", "higher", "nearest") else host.astype(np.float64)
        expected = np.percentile(exact, q, method=method, **options)
    scale = np.iinfo(dtype).max if dtype in INTEGERS else 1
    assert_close(nm.percentile(x, q, method=method, **options), expected, scale=scale)


def test_quantile_arguments(real_device):
    x = nm.asarray(np.float32([4, 1, 3]))
    assert_equal(nm.quantile(x, nm.asarray([0.25, 1.0])), np.float32([2, 4]))
    assert np.isnan(float(nm.median(x[:0])))
    with pytest.raises(ValueError, match=r"\[0, 1\]"):
        nm.quantile(x, 50)
    with pytest.raises(ValueError, match="linear"):
        nm.quantile(x, 0.5, method="mean")
    with pytest.raises(IndexError, match="empty"):
        nm.quantile(x[:0], 0.5)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "uint64"])
@pytest.mark.parametrize("shape", [(5, 1025), (2, 40_001)], ids=str)
def test_selection_finds_what_a_sort_would(real_device, dtype, shape):
    length = shape[1]
    for seed, special in enumerate([False, True, True]):
        host = sample(shape, dtype, seed, special)
        spread = np.linspace(0, length - 1, 16).astype(int).tolist()
        for ranks in ([0], [length - 1], [1, 2, length // 2, length - 2], spread):
            selected = select_rows(nm.asarray(host, host.dtype), ranks)
            expected = np.sort(host, kind="stable")[:, ranks]
            np.testing.assert_array_equal(np.array(selected), expected, strict=True)


@dtypes("float32", thorough=REALS)
@pytest.mark.parametrize("shape", [(3, 1024), (2, 20_001)], ids=str)
def test_long_rows_are_numpys(real_device, dtype, shape):
    host = sample(shape, dtype)
    if host.dtype.kind == "f":
        host[1, 7] = -np.nan
    x, exact = nm.asarray(host.T.copy()), host.astype(np.float64)
    scale = np.iinfo(dtype).max if dtype in INTEGERS else 1
    result = np.float16 if dtype == "float16" else np.float32
    assert_close(nm.median(x, axis=0), np.median(exact, axis=1), result, scale)
    # The last has too many ranks to select, and the one before has none.
    for q in ([90, 0.01, 50, 100, 50], [], np.arange(0, 100, 9)):
        assert_close(nm.percentile(x, q, axis=0), np.percentile(exact, q, axis=1), scale=scale)
        assert_equal(
            nm.percentile(x, q, 0, method="lower"), np.percentile(host, q, 1, method="lower")
        )


@pytest.mark.parametrize("length", [5, 6, 2000])
def test_the_sign_of_a_zero_is_numpys(real_device, length):
    host = np.full(length, -0.0, np.float32)
    assert_same_bits(nm.median(host), np.median(host))
    assert_same_bits(nm.quantile(host, 0.5, method="lower"), np.quantile(host, 0.5, method="lower"))


def test_a_complex_median_keeps_an_infinite_part(real_device):
    host = np.complex64([complex(1, np.inf), 2, 0, 3])
    assert complex(nm.median(host)) == complex(1.5, np.inf)

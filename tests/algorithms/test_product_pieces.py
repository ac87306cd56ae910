"""Products that are too deep or too large for one launch."""

import types

import numpy as np
import pytest

import numetal as nm
from algorithms.pieces import cost_limit
from numetal._algorithms import matmul_pieces


def whole_numbers(rng, shape, dtype):
    values = rng.integers(-2, 3, shape)
    return (values + 1j * rng.integers(-2, 3, shape) if dtype == "complex64" else values).astype(
        dtype
    )


def in_some_layout(rng, host):
    """The same values on the device: dense, by columns, padded, or backwards."""
    layout = rng.integers(4)
    if layout == 1:
        return nm.asarray(host.mT.copy()).mT
    if layout == 2:
        return nm.asarray(np.pad(host, [(0, 0), (1, 0), (1, 2)]))[:, 1:, 1:-2]
    return nm.asarray(host[::-1, ::-1].copy())[::-1, ::-1] if layout == 3 else nm.asarray(host)


@pytest.fixture
def small_limits(sample_device, monkeypatch):
    traits = sample_device._traits
    if traits.serial_threads:
        pytest.skip("this device cuts no product")
    if traits.matrix_side_limit:
        fields = {name: getattr(traits, name) for name in dir(traits) if name[0] != "_"}
        fields |= {"matrix_side_limit": 150, "matrix_bytes_limit": 2**18}
        monkeypatch.setattr(sample_device, "_traits", types.SimpleNamespace(**fields))
    for name, value in [
        ("_LONGEST_PART", 64),
        ("_SHORTEST_PART", 16),
        ("_MOST_PARTIALS", 20_000),
        ("_FEWEST_LIBRARY_ROWS", 64),
    ]:
        monkeypatch.setattr(matmul_pieces, name, value)
    with cost_limit(sample_device, 2**17):
        yield


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
def test_any_shape_and_layout_is_cut_right(small_limits, dtype):
    rng = np.random.default_rng(0)
    for batch, rows, depth, columns in [
        (1, 9, 1000, 8),
        (3, 17, 200, 9),
        (1, 300, 40, 30),
        (1, 70, 64, 333),
        (1, 161, 190, 155),
        (200, 8, 9, 10),
    ]:
        for broadcast in (False, True):
            a = whole_numbers(rng, (1 if broadcast else batch, rows, depth), dtype)
            b = whole_numbers(rng, (batch, depth, columns), dtype)
            result = in_some_layout(rng, a) @ in_some_layout(rng, b)
            expected = (a.astype(np.int64) @ b.astype(np.int64)).astype(dtype)
            np.testing.assert_array_equal(np.array(result), expected, strict=True)


def test_the_parts_of_a_half_product_are_kept_in_float32(sample_device):
    row = np.repeat(np.float16([100, -100]), 5000)  # Each half alone overflows.
    result = nm.asarray(np.tile(row, (8, 1))) @ nm.ones((10_000, 8), nm.float16)
    np.testing.assert_array_equal(np.array(result), np.zeros((8, 8), np.float16), strict=True)


@pytest.fixture(scope="module")
def tall():
    x = np.random.default_rng(0).random((10**7, 8), np.float32)
    exact = sum(chunk.T @ chunk for chunk in map(np.float64, np.split(x, 10)))
    return x, exact


def test_a_tall_product_is_as_accurate_as_numpys(sample_device, tall):
    if sample_device._traits.host_libraries or sample_device.name.startswith("Stand-in AMD"):
        pytest.skip("NumPy's own product, or one that another device repeats")
    host, exact = tall
    x = nm.asarray(host)
    error = np.abs(np.array(x.T @ x) / exact - 1).max()
    assert error <= min(10 * np.abs(host.T @ host / exact - 1).max(), 2e-6)
    del x
    sample_device.empty_cache()

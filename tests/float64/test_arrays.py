"""float64 and complex128 arrays against NumPy. `cpu:discrete` computes them in software."""

import pickle

import numpy as np
import pytest
from scipy import stats

import numetal as nm
from algorithms.support import THOROUGH, sample
from float64.calls import DATA_DEPENDENT, SHAPED, numpys, operands, results
from float64.operations import EDGES
from machine import has, needs
from numetal._runtime.device import has_native_float64

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

CALLS = SHAPED + DATA_DEPENDENT
# Each call compiles kernels, so the usual run spreads them over the dtypes and the devices.
OF_COMPLEX = ("var", "argmin", "cumprod", "argsort", "m @ m.T", "isin")


@pytest.fixture
def capable(real_device):
    needs("64-bit integers")
    return real_device


def assert_close(actual, expected, what="", tolerance=1e-14):
    np.testing.assert_allclose(np.array(actual), expected, tolerance, err_msg=what, strict=True)


def assert_same_bits(actual, expected):
    assert actual.dtype == expected.dtype and actual.tobytes() == expected.tobytes()


@pytest.mark.parametrize("part", range(4))
@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_every_function(capable, dtype, part):
    calls, hosts = CALLS[part::4], operands(dtype)
    if not (THOROUGH or capable.id.startswith("cuda")):
        calls = [call for call in calls if dtype == "f8" or any(f in call for f in OF_COMPLEX)]
        calls = calls[::3] if capable.id == "cpu" else calls
    for call in calls:
        if expected := numpys(call, hosts):
            for ours, theirs in zip(results(nm, call, hosts), expected, strict=True):
                assert_close(ours, theirs, call)


def test_arithmetic_has_numpys_bits_on_every_device(device):
    needs("64-bit integers")
    a, b = np.random.default_rng(0).normal(size=(2, 20_000))

    def formula(xp, a, b):
        return xp.sqrt(a * a + b * b) * 0.1 - a / b

    # Fused too, since no multiplication is contracted with an addition.
    assert_same_bits(nm.fuse(lambda a, b: formula(nm, a, b))(a, b), formula(np, a, b))


def test_conversions_round_once(capable):
    # Through float32, the first would round to a tie and then down.
    values = np.array([1 + 2.0**-11 + 2.0**-40, 2.0**-149, 300.7, -5.5, 2.0**53 + 2, 5e-324])
    dtypes = ["?", "i1", "i8", "f2", "f4", "c8", "c16"]
    small = values[abs(values) < 2**31]
    for source in (values, values + 0j):
        converted = nm.fuse(lambda x: [x.astype(dtype) for dtype in dtypes])(source)
        for actual, dtype in zip(converted, dtypes, strict=True):
            expected = (small if dtype == "i1" else values).astype(dtype)
            assert_same_bits(np.array(actual)[np.isin(values, small) | (dtype != "i1")], expected)
    integers = np.array([2**53 + 1, 2**63 - 1, -(2**63), -1])
    widened = nm.fuse(lambda n: [n.astype("f8"), n.astype("u8").astype("f8")])(integers)
    assert_same_bits(widened[0], integers.astype("f8"))
    assert_same_bits(widened[1], integers.astype("u8").astype("f8"))


def test_long_reductions_and_scans(capable):
    host = np.random.default_rng(0).normal(1e9, 1, (300, 1000))
    x = nm.asarray(host)
    assert_close(x.sum(), host.sum())
    assert_close(x.var(axis=0), host.var(axis=0), tolerance=1e-6)
    assert_close(x.cumsum(), host.cumsum(), tolerance=1e-13)
    z = host.reshape(-1).view("c16")
    assert_close(nm.fmax.accumulate(z), np.fmax.accumulate(z), tolerance=0)


def test_transposed_complex_operands_fit_threadgroup_memory(capable):
    z = sample((2, 200, 400), "f8").view("c16")
    a, b = nm.asarray(z)
    assert_same_bits(a.T + b.T, np.ascontiguousarray(z[0].T + z[1].T))


@pytest.mark.parametrize("dtype", ["f8", "c16"])
@pytest.mark.parametrize("length", [200, 6000])
def test_sorting_keeps_zeros_and_nans_in_order(real_device, dtype, length):
    rng = np.random.default_rng(0)
    # Some differ only in their low words, as does one NaN from an infinity.
    pool = [*EDGES, *(np.array([1.0, -1.0, np.inf]).view("u8") + np.uint64(1)).view("f8")]
    host = rng.choice(pool, length * np.dtype(dtype).itemsize // 8).view(dtype)
    assert nm.argsort(host).tolist() == np.argsort(host, stable=True).tolist()
    if dtype == "f8":
        assert_same_bits(nm.sort(host), np.sort(host, stable=True))


def test_large_products_in_software_go_to_the_host(sample_device):
    needs("64-bit integers")
    a, b = sample((2, 170, 170), "f8")
    x, y = nm.asarray(a), nm.asarray(b)
    before = sample_device.stats().dispatches
    for _ in range(2):
        np.testing.assert_allclose(np.array(x @ y), a @ b, atol=1e-12, strict=True)
        y[...] = b = b.T.copy()
    launches = sample_device.stats().dispatches - before
    assert has_native_float64(sample_device) or launches == 2  # The two assignments.


def test_products_by_kernel(capable):
    for dtype in ("f8", "c16"):
        a, b = sample((9, 5000), dtype, 0), sample((5000, 10), dtype, 5)
        np.testing.assert_allclose(np.array(nm.matmul(a, b)), a @ b, atol=1e-11, strict=True)


@pytest.mark.parametrize("storage", [None, "private"])
def test_add_at_and_weighted_counts(capable, storage):
    rng = np.random.default_rng(0)
    places, weights = rng.integers(0, 4, 9000), rng.normal(size=9000)
    totals, expected = nm.ones(5, nm.float64, storage=storage), np.ones(5)
    for amounts in (weights, 0.1):
        nm.add.at(totals, places, amounts)
        np.add.at(expected, places, amounts)
    assert_close(totals, expected, tolerance=1e-12)
    assert_close(nm.bincount(places, weights), np.bincount(places, weights), tolerance=1e-12)


def test_histogram_edges_are_compared_in_double_precision(capable):
    edges = 1 + np.arange(4) * 2.0**-52
    data = np.array([*edges, 0.5, 2, np.nan, np.inf])
    assert nm.histogram(data, edges)[0].tolist() == [1, 1, 2]
    assert nm.histogram(data, edges, weights=np.arange(8.0))[0].tolist() == [0, 1, 5]


def test_random_draws_have_53_bits_and_the_right_distribution(capable):
    def draws(device):
        rng = nm.random.default_rng(0)
        units = rng.random(20_001, nm.float64, device=device)
        return np.array(units), np.array(rng.standard_normal(20_001, nm.float64, device=device))

    units, normals = draws(capable)
    assert (units * 2**53 % 2).mean() == pytest.approx(0.5, abs=0.02)
    assert stats.kstest(units, "uniform").pvalue > 0.01 < stats.kstest(normals, "norm").pvalue
    assert abs(np.corrcoef(normals[:-1:2], normals[1::2])[0, 1]) < 0.04
    if any(each.id == "cpu" for each in nm.devices()):
        assert units.tolist() == draws("cpu")[0].tolist()
        np.testing.assert_allclose(normals, draws("cpu")[1], atol=1e-14)
    with nm.set_default_float(nm.float64):
        narrow = nm.random.default_rng(0).uniform(1, 1 + 2.0**-51, 100)
    assert set(narrow.tolist()) == {1, 1 + 2.0**-52}


@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_every_gpu_stores_and_copies_them(device, dtype):
    host = sample((3, 4), dtype) / 3
    a = nm.asarray(host)
    a[0, 0] = host[0, 0] = 0.1
    moved = [a.T.copy(), a[[2, 0]], nm.concatenate([a, a]), pickle.loads(pickle.dumps(a))]
    for actual, expected in zip(
        moved, [host.T, host[[2, 0]], np.vstack([host] * 2), host], strict=True
    ):
        assert_same_bits(actual, expected)
    view = np.from_dlpack(a)
    view[1] = 0.3
    assert nm.from_dlpack(view)[1].tolist() == a[1].tolist() == [0.3] * 4


def test_a_gpu_without_64_bit_integers_says_that_it_cannot_compute(device):
    if has("64-bit integers"):
        assert "float64" in nm.__array_namespace_info__().dtypes()
        return
    assert "float64" not in nm.__array_namespace_info__().dtypes()
    a = nm.ones((200, 200), nm.float64)
    for call in (lambda: a + a, a.sum, lambda: a @ a, lambda: a.astype(nm.float32)):
        with pytest.raises(nm.DeviceError, match=r"store and copy float64.*convert on the host"):
            call()
    # What float32 could do there, it still does.
    n, out = nm.arange(3), np.zeros(3)
    assert (n / 2).tolist() == nm.divide(n, 2, out=out).tolist() == [0, 0.5, 1]
    assert n.mean() == nm.mean([0.5, 1.5]) == nm.linspace(0, 1, 2, dtype=int)[1] == 1


def test_long_double_is_refused():
    if np.dtype(np.longdouble) != np.float64:
        with pytest.raises(TypeError, match=r"long double.*dtype=nm\.float64"):
            nm.asarray(np.ones(2, np.longdouble))
    assert nm.asarray(np.ones(2, np.longdouble), nm.float64).tolist() == [1, 1]

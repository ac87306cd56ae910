"""int64 and uint64 on a GPU that has neither, where they are computed in two words."""

import runpy
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from PIL import Image

import numetal as nm
from arrays.support import DTYPES, assert_same, random_values
from expressions.test_elementwise import check_all, edge_values
from machine import is_a_macs_gpu
from metal.support import gpu

DEMO = Path(__file__).parents[2] / "examples" / "equalise_photo.py"

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
both_signs = pytest.mark.parametrize("dtype", [np.dtype("i8"), np.dtype("u8")], ids=str)


@pytest.fixture(autouse=True)
def lacking(monkeypatch):
    """A Mac's GPU pretends, so that Apple's compiler sees soft_int64.metal too."""
    if is_a_macs_gpu(nm.device()):
        monkeypatch.setattr(nm.device(), "_has_int64", False)
        nm._core.forget_generated_kernels()
        nm._core.suspend_plans(True)  # Those of other tests were made with its true abilities.
        yield nm.device()
        nm._core.suspend_plans(False)
        nm._core.forget_generated_kernels()
    else:
        with gpu("integrated") as device:
            assert not device._has_int64
            yield device


def operands(dtype):
    """The edges of the type, of its words and of a shift's count, and numbers of every length."""
    edges = [sign * 2**n + step for n in (5, 31, 32, 63) for sign in (1, -1) for step in (-1, 0, 1)]
    wrapped = np.array([edge % 2**64 for edge in edges], "u8").astype(dtype)
    return np.concatenate([edge_values(dtype), wrapped, random_values(dtype, 80)])


@both_signs
def test_every_formula(dtype):
    values = operands(dtype)
    check_all([values], [nm.asarray(values)])
    pairs = [values[:, None], values[None, :]]
    check_all(pairs, [nm.asarray(each) for each in pairs])


@both_signs
def test_shifts_by_every_count(dtype):
    values, counts = operands(dtype)[:, None], np.arange(66, dtype=dtype)
    pairs = [values, counts]
    check_all(pairs, [nm.asarray(each) for each in pairs], {"left_shift", "right_shift"})


def test_signed_against_unsigned():
    def comparisons(a, b):
        return [a < b, b <= a, a == b]

    hosts = operands(np.dtype("i8"))[:, None], operands(np.dtype("u8"))
    assert_same(nm.fuse(comparisons)(*map(nm.asarray, hosts)), comparisons(*hosts))


@both_signs
def test_conversion_to_every_dtype_rounds_once(dtype):
    ties = [2**n + odd * 2 ** (n - 24) for n in range(24, 63) for odd in (1, 3)]
    near_ties = np.array([tie + step for tie in ties for step in (-1, 0, 1)], dtype)
    values = np.concatenate([operands(dtype), near_ties, -near_ties])
    targets = [*DTYPES, ml_dtypes.bfloat16]
    *converted, narrow = nm.fuse(lambda x: [x.astype(t) for t in targets])(nm.asarray(values))
    assert_same(converted, [values.astype(target) for target in DTYPES])
    assert np.array(narrow).tobytes() == values.astype("f4").astype(targets[-1]).tobytes()


@both_signs
@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
def test_conversion_from_every_dtype(dtype):
    reals = np.float32(0.75 * random_values(dtype, 200))
    reals[:3] = 0.9, 2**32, np.nextafter(np.float32(np.iinfo(dtype).max), 0)
    hosts = [random_values(source, 200) for source in DTYPES if source.kind in "biu"]
    hosts += [reals, reals.astype("c8"), reals.clip(-6e4, 6e4).astype("f2")]
    hosts.append((reals / 2).astype(ml_dtypes.bfloat16))
    for some in (hosts[:7], hosts[7:]):
        converted = nm.fuse(lambda *xs: [x.astype(dtype) for x in xs])(*map(nm.asarray, some))
        assert_same(converted, [host.astype(dtype) for host in some])


@both_signs
@pytest.mark.parametrize("name", ["sum", "prod", "min", "max", "argmin", "argmax"])
def test_reductions(dtype, name):
    host = random_values(dtype, (5, 300)) | 1  # Even factors would soon make a product zero.
    host[0], host[1] = np.iinfo(dtype).min, np.iinfo(dtype).max
    for axis in (None, 0, 1):
        assert_same(getattr(nm, name)(nm.asarray(host), axis), getattr(np, name)(host, axis))


@pytest.mark.parametrize("shape", [(9000,), (40, 7)])
@pytest.mark.parametrize(("name", "dtype"), [("cumsum", "i8"), ("cumprod", "u8")])
def test_scans(name, dtype, shape):
    host = random_values(dtype, shape) | 1
    assert_same(getattr(nm, name)(nm.asarray(host), 0), getattr(np, name)(host, 0))


def add_at(xp, a, n):
    totals = xp.zeros(5, xp.int64)
    xp.add.at(totals, n % 5, n)
    return totals


EVERYDAY = {
    "count": lambda xp, a, n: (a > 0).sum(),
    "truth": lambda xp, a, n: [xp.any(n << 32), xp.count_nonzero(n << 32)],
    "argsort": lambda xp, a, n: xp.argsort(a, stable=True) + 1,
    "arange": lambda xp, a, n: [xp.arange(10) * 2, xp.arange(2**40, -(2**41), -(2**38) - 1)],
    "index": lambda xp, a, n: a[xp.arange(-9, 9) // 2],
    "bincount": lambda xp, a, n: xp.bincount(n % 7),
    "histogram": lambda xp, a, n: xp.histogram(n, [-(2**62), -1, 2**32, 2**62], weights=n)[0],
    "unique": lambda xp, a, n: xp.unique(n >> 30, True, True, True),
    "repeat": lambda xp, a, n: xp.repeat(a, n & 3),
    "matmul": lambda xp, a, n: n.reshape(10, 20) @ n.reshape(20, 10),
    "add.at": add_at,
}


@pytest.mark.parametrize("name", EVERYDAY)
def test_everyday_calls(name):
    hosts = random_values("f4", 200), random_values("i8", 200)
    assert_same(EVERYDAY[name](nm, *map(nm.asarray, hosts)), EVERYDAY[name](np, *hosts))


def test_the_kernels_for_large_arrays():
    host = random_values("i8", (128, 128))
    a = nm.asarray(host)
    assert_same([a * 3, a + a.T, a.sum()], [host * 3, host + host.T, host.sum()])


def test_an_index_is_checked_in_both_words():
    with pytest.raises(IndexError, match="4294967296 is out of bounds"):
        nm.ones(3)[nm.asarray([2**32])]


def test_the_namespace_lists_them():
    assert {"int64", "uint64"} <= set(nm.__array_namespace_info__().dtypes())


def test_offsets_of_64_bits_are_refused():
    with pytest.raises(nm.DeviceError, match=r"no 64-bit integers.*in parts"):
        nm.broadcast_to(nm.ones(1), 2**31).sum()


def test_the_demo_makes_the_picture_that_the_cpu_does(lacking, monkeypatch, tmp_path):
    def picture(device):
        monkeypatch.setattr(sys, "argv", ["demo", "--output", str(tmp_path / "out.png")])
        with device:
            runpy.run_path(str(DEMO), run_name="__main__")
        with Image.open(tmp_path / "out.png") as image:
            return np.array(image)

    np.testing.assert_array_equal(picture(lacking), picture(nm.device("cpu")))

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numetal as nm
from arrays.support import DTYPES, assert_same, examples, shapes


@examples(25)
@given(shape=shapes(), dtype=st.sampled_from(DTYPES))
def test_arrays_of_one_value(real_device, shape, dtype):
    def made(xp):
        model = xp.empty(shape, dtype)
        plain = [xp.zeros(shape, dtype), xp.ones(shape, dtype), xp.full(shape, 7, dtype)]
        return [*plain, xp.zeros_like(model), xp.ones_like(model), xp.full_like(model, 2.5)]

    assert_same(made(nm), made(np))
    assert nm.empty_like(nm.empty(shape, dtype)).shape == shape


@pytest.mark.parametrize("storage", ["shared", "managed", "private"])
def test_every_storage(device, storage):
    a = nm.full((2, 3), [1, 2, 3], nm.int32, storage=storage)
    assert_same(a, np.array([[1, 2, 3]] * 2, "i4"))
    assert nm.asarray(a, storage=a.storage) is a


@examples(40)
@given(start=st.integers(-99, 99), stop=st.integers(-99, 99), step=st.integers(-9, 9).filter(bool))
def test_arange(real_device, start, stop, step):
    assert_same(nm.arange(start, stop, step), np.arange(start, stop, step))
    assert_same(nm.arange(start, stop, step, nm.int8), np.arange(start, stop, step, np.int8))
    floats = np.array(nm.arange(start, stop, step / 10))
    np.testing.assert_allclose(floats, np.arange(start, stop, step / 10), rtol=2e-7, atol=1e-10)


def test_arange_is_exact_for_large_integers():
    assert nm.arange(2**62, 2**62 + 3).tolist() == [2**62, 2**62 + 1, 2**62 + 2]
    with pytest.raises(OverflowError):
        nm.arange(300, 303, dtype=nm.int8)


@examples(40)
@given(st.floats(-1e3, 1e3), st.floats(-1e3, 1e3), st.integers(0, 60), st.booleans())
def test_linspace(real_device, start, stop, num, endpoint):
    actual = np.array(nm.linspace(start, stop, num, endpoint))
    expected = np.linspace(start, stop, num, endpoint)
    np.testing.assert_allclose(actual, expected, rtol=2e-7, atol=1e-10)
    assert not (endpoint and num > 1) or actual[-1] == np.float32(stop)


def test_other_ranges():
    def made(xp):
        matrices = [xp.eye(3), xp.eye(2, 4, k=1), xp.eye(2, k=-5), xp.identity(2), xp.tri(3, 4, -1)]
        lines = [xp.linspace(0, 1j, 3), xp.linspace(-3e38, 3e38, 2), xp.logspace(0, 3, 4)]
        return [*matrices, *lines, xp.linspace(0, 10, 4, dtype=xp.int32), xp.trace(xp.eye(3))]

    assert_same(made(nm), made(np), 2)


def test_python_numbers_default_to_float32_and_int64():
    values = [True, 1, 1.0, 1j, [1, 2.0], [], np.float64(1), [np.float64(1)], range(3)]
    dtypes = ["?", "i8", "f4", "c8", "f4", "f4", "f4", "f4", "i8"]
    assert [nm.asarray(value).dtype for value in values] == dtypes
    assert nm.zeros(1).dtype == nm.zeros(1, float).dtype == nm.full(1, 0.5).dtype == nm.float32
    assert nm.arange(1).astype(None).dtype == nm.float32


@pytest.mark.parametrize(
    "use",
    [
        nm.asarray,
        nm.sqrt,
        nm.zeros_like,
        lambda x: nm.asarray([x, x]),
        lambda x: nm.asarray(x, copy=False, device="cpu"),
        lambda x: nm.zeros(3) + x,
        lambda x: x + nm.zeros(3),
        lambda x: nm.zeros(3, x.dtype),
        lambda x: nm.zeros(3).astype(x.dtype),
    ],
)
@pytest.mark.portable
def test_float64_is_never_narrowed(use):
    assert use(np.ones(3)).dtype == nm.float64


@pytest.mark.parametrize("data", ["text", [None], np.zeros(2, "M8[s]")], ids=str)
def test_other_dtypes_are_refused(data):
    with pytest.raises(TypeError, match="cannot hold"):
        nm.asarray(data)


def test_host_data_is_copied_whatever_its_layout(device):
    host = np.arange(12, dtype=">i4").reshape(3, 4).T[::-1]
    a, narrowed = nm.asarray(host), nm.asarray(host / 2, dtype=nm.float32)
    expected = host.astype("i4")
    host[...] = 0
    assert_same([a, narrowed], [expected, expected / 2])


def test_copy_false_adopts_or_raises():
    host = np.zeros((2, 3), "f4")
    a = nm.asarray(host.T, copy=False, device="cpu")
    a[2] = 5
    assert host.tolist() == [[0, 0, 5]] * 2
    assert nm.asarray(a, copy=False) is a and nm.array(a) is not a
    for data, dtype in (([1], None), (host, nm.int32), (a, nm.int32)):
        with pytest.raises(ValueError, match="copy"):
            nm.asarray(data, dtype, copy=False)


def test_a_list_of_arrays_is_stacked_on_their_device():
    rows = [nm.asarray([1.0, 2.0], device="cpu:discrete"), nm.zeros(2, device="cpu:discrete")]
    before = rows[0].device.stats().bytes_downloaded
    stacked = nm.asarray([rows, rows])
    assert stacked.device.stats().bytes_downloaded == before
    assert (stacked.device.id, stacked.tolist()) == ("cpu:discrete", [[[1, 2], [0, 0]]] * 2)


def test_the_namespace_describes_itself():
    xp = nm.zeros(1).__array_namespace__(api_version="2024.12")
    info = xp.__array_namespace_info__()
    assert (
        xp is nm and info.default_device() == nm.device() and info.devices() == tuple(nm.devices())
    )
    assert info.default_dtypes()["real floating"] == nm.float32
    assert list(info.dtypes(kind="real floating", device="cpu")) == ["float32", "float64"]
    assert nm.finfo(nm.complex64).eps == 2.0**-23 and nm.iinfo(nm.zeros(1, nm.int8)).max == 127
    assert nm.can_cast(nm.int8, nm.float16) and not nm.can_cast(nm.int32, nm.int8)

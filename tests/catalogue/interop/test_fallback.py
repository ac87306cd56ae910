"""Names that numetal lacks: their errors, and `set_host_fallback`."""

import collections
import warnings

import numpy as np
import numpy.lib.recfunctions
import pytest

import numetal as nm
from arrays.support import assert_same
from numetal._functions.host import fallback

chebval = np.polynomial.chebyshev.chebval


@pytest.fixture
def allowed(monkeypatch):
    monkeypatch.setattr(fallback, "_warned", set())
    with nm.set_host_fallback(True), warnings.catch_warnings(action="ignore"):
        yield


@pytest.fixture
def newer_numpy(monkeypatch):
    """Gives NumPy a function that numetal has never heard of."""

    def add(function):
        monkeypatch.setattr(np, "novelty", function, raising=False)
        return nm.novelty

    return add


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("strings", "strings"),
        ("datetime64", "dates"),
        ("object_", "Python objects"),
        ("ma", "masked arrays.*nanmean"),
        ("matrix", "matrix objects.*@"),
        ("longdouble", "long doubles.*float64"),
    ],
)
def test_the_error_says_why_and_what_to_do(name, reason):
    with pytest.raises(AttributeError, match=rf"no {name}: .* {reason}.*set_host_fallback\(True\)"):
        getattr(nm, name)


def test_a_misspelling_is_no_case_for_the_fallback(allowed):
    for module in (nm, nm.linalg, nm.types, nm.testing, nm.ma):
        with pytest.raises(AttributeError, match="has no attribute 'summ'"):
            _ = module.summ


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (np.isnat, "no isnat: .*dates"),
        (np.lib.recfunctions.unstructured_to_structured, "no lib.recfunctions.*record arrays"),
        (np.frompyfunc(abs, 1, 1), r"no ufunc abs.*a\.numpy\(\)"),
        (np.frompyfunc(max, 2, 1).reduce, r"no ufunc max.*\.reduce"),
    ],
)
def test_nothing_is_computed_on_the_host_unasked(call, message):
    with pytest.raises(TypeError, match=f"{message}.*set_host_fallback"):
        call(nm.zeros((2, 2)))


def test_the_setting_is_restored():
    with pytest.raises(KeyError), nm.set_host_fallback(True):
        kept = nm.is_busday
        with nm.set_host_fallback(False):
            assert not hasattr(nm, "ma")
        assert hasattr(nm, "ma")
        raise KeyError
    assert not hasattr(nm, "is_busday")
    with pytest.raises(TypeError, match="set_host_fallback"):
        kept("2020-01-01")
    with pytest.raises(TypeError, match="True or False"):
        nm.set_host_fallback("no")


def test_each_name_warns_once_at_the_callers_line(allowed):
    with pytest.warns(RuntimeWarning) as caught:
        for _ in range(2):
            assert nm.is_busday("2020-01-01") and nm.busday_count("2020-01", "2020-02") == 23
            assert nm.str_ is np.str_
    names = [str(each.message).split()[3] for each in caught]
    assert names == ["is_busday,", "busday_count,", "str_,"]
    assert {each.filename for each in caught} == {__file__}


def test_results_are_arrays_on_the_operands_device(device, allowed):
    x = nm.asarray([0, 1, 2])
    with nm.device("cpu"):
        result = nm.polynomial.chebyshev.chebval(x, [0.1, 2])
    assert result.device == device
    assert_same(result, chebval([0, 1, 2], [0.1, 2]))


def test_doubles_come_only_from_doubles(allowed, newer_numpy):
    widen = newer_numpy(lambda x, dtype=None: np.asarray(x, "f8"))
    singles = [widen(nm.ones(1)), widen([0.1]), widen(np.float64(1)), widen(1, dtype=float)]
    doubles = [widen(np.ones(1)), widen(nm.asarray([1], "f8")[0]), widen(1, nm.float64)]
    doubles.append(widen(1, dtype="f8"))
    with nm.set_default_float(nm.float64):
        doubles.append(widen(1))
    assert [each.dtype for each in singles + doubles] == ["f4"] * 4 + ["f8"] * 5


def test_results_keep_their_containers(allowed, newer_numpy):
    Pair = collections.namedtuple("Pair", "total rest")
    result = newer_numpy(lambda x: Pair(x[0].sum(), [2, x[0].astype(str)]))([nm.asarray([1, 2])])
    assert isinstance(result.total, nm.Array) and {result.total} == {3}
    assert result.rest[0] == 2 and result.rest[1].tolist() == ["1", "2"]
    assert nm.ma.masked_equal(nm.asarray([1, 2]), 2).tolist() == [1, None]


@pytest.mark.parametrize("storage", [None, "private"])
def test_writes_to_arguments_arrive(device, allowed, newer_numpy, storage):
    def reverse(x, *, out):
        x[...] = x[::-1]
        out[...] = x[0]
        return out

    a, scalar = nm.asarray([1, 2, 3], storage=storage), nm.asarray([0])[0]
    earlier = a + 0
    assert newer_numpy(reverse)(a[1:], out=scalar) is scalar
    assert (a.tolist(), earlier.tolist(), scalar.item()) == ([1, 3, 2], [1, 2, 3], 3)


def test_a_view_stays_a_view(allowed, newer_numpy):
    a = nm.asarray([1, 2, 3], storage="shared")
    newer_numpy(lambda x: x[::-2])(a)[...] = 0
    assert a.tolist() == [0, 2, 0]
    a.flags.writeable = False
    assert not newer_numpy(lambda x: x[1:])(a).flags.writeable


def test_a_module_that_numpy_does_not_import_by_itself(allowed):
    assert nm.matlib.repmat(nm.arange(2), 1, 2).tolist() == [[0, 1, 0, 1]]


def test_another_librarys_ufuncs(allowed):
    special = pytest.importorskip("scipy.special")
    host = np.float32([0.5, 1, 2])
    a, out = nm.asarray(host), nm.zeros(3)
    assert_same(special.sici(a), special.sici(host))
    assert_same(special.xlogy.outer(a, [1, 2]), special.xlogy.outer(host, [1, 2]))
    assert special.erf(a, out=out) is out
    special.erf.at(a, nm.arange(3))
    assert_same([out, a], [special.erf(host)] * 2)

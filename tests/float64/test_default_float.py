"""Which dtype an answer has, under each default."""

import os
import pickle
import subprocess
import sys
import threading

import numpy as np
import pytest

import interception
import numetal as nm
from arrays.support import DOUBLES, DTYPES
from float64.calls import DATA_DEPENDENT, SHAPED, WITHOUT_ARRAYS, numpys, operands, results
from machine import needs
from numetal._expressions.formulas import FORMULAS

pytestmark = [pytest.mark.portable, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

SINGLE = dict(zip(DOUBLES, map(np.dtype, ["f4", "c8"]), strict=True))


@pytest.fixture
def without_kernels(monkeypatch):
    """Dtypes are settled before any kernel runs, and compiling one for each would take minutes."""
    with interception.without_kernels(monkeypatch):
        yield


def wrong_dtypes(calls, dtypes, wanted=lambda dtype: dtype):
    wrong = []
    for dtype in dtypes:
        hosts = operands(dtype)
        for call in calls:
            if expected := numpys(call, hosts):
                ours = [each.dtype for each in results(nm, call, hosts)]
                if ours != [wanted(np.asarray(each).dtype) for each in expected]:
                    wrong.append(f"{call} of {dtype} gave {ours}")
    return "\n".join(wrong)


UFUNC_CALLS = [
    f"xp.{name}({arguments})"
    for name in FORMULAS
    for arguments in (["x"] if getattr(np, name).nin == 1 else ["x, y", "x, 0.1", "x, np.int64(1)"])
]


def test_with_float64_every_dtype_is_numpys(without_kernels):
    with nm.set_default_float(nm.float64):
        assert (
            wrong_dtypes([*SHAPED, *UFUNC_CALLS, "xp.quantile(x, [0, 1])"], [*DTYPES, *DOUBLES])
            == ""
        )


def test_with_float64_counts_and_edges_have_numpys_dtypes():
    with nm.set_default_float(nm.float64):
        assert wrong_dtypes(DATA_DEPENDENT[-4:], ["i4", "f4"]) == ""


def test_with_float32_only_an_operand_gives_double_precision(without_kernels):
    calls = SHAPED + UFUNC_CALLS
    assert wrong_dtypes(calls, DOUBLES) == ""
    wide = [np.dtype(code) for code in ("i2", "i4", "u8", "f4", "c8")]
    assert wrong_dtypes(calls, wide, lambda dtype: SINGLE.get(dtype, dtype)) == ""
    ours = [results(nm, call, {})[0].dtype for call in WITHOUT_ARRAYS]
    assert not set(ours) & set(DOUBLES)


def test_scalars_and_parameters_widen_nothing(without_kernels):
    half, x, number = nm.zeros(4, nm.float16), nm.zeros(4), np.float64(0.5)
    assert {(half * each).dtype for each in (number, np.array(number))} == {half.dtype}
    answers = [
        nm.quantile(x, np.array([0.5])),
        nm.histogram(x, np.array([0.0, 1]))[1],
        nm.pad(x, 1, constant_values=np.array([0.5, 1])),
        nm.clip(x, number, None),
        nm.linspace(number, np.array(1.0)),
        nm.asarray([number, np.array(number)]),
        nm.random.default_rng(0).uniform(number, 1, 2),
    ]
    assert {answer.dtype for answer in answers} == {x.dtype}
    assert nm.result_type(half, number, np.array(number)) == half.dtype


def test_operands_and_dtype_arguments_do(without_kernels):
    x, host, rng = nm.zeros(2), np.zeros(2), nm.random.default_rng(0)
    answers = [
        x + host,
        x + nm.zeros((), nm.double),
        nm.asarray([host, host]),
        nm.zeros_like(host),
        nm.add(x, x, dtype=nm.float64),
        nm.sum(x, dtype="f8"),
        nm.mean(nm.arange(2), dtype=np.float64),
        nm.from_dlpack(np.array(0.5)),
        rng.random(2, nm.float64),
        rng.normal(host),
        nm.matrix_sum([x, x], scales=host),
    ]
    assert {answer.dtype for answer in answers} == {host.dtype}
    assert nm.result_type(nm.float64, nm.complex64) == nm.promote_types("c16", "i1") == nm.cdouble


def test_with_float64_ranges_have_numpys_bits(real_device):
    needs("64-bit integers")
    with nm.set_default_float(nm.float64):
        for call in WITHOUT_ARRAYS:
            (actual,), (expected,) = results(nm, call, {}), results(np, call, {})
            tolerance = 1e-15 if "logspace" in call or "0.1j" in call else 0
            np.testing.assert_allclose(
                np.array(actual), expected, tolerance, err_msg=call, strict=True
            )


def test_no_plan_outlives_the_setting():
    n, halved = nm.arange(3), nm.fuse(lambda n: n / 2)
    for _ in range(2):
        for dtype in (nm.float64, nm.float32):
            with nm.set_default_float(dtype):
                assert {(n / 2).dtype, halved(n).dtype, nm.get_default_float()} == {np.dtype(dtype)}
                info = nm.__array_namespace_info__()
                assert info.default_dtypes()["real floating"] == nm.finfo(float).dtype == dtype


def test_a_call_during_which_the_setting_changes_is_not_replayed():
    changes = [nm.float64]

    @nm._core.planned
    def halved(n):
        if changes:
            nm.set_default_float(changes.pop())
        return n / 2

    n = nm.arange(3)
    with nm.set_default_float(nm.float32):
        assert halved(n).dtype == nm.float64
    assert halved(n).dtype == nm.float32


def test_the_setting_is_the_processs_and_a_block_restores_it():
    seen = []
    with pytest.raises(KeyError), nm.set_default_float("float64"):
        thread = threading.Thread(target=lambda: seen.append(nm.zeros(1).dtype))
        thread.start()
        thread.join()
        stored = pickle.dumps(nm.asarray([0.1]).sum())
        raise KeyError
    assert seen == [nm.float64] and nm.zeros(1).dtype == nm.float32
    assert pickle.loads(stored).item() == 0.1


@pytest.mark.parametrize("dtype", [None, float, nm.float16, nm.complex128, ">f8", "wide", 64])
def test_other_defaults_are_refused(dtype):
    with pytest.raises(ValueError, match=r"nm\.float32 or nm\.float64"):
        nm.set_default_float(dtype)
    assert nm.get_default_float() == nm.float32


@pytest.mark.parametrize(("value", "says"), [("float64", "float64"), ("64", "set it to float32")])
def test_the_environment_sets_it_at_the_start(value, says):
    command = [sys.executable, "-c", "import numetal as nm; print(nm.get_default_float())"]
    environment = os.environ | {"NUMETAL_DEFAULT_FLOAT": value}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert says in (done.stderr if done.returncode else done.stdout)

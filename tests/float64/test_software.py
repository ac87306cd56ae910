"""nm::float64 against the hardware and mpmath. `python -m float64` runs far more operands."""

import importlib.util
import itertools
from pathlib import Path

import numpy as np
import pytest

import numetal as nm
from float64.functions import BINARY, FUNCTIONS, computed, errors
from float64.kernels import evaluate
from float64.operations import EDGES, OPERATIONS, divmod_mismatches, mismatches, operands
from machine import needs
from numetal._runtime.device import has_native_float64


@pytest.fixture
def capable(real_device):
    needs("64-bit integers")
    if real_device.id == "cpu:discrete":
        pytest.skip("it would run the same code as cpu")
    return real_device


def test_arithmetic_has_the_hardwares_bits(capable):
    values = operands(np.random.default_rng(0), 400_000)
    for native in {False, has_native_float64(capable)}:
        assert [line for name in OPERATIONS for line in mismatches(name, values, native)] == []


def test_floor_division_and_remainder_have_numpys_bits(real_device):
    needs("64-bit integers")
    assert divmod_mismatches(operands(np.random.default_rng(0), 200_000)) == []


def test_maths_is_within_one_ulp(capable):
    rng, worst = np.random.default_rng(0), {}
    for name, (_, draw, _) in FUNCTIONS.items():
        arguments = draw(rng, 1000)
        worst[name] = errors(name, arguments, computed(name, *arguments)).max()
    assert {name: error for name, error in worst.items() if not error < 1} == {}


def test_maths_has_cs_special_values(capable):
    for name, (_, _, reference) in FUNCTIONS.items():
        pairs = np.array(list(itertools.product(EDGES, repeat=2))).T.copy()
        arguments = pairs if name in BINARY else [EDGES]
        with np.errstate(all="ignore"):
            expected = reference(*arguments)
        actual = computed(name, *arguments)
        np.testing.assert_allclose(actual, expected, rtol=1e-15, atol=5e-324, err_msg=name)
        is_number = ~np.isnan(expected)
        assert (np.signbit(actual) == np.signbit(expected))[is_number].all(), name


@pytest.mark.portable
def test_the_cpus_own_maths_is_within_two_ulp():
    rng = np.random.default_rng(0)
    for name in ("exp", "log", "sin", "pow"):
        arguments = FUNCTIONS[name][1](rng, 4000)
        results = np.array(getattr(nm, name)(*(nm.asarray(x, device="cpu") for x in arguments)))
        assert errors(name, arguments, results).max() < 2, name


@pytest.mark.parametrize(
    "computed",
    [computed, lambda name, *xs: np.array(getattr(nm, name)(*xs))],
    ids=["software", "ufunc"],
)
def test_whole_results_are_exact(capable, computed):
    n = np.arange(23.0)
    tens = np.array([float(10**k) for k in range(23)])
    assert computed("pow", np.full(23, 10.0), n).tolist() == tens.tolist()
    np.testing.assert_allclose(computed("pow", np.full(23, 10.0), -n), 1 / tens, rtol=2.3e-16)
    assert computed("pow", np.full(23, -1.5), n).tolist() == [(-3) ** k / 2**k for k in range(23)]
    assert computed("log10", tens).tolist() == n.tolist()
    powers = np.arange(-1074.0, 1024)
    assert computed("exp2", powers).tolist() == (2**powers).tolist()
    assert computed("log2", 2**powers).tolist() == powers.tolist()
    assert computed("cbrt", -(n**3)).tolist() == (-n).tolist()
    assert computed("hypot", 3 * n, 4 * n).tolist() == (5 * n).tolist()


def test_decimal_is_pythons_float(capable):
    rng = np.random.default_rng(0)
    digits = rng.integers(-(2**63), 2**63, 50_000) >> rng.integers(0, 64, 50_000)
    cases = [*zip(digits.tolist(), rng.integers(-345, 310, digits.size).tolist(), strict=True)]
    # Ties, the ends of the range, and exponents far past them.
    cases += [(2**53 + 1, 0), (2**53 + 3, 0), (45035996273704965, -1), (45035996273704975, -1)]
    cases += [(1747894172162, -236), (2415051160597, -204)]  # Within 2^-100 of a tie.
    cases += [(1, 23), (24703282292062327, -340), (24703282292062328, -340), (-(2**63), 0)]
    cases += [(17976931348623158, 292), (17976931348623159, 292), (0, 999), (-1, -999), (1, 999)]
    code = "bits(float64::decimal(long(bits(a)), int(bits(b))))"
    actual = evaluate([code], code, *np.array(cases).T.copy()).view(np.float64)
    assert [x.hex() for x in actual] == [float(f"{d}e{e}").hex() for d, e in cases]


def test_the_coefficients_are_those_that_their_script_writes():
    pytest.importorskip("mpmath", "1.4")
    path = Path(__file__).parents[2] / "cmake" / "write_coefficients.py"
    spec = importlib.util.spec_from_file_location("write_coefficients", path)
    script = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(script)
    assert script.HEADER.read_text(encoding="utf-8") == script.text()

"""The floating-point functions against NumPy and SciPy in float64."""

import re

import numpy as np
import pytest
from scipy import special

from machine import flushes, has, lost, on_metal
from stdlib.harness import (
    DTYPES,
    evaluate,
    off_metal,
    once_per_device,
    skip_unless_supported,
    ulp_errors,
)

pytestmark = pytest.mark.usefixtures("real_device")

SPECIAL = [
    0.0,
    -0.0,
    1,
    -1,
    0.5,
    -0.5,
    1.5,
    2.5,
    -2.5,
    2,
    50,
    np.inf,
    -np.inf,
    np.nan,
    -1e-9,
    1e-40,
]


def sinpi(x):
    return np.where(np.isfinite(x), special.sindg(180 * np.fmod(x, 2)), np.nan)


def cospi(x):
    return np.where(np.isfinite(x), special.cosdg(180 * np.fmod(x, 2)), np.nan)


def tanpi(x):
    pole = np.where(np.floor(x) % 2 == 0, np.inf, -np.inf)
    return np.where(cospi(x) == 0, pole, sinpi(x) / cospi(x))


def clamp(x, low, high):
    return np.fmin(np.fmax(x, low), high)


def median(x, y, z):
    numbers = np.stack([x, y, z])
    return np.where(np.isnan(numbers).any(0), np.nan, np.median(numbers, 0))


# Expression: reference, and the largest error in ulp that Metal allows a precise float.
TRANSCENDENTAL = {
    "acos(x)": (np.arccos, 4),
    "acosh(x)": (np.arccosh, 4),
    "asin(x)": (np.arcsin, 4),
    "asinh(x)": (np.arcsinh, 4),
    "atan(x)": (np.arctan, 5),
    "atanh(x)": (np.arctanh, 5),
    "atan2(x, y)": (np.arctan2, 6),
    "cos(x)": (np.cos, 4),
    "cosh(x)": (np.cosh, 4),
    "cospi(x)": (cospi, 4),
    "divide(x, y)": (np.divide, 0),
    "exp(x)": (np.exp, 4),
    "exp2(x)": (np.exp2, 4),
    "exp10(x)": (special.exp10, 4),
    "fmod(x, y)": (np.fmod, 0),
    "log(x)": (np.log, 4),
    "log2(x)": (np.log2, 4),
    "log10(x)": (np.log10, 4),
    "pow(x, y)": (np.power, 16),
    "powr(x, y)": (lambda x, y: np.exp2(y * np.log2(x)), 16),
    "rsqrt(x)": (lambda x: 1 / np.sqrt(x), 0),
    "sin(x)": (np.sin, 4),
    "sinh(x)": (np.sinh, 4),
    "sinpi(x)": (sinpi, 4),
    "sqrt(x)": (np.sqrt, 0),
    "tan(x)": (np.tan, 6),
    "tanh(x)": (np.tanh, 5),
    "tanpi(x)": (tanpi, 6),
    "sine_of(x)": (np.sin, 4),
    "cosine_of(x)": (np.cos, 4),
}
EXACT = {
    "abs(x)": np.abs,
    "fabs(x)": np.abs,
    "ceil(x)": np.ceil,
    "floor(x)": np.floor,
    "rint(x)": np.rint,
    "round(x)": lambda x: np.copysign(np.floor(abs(x) + 0.5), x),
    "trunc(x)": np.trunc,
    "copysign(x, y)": np.copysign,
    "fdim(x, y)": lambda x, y: np.where(x <= y, 0, x - y),
    "fma(x, y, z)": lambda x, y, z: x * y + z,
    "fmax(x, y)": np.fmax,
    "fmin(x, y)": np.fmin,
    "max(x, y)": np.fmax,
    "min(x, y)": np.fmin,
    "fmax3(x, y, z)": lambda *xyz: np.fmax.reduce(xyz),
    "fmin3(x, y, z)": lambda *xyz: np.fmin.reduce(xyz),
    "max3(x, y, z)": lambda *xyz: np.fmax.reduce(xyz),
    "min3(x, y, z)": lambda *xyz: np.fmin.reduce(xyz),
    "unless_nan(fmedian3(x, y, z), x, y, z)": median,
    "unless_nan(median3(x, y, z), x, y, z)": median,
    "clamp(x, T(-2), T(3))": lambda x: clamp(x, -2, 3),
    "saturate(x)": lambda x: clamp(x, 0, 1),
    "sign(x)": lambda x: np.nan_to_num(np.sign(x)),
    "step(x, y)": lambda x, y: 1.0 - (y < x),
    "select(x, y, z < x)": lambda x, y, z: np.where(z < x, y, x),
    "mantissa_of(x)": lambda x: np.frexp(x)[0],
    "exponent_of(x)": lambda x: np.frexp(x)[1],
    "fraction_of(x)": lambda x: np.modf(x)[0],
    "whole_of(x)": lambda x: np.modf(x)[1],
    "ldexp(x, Int(clamp(y, T(-400), T(400))))": lambda x, y: np.ldexp(
        x, clamp(y, -400, 400).astype(int)
    ),
    "isfinite(x)": np.isfinite,
    "isinf(x)": np.isinf,
    "isnan(x)": np.isnan,
    "isordered(x, y)": lambda x, y: ~(np.isnan(x) | np.isnan(y)),
    "isunordered(x, y)": lambda x, y: np.isnan(x) | np.isnan(y),
    "signbit(x)": np.signbit,
}
# These depend on the type, so their references get the inputs as they are.
TYPED = {
    "fract(x)": lambda x: np.where(
        np.isinf(x), 0, np.minimum(x - np.floor(x), 1 - np.finfo(x.dtype).epsneg)
    ),
    "isnormal(x)": lambda x: np.isfinite(x) & (abs(x) >= np.finfo(x.dtype).tiny),
    "nextafter(x, y)": np.nextafter,
}
WRAPPERS = """
T sine_of(T x) { T cosine; return sincos(x, cosine); }
T cosine_of(T x) { T cosine; sincos(x, cosine); return cosine; }
T mantissa_of(T x) { Int exponent; return frexp(x, exponent); }
Int exponent_of(T x) { Int exponent; frexp(x, exponent); return exponent; }
T fraction_of(T x) { T whole; return modf(x, whole); }
T whole_of(T x) { T whole; modf(x, whole); return whole; }
T unless_nan(T a, T x, T y, T z) { return select(a, T(NAN), isnan(x) || isnan(y) || isnan(z)); }
"""
# Metal's specification gives these a value only at ordinary operands with an ordinary result.
OPEN_AT_THE_EDGES = re.compile(r"atan2|pow|fmod|fdim|fract|tanpi|mantissa_of|exponent_of")
TYPES = ["float", "half", "float4", "half2"]
LIBRARY_CALLS = [expression for expression in TRANSCENDENTAL if "_of" not in expression]


def operands(msl_type):
    """Every pair of special values, then numbers of every size and a crowd of ordinary ones."""
    rng = np.random.default_rng(5)
    dtype = DTYPES[msl_type.rstrip("24")]
    reach = np.finfo(dtype).maxexp

    def numbers(special_values):
        wide = rng.choice([-1, 1], 2048) * np.exp2(rng.uniform(-reach - 8, reach - 0.01, 2048))
        ordinary = rng.uniform(-1, 1, 5888) * rng.choice([1, 4, 100], 5888)
        values = np.concatenate([special_values, wide, ordinary]).astype(dtype)
        return values.reshape(-1, int(msl_type[-1])) if msl_type[-1].isdigit() else values

    return {
        "x": numbers(np.repeat(SPECIAL, 16)),
        "y": numbers(np.tile(SPECIAL, 16)),
        "z": numbers(rng.choice(SPECIAL, 256)),
    }


def used_by(expression, inputs):
    return [inputs[name] for name in "xyz" if re.search(rf"\b{name}\b", expression)]


def apply(reference, expression, inputs):
    with np.errstate(all="ignore"):
        return np.asarray(reference(*used_by(expression, inputs)), np.float64)


def widened(inputs):
    return {name: values.astype(np.float64) for name, values in inputs.items()}


def left_open(expression, actual, exact, inputs):
    """Where the current device may answer as it did, whatever the reference says."""
    used = used_by(expression, inputs)
    excused = np.any([lost(values) for values in used], axis=0)
    if flushes(actual.dtype):
        excused |= lost(exact, actual.dtype) & (abs(actual) <= np.finfo(actual.dtype).tiny)
    if on_metal() and OPEN_AT_THE_EDGES.search(expression):
        excused |= ~np.all([np.isfinite(values) & (values != 0) for values in used], axis=0)
        excused |= ~np.isfinite(exact)
    assert excused.mean() < 0.6
    return excused


def assert_within(bound, expression, results, exact, inputs):
    actual = results[expression]
    errors = np.where(left_open(expression, actual, exact, inputs), 0, ulp_errors(actual, exact))
    worst = np.unravel_index(errors.argmax(), errors.shape)
    at = {name: values[worst] for name, values in inputs.items()}
    assert errors[worst] <= bound, f"{actual[worst]!r}, not {exact[worst]!r}, at {at}"


@once_per_device
def results(msl_type):
    inputs = operands(msl_type)
    types = f"using T = {msl_type}; using Int = {re.sub('float|half', 'int', msl_type)};"
    expressions = [*TRANSCENDENTAL, *EXACT, *TYPED]
    if msl_type == "float":
        expressions += [f"precise::{call}" for call in LIBRARY_CALLS]
    return inputs, evaluate(expressions, msl_type, declarations=types + WRAPPERS, **inputs)


@pytest.mark.parametrize("expression", TRANSCENDENTAL)
def test_precise_functions_keep_to_metals_bounds(expression):
    reference, bound = TRANSCENDENTAL[expression]
    half_is_bounded = has("bounds on half functions") and not (on_metal() and "pow" in expression)
    for msl_type in TYPES if half_is_bounded else ["float", "float4"]:
        inputs, actual = results(msl_type)
        exact = apply(reference, expression, widened(inputs))
        assert_within(1 if "half" in msl_type else bound, expression, actual, exact, inputs)
        if f"precise::{expression}" in actual:
            assert_within(bound, f"precise::{expression}", actual, exact, inputs)


@pytest.mark.parametrize("expression", EXACT)
def test_exact_functions(expression):
    for msl_type in TYPES:
        inputs, actual = results(msl_type)
        exact = apply(EXACT[expression], expression, widened(inputs))
        assert_within(0, expression, actual, exact, inputs)


@pytest.mark.parametrize("expression", TYPED)
def test_functions_that_depend_on_the_format(expression):
    skip_unless_supported(expression)
    for msl_type in TYPES:
        inputs, actual = results(msl_type)
        assert_within(0, expression, actual, apply(TYPED[expression], expression, inputs), inputs)


@pytest.mark.parametrize("expression", ["sin(x)", "sinpi(x)", "round(x)", "sign(x)", "ceil(x)"])
def test_zeros_keep_their_sign(expression):
    if on_metal() and expression.startswith("sin"):
        pytest.skip("Metal leaves this sign open")
    inputs, actual = results("float")
    zeros = inputs["x"] == 0
    assert np.array_equal(np.signbit(actual[expression][zeros]), np.signbit(inputs["x"][zeros]))


def test_ilogb():
    x = operands("float4")["x"]
    actual = evaluate(["ilogb(x)"], "int4", x=x)["ilogb(x)"]
    limits = np.iinfo(np.int32)
    expected = np.select(
        [np.isinf(x), np.isnan(x) | (x == 0)], [limits.max, limits.min], np.frexp(x)[1] - 1
    )
    judged = np.isfinite(x) & (x != 0) & ~lost(x) if on_metal() else ...
    np.testing.assert_array_equal(actual[judged], expected[judged])


@pytest.mark.parametrize("fast_math", [False, True], ids=["namespace", "option"])
def test_fast_functions_are_close_on_ordinary_numbers(fast_math):
    rng = np.random.default_rng(6)
    inputs = {name: rng.uniform(0.05, 0.45, 512).astype(np.float32) for name in "xy"}
    left_out = ["acosh(x)", "fmod(x, y)"] if on_metal() else ["acosh(x)"]  # Fast fmod is undefined.
    calls = {c if fast_math else f"fast::{c}": c for c in LIBRARY_CALLS if c not in left_out}
    acosh = "acosh(1 + x)" if fast_math else "fast::acosh(1 + x)"
    actual = evaluate([*calls, acosh], "float", fast_math=fast_math, **inputs)
    for expression, call in calls.items():
        exact = apply(TRANSCENDENTAL[call][0], call, widened(inputs))
        # Metal's fast tangents divide by an inexact cosine.
        margin = 2**-7 if on_metal() and call.startswith(("tan(", "tanpi(")) else 2**-13
        np.testing.assert_allclose(actual[expression], exact, 1e-5, margin, err_msg=expression)
    np.testing.assert_allclose(actual[acosh], np.arccosh(1.0 + inputs["x"]), 1e-5)


def test_interpolation():
    rng = np.random.default_rng(7)
    x, y, z = rng.uniform(-2, 2, (3, 64, 4)).astype(np.float32)
    if on_metal():
        z = abs(z) / 2  # Metal's mix takes only weights from 0 to 1.
    t = np.clip((x + 1.0) / 2.5, 0, 1)
    expected = {
        "mix(x, y, z)": x * (1 - z) + y * z,
        "mix(x, y, 0.25)": 0.75 * x + 0.25 * y,
        "smoothstep(-1, 1.5, x)": 3 * t**2 - 2 * t**3,
    }
    for expression, actual in evaluate(list(expected), "float4", x=x, y=y, z=z).items():
        np.testing.assert_allclose(actual, expected[expression], atol=2e-6, err_msg=expression)


def test_geometry():
    rng = np.random.default_rng(8)
    x, y, z = rng.normal(size=(3, 64, 4)).astype(np.float32)
    a, b, c = x.astype(np.float64), y.astype(np.float64), z.astype(np.float64)

    def dot(left, right):
        return np.vecdot(left, right)[:, None]

    unit_a, unit_b = a / np.sqrt(dot(a, a)), b / np.sqrt(dot(b, b))
    cosine = dot(unit_a, unit_b)
    discriminant = 1 - 1.2**2 * (1 - cosine**2)
    refracted = 1.2 * unit_a - (1.2 * cosine + np.sqrt(abs(discriminant))) * unit_b
    expected = {
        "dot(x, y)": dot(a, b),
        "dot(packed_float3(x.xyz), y.xyz)": dot(a[:, :3], b[:, :3]),
        "float4(cross(x.xyz, y.xyz), 0)": np.pad(np.cross(a[:, :3], b[:, :3]), [(0, 0), (0, 1)]),
        "length_squared(x)": dot(a, a),
        "distance_squared(x, y)": dot(a - b, a - b),
        "faceforward(x, y, z)": np.where(dot(c, b) < 0, a, -a),
        "reflect(x, normalize(y))": a - 2 * dot(a, unit_b) * unit_b,
        "refract(normalize(x), normalize(y), 1.2)": np.where(discriminant < 0, 0, refracted),
    } | off_metal({"length(half2(300, 400))": 500})
    for space in ["", "fast::", "precise::"]:
        expected[f"{space}length(x)"] = np.sqrt(dot(a, a))
        expected[f"{space}distance(x, y)"] = np.sqrt(dot(a - b, a - b))
        expected[f"{space}normalize(x)"] = unit_a
    for expression, actual in evaluate(list(expected), "float4", x=x, y=y, z=z).items():
        wanted = np.broadcast_to(expected[expression], actual.shape)
        np.testing.assert_allclose(actual, wanted, 1e-5, 1e-5, err_msg=expression)

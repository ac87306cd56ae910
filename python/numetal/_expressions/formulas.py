"""Each elementwise function's MSL, by the kind of dtype that NumPy would compute it in.

The kinds are NumPy's: b, i, u, f and c. float16 is computed in float and rounded, as NumPy does,
unless there is a formula for e. `{T}` is the operands' type. `{U}` is the unsigned type in which
integers wrap around, where overflow in `{T}` would be undefined.
"""

import functools

import numpy as np

from numetal._arrays.dtypes import FLOAT16, FLOAT32, msl_type

Formula = dict[str, str]

HEADERS = {
    "i": "elementwise/integer_math.metal",
    "u": "elementwise/integer_math.metal",
    "f": "elementwise/real_math.metal",
    "e": "elementwise/real_math.metal",
    "c": "elementwise/complex_math.metal",
}

COMPARISONS = {
    "equal": "==",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}

_ONE = "complex64{{1.0f, 0.0f}}"
# Those of _analytic and _rotated that special_values.metal has.
_GUARDED = {"sin", "tan", "asin", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"}


def _wrapping(operator: str) -> str:
    return f"{{T}}({{U}}({{0}}) {operator} {{U}}({{1}}))"


def _real(name: str) -> str:
    return f"{'nm::' if name in _GUARDED else ''}{name}({{0}})"


def _analytic(name: str) -> Formula:
    return {"f": _real(name), "c": f"nm::complex_{name}({{0}})"}


def _rotated(name: str, by: str) -> Formula:
    """Its complex form is that of `by` on a plane turned a quarter: sin(z) = sinh(iz) / i."""
    return {"f": _real(name), "c": f"nm::over_i(nm::complex_{by}(nm::times_i({{0}})))"}


def _extreme(operator: str, nan_operand: str) -> Formula:
    """The first operand if it wins, or if `nan_operand` is a NaN."""
    wins = f"{{0}} {operator} {{1}}"
    return {
        "biu": f"{wins} ? {{0}} : {{1}}",
        "f": f"({wins} || isnan({nan_operand})) ? {{0}} : {{1}}",
        "c": f"({wins} || has_nan({nan_operand})) ? {{0}} : {{1}}",
    }


FORMULAS: dict[str, Formula] = {
    "add": {"b": "{0} || {1}", "iu": _wrapping("+"), "fc": "{0} + {1}"},
    "subtract": {"iu": _wrapping("-"), "fc": "{0} - {1}"},
    "multiply": {"b": "{0} && {1}", "iu": _wrapping("*"), "fc": "{0} * {1}"},
    "divide": {"f": "{0} / {1}", "c": "nm::complex_divide({0}, {1})"},
    "floor_divide": {
        "iu": "nm::integer_floor_divide<{U}>({0}, {1})",
        "f": "nm::real_floor_divide({0}, {1})",
    },
    "remainder": {
        "iu": "nm::integer_remainder<{U}>({0}, {1})",
        "f": "nm::real_remainder({0}, {1})",
    },
    "fmod": {"iu": "nm::integer_fmod<{U}>({0}, {1})", "f": "nm::fmod({0}, {1})"},
    "power": {
        "iu": "nm::integer_power<{U}>({0}, {1})",
        "f": "nm::pow({0}, {1})",
        "c": "nm::complex_power({0}, {1})",
    },
    "negative": {"iu": "{T}({U}(0) - {U}({0}))", "f": "negated({0})", "c": "-{0}"},
    "positive": {"iufc": "{0}"},
    "absolute": {
        "bu": "{0}",
        "i": "{T}(nm::magnitude<{U}>({0}))",
        "f": "unsigned_part({0})",
        "c": "nm::complex_abs({0})",
    },
    "fabs": {"f": "unsigned_part({0})"},
    "sign": {
        "iu": "{T}(int({0} > {T}(0)) - int({0} < {T}(0)))",
        "f": "nm::real_sign({0})",
        "c": "nm::complex_sign({0})",
    },
    "conjugate": {"iuf": "{0}", "c": "conjugate({0})"},
    "square": {"iu": "{T}({U}({0}) * {U}({0}))", "fc": "{0} * {0}"},
    "reciprocal": {
        "iu": "nm::integer_fmod<{U}>({T}(1), {0}) == {T}(0) ? {0} : {T}(0)",
        "f": "1.0f / {0}",
        "c": f"nm::complex_divide({_ONE}, {{0}})",
    },
    "maximum": _extreme(">=", "{0}"),
    "minimum": _extreme("<=", "{0}"),
    "fmax": _extreme(">=", "{1}"),
    "fmin": _extreme("<=", "{1}"),
    "ceil": {"biu": "{0}", "f": "nm::ceil({0})"},
    "floor": {"biu": "{0}", "f": "floor({0})"},
    "trunc": {"biu": "{0}", "f": "nm::trunc({0})"},
    "rint": {"f": "nm::rint({0})", "c": "complex64{{nm::rint({0}.re), nm::rint({0}.im)}}"},
    "copysign": {"f": "with_sign({0}, {1})"},
    "signbit": {"f": "signbit({0})"},
    "nextafter": {"f": "nm::next_after<uint>({0}, {1})", "e": "nm::next_after<ushort>({0}, {1})"},
    "heaviside": {"f": "nm::real_heaviside({0}, {1})"},
    "isnan": {"biu": "false", "f": "isnan({0})", "c": "has_nan({0})"},
    "isinf": {"biu": "false", "f": "isinf({0})", "c": "isinf({0}.re) || isinf({0}.im)"},
    "isfinite": {"biu": "true", "f": "isfinite({0})", "c": "isfinite({0}.re) && isfinite({0}.im)"},
    "sqrt": _analytic("sqrt"),
    "cbrt": {"f": "nm::real_cbrt({0})"},
    "hypot": {"f": "nm::real_hypot({0}, {1})"},
    "exp": _analytic("exp"),
    "exp2": {"f": "exp2({0})", "c": "nm::complex_exp(nm::scaled({0}, M_LN2_F))"},
    "expm1": {"f": "nm::real_expm1({0})", "c": "nm::complex_expm1({0})"},
    "log": _analytic("log"),
    "log2": {"f": "log2({0})", "c": "nm::scaled(nm::complex_log({0}), M_LOG2E_F)"},
    "log10": {"f": "log10({0})", "c": "nm::scaled(nm::complex_log({0}), M_LOG10E_F)"},
    "log1p": {"f": "nm::real_log1p({0})", "c": "nm::complex_log1p({0})"},
    "logaddexp": {"f": "nm::real_logaddexp({0}, {1})"},
    "sin": _rotated("sin", "sinh"),
    "cos": {"f": "nm::cos({0})", "c": "nm::complex_cosh(nm::times_i({0}))"},
    "tan": _rotated("tan", "tanh"),
    "sinh": _analytic("sinh"),
    "cosh": _analytic("cosh"),
    "tanh": _analytic("tanh"),
    "arcsin": _analytic("asin"),
    "arccos": _analytic("acos"),
    "arctan": _rotated("atan", "atanh"),
    "arctan2": {"f": "nm::atan2({0}, {1})"},
    "arcsinh": _rotated("asinh", "asin"),
    "arccosh": _analytic("acosh"),
    "arctanh": _analytic("atanh"),
    "deg2rad": {"f": "{0} * (M_PI_F / 180.0f)"},
    "rad2deg": {"f": "{0} * (180.0f / M_PI_F)"},
    "bitwise_and": {"b": "{0} && {1}", "iu": "{T}({0} & {1})"},
    "bitwise_or": {"b": "{0} || {1}", "iu": "{T}({0} | {1})"},
    "bitwise_xor": {"b": "{0} != {1}", "iu": "{T}({0} ^ {1})"},
    "invert": {"b": "!{0}", "iu": "{T}(~{0})"},
    "left_shift": {"iu": "nm::shift_left<{U}>({0}, {1})"},
    "right_shift": {"iu": "nm::shift_right<{U}>({0}, {1})"},
    "logical_and": {"b": "{0} && {1}"},
    "logical_or": {"b": "{0} || {1}"},
    "logical_xor": {"b": "{0} != {1}"},
    "logical_not": {"b": "!{0}"},
    **{name: {"biufc": f"{{0}} {operator} {{1}}"} for name, operator in COMPARISONS.items()},
}


@functools.cache
def formula_for(name: str, dtype: np.dtype) -> tuple[str, str, np.dtype]:
    """The code, the header that it needs, and the dtype that it works in."""
    formula, kind = FORMULAS[name], str(dtype.kind)
    if dtype == FLOAT16:
        kind, dtype = ("e", FLOAT16) if "e" in formula else ("f", FLOAT32)
    code = next(code for kinds, code in formula.items() if kind in kinds)
    code = code.replace("{T}", msl_type(dtype))
    code = code.replace("{U}", "ulong" if dtype.itemsize == 8 else "uint")
    return code, HEADERS[kind] if "nm::" in code else "common/types.metal", dtype

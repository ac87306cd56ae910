"""The table of ufuncs. A row here is all that one needs, to be exported and to have its methods.

A formula has MSL for each kind of dtype that NumPy would compute it in. The kinds are NumPy's: b,
i, u, f and c. float16 is computed in float and rounded, as NumPy does, unless there is code for e.
float64 takes the code for f, unless there is code for d.

In the code, `{0}` and `{1}` are the operands, and `{T}` is their type. `{U}` is the unsigned type
in which integers wrap around, where overflow in `{T}` would be undefined. Code that calls into
`nm::` gets its dtype's header from metal/kernels/elementwise/.
"""

import functools
import math
from typing import Literal, NamedTuple

import numpy as np

from numetal._arrays.dtypes import info_of, msl_type

Code = dict[str, str]  # By the kinds that each serves.


class Formula(NamedTuple):
    meaning: str  # Begins the docstring.
    code: Code
    aliases: tuple[str, ...] = ()
    # For a function that NumPy lacks: the ufunc whose number of operands and dtypes it takes.
    like: str | None = None
    # Whether it is associative and commutative, rounding aside. If so, its methods may combine
    # elements in any order, and so in parallel and over several axes.
    reorderable: bool = False
    identity: float | None = None  # What a reorderable function's `reduce` starts from.
    # A tuned fold that `reduce` and `accumulate` use, in place of one generated from the code.
    # With "Sum", `at` adds atomically.
    fold: Literal["Sum", "Product", "Minimum", "Maximum"] | None = None
    output: int = 0  # Which result of `like` it computes, if that has two.


COMPARISONS = {
    "equal": "==",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}

# These take several times as long as an addition.
COSTLY = {
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "logaddexp", "logaddexp2"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2", "hypot"),
    *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"),
    *("power", "float_power", "sqrt", "cbrt", "floor_divide", "remainder", "fmod"),
}
# These loop, with a division for every bit or two of their operands.
LOOPING = {"gcd", "lcm"}
# Those of _analytic and _rotated that special_values.metal has.
_GUARDED = {"sin", "tan", "asin", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"}


def _wrapping(operator: str) -> str:
    return f"{{T}}({{U}}({{0}}) {operator} {{U}}({{1}}))"


def _real(name: str) -> str:
    return f"{'nm::' if name in _GUARDED else ''}{name}({{0}})"


def _analytic(name: str) -> Code:
    return {"f": _real(name), "c": f"nm::complex_{name}({{0}})"}


def _rotated(name: str, by: str) -> Code:
    """Its complex form is that of `by` on a plane turned a quarter: sin(z) = sinh(iz) / i."""
    return {"f": _real(name), "c": f"nm::over_i(nm::complex_{by}(nm::times_i({{0}})))"}


def _extreme(operator: str, nan_operand: str) -> Code:
    """The first operand if it wins, or if `nan_operand` is a NaN."""
    wins = f"{{0}} {operator} {{1}}"
    return {
        "biu": f"{wins} ? {{0}} : {{1}}",
        "f": f"({wins} || isnan({nan_operand})) ? {{0}} : {{1}}",
        "c": f"({wins} || has_nan({nan_operand})) ? {{0}} : {{1}}",
    }


def _comparison(name: str) -> Code:
    return {"biufc": f"{{0}} {COMPARISONS[name]} {{1}}"}


FORMULAS: dict[str, Formula] = {
    "add": Formula(
        "x1 + x2",
        {"b": "{0} || {1}", "iu": _wrapping("+"), "fc": "{0} + {1}"},
        reorderable=True,
        identity=0,
        fold="Sum",
    ),
    "subtract": Formula("x1 - x2", {"iu": _wrapping("-"), "fc": "{0} - {1}"}),
    "multiply": Formula(
        "x1 * x2",
        {"b": "{0} && {1}", "iu": _wrapping("*"), "fc": "{0} * {1}"},
        reorderable=True,
        identity=1,
        fold="Product",
    ),
    "divide": Formula(
        "x1 / x2", {"f": "{0} / {1}", "c": "nm::complex_divide({0}, {1})"}, aliases=("true_divide",)
    ),
    "floor_divide": Formula(
        "x1 // x2",
        {"iu": "nm::integer_floor_divide<{U}>({0}, {1})", "f": "nm::real_floor_divide({0}, {1})"},
    ),
    "remainder": Formula(
        "x1 % x2, with the sign of x2",
        {"iu": "nm::integer_remainder<{U}>({0}, {1})", "f": "nm::real_remainder({0}, {1})"},
        aliases=("mod",),
    ),
    "fmod": Formula(
        "The remainder with the sign of x1",
        {"iu": "nm::integer_fmod<{U}>({0}, {1})", "f": "nm::fmod({0}, {1})"},
    ),
    "power": Formula(
        "x1 ** x2",
        {
            "iu": "nm::integer_power<{U}>({0}, {1})",
            "f": "nm::pow({0}, {1})",
            "c": "nm::complex_power({0}, {1})",
        },
        aliases=("pow",),
    ),
    "float_power": Formula(
        "x1 ** x2, in floating point whatever the operands",
        {"f": "nm::pow({0}, {1})", "c": "nm::complex_power({0}, {1})"},
    ),
    "gcd": Formula(
        "The greatest common divisor",
        {"iu": "nm::integer_gcd<{U}>({0}, {1})"},
        reorderable=True,
        identity=0,
    ),
    "lcm": Formula("The least common multiple", {"iu": "nm::integer_lcm<{U}>({0}, {1})"}),
    "negative": Formula("-x", {"iu": "{T}({U}(0) - {U}({0}))", "f": "negated({0})", "c": "-{0}"}),
    "positive": Formula("+x", {"iufc": "{0}"}),
    "absolute": Formula(
        "|x|",
        {
            "bu": "{0}",
            "i": "{T}(nm::magnitude<{U}>({0}))",
            "f": "unsigned_part({0})",
            "c": "nm::complex_abs({0})",
        },
        aliases=("abs",),
    ),
    "fabs": Formula("|x|, as a float", {"f": "unsigned_part({0})"}),
    "sign": Formula(
        "-1, 0 or 1; x / |x| for a complex x",
        {
            "iu": "{T}(int({0} > {T}(0)) - int({0} < {T}(0)))",
            "f": "nm::real_sign({0})",
            "c": "nm::complex_sign({0})",
        },
    ),
    "conjugate": Formula(
        "The complex conjugate", {"iuf": "{0}", "c": "conjugate({0})"}, aliases=("conj",)
    ),
    "square": Formula("x * x", {"iu": "{T}({U}({0}) * {U}({0}))", "fc": "{0} * {0}"}),
    "reciprocal": Formula(
        "1 / x",
        {
            "iu": "nm::integer_fmod<{U}>({T}(1), {0}) == {T}(0) ? {0} : {T}(0)",
            "f": "1.0f / {0}",
            "c": "nm::complex_divide(convert<{T}>(1), {0})",
        },
    ),
    "maximum": Formula(
        "The greater, or NaN if either is", _extreme(">=", "{0}"), reorderable=True, fold="Maximum"
    ),
    "minimum": Formula(
        "The lesser, or NaN if either is", _extreme("<=", "{0}"), reorderable=True, fold="Minimum"
    ),
    "fmax": Formula("The greater, ignoring a NaN", _extreme(">=", "{1}"), reorderable=True),
    "fmin": Formula("The lesser, ignoring a NaN", _extreme("<=", "{1}"), reorderable=True),
    "ceil": Formula("The nearest integer not below x", {"biu": "{0}", "f": "nm::ceil({0})"}),
    "floor": Formula("The nearest integer not above x", {"biu": "{0}", "f": "floor({0})"}),
    "trunc": Formula("The nearest integer toward zero", {"biu": "{0}", "f": "nm::trunc({0})"}),
    "rint": Formula(
        "The nearest integer, ties to even",
        {"f": "nm::rint({0})", "c": "{T}{{nm::rint({0}.re), nm::rint({0}.im)}}"},
    ),
    "copysign": Formula("x1 with the sign of x2", {"f": "with_sign({0}, {1})"}),
    "signbit": Formula("Whether the sign bit is set", {"f": "signbit({0})"}),
    "nextafter": Formula(
        "The float next to x1 toward x2",
        {
            "d": "nm::nextafter({0}, {1})",
            "f": "nm::next_after<uint>({0}, {1})",
            "e": "nm::next_after<ushort>({0}, {1})",
        },
    ),
    "spacing": Formula(
        "The step from x to the next float",
        {"f": "nm::real_spacing({0})", "e": "nm::half_spacing({0})"},
    ),
    "ldexp": Formula(
        "x1 * 2**x2, for an integer x2", {"f": "nm::real_ldexp({0}, nm::bounded_power({1}))"}
    ),
    "heaviside": Formula(
        "0 below zero, 1 above, and x2 at zero", {"f": "nm::real_heaviside({0}, {1})"}
    ),
    "isnan": Formula("Whether x is NaN", {"biu": "false", "f": "isnan({0})", "c": "has_nan({0})"}),
    "isinf": Formula(
        "Whether x is infinite",
        {"biu": "false", "f": "isinf({0})", "c": "isinf({0}.re) || isinf({0}.im)"},
    ),
    "isfinite": Formula(
        "Whether x is neither infinite nor NaN",
        {"biu": "true", "f": "isfinite({0})", "c": "isfinite({0}.re) && isfinite({0}.im)"},
    ),
    "sqrt": Formula("The square root", _analytic("sqrt")),
    "cbrt": Formula("The cube root", {"f": "nm::real_cbrt({0})"}),
    "hypot": Formula(
        "sqrt(x1**2 + x2**2), without overflow",
        {"f": "nm::real_hypot({0}, {1})"},
        reorderable=True,
        identity=0,
    ),
    "exp": Formula("e ** x", _analytic("exp")),
    "exp2": Formula("2 ** x", {"f": "exp2({0})", "c": "nm::complex_exp2({0})"}),
    "expm1": Formula(
        "exp(x) - 1, accurate near zero",
        {"f": "nm::real_expm1({0})", "c": "nm::complex_expm1({0})"},
    ),
    "log": Formula("The natural logarithm", _analytic("log")),
    "log2": Formula(
        "The logarithm to base 2",
        {"f": "log2({0})", "c": "nm::complex_log2({0})"},
    ),
    "log10": Formula(
        "The logarithm to base 10",
        {"f": "log10({0})", "c": "nm::complex_log10({0})"},
    ),
    "log1p": Formula(
        "log(1 + x), accurate near zero",
        {"f": "nm::real_log1p({0})", "c": "nm::complex_log1p({0})"},
    ),
    "logaddexp": Formula(
        "log(exp(x1) + exp(x2)), without overflow",
        {"f": "nm::real_logaddexp({0}, {1})"},
        reorderable=True,
        identity=-math.inf,
    ),
    "logaddexp2": Formula(
        "log2(2**x1 + 2**x2), without overflow",
        {"f": "nm::real_logaddexp2({0}, {1})"},
        reorderable=True,
        identity=-math.inf,
    ),
    "sin": Formula("The sine", _rotated("sin", "sinh")),
    "cos": Formula("The cosine", {"f": "nm::cos({0})", "c": "nm::complex_cosh(nm::times_i({0}))"}),
    "tan": Formula("The tangent", _rotated("tan", "tanh")),
    "sinh": Formula("The hyperbolic sine", _analytic("sinh")),
    "cosh": Formula("The hyperbolic cosine", _analytic("cosh")),
    "tanh": Formula("The hyperbolic tangent", _analytic("tanh")),
    "arcsin": Formula("The inverse sine", _analytic("asin"), aliases=("asin",)),
    "arccos": Formula("The inverse cosine", _analytic("acos"), aliases=("acos",)),
    "arctan": Formula("The inverse tangent", _rotated("atan", "atanh"), aliases=("atan",)),
    "arctan2": Formula(
        "The angle of the point (x2, x1)", {"f": "nm::atan2({0}, {1})"}, aliases=("atan2",)
    ),
    "arcsinh": Formula(
        "The inverse hyperbolic sine", _rotated("asinh", "asin"), aliases=("asinh",)
    ),
    "arccosh": Formula("The inverse hyperbolic cosine", _analytic("acosh"), aliases=("acosh",)),
    "arctanh": Formula("The inverse hyperbolic tangent", _analytic("atanh"), aliases=("atanh",)),
    "deg2rad": Formula(
        "Degrees as radians",
        {"f": "{0} * Precision<{T}>::radians_per_degree()"},
        aliases=("radians",),
    ),
    "rad2deg": Formula(
        "Radians as degrees",
        {"f": "{0} * Precision<{T}>::degrees_per_radian()"},
        aliases=("degrees",),
    ),
    "bitwise_and": Formula(
        "x1 & x2", {"b": "{0} && {1}", "iu": "{T}({0} & {1})"}, reorderable=True, identity=-1
    ),
    "bitwise_or": Formula(
        "x1 | x2", {"b": "{0} || {1}", "iu": "{T}({0} | {1})"}, reorderable=True, identity=0
    ),
    "bitwise_xor": Formula(
        "x1 ^ x2", {"b": "{0} != {1}", "iu": "{T}({0} ^ {1})"}, reorderable=True, identity=0
    ),
    "bitwise_count": Formula("How many bits of |x| are set", {"iu": "nm::count_bits<{U}>({0})"}),
    "invert": Formula(
        "~x", {"b": "!{0}", "iu": "{T}(~{0})"}, aliases=("bitwise_invert", "bitwise_not")
    ),
    "left_shift": Formula(
        "x1 << x2", {"iu": "nm::shift_left<{U}>({0}, {1})"}, aliases=("bitwise_left_shift",)
    ),
    "right_shift": Formula(
        "x1 >> x2", {"iu": "nm::shift_right<{U}>({0}, {1})"}, aliases=("bitwise_right_shift",)
    ),
    "logical_and": Formula(
        "x1 and x2", {"b": "{0} && {1}"}, reorderable=True, identity=1, fold="Minimum"
    ),
    "logical_or": Formula(
        "x1 or x2", {"b": "{0} || {1}"}, reorderable=True, identity=0, fold="Maximum"
    ),
    "logical_xor": Formula(
        "Whether exactly one is true", {"b": "{0} != {1}"}, reorderable=True, identity=0
    ),
    "logical_not": Formula("not x", {"b": "!{0}"}),
    "equal": Formula("x1 == x2", _comparison("equal")),
    "not_equal": Formula("x1 != x2", _comparison("not_equal")),
    "less": Formula("x1 < x2", _comparison("less")),
    "less_equal": Formula("x1 <= x2", _comparison("less_equal")),
    "greater": Formula("x1 > x2", _comparison("greater")),
    "greater_equal": Formula("x1 >= x2", _comparison("greater_equal")),
}

# A ufunc with two results names a formula for each. Those in _PARTS are not exported.
TWO_RESULTS = {
    "divmod": ("floor_divide", "remainder"),
    "frexp": ("mantissa", "exponent"),
    "modf": ("fraction", "whole_part"),
}
_PARTS = {
    "mantissa": Formula("x / 2**exponent", {"f": "nm::real_mantissa({0})"}, like="frexp"),
    "exponent": Formula(
        "The power of two just above |x|", {"f": "nm::real_exponent({0})"}, like="frexp", output=1
    ),
    "fraction": Formula("x - trunc(x)", {"f": "nm::real_fraction({0})"}, like="modf"),
    "whole_part": Formula("trunc(x)", {"f": "nm::trunc({0})"}, like="modf", output=1),
}


def row_of(name: str) -> Formula:
    return FORMULAS.get(name) or _PARTS[name]


def numpy_ufunc(name: str) -> np.ufunc:
    """The one that says how many operands a formula takes, and in which dtypes."""
    return getattr(np, name if name in TWO_RESULTS else row_of(name).like or name)


@functools.cache
def formula_for(name: str, dtype: np.dtype) -> tuple[str, str, np.dtype]:
    """The code, the header that it needs, and the dtype that it works in."""
    by_kinds, kind = row_of(name).code, str(dtype.kind)
    if kind == "f":
        has_own = dtype.char in by_kinds
        kind, dtype = (dtype.char, dtype) if has_own else (kind, info_of(dtype).register)
    code = next((code for kinds, code in by_kinds.items() if kind in kinds), None)
    if code is None:
        raise TypeError(f"{name} cannot compute in {dtype}; convert the operands with astype")
    info = info_of(dtype)
    code = code.replace("{T}", info.msl).replace("{U}", msl_type(info.accumulator))
    return code, info.header if "nm::" in code else "common/types.metal", dtype

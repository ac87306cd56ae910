"""The functions that NumPy calls ufuncs, under its names and the array API standard's."""

from collections.abc import Callable
from typing import Any

from numetal._core import planned
from numetal._expressions.promotion import call
from numetal._functions.elementwise.ufunc_methods import add_methods

__all__ = [
    "abs",
    "absolute",
    "acos",
    "acosh",
    "add",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "cbrt",
    "ceil",
    "conj",
    "conjugate",
    "copysign",
    "cos",
    "cosh",
    "deg2rad",
    "degrees",
    "divide",
    "divmod",
    "equal",
    "exp",
    "exp2",
    "expm1",
    "fabs",
    "floor",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "greater",
    "greater_equal",
    "heaviside",
    "hypot",
    "invert",
    "isfinite",
    "isinf",
    "isnan",
    "left_shift",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "mod",
    "multiply",
    "negative",
    "nextafter",
    "not_equal",
    "positive",
    "pow",
    "power",
    "rad2deg",
    "radians",
    "reciprocal",
    "remainder",
    "right_shift",
    "rint",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "true_divide",
    "trunc",
]


def _published(function: Callable[..., Any], name: str, meaning: str) -> Any:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{meaning}, for each element. As `numpy.{name}`."
    return planned(function)


def _unary(name: str, meaning: str) -> Any:
    def function(x: Any, /, out: Any = None, *, where: Any = True, dtype: Any = None) -> Any:
        return call(name, (x,), out, where, dtype)

    return _published(function, name, meaning)


def _binary(name: str, meaning: str) -> Any:
    def function(
        x1: Any, x2: Any, /, out: Any = None, *, where: Any = True, dtype: Any = None
    ) -> Any:
        return call(name, (x1, x2), out, where, dtype)

    ufunc = _published(function, name, meaning)
    add_methods(ufunc)
    return ufunc


absolute = abs = _unary("absolute", "|x|")
fabs = _unary("fabs", "|x|, as a float")
negative = _unary("negative", "-x")
positive = _unary("positive", "+x")
sign = _unary("sign", "-1, 0 or 1; x / |x| for a complex x")
conjugate = conj = _unary("conjugate", "The complex conjugate")
square = _unary("square", "x * x")
reciprocal = _unary("reciprocal", "1 / x")
ceil = _unary("ceil", "The nearest integer not below x")
floor = _unary("floor", "The nearest integer not above x")
trunc = _unary("trunc", "The nearest integer toward zero")
rint = _unary("rint", "The nearest integer, ties to even")
signbit = _unary("signbit", "Whether the sign bit is set")
isnan = _unary("isnan", "Whether x is NaN")
isinf = _unary("isinf", "Whether x is infinite")
isfinite = _unary("isfinite", "Whether x is neither infinite nor NaN")
sqrt = _unary("sqrt", "The square root")
cbrt = _unary("cbrt", "The cube root")
exp = _unary("exp", "e ** x")
exp2 = _unary("exp2", "2 ** x")
expm1 = _unary("expm1", "exp(x) - 1, accurate near zero")
log = _unary("log", "The natural logarithm")
log2 = _unary("log2", "The logarithm to base 2")
log10 = _unary("log10", "The logarithm to base 10")
log1p = _unary("log1p", "log(1 + x), accurate near zero")
sin = _unary("sin", "The sine")
cos = _unary("cos", "The cosine")
tan = _unary("tan", "The tangent")
sinh = _unary("sinh", "The hyperbolic sine")
cosh = _unary("cosh", "The hyperbolic cosine")
tanh = _unary("tanh", "The hyperbolic tangent")
arcsin = asin = _unary("arcsin", "The inverse sine")
arccos = acos = _unary("arccos", "The inverse cosine")
arctan = atan = _unary("arctan", "The inverse tangent")
arcsinh = asinh = _unary("arcsinh", "The inverse hyperbolic sine")
arccosh = acosh = _unary("arccosh", "The inverse hyperbolic cosine")
arctanh = atanh = _unary("arctanh", "The inverse hyperbolic tangent")
deg2rad = radians = _unary("deg2rad", "Degrees as radians")
rad2deg = degrees = _unary("rad2deg", "Radians as degrees")
invert = bitwise_invert = bitwise_not = _unary("invert", "~x")
logical_not = _unary("logical_not", "not x")

add = _binary("add", "x1 + x2")
subtract = _binary("subtract", "x1 - x2")
multiply = _binary("multiply", "x1 * x2")
divide = true_divide = _binary("divide", "x1 / x2")
floor_divide = _binary("floor_divide", "x1 // x2")
remainder = mod = _binary("remainder", "x1 % x2, with the sign of x2")
fmod = _binary("fmod", "The remainder with the sign of x1")
power = pow = _binary("power", "x1 ** x2")
maximum = _binary("maximum", "The greater, or NaN if either is")
minimum = _binary("minimum", "The lesser, or NaN if either is")
fmax = _binary("fmax", "The greater, ignoring a NaN")
fmin = _binary("fmin", "The lesser, ignoring a NaN")
copysign = _binary("copysign", "x1 with the sign of x2")
nextafter = _binary("nextafter", "The float next to x1 toward x2")
heaviside = _binary("heaviside", "0 below zero, 1 above, and x2 at zero")
hypot = _binary("hypot", "sqrt(x1**2 + x2**2), without overflow")
logaddexp = _binary("logaddexp", "log(exp(x1) + exp(x2)), without overflow")
arctan2 = atan2 = _binary("arctan2", "The angle of the point (x2, x1)")
bitwise_and = _binary("bitwise_and", "x1 & x2")
bitwise_or = _binary("bitwise_or", "x1 | x2")
bitwise_xor = _binary("bitwise_xor", "x1 ^ x2")
left_shift = bitwise_left_shift = _binary("left_shift", "x1 << x2")
right_shift = bitwise_right_shift = _binary("right_shift", "x1 >> x2")
logical_and = _binary("logical_and", "x1 and x2")
logical_or = _binary("logical_or", "x1 or x2")
logical_xor = _binary("logical_xor", "Whether exactly one is true")
equal = _binary("equal", "x1 == x2")
not_equal = _binary("not_equal", "x1 != x2")
less = _binary("less", "x1 < x2")
less_equal = _binary("less_equal", "x1 <= x2")
greater = _binary("greater", "x1 > x2")
greater_equal = _binary("greater_equal", "x1 >= x2")


def divmod(x1: Any, x2: Any, /) -> tuple[Any, Any]:
    """(x1 // x2, x1 % x2)."""
    return floor_divide(x1, x2), remainder(x1, x2)

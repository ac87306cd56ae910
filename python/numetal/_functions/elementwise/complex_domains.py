"""`numetal.emath`. One element decides the dtype of all, so a call on real numbers waits."""

from collections.abc import Callable
from typing import Any

from numetal._arrays.array import Array
from numetal._arrays.dtypes import COMPLEX64, COMPLEX128, FLOAT64, narrowed
from numetal._expressions.copies import converted
from numetal._expressions.operands import as_array, as_arrays
from numetal._expressions.precision import computes_float64, exceeds_float32
from numetal._functions.digits import keeps_digits
from numetal._functions.elementwise import ufuncs
from numetal._registry import public
from numetal._runtime import memory

_BECOME_COMPLEX64 = "bBhHf"  # The other dtypes become complex128 in NumPy, float16 too.


def _negative(x: Array) -> Array:
    return x < 0


def _beyond_one(x: Array) -> Array:
    return (x < -1) | (x > 1)


def _complex_if(is_outside: Callable[[Array], Array], x: Array) -> Array:
    if x.dtype.kind == "c" or not is_outside(x).any():
        return x
    if x.dtype.char in _BECOME_COMPLEX64:
        return converted(x, COMPLEX64)
    return converted(x, COMPLEX128 if computes_float64(x.device) else narrowed(COMPLEX128, x.dtype))


def _unrounded_log(x: Array) -> Array:
    """In NumPy's precision, which for wide integers is double, since a division follows."""
    x = _complex_if(_negative, x)
    is_wide = exceeds_float32(x.dtype) and computes_float64(x.device)
    return ufuncs.log(x, dtype=FLOAT64 if is_wide else None)


def _answer(result: Array, *operands: Array) -> Array:
    """Without the double precision that only kept the digits of integers."""
    dtype = narrowed(result.dtype, *[x.dtype for x in operands])
    return memory.as_scalar_if_0d(converted(result, dtype))


def _extended(
    function: Callable[..., Array], is_outside: Callable[[Array], Array], x: Any
) -> Array:
    x = as_array(x)
    return _answer(function(_complex_if(is_outside, x)), x)


@public(module="numetal.emath")
@keeps_digits("x")
def sqrt(x: Any) -> Array:
    """The square root of each element, complex if any is negative.

    Finding that out waits for the device.
    """
    return _extended(ufuncs.sqrt, _negative, x)


@public(module="numetal.emath")
@keeps_digits("x")
def log(x: Any) -> Array:
    """The natural logarithm of each element, complex if any is negative.

    Finding that out waits for the device.
    """
    return _extended(ufuncs.log, _negative, x)


@public(module="numetal.emath")
@keeps_digits("x")
def log2(x: Any) -> Array:
    """The logarithm to base 2 of each element, complex if any is negative.

    Finding that out waits for the device.
    """
    return _extended(ufuncs.log2, _negative, x)


@public(module="numetal.emath")
@keeps_digits("x")
def log10(x: Any) -> Array:
    """The logarithm to base 10 of each element, complex if any is negative.

    Finding that out waits for the device.
    """
    return _extended(ufuncs.log10, _negative, x)


@public(module="numetal.emath")
@keeps_digits("x")
def arccos(x: Any) -> Array:
    """The inverse cosine of each element, complex if any is outside -1 to 1.

    Finding that out waits for the device.
    """
    return _extended(ufuncs.arccos, _beyond_one, x)


@public(module="numetal.emath")
@keeps_digits("x")
def arcsin(x: Any) -> Array:
    """The inverse sine of each element, complex if any is outside -1 to 1.

    Finding that out waits for the device.
    """
    return _extended(ufuncs.arcsin, _beyond_one, x)


@public(module="numetal.emath")
@keeps_digits("x")
def arctanh(x: Any) -> Array:
    """The inverse hyperbolic tangent of each element, complex if any is outside -1 to 1.

    Finding that out waits for the device.
    """
    return _extended(ufuncs.arctanh, _beyond_one, x)


@public(module="numetal.emath")
@keeps_digits("n", "x")
def logn(n: Any, x: Any) -> Array:
    """The logarithm of each `x` to the base `n`, complex if any of either is negative.

    Finding that out waits for the device.
    """
    n, x = as_arrays(n, x)
    return _answer(_unrounded_log(x) / _unrounded_log(n), n, x)


@public(module="numetal.emath")
@keeps_digits("x", "p")
def power(x: Any, p: Any) -> Array:
    """Each `x` to the power `p`, complex if any `x` is negative.

    Integers give floats if any `p` is negative. Finding these out waits for the device.
    """
    x, p = as_arrays(x, p)
    needs_floats = p.dtype.kind == "i" and _negative(p).any()
    function = ufuncs.float_power if needs_floats else ufuncs.power
    return _answer(function(_complex_if(_negative, x), p), x, p)

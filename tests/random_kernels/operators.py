"""What MSL's operators give. Each model takes the state, and operands of one dtype."""

import operator

import numpy as np

from random_kernels.values import exact, fits, is_float, width, wrap

COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_PLAIN = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "&&": operator.and_,
    "||": operator.or_,
}


def checked(state, whole, dtype):
    """Narrower types are promoted, so only int and long can overflow."""
    if dtype.kind == "i" and dtype.itemsize >= 4:
        state.require(fits(whole, dtype))
    return wrap(whole, dtype)


def _on_floats(state, symbol, a, b):
    result = _PLAIN[symbol](a.astype("f4"), b.astype("f4")).astype(a.dtype)
    if state.may_fuse and symbol in "*/":
        # Fusing changes nothing if the product is exact. A division by 2^n may become a product.
        is_product = (abs(np.frexp(b.astype("f4"))[0]) == 0.5) | (symbol == "*")
        is_exact = _PLAIN[symbol](a.astype("f8"), b.astype("f8")) == result.astype("f8")
        state.require(~is_product | is_exact | np.isnan(result))
    return result


def _divide(symbol, a, b):
    """Towards zero. numetal takes a divisor of 0 for 1, and lets a quotient wrap."""
    x, y = exact(a), exact(np.where(b == 0, 1, b))
    quotient = abs(x) // abs(y) * np.where((x < 0) == (y < 0), 1, -1)
    return wrap(quotient if symbol == "/" else x - quotient * y, a.dtype)


def binary(state, symbol, a, b):
    if symbol in COMPARISONS:
        return COMPARISONS[symbol](a, b)
    if is_float(a.dtype):
        return _on_floats(state, symbol, a, b)
    if symbol in ("/", "%"):
        return _divide(symbol, a, b)
    if symbol in ("<<", ">>"):
        count = b & (width(a) - 1)
        return a << count if symbol == "<<" else a >> count
    if symbol in ("+", "-", "*"):
        return checked(state, _PLAIN[symbol](exact(a), exact(b)), a.dtype)
    return _PLAIN[symbol](a, b)


def unary(state, symbol, x):
    if symbol == "-":
        return -x if is_float(x.dtype) else checked(state, -exact(x), x.dtype)
    return ~x

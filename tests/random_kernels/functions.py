"""What the functions of one thread give. Each model takes the state, and arguments of one dtype."""

import functools

import numpy as np

from random_kernels.values import bits, convert, exact, is_float, same, saturate, width, wrap


def _extreme(pick):
    def model(state, *values):
        def of_two(a, b):
            if is_float(a.dtype):  # Either zero may be the larger.
                state.require((a != b) | (bits(a) == bits(b)))
            return pick(a, b)

        return functools.reduce(of_two, values)

    return model


smallest, largest = _extreme(np.fmin), _extreme(np.fmax)


def _clamp(state, x, low, high):
    state.require(low <= high)
    return smallest(state, largest(state, x, low), high)


def _median(state, *values):
    return np.sort(np.broadcast_arrays(*values), axis=0)[1]


def _wrapping(formula):
    """`formula` takes the width in bits, and Python's integers."""
    return lambda state, *xs: wrap(formula(width(xs[0]), *map(exact, xs)), xs[0].dtype)


def _saturating(formula):
    return lambda state, *xs: saturate(formula(*map(exact, xs)), xs[0].dtype)


def _on_digits(formula):
    def model(state, x):
        each = np.frompyfunc(lambda value: formula(f"{value:0{width(x)}b}"), 1, 1)
        return wrap(each(bits(x)), x.dtype)

    return model


# Each with its number of arguments.
INTEGER = {
    "abs": (1, _wrapping(lambda n, x: abs(x))),
    "clz": (1, _on_digits(lambda digits: len(digits) - len(digits.lstrip("0")))),
    "ctz": (1, _on_digits(lambda digits: len(digits) - len(digits.rstrip("0")))),
    "popcount": (1, _on_digits(lambda digits: digits.count("1"))),
    "reverse_bits": (1, _on_digits(lambda digits: int(digits[::-1], 2))),
    "min": (2, smallest),
    "max": (2, largest),
    "absdiff": (2, lambda state, x, y: bits(wrap(abs(exact(x) - exact(y)), x.dtype))),
    "addsat": (2, _saturating(lambda x, y: x + y)),
    "subsat": (2, _saturating(lambda x, y: x - y)),
    "hadd": (2, _wrapping(lambda n, x, y: (x + y) >> 1)),
    "rhadd": (2, _wrapping(lambda n, x, y: (x + y + 1) >> 1)),
    "mulhi": (2, _wrapping(lambda n, x, y: x * y >> n)),
    "rotate": (2, _wrapping(lambda n, x, y: x << y % n | x % 2**n >> (n - y % n))),
    "madhi": (3, _wrapping(lambda n, x, y, z: (x * y >> n) + z)),
    "madsat": (3, _saturating(lambda x, y, z: x * y + z)),
    "clamp": (3, _clamp),
    "min3": (3, smallest),
    "max3": (3, largest),
    "median3": (3, _median),
}


def extract_bits(x, offset, count):
    field = exact(x) >> offset & (2**count - 1)
    return wrap(field - (field >> (count - 1) << count) if x.dtype.kind == "i" else field, x.dtype)


def insert_bits(base, insert, offset, count):
    mask = (2**count - 1) << offset
    return wrap(exact(base) & ~mask | exact(insert) << offset & mask, base.dtype)


def _in_double(formula):
    return lambda state, *xs: formula(*(x.astype("f8") for x in xs)).astype(xs[0].dtype)


def _fma(state, x, y, z):
    product, addend = x.astype("f8") * y.astype("f8"), z.astype("f8")
    total = product + addend
    rest = total - product
    error = (product - (total - rest)) + (addend - rest)
    # Rounding to odd first makes the second rounding right.
    is_even_and_inexact = np.isfinite(total) & (error != 0) & (bits(total) & 1 == 0)
    total = np.where(is_even_and_inexact, np.nextafter(total, error * np.inf), total)
    result = total.astype(x.dtype)
    state.require(same(result, total.astype("f4").astype(x.dtype)))  # Half may go by way of float.
    return result


def _signbit(state, x):
    state.require(~np.isnan(x))
    return np.signbit(x)


def _fract(state, x):
    state.require(np.isfinite(x) & (x != 0))
    return np.minimum(x - np.floor(x), np.nextafter(x.dtype.type(1), x.dtype.type(0)))


def _nextafter(state, x, towards):
    return np.where(x == towards, towards, np.nextafter(x, towards))


def ldexp(state, x, exponent):
    result = np.ldexp(x.astype("f8"), exponent.clip(-400, 400))
    if state.may_fuse:  # It may become a product.
        state.require(same(result, result.astype(x.dtype).astype("f8")))
    return result.astype(x.dtype)


FLOAT = {
    "abs": (1, _in_double(np.abs)),
    "ceil": (1, _in_double(np.ceil)),
    "floor": (1, _in_double(np.floor)),
    "rint": (1, _in_double(np.rint)),
    "trunc": (1, _in_double(np.trunc)),
    "round": (1, _in_double(lambda x: np.copysign(np.floor(abs(x) + 0.5), x))),
    "sqrt": (1, _in_double(np.sqrt)),
    "sign": (1, _in_double(lambda x: np.where(x == 0, x, np.nan_to_num(np.sign(x))))),
    "fract": (1, _fract),
    "saturate": (1, lambda state, x: _clamp(state, x, np.zeros_like(x), np.ones_like(x))),
    "min": (2, smallest),
    "max": (2, largest),
    "copysign": (2, lambda state, x, y: np.where(_signbit(state, y), -abs(x), abs(x))),
    "fdim": (2, _in_double(lambda x, y: np.where(x <= y, 0, x - y))),
    "fmod": (2, _in_double(np.fmod)),
    "step": (2, _in_double(lambda edge, x: ~(x < edge))),
    "nextafter": (2, _nextafter),
    "fma": (3, _fma),
    "clamp": (3, _clamp),
    "fmin3": (3, smallest),
    "fmax3": (3, largest),
}
PREDICATES = {
    "isnan": lambda state, x: np.isnan(x),
    "isinf": lambda state, x: np.isinf(x),
    "isfinite": lambda state, x: np.isfinite(x),
    "isnormal": lambda state, x: np.isfinite(x) & (abs(x) >= np.finfo(x.dtype).tiny),
    "signbit": _signbit,
}

# Each with its number of arguments, and its largest error in ulp from docs/guide/msl.md.
APPROXIMATE = {
    **{name: (1, getattr(np, name), 4) for name in ("exp", "exp2", "log", "log2", "log10")},
    **{name: (1, getattr(np, name), 4) for name in ("sin", "cos", "sinh", "cosh")},
    **{name: (1, getattr(np, name), 4) for name in ("asin", "acos", "asinh", "acosh")},
    **{name: (1, getattr(np, name), 5) for name in ("atan", "tanh", "atanh")},
    "exp10": (1, lambda x: 10**x, 4),
    "rsqrt": (1, lambda x: 1 / np.sqrt(x), 1),
    "tan": (1, np.tan, 6),
    "atan2": (2, np.atan2, 6),
    "pow": (2, np.pow, 16),
}


def approximate(state, name, dtype, *arguments):
    """The function's result as a coarser `dtype`, provided that its error cannot show in that."""
    _, function, ulps = APPROXIMATE[name]
    true = function(*(x.astype("f8") for x in arguments))
    error = ulps * np.nan_to_num(np.spacing(abs(true).astype("f4"))).astype("f8")
    low, high = (
        convert(state, np.copysign(size, true).astype("f4").astype(arguments[0].dtype), dtype)
        for size in (np.maximum(abs(true) - error, 0), abs(true) + error)
    )
    state.require(same(low, high))
    return low

"""The maths functions, arguments over their whole ranges, and their errors against mpmath."""

import numpy as np
from mpmath import mp, mpf

from float64.kernels import evaluate

# The float64 nearest to a multiple of pi / 2.
_HARDEST_ANGLE = 6381956970095103 * 2.0**797


def _sizes(rng, count, low=-1074, high=1024):
    return np.ldexp(rng.uniform(1, 2, count), rng.integers(low, high, count))


def _signed(rng, sizes):
    return sizes * rng.choice([-1, 1], len(sizes))


def _mixed(rng, count, *kinds):
    return np.choose(rng.integers(len(kinds), size=count), kinds)


def _anywhere(rng, count):
    kinds = _sizes(rng, count), _sizes(rng, count, -60, 11), rng.uniform(0, 4, count)
    return _signed(rng, _mixed(rng, count, *kinds))


def _exponents(limit):
    return lambda rng, n: [_mixed(rng, n, _anywhere(rng, n), rng.uniform(-limit, limit, n))]


def _around_one(rng, count):
    return 1 + _signed(rng, _sizes(rng, count, -53, -1))


def _positive(rng, count):
    return [_mixed(rng, count, abs(_anywhere(rng, count)), _around_one(rng, count))]


def _within_one(rng, count):
    kinds = _sizes(rng, count, high=0), rng.random(count), 1 - _sizes(rng, count, -53, -1)
    return [_signed(rng, _mixed(rng, count, *kinds))]


def _angles(rng, count):
    right_angles = np.rint(_sizes(rng, count, 0, 40)) * (np.pi / 2)
    angles = _mixed(rng, count, _anywhere(rng, count), _anywhere(rng, count), right_angles)
    angles[:4] = 1e300, 1e22, _HARDEST_ANGLE, np.finfo(np.float64).max
    return [angles]


def _pairs(rng, count):
    first = _anywhere(rng, count)
    with np.errstate(over="ignore"):
        nearby = (first * _signed(rng, _sizes(rng, count, -4, 4))).clip(-1e308, 1e308)
    return [first, _mixed(rng, count, _anywhere(rng, count), np.where(nearby, nearby, 1))]


def _powers(rng, count):
    """Most have results near the ends of the range, where an error in the logarithm shows most."""
    (base,) = _positive(rng, count)
    exponent = rng.uniform(-1080, 1030, count) / np.log2(np.where(base == 1, 2, base))
    exponent = _mixed(rng, count, exponent, exponent, rng.uniform(-4, 4, count))
    is_negative = rng.random(count) < 0.2
    return [np.where(is_negative, -base, base), np.where(is_negative, np.rint(exponent), exponent)]


def _one(arguments):
    return lambda rng, count: [arguments(rng, count)]


def _bounded(function):
    """mpmath would spend long on an argument whose answer is far out of range."""
    return lambda x: function(max(min(x, 2000), -2000))


# Each name in MSL, then mpmath's function, the arguments, and NumPy's function for special values.
FUNCTIONS = {
    "exp": (_bounded(mp.exp), _exponents(750), np.exp),
    "exp2": (_bounded(lambda x: mpf(2) ** x), _exponents(1080), np.exp2),
    "exp10": (_bounded(lambda x: mpf(10) ** x), _exponents(325), lambda x: 10**x),
    "expm1": (_bounded(mp.expm1), _exponents(750), np.expm1),
    "sinh": (_bounded(mp.sinh), _exponents(712), np.sinh),
    "cosh": (_bounded(mp.cosh), _exponents(712), np.cosh),
    "tanh": (_bounded(mp.tanh), _exponents(20), np.tanh),
    "log": (mp.log, _positive, np.log),
    "log2": (lambda x: mp.log(x, 2), _positive, np.log2),
    "log10": (mp.log10, _positive, np.log10),
    "log1p": (
        mp.log1p,
        lambda rng, n: [_mixed(rng, n, *_positive(rng, n), *_within_one(rng, n))],
        np.log1p,
    ),
    "asinh": (mp.asinh, _one(_anywhere), np.arcsinh),
    "acosh": (mp.acosh, lambda rng, n: [1 + abs(_anywhere(rng, n))], np.arccosh),
    "atanh": (mp.atanh, _within_one, np.arctanh),
    "sin": (mp.sin, _angles, np.sin),
    "cos": (mp.cos, _angles, np.cos),
    "tan": (mp.tan, _angles, np.tan),
    "asin": (mp.asin, _within_one, np.arcsin),
    "acos": (mp.acos, _within_one, np.arccos),
    "atan": (mp.atan, _one(_anywhere), np.arctan),
    "cbrt": (lambda x: mp.sign(x) * mp.cbrt(abs(x)), _one(_anywhere), np.cbrt),
    "rsqrt": (lambda x: 1 / mp.sqrt(x), _positive, lambda x: 1 / np.sqrt(x)),
    "atan2": (mp.atan2, _pairs, np.arctan2),
    "hypot": (mp.hypot, _pairs, np.hypot),
    "pow": (mp.power, _powers, np.power),
}
BINARY = ("atan2", "hypot", "pow")
_CODES = {name: f"bits({name}({'a, b' if name in BINARY else 'a'}))" for name in FUNCTIONS}


def computed(name, *arguments):
    """In software."""
    return evaluate(_CODES.values(), _CODES[name], *arguments).view(np.float64)


def _ulps(actual, exact):
    """An infinity counts as the next number after the largest."""
    end = mpf(2) ** 1024
    exact, actual = (max(min(mpf(x), end), -end) for x in (exact, actual))
    exponent = min(max(mp.frexp(exact)[1], -1021), 1024) if exact else -1021
    return float(abs(actual - exact) / mp.ldexp(1, exponent - 53))


@mp.workprec(160)
def errors(name, arguments, results):
    """In units in the last place. NaN where a result is."""
    rows = zip(results.tolist(), *(x.tolist() for x in arguments), strict=True)
    function = FUNCTIONS[name][0]
    return np.array([r if r != r else _ulps(r, function(*map(mpf, xs))) for r, *xs in rows])

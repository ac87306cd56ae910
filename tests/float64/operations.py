"""The operations that must give the hardware's bits, and operands that make that hard."""

import itertools

import numpy as np

import numetal as nm
from float64.kernels import evaluate

_FINFO = np.finfo(np.float64)
_SIZES = [0, 5e-324, 1e-323, _FINFO.tiny - 5e-324, _FINFO.tiny, 2.0**-537, 2.0**-150, 2.0**-25]
_SIZES += [0.5 - 2.0**-54, 0.5, 1 - 2.0**-53, 1, 1 + 2.0**-52, 1.5, 2.5, 3, 65520, 2.0**31]
_SIZES += [2.0**52 - 0.5, 2.0**53, 2.0**63, 2.0**512, _FINFO.max, np.inf, np.nan]
EDGES = np.array([*_SIZES, *(-size for size in _SIZES)], np.float64)
# Biased exponents: of subnormal numbers, of the limits of half and float, of whole numbers, and
# those whose products and quotients just underflow or overflow.
_EXPONENTS = np.array([0, 0, 30, 485, 511, 874, 897, 999, 1023, 1023, 1023, 1038, 1054, 1075, 1086])
_EXPONENTS = np.append(_EXPONENTS, [1150, 1535, 2046])


def _words(rng, count):
    return rng.integers(0, 2**64, count, np.uint64)


def _floats(rng, count, exponents):
    """Runs of ones and of zeros in the fraction give ties, carries and exact results."""
    style, noise = rng.integers(0, 6, count, np.uint8), _words(rng, count)
    low, high = (np.uint64(1) << rng.integers(0, 53, (2, count), np.uint64)) - np.uint64(1)
    shapes = [noise, noise, noise & ~low, noise | low, low ^ high, ~(low ^ high)]
    fractions = np.choose(style, shapes) & np.uint64(2**52 - 1)
    fields = exponents.clip(0, 2046).astype(np.uint64) << np.uint64(52)
    return (noise & np.uint64(2**63) | fields | fractions).view(np.float64)


def operands(rng, count):
    """Three arrays. Every triple of EDGES comes first, if there is room."""

    def near(exponents, reach):
        return exponents + rng.integers(-reach, reach + 1, count) // rng.choice([1, 20], count)

    def sometimes(share, chosen, otherwise):
        return np.where(rng.random(count) < share, chosen, otherwise)

    def nudged(x):
        return (x.view(np.int64) + rng.integers(-2, 3, count)).view(np.float64)

    first, second = near(rng.choice(_EXPONENTS, (2, count)), 30)
    second = sometimes(0.5, near(first, 60), second)
    a, b = _floats(rng, count, first), _floats(rng, count, second)
    c = _floats(rng, count, near(first + second - 1023, 110))
    with np.errstate(all="ignore"):
        # Sums that cancel, and quotients and roots that are exact or nearly so.
        b = sometimes(0.05, nudged(-a), b)
        a = sometimes(0.05, nudged(b * c), sometimes(0.05, nudged(b * b), a))
        c = sometimes(0.2, nudged(-a * b), c)
    triples = np.array(list(itertools.product(EDGES, repeat=3)))[:count].T
    results = []
    for x, edges in zip((a, b, c), triples, strict=True):
        x = sometimes(0.1, _words(rng, count).view(np.float64), x)
        x = sometimes(0.02, rng.choice(EDGES, count), x)
        results.append(np.concatenate([edges, x[len(edges) :]]))
    return results


def _truncated(dtype):
    """C leaves a value out of range undefined. MSL gives the nearest, and 0 for NaN."""

    def convert(a):
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        whole = np.where(np.isnan(a), 0, a).clip(least, None)
        return np.where(whole >= float(most + 1), dtype(most), whole.astype(dtype))

    return convert


def _integers(a, b, dtype):
    """Of every size. In MSL, `to_bits(a) >> (to_bits(b) & 63)`."""
    wide = np.int64 if np.dtype(dtype).kind == "i" else np.uint64
    return (a.view(wide) >> (b.view(wide) & wide(63))).astype(dtype).astype(np.float64)


def _fma(a, b, c):
    """NumPy has none, so this is the CPU's, through the C library if it lacks the instruction."""
    with nm.device("cpu"):
        return evaluate(["bits(fma(a, b, c))"], "bits(fma(a, b, c))", a, b, c, native=True).view(
            "f8"
        )


def _half_away(a):
    whole = np.trunc(a)
    return np.where(abs(a - whole) >= 0.5, whole + np.copysign(1, a), whole)


_SHIFT = ">> (bits(b) & 63)"
OPERATIONS = {
    "add": ("bits(a + b)", lambda a, b, c: a + b),
    "subtract": ("bits(a - b)", lambda a, b, c: a - b),
    "multiply": ("bits(a * b)", lambda a, b, c: a * b),
    "divide": ("bits(a / b)", lambda a, b, c: a / b),
    "sqrt": ("bits(sqrt(a))", lambda a, b, c: np.sqrt(a)),
    "sqrt of a size": ("bits(sqrt(fabs(a)))", lambda a, b, c: np.sqrt(abs(a))),
    "fma": ("bits(fma(a, b, c))", _fma),
    "fmod": ("bits(fmod(a, b))", lambda a, b, c: np.fmod(a, b)),
    "floor": ("bits(floor(a))", lambda a, b, c: np.floor(a)),
    "ceil": ("bits(ceil(a))", lambda a, b, c: np.ceil(a)),
    "trunc": ("bits(trunc(a))", lambda a, b, c: np.trunc(a)),
    "rint": ("bits(rint(a))", lambda a, b, c: np.rint(a)),
    "round": ("bits(round(a))", lambda a, b, c: _half_away(a)),
    "comparisons": (
        "(a < b) | (a <= b) << 1 | (a == b) << 2 | (a != b) << 3 | (a > b) << 4 | (a >= b) << 5",
        lambda a, b, c: np.packbits([a < b, a <= b, a == b, a != b, a > b, a >= b], 0, "little")[0],
    ),
    "ldexp": (
        "bits(ldexp(a, int(bits(b) & 4095) - 2048))",
        lambda a, b, c: np.ldexp(a, (b.view(np.int64) & 4095) - 2048),
    ),
    "to float": ("as_type<uint>(float(a))", lambda a, b, c: a.astype(np.float32)),
    "to half": ("as_type<ushort>(half(a))", lambda a, b, c: a.astype(np.float16)),
    "to long": ("ulong(long(a))", lambda a, b, c: _truncated(np.int64)(a)),
    "to ulong": ("ulong(a)", lambda a, b, c: _truncated(np.uint64)(a)),
    "to int": ("uint(int(a))", lambda a, b, c: _truncated(np.int32)(a)),
    "to uint": ("uint(a)", lambda a, b, c: _truncated(np.uint32)(a)),
    "from float": (
        "bits(as_type<float>(uint(bits(a) >> 32)))",
        lambda a, b, c: a.view(np.float32)[1::2].astype(np.float64),
    ),
    "from half": (
        "bits(as_type<half>(ushort(bits(a))))",
        lambda a, b, c: a.view(np.float16)[::4].astype(np.float64),
    ),
    "from long": (f"bits(long(bits(a)) {_SHIFT})", lambda a, b, c: _integers(a, b, np.int64)),
    "from ulong": (f"bits(bits(a) {_SHIFT})", lambda a, b, c: _integers(a, b, np.uint64)),
    "from int": (f"bits(int(long(bits(a)) {_SHIFT}))", lambda a, b, c: _integers(a, b, np.int32)),
    "from uint": (f"bits(uint(bits(a) {_SHIFT}))", lambda a, b, c: _integers(a, b, np.uint32)),
}
_EXPRESSIONS = tuple(code for code, _ in OPERATIONS.values())


def _described(name, values, actual, expected):
    """A line for each of the first few results that differ. Any NaN passes for a NaN."""
    words = f"u{expected.itemsize}"
    differs = actual.view(words) != expected.view(words)
    wrong = np.flatnonzero(differs & ~((actual != actual) & (expected != expected)))
    return [
        f"{name} of {[x[i].hex() for x in values]} is {actual[i]!r}, not {expected[i]!r}"
        for i in wrong[:5]
    ]


@np.errstate(all="ignore")
def mismatches(name, values, native=False):
    """For one of OPERATIONS."""
    code, reference = OPERATIONS[name]
    expected = reference(*values)
    actual = evaluate(_EXPRESSIONS, code, *values, native=native).astype(f"u{expected.itemsize}")
    return _described(name, values, actual.view(expected.dtype), expected)


@np.errstate(all="ignore")
def divmod_mismatches(values):
    """For NumPy's `//` and `%`, which are built on fmod, in the current device's own float64."""
    a, b, _ = values
    results = zip(divmod(nm.asarray(a), nm.asarray(b)), np.divmod(a, b), strict=True)
    return [
        line
        for actual, expected in results
        for line in _described("divmod", (a, b), np.array(actual), expected)
    ]

"""MSL's types and conversions in NumPy. A value has a row for each thread, a column for each lane.

Integers are worked on as Python's, so that an overflow shows, and floats as float32.
"""

from typing import NamedTuple

import ml_dtypes
import numpy as np

DTYPES = {
    "bool": np.dtype("?"),
    "char": np.dtype("i1"),
    "uchar": np.dtype("u1"),
    "short": np.dtype("i2"),
    "ushort": np.dtype("u2"),
    "int": np.dtype("i4"),
    "uint": np.dtype("u4"),
    "long": np.dtype("i8"),
    "ulong": np.dtype("u8"),
    "half": np.dtype("f2"),
    "bfloat": np.dtype(ml_dtypes.bfloat16),
    "float": np.dtype("f4"),
}
FLOATS = ("half", "bfloat", "float")
INTEGERS = tuple(name for name, dtype in DTYPES.items() if dtype.kind in "iu")


class Type(NamedTuple):
    scalar: str
    lanes: int = 1

    def __str__(self):
        return self.scalar + (str(self.lanes) if self.lanes > 1 else "")

    @property
    def dtype(self):
        return DTYPES[self.scalar]

    @property
    def size(self):
        return self.dtype.itemsize * self.lanes

    def of(self, scalar):
        return Type(scalar, self.lanes)


BOOL, UINT = Type("bool"), Type("uint")


def is_float(dtype):
    return dtype.kind not in "biu"


def width(x):
    return 8 * x.dtype.itemsize


def bits(x):
    return x.view(f"u{x.dtype.itemsize}")


def exact(x):
    return (x.view("u1") if x.dtype == bool else x).astype(object)


def wrap(whole, dtype):
    return (whole & (2**64 - 1)).astype("u8").astype(dtype)


def fits(whole, dtype):
    return (whole >= np.iinfo(dtype).min) & (whole <= np.iinfo(dtype).max)


def saturate(whole, dtype):
    return np.clip(whole, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def same(a, b):
    """Where the bits are equal, or both are NaN."""
    equal = bits(a) == bits(b)
    return equal | np.isnan(a) & np.isnan(b) if is_float(a.dtype) else equal


def convert(state, x, dtype):
    if x.dtype == dtype or dtype.kind == "b":
        return x.astype(dtype)
    if not is_float(dtype):
        if not is_float(x.dtype):
            return x.astype(dtype)
        limited = np.nan_to_num(x.astype("f8")).clip(-(2.0**65), 2.0**65)
        return saturate(np.frompyfunc(int, 1, 1)(limited), dtype)
    single = x.astype("f4")
    if dtype == DTYPES["bfloat"] and not is_float(x.dtype):
        # Some processors round twice, by way of float.
        state.require((bits(single) & 0xFFFF != 0x8000) | (single.astype(object) == exact(x)))
    return single.astype(dtype)


def reinterpret(state, x, dtype):
    """A NaN's bits are unspecified, and so is what most functions make of a signalling one."""
    if is_float(x.dtype):
        state.require(~np.isnan(x))
    result = np.ascontiguousarray(x).view(dtype)
    if is_float(dtype):
        is_quiet = bits(result) >> (ml_dtypes.finfo(dtype).nmant - 1) & 1 == 1
        state.require(~np.isnan(result) | is_quiet)
    return result


def promoted(*scalars):
    """The type that C++ does arithmetic on these scalars in."""
    ranks = ["int", "uint", "long", "ulong", *FLOATS]
    return max(["int", *(each for each in scalars if each in ranks)], key=ranks.index)


def spell(x):
    """A NumPy scalar as a literal that converts to its type exactly."""
    if not is_float(x.dtype):
        return str(int(x)) if abs(int(x)) < 2**31 else f"{int(x) % 2**64:#x}ul"
    special = {"nan": "NAN", "inf": "INFINITY", "-inf": "-INFINITY"}
    return special.get(str(float(x)), f"{float(x)!r}f")


def sample(rng, dtype, shape):
    """Values of one random character, since a single wild one rules out many operations."""
    small = rng.integers(-9, 10, shape)
    if dtype.kind == "b":
        return rng.random(shape) < rng.choice([0.1, 0.5, 0.5, 0.9])
    if is_float(dtype):
        limits = ml_dtypes.finfo(dtype)
        edges = [0, 0.5, 1, 1.5, 2.5, 127.5, 128, 255, 256, 32767.5, 65504, 65520, 2**31, 2**32]
        edges += [2**63, 2**64, limits.max, limits.tiny, limits.smallest_subnormal, np.inf, np.nan]
        normal = rng.standard_normal(shape)
        edgy = rng.choice(np.array(edges, "f8"), shape) * rng.choice([-1, 1], shape)
        wide = normal * 2.0 ** rng.integers(limits.minexp - 4, limits.maxexp - 3, shape)
        kinds = [small, small / 8, normal, normal * 100, abs(normal) * 9, wide]
        kinds.append(np.where(rng.random(shape) < 0.6, edgy, normal))
        return kinds[rng.integers(len(kinds))].astype("f4").astype(dtype)
    noise = rng.integers(0, 2**64, shape, "u8")
    shifts = rng.integers(0, 8 * dtype.itemsize, shape, "u8")
    near_powers = ((1 << shifts).astype("i8") + small // 5) * rng.choice([-1, 1], shape)
    kinds = [small, abs(small), rng.integers(0, 300, shape), noise, noise, near_powers]
    kinds.append(noise.astype(dtype) >> shifts.astype(dtype))
    return kinds[rng.integers(len(kinds))].astype(dtype)

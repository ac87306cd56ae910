"""The integer functions against Python's unbounded integers."""

import numpy as np
import pytest

from machine import on_metal
from stdlib.harness import DTYPES, evaluate, once_per_device, supported

pytestmark = pytest.mark.usefixtures("real_device")

TYPES = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "short4", "uint2"]


def binary(x, info):
    return format(x % 2**info.bits, f"0{info.bits}b")


def saturated(x, info):
    return min(max(x, info.min), info.max)


def rotated(x, count, info):
    digits = binary(x, info)
    return int(digits[count % info.bits :] + digits[: count % info.bits], 2)


def field(x, info):
    value = (x >> 2) % 32
    return value - 32 if info.min < 0 and value >= 16 else value


# Results are compared modulo the type's range.
FUNCTIONS = {
    "abs(x)": lambda x, y, z, info: abs(x),
    "absdiff(x, y)": lambda x, y, z, info: abs(x - y),
    "addsat(x, y)": lambda x, y, z, info: saturated(x + y, info),
    "subsat(x, y)": lambda x, y, z, info: saturated(x - y, info),
    "hadd(x, y)": lambda x, y, z, info: (x + y) >> 1,
    "rhadd(x, y)": lambda x, y, z, info: (x + y + 1) >> 1,
    "mulhi(x, y)": lambda x, y, z, info: (x * y) >> info.bits,
    "madhi(x, y, z)": lambda x, y, z, info: ((x * y) >> info.bits) + z,
    "madsat(x, y, z)": lambda x, y, z, info: saturated(x * y + z, info),
    "mul24(top(x), top(y))": lambda x, y, z, info: top(x, info) * top(y, info),
    "mad24(top(x), top(y), z)": lambda x, y, z, info: top(x, info) * top(y, info) + z,
    "max(x, y)": lambda x, y, z, info: max(x, y),
    "min(x, y)": lambda x, y, z, info: min(x, y),
    "max3(x, y, z)": lambda x, y, z, info: max(x, y, z),
    "min3(x, y, z)": lambda x, y, z, info: min(x, y, z),
    "median3(x, y, z)": lambda x, y, z, info: sorted([x, y, z])[1],
    "clamp(x, T(3), T(100))": lambda x, y, z, info: min(max(x, 3), 100),
    "clz(x)": lambda x, y, z, info: info.bits - len(binary(x, info).lstrip("0")),
    "ctz(x)": lambda x, y, z, info: info.bits - len(binary(x, info).rstrip("0")),
    "popcount(x)": lambda x, y, z, info: binary(x, info).count("1"),
    "reverse_bits(x)": lambda x, y, z, info: int(binary(x, info)[::-1], 2),
    "rotate(x, y)": lambda x, y, z, info: rotated(x, y, info),
    "extract_bits(x, 2, 5)": lambda x, y, z, info: field(x, info),
    "extract_bits(x, 3, 0)": lambda x, y, z, info: 0,
    "extract_bits(x, 0, kBits)": lambda x, y, z, info: x,
    "insert_bits(x, y, 2, 5)": lambda x, y, z, info: x - (x >> 2) % 32 * 4 + y % 32 * 4,
    "insert_bits(x, y, 0, kBits)": lambda x, y, z, info: y,
    "select(x, y, z < x)": lambda x, y, z, info: y if z < x else x,
}


def top(x, info):
    """At most 12 of its bits, and its sign."""
    return x >> max(info.bits - 12, 0)


def takes(expression, msl_type):
    """Metal has the 24-bit products for 32-bit integers only."""
    return "int" in msl_type or not (on_metal() and expression.startswith(("mul24", "mad24")))


@once_per_device
def results(msl_type):
    dtype = DTYPES[msl_type.rstrip("24")]
    info = np.iinfo(dtype)
    rng = np.random.default_rng(3)
    edges = np.array([0, 1, 2, 7, info.max - 1, info.max, info.min, -1 if info.min else 64], dtype)
    inputs = {}
    for name, first in zip(
        "xyz", [edges.repeat(8), np.tile(edges, 8), rng.choice(edges, 64)], strict=True
    ):
        numbers = rng.integers(info.min, info.max, 192, dtype)
        numbers >>= rng.integers(0, info.bits, 192, dtype)
        values = np.concatenate([first, numbers])
        inputs[name] = values.reshape(-1, int(msl_type[-1])) if msl_type[-1].isdigit() else values
    declarations = f"""
        using T = {msl_type};
        constant uint kBits = {info.bits};
        T top(T x) {{ return x >> T({max(info.bits - 12, 0)}); }}
    """
    expressions = [each for each in FUNCTIONS if takes(each, msl_type)]
    return info, inputs, evaluate(expressions, msl_type, declarations=declarations, **inputs)


@pytest.mark.parametrize("expression", FUNCTIONS)
def test_integer_function(expression):
    for msl_type in supported(each for each in TYPES if takes(expression, each)):
        info, inputs, actual = results(msl_type)
        rows = zip(*(values.ravel().tolist() for values in inputs.values()), strict=True)
        expected = [FUNCTIONS[expression](*row, info) % 2**info.bits for row in rows]
        assert [x % 2**info.bits for x in actual[expression].ravel().tolist()] == expected, msl_type

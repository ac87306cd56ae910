"""Runs many MSL expressions in one kernel, since compiling is what these tests spend time on."""

import functools
import re

import ml_dtypes
import numpy as np
import pytest

import numetal as nm
from machine import has, needs, on_metal

HEADER = "#include <metal_stdlib>\nusing namespace metal;\n"
DTYPES = {
    "bool": np.bool_,
    "char": np.int8,
    "uchar": np.uint8,
    "short": np.int16,
    "ushort": np.uint16,
    "int": np.int32,
    "uint": np.uint32,
    "long": np.int64,
    "ulong": np.uint64,
    "half": np.float16,
    "bfloat": ml_dtypes.bfloat16,
    "float": np.float32,
}
_NAMES = {np.dtype(dtype): name for name, dtype in DTYPES.items()}
# What a device must have to compile MSL that holds these words.
_NEEDS = {
    r"bfloat|\dbf\b|BFLT": "bfloat",
    r"\bu?long\d?\b": "64-bit integers",
    r"\bnextafter\b": "MSL 3.1",
    r"snorm10a2": "MSL 4",
    r"\b(simd|quad)_(?!u?int|half|float)": "SIMD reductions",
    r"shuffle_and_fill": "SIMD shift and fill",
    r"atomic_float": "float atomics",
}


def _features_in(text):
    return [feature for words, feature in _NEEDS.items() if re.search(words, text)]


def supported(texts):
    """Those that the current device can compile."""
    return [text for text in texts if all(map(has, _features_in(text)))]


def skip_unless_supported(text):
    needs(*_features_in(text))


def off_metal(entries):
    """A list or dict of what Metal leaves undefined or may refuse. On Metal it is empty."""
    return type(entries)() if on_metal() else entries


def library_of(source, element):
    """With `T` for `element`. As a macro, it would rename the templates' `T` in Apple's headers."""
    skip_unless_supported(element)
    return nm.Library(f"{HEADER}using T = {element};{source}")


def type_of(array):
    """The MSL type of one row: a scalar, or a vector of 2 or 4."""
    return _NAMES[array.dtype] + "".join(str(length) for length in array.shape[1:])


def evaluate(expressions, result, *, declarations="", group_size=None, fast_math=False, **inputs):
    """Each supported expression's value, as the MSL type `result`, for each row of the inputs."""
    skip_unless_supported(f"{result} {declarations}")
    expressions = supported(expressions)
    count = len(next(iter(inputs.values())))
    lanes = (int(result[-1]),) if result[-1].isdigit() else ()
    values = np.zeros((len(expressions), count, *lanes), DTYPES[result.rstrip("24")])
    parameters = "".join(f"const device {type_of(a)}* {name}_, " for name, a in inputs.items())
    loads = "".join(f"const {type_of(a)} {name} = {name}_[i];\n" for name, a in inputs.items())
    stores = "".join(
        f"results[{row * count} + i] = {result}({expression});\n"
        for row, expression in enumerate(expressions)
    )
    if re.search(r"\b(lane|width)\b", stores):
        places = ", uint lane [[thread_index_in_simdgroup]], uint width [[threads_per_simdgroup]]"
    else:
        places = ""
    library = nm.Library(
        f"""{HEADER}{declarations}
        kernel void evaluate({parameters}device {result}* results,
                             uint i [[thread_position_in_grid]]{places}) {{
            {loads}{stores}
        }}""",
        fast_math=fast_math,
    )
    library.evaluate(*inputs.values(), values, threads=count, group_size=group_size)
    return dict(zip(expressions, values, strict=True))


def once_per_device(function):
    """Lets the tests of a table's rows share one launch."""
    cached = functools.cache(lambda _device, *arguments: function(*arguments))
    return lambda *arguments: cached(nm.device().id, *arguments)


def failed_checks(checks, declarations="", statements=""):
    """The MSL conditions that are false after `statements`. `one` is a 1 known only at run time."""
    skip_unless_supported(declarations + statements)
    checks = supported(checks)
    if not checks:
        pytest.skip("the device supports none of the checks")
    stores = "".join(f"passed[{row}] = all({check});\n" for row, check in enumerate(checks))
    library = nm.Library(
        f"""{HEADER}{declarations}
        kernel void check(device bool* passed, constant int& one, device float4* memory) {{
            {statements}
            {stores}
        }}"""
    )
    passed = np.zeros(len(checks), bool)
    library.check(passed, 1, np.zeros((16, 4), np.float32), threads=1)
    return [check for check, ok in zip(checks, passed, strict=True) if not ok]


def ulp_errors(actual, exact):
    """The error in units of the last place of `actual`'s type. NaN and overflow must match."""
    info = ml_dtypes.finfo(actual.dtype)
    with np.errstate(all="ignore"):
        rounded = exact.astype(actual.dtype).astype(np.float64)
        actual = actual.astype(np.float64)
        exponent = np.frexp(np.clip(abs(exact), float(info.tiny), float(info.max)))[1]
        errors = abs(actual - exact) / np.ldexp(float(info.eps), exponent - 1)
    same = (actual == rounded) | (np.isnan(actual) & np.isnan(exact))
    return np.where(same, 0, np.nan_to_num(errors, nan=np.inf))

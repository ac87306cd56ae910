"""Every formula at zeros, infinities and NaN, where Metal's specification says little."""

import cmath
import contextlib
import itertools
from typing import Any

import numpy as np

import numetal as nm
from numetal._expressions.formulas import FORMULAS

_SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan]
# Second operands for them. pow's answer depends on whether these are whole, odd or below 1.
_ORDINARY = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 3.0, -3.0]
# Which of two equal zeros these return differs between NumPy's own builds.
_EITHER_ZERO = {"maximum", "minimum", "fmax", "fmin", "nextafter"}
# For complex infinities and NaN, NumPy's answers to these vary by platform, or depart from C's.
_FINITE_COMPLEX_ONLY = {"power", "expm1"}
_SHOWN_PER_FUNCTION = 4  # Enough differences to show a pattern, on one line of the report.


def functions_of(dtype: np.dtype) -> tuple[str, ...]:
    """The formulas that NumPy has a loop of this dtype for."""
    ufuncs = {name: getattr(np, name) for name in FORMULAS}
    return tuple(
        name
        for name, ufunc in ufuncs.items()
        if any(loop.startswith(dtype.char * ufunc.nin + "->") for loop in ufunc.types)
    )


def _call(xp: Any, name: str, x: Any, y: Any) -> Any:
    return getattr(xp, name)(*(x, y)[: getattr(np, name).nin]).astype(x.dtype)


def _expected(name: str, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    expected = _call(np, name, x, y)
    # NumPy's complex functions are the system's, and some of macOS's depart from C's at infinities
    # and NaN. Python has tables of its own for those, but raises where C would set a flag.
    function = getattr(cmath, name.replace("arc", "a"), None)
    if function and x.dtype.kind == "c":
        for i in np.flatnonzero(~np.isfinite(x)):
            with contextlib.suppress(ValueError):
                expected[i] = function(complex(x[i]))
    return expected


@nm.fuse
def _table(names: tuple[str, ...], row: Any, x: Any, y: Any) -> Any:
    """A row for each function. They share kernels, since compiling takes the time."""
    row, x, y = nm.broadcast_arrays(row, x, y)  # Or each row's values would be stored first.
    table = x
    for number, name in enumerate(names):
        table = nm.where(row == number, _call(nm, name, x, y), table)
    return table


def _agree(actual: np.ndarray, expected: np.ndarray, signed_zeros: bool) -> np.ndarray:
    tolerance = 2e-3 if actual.dtype == np.float16 else 1e-5
    if actual.dtype.kind == "c":
        # Also compare each part alone: if one is infinite, isclose wants the other exact. C leaves
        # open the signs of many zero parts, and often the other part when one is NaN.
        close = np.isclose(actual, expected, tolerance, tolerance) | (
            np.isclose(actual.real, expected.real, tolerance, tolerance)
            & np.isclose(actual.imag, expected.imag, tolerance, tolerance)
        )
        return close | (np.isnan(actual) & np.isnan(expected))
    same_zero = (actual == 0) & ((np.signbit(actual) == np.signbit(expected)) | (not signed_zeros))
    close = np.isclose(actual, expected, tolerance, tolerance, equal_nan=True)
    return np.where(expected == 0, same_zero, close)


def _compare(values: np.ndarray) -> None:
    names = functions_of(values.dtype)
    x, y = (grid.ravel() for grid in np.meshgrid(values, values, indexing="ij"))
    rows = np.arange(len(names), dtype=np.int32)[:, None]
    faults = []
    for name, actual in zip(names, np.array(_table(names, rows, x, y)), strict=True):
        with np.errstate(all="ignore"):
            expected = _expected(name, x, y)
            wrong = ~_agree(actual, expected, signed_zeros=name not in _EITHER_ZERO)
        if name in _FINITE_COMPLEX_ONLY and values.dtype.kind == "c":
            wrong &= np.isfinite(x) & np.isfinite(y)
        operands = (x, y)[: getattr(np, name).nin]
        calls = {", ".join(str(each[i]) for each in operands): i for i in np.flatnonzero(wrong)}
        faults += [
            f"{name}({inputs}) gave {actual[i]}, not {expected[i]}"
            for inputs, i in itertools.islice(calls.items(), _SHOWN_PER_FUNCTION)
        ]
    if faults:
        raise AssertionError("\n".join([f"in {values.dtype}:", *faults]))


def float32_formulas() -> None:
    _compare(np.array(_SPECIAL + _ORDINARY, np.float32))


def float16_formulas() -> None:
    _compare(np.array(_SPECIAL + _ORDINARY, np.float16))


def complex64_formulas() -> None:
    parts = [*_SPECIAL, 0.5, -2.0]
    _compare(np.array([complex(re, im) for re in parts for im in parts], np.complex64))


CHECKS = [float32_formulas, float16_formulas, complex64_formulas]

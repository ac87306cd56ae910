"""Rounding to decimal places."""

import math
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT32
from numetal._arrays.strides import as_integer
from numetal._core import planned
from numetal._expressions.nodes import Expression, cast, complex_of
from numetal._expressions.operands import lazy
from numetal._expressions.outputs import device_of_out, finish
from numetal._expressions.promotion import apply
from numetal._functions.digits import keeps_digits
from numetal._functions.elementwise import ufuncs
from numetal._registry import public


@public(aliases=("around",))
@planned
@keeps_digits("a")
def round(a: Any, decimals: int = 0, out: Any = None) -> Array:
    """Each element rounded to `decimals` decimal places, with ties going to the even digit.

    A negative `decimals` rounds to tens, hundreds and so on. Integers and floats keep their dtype.

    >>> nm.round(nm.asarray([0.5, 1.5, 2.6])).tolist()
    [0.0, 2.0, 3.0]
    """
    value, decimals = lazy(a, device_of_out(out)), as_integer(decimals)
    if value.dtype.kind in "iu":
        # Any 64-bit integer rounds to 0 at 10**20, so a larger unit changes nothing.
        result = value if decimals >= 0 else _round_integer(value, 10 ** min(-decimals, 20))
    elif decimals == 0:
        result = apply("rint", value)
    elif value.dtype.kind == "c":
        parts = [_round_real(part, decimals) for part in (value.real, value.imag)]
        result = complex_of(parts[0], parts[1], value.dtype)
    else:
        result = _round_real(value, decimals)
    return finish(result, (a,), out)


@public
def fix(x: Any, out: Any = None) -> Array:
    """Each element rounded toward zero, as by `trunc`."""
    return ufuncs.trunc(x, out)


def _round_real(value: Expression, decimals: int) -> Expression:
    # Multiplied out as NumPy's is: past 1e22 that rounds differently, and past 1e308 overflows.
    scale = math.prod([10.0] * min(abs(decimals), 309))
    if decimals > 0:
        return apply("rint", value * scale) / scale
    return apply("rint", value / scale) * scale


def _round_integer(value: Expression, unit: int) -> Expression:
    if unit > np.iinfo(value.dtype).max:
        units = apply("rint", cast(value, FLOAT32) / float(unit))
        return cast(units * float(unit), value.dtype)
    below, rest = divmod(value, unit)
    rounds_up = (rest > unit // 2) | ((rest == unit // 2) & ((below & 1) == 1))
    return (below + rounds_up) * unit

"""sinc and the Bessel function i0, as expressions."""

import functools
import math
from typing import Any, NamedTuple

from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT32, FLOAT64, inexact, info_of
from numetal._core import planned
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Expression, cast, select
from numetal._expressions.operands import lazy, typed
from numetal._expressions.outputs import finish, is_inner
from numetal._expressions.precision import computes_float64
from numetal._expressions.promotion import apply
from numetal._functions.digits import keeps_digits
from numetal._registry import public


class _BesselSeries(NamedTuple):
    """i0 is its power series up to `switch`, and its asymptotic one beyond.

    The terms of the second shrink only as far as exp(-2x), which decides where it can take over.
    Each count of terms leaves out less than half a unit in the last place there.
    """

    switch: float
    power_terms: int
    asymptotic_terms: int


_BESSEL_SERIES = {FLOAT32: _BesselSeries(9.0, 16, 10), FLOAT64: _BesselSeries(20.0, 35, 24)}


def _as_floats(x: Expression) -> Expression:
    """Integers in double precision, as NumPy takes them, where the device has that."""
    if x.dtype.kind in "fc":
        return x
    return cast(x, FLOAT64 if computes_float64(x.device) else FLOAT32)


@public
@planned
@keeps_digits("x")
def sinc(x: Any) -> Array:
    """sin(pi * x) / (pi * x) for each element, and 1 at zero."""
    value = lazy(x)
    angle = _as_floats(value) * math.pi
    ratio = select(angle == 0, typed(1, angle.dtype), apply("sin", angle) / angle)
    return finish(cast(ratio, inexact(value.dtype)), (x,))


def _polynomial(x: Expression, coefficients: list[float]) -> Expression:
    """They begin with the constant one."""
    *lower, highest = coefficients
    return functools.reduce(lambda total, c: total * x + c, lower[::-1], typed(highest, x.dtype))


@public
@planned
@keeps_digits("x")
def i0(x: Any) -> Array:
    """The modified Bessel function of the first kind and order 0, of each real element."""
    value = lazy(x)
    if value.dtype.kind == "c":
        raise TypeError("i0 takes real numbers, not complex ones; scipy.special.iv takes those")
    size = abs(_as_floats(value))
    size = cast(size, info_of(size.dtype).register)
    series = _BESSEL_SERIES[size.dtype]
    near = _polynomial(
        size * size, [1 / (2**k * math.factorial(k)) ** 2 for k in range(series.power_terms)]
    )
    far_terms = [
        math.prod(range(1, 2 * k, 2)) ** 2 / (8**k * math.factorial(k)) / math.sqrt(math.tau)
        for k in range(series.asymptotic_terms)
    ]
    far = _polynomial(1 / size, far_terms) * apply("exp", size) / apply("sqrt", size)
    result = cast(select(size <= series.switch, near, far), inexact(value.dtype))
    # Not `finish`: NumPy's gives a 0-d array where a ufunc would give a scalar.
    return result if is_inner((x,)) else evaluate(result)  # type: ignore[return-value]

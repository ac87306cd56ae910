"""Finding and replacing infinities and NaN."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._core import planned
from numetal._expressions.nodes import Expression, complex_of, select
from numetal._expressions.operands import lazy, typed
from numetal._expressions.outputs import finish
from numetal._expressions.promotion import apply
from numetal._functions.digits import keeps_digits
from numetal._registry import public
from numetal._runtime.host_data import refuse_masked


@public
@planned
@keeps_digits("x")
def isposinf(x: Any, out: Any = None) -> Array:
    """Whether each element of a real array is positive infinity."""
    value = lazy(x)
    return finish(apply("isinf", value) & ~apply("signbit", value), (x,), out)


@public
@planned
@keeps_digits("x")
def isneginf(x: Any, out: Any = None) -> Array:
    """Whether each element of a real array is negative infinity."""
    value = lazy(x)
    return finish(apply("isinf", value) & apply("signbit", value), (x,), out)


@public
@planned
def nan_to_num(
    x: Any,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Array:
    """A copy of `x` with finite numbers in place of NaN and the infinities.

    NaN becomes `nan`. The infinities become `posinf` and `neginf`, by default the dtype's finite
    extremes. Each part of a complex number is treated apart. `copy=False` changes an Array in
    place.

    >>> nm.nan_to_num(nm.asarray([nm.nan, nm.inf, 2.0]), posinf=99).tolist()
    [0.0, 99.0, 2.0]
    """
    refuse_masked(nan, posinf, neginf)
    result = value = lazy(x)

    def replaced(part: Expression) -> Expression:
        largest = float(np.finfo(part.dtype).max)
        for test, substitute in (
            (apply("isnan", part), nan),
            (part == np.inf, largest if posinf is None else posinf),
            (part == -np.inf, -largest if neginf is None else neginf),
        ):
            part = select(test, typed(substitute, part.dtype), part)
        return part

    if value.dtype.kind == "c":
        result = complex_of(replaced(value.real), replaced(value.imag), value.dtype)
    elif value.dtype.kind == "f":
        result = replaced(value)
    return finish(result, (x,), x if not copy and isinstance(x, Array) else None)

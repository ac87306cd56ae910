"""Finding and replacing infinities and NaN."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._core import planned
from numetal._expressions.nodes import Expression, complex_of, select
from numetal._expressions.operands import lazy, typed
from numetal._expressions.outputs import finish
from numetal._expressions.promotion import apply
from numetal._registry import public
from numetal._runtime.host_data import refuse_masked


@public
@planned
def isposinf(x: Any, out: Any = None) -> Array:
    """Whether each element is positive infinity."""
    value = lazy(x)
    return finish(apply("isinf", value) & ~apply("signbit", value), (x,), out)


@public
@planned
def isneginf(x: Any, out: Any = None) -> Array:
    """Whether each element is negative infinity."""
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
    """x with NaN replaced by `nan`, and infinities by default by the largest finite numbers."""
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

"""Finding and replacing infinities and NaN."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import require_storable
from numetal._arrays.strides import broadcast_strides
from numetal._core import planned
from numetal._expressions.nodes import Expression, complex_of, select, shared_device
from numetal._expressions.operands import as_operands, lazy, typed
from numetal._expressions.outputs import device_of_out, finish
from numetal._expressions.promotion import apply
from numetal._functions.digits import keeps_digits
from numetal._registry import public
from numetal._runtime.host_data import refuse_masked


@public
@planned
@keeps_digits("x")
def isposinf(x: Any, out: Any = None) -> Array:
    """Whether each element of a real array is positive infinity."""
    value = lazy(x, device_of_out(out))
    return finish(apply("isinf", value) & ~apply("signbit", value), (x,), out)


@public
@planned
@keeps_digits("x")
def isneginf(x: Any, out: Any = None) -> Array:
    """Whether each element of a real array is negative infinity."""
    value = lazy(x, device_of_out(out))
    return finish(apply("isinf", value) & apply("signbit", value), (x,), out)


@public
@planned
def nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Array:
    """A copy of `x` with finite numbers in place of NaN and the infinities.

    NaN becomes `nan`. The infinities become `posinf` and `neginf`, by default the dtype's finite
    extremes. Each of the three is a real number, or an array that broadcasts to `x`. Each part of a
    complex number is treated apart. `copy=False` changes an Array or an ndarray in place.

    >>> nm.nan_to_num(nm.asarray([nm.nan, nm.inf, 2.0]), posinf=99).tolist()
    [0.0, 99.0, 2.0]
    """
    refuse_masked(nan, posinf, neginf)
    device = shared_device(x, nan, posinf, neginf)
    result = value = lazy(x, device)

    def substitute(given: Any, dtype: np.dtype) -> Expression:
        (operand,) = as_operands(given, device=value.device)
        require_storable(np.result_type(getattr(operand, "dtype", operand), dtype), dtype)
        numbers = typed(operand, dtype)
        broadcast_strides(numbers.shape, (0,) * numbers.ndim, value.shape)
        return numbers

    def replaced(part: Expression) -> Expression:
        largest, finite = float(np.finfo(part.dtype).max), part
        for test, given in (
            (apply("isnan", part), nan),
            (part == np.inf, largest if posinf is None else posinf),
            (part == -np.inf, -largest if neginf is None else neginf),
        ):
            finite = select(test, substitute(given, part.dtype), finite)
        return finite

    if value.dtype.kind == "c":
        result = complex_of(replaced(value.real), replaced(value.imag), value.dtype)
    elif value.dtype.kind == "f":
        result = replaced(value)
    elif not copy and isinstance(x, Array):
        return x
    answer = finish(result, (x,), x if not copy and isinstance(x, Array) else None)
    if not copy and isinstance(x, np.ndarray) and x.flags.writeable:
        if x.ndim:
            finish(lazy(answer), (), x)
        else:  # A 0-d double was rounded on its way in. One with an axis is not.
            nan_to_num(x[None], False, nan, posinf, neginf)
    return answer

"""The parts of complex numbers."""

from typing import Any

from numetal._arrays.array import Array
from numetal._arrays.dtypes import info_of
from numetal._core import planned
from numetal._expressions.nodes import Expression, complex_part
from numetal._expressions.operands import as_array, lazy
from numetal._expressions.outputs import finish
from numetal._expressions.promotion import apply
from numetal._functions.creation.arrays import zeros_like
from numetal._functions.digits import keeps_digits
from numetal._registry import public
from numetal._runtime import memory


def _part(x: Any, member: str) -> Any:
    """The "re" or "im" part of each complex number: a view, unless `x` is an expression."""
    if isinstance(x, Expression):
        return complex_part(x, member)
    dtype = info_of(x.dtype).real
    offset = memory.offset(x) + (dtype.itemsize if member == "im" and x.size else 0)
    return memory.view(x, x.shape, x.strides, offset, dtype)


@public
@planned
def real(x: Any, /) -> Array:
    """The real parts of a complex array, as a view; or a real array itself.

    >>> nm.real(nm.asarray([1 + 2j, 3 - 4j])).tolist()
    [1.0, 3.0]
    """
    x = x if isinstance(x, Expression) else as_array(x)
    return _part(x, "re") if x.dtype.kind == "c" else x


@public
@planned
def imag(x: Any, /) -> Array:
    """The imaginary parts of a complex array, as a view; or new zeros for a real one."""
    x = x if isinstance(x, Expression) else as_array(x)
    if x.dtype.kind == "c":
        return _part(x, "im")
    return memory.scalar_like(x, zeros_like(x))


@public
@planned
@keeps_digits("z")
def angle(z: Any, deg: bool = False) -> Array:
    """The angle of each complex number from the positive real axis, between -pi and pi.

    `deg=True` gives degrees. The result has the dtype of the parts.
    """
    value = lazy(z)
    result = apply("arctan2", value.imag if value.dtype.kind == "c" else 0, value.real)
    return finish(apply("rad2deg", result) if deg else result, (z,))

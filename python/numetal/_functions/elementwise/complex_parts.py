"""The parts of complex numbers."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, info_of
from numetal._core import planned
from numetal._expressions.nodes import Expression, complex_part
from numetal._expressions.operands import as_array, lazy
from numetal._expressions.outputs import deliver, finish
from numetal._expressions.promotion import apply
from numetal._functions.creation.arrays import asarray, zeros_like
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
def real(val: Any) -> Array:
    """The real parts of a complex array, as a view; or a real array itself.

    >>> nm.real(nm.asarray([1 + 2j, 3 - 4j])).tolist()
    [1.0, 3.0]
    """
    x: Any = val if isinstance(val, Expression) else as_array(val)
    return _part(x, "re") if x.dtype.kind == "c" else x


@public
@planned
def imag(val: Any) -> Array:
    """The imaginary parts of a complex array, as a view; or new zeros for a real one."""
    x: Any = val if isinstance(val, Expression) else as_array(val)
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


@public
@keeps_digits("x")
def iscomplex(x: Any) -> Array:
    """Whether each element has an imaginary part that is not zero."""
    return deliver(imag(x).astype(BOOL), None)


@public
def isreal(x: Any) -> Array:
    """Whether each element's imaginary part is zero."""
    return ~iscomplex(x)


@public
@keeps_digits("a")
def real_if_close(a: Any, tol: float = 100) -> Array:
    """The real parts if every imaginary part is smaller than `tol`, or else the array itself.

    A `tol` above 1 counts in the dtype's `eps`. The values decide the dtype, so for a complex array
    the call waits for the device.
    """
    x = asarray(a)
    if x.dtype.kind != "c":
        return x
    limit = tol * float(np.finfo(x.dtype).eps) if tol > 1 else tol
    return x.real if (abs(x.imag) < limit).all() else x

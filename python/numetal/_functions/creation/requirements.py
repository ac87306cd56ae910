"""Conversions that insist on a layout or on finite values."""

from typing import Any

from numetal._arrays.array import Array
from numetal._functions.creation.arrays import array, asarray
from numetal._functions.elementwise import ufuncs
from numetal._registry import public

# NumPy's spellings of each requirement. Every Array meets "E", since there are no subclasses.
_REQUIREMENTS = {
    **dict.fromkeys(["C", "C_CONTIGUOUS", "CONTIGUOUS"], "C"),
    **dict.fromkeys(["F", "F_CONTIGUOUS", "FORTRAN"], "F"),
    **dict.fromkeys(["A", "ALIGNED"], "A"),
    **dict.fromkeys(["W", "WRITEABLE"], "W"),
    **dict.fromkeys(["O", "OWNDATA"], "O"),
    **dict.fromkeys(["E", "ENSUREARRAY"], "E"),
}


@public
def asarray_chkfinite(a: Any, dtype: Any = None, order: str | None = None) -> Array:
    """As `asarray`, but a NaN or an infinity raises ValueError.

    Checking floats waits for the device. It sees them as converted, so under the float32 default a
    Python float beyond float32's range is refused too.
    """
    result = asarray(a, dtype, order)
    if result.dtype.kind in "fc" and not ufuncs.isfinite(result).all():
        raise ValueError("array must not contain infs or NaNs")
    return result


@public
def require(a: Any, dtype: Any = None, requirements: Any = None, *, like: Any = None) -> Array:
    """`a` as an Array of `dtype` with the named flags, copied only if it lacks one.

    `requirements` holds any of "C" or "F" for an order, "A" for aligned, "W" for writable, and "O"
    for owning its memory. NumPy's longer names for them serve too.
    """
    flags = {_REQUIREMENTS[name.upper()] for name in requirements or ()} - {"E"}
    if flags >= {"C", "F"}:
        raise ValueError("cannot require both 'C' and 'F' order")
    order = "F" if "F" in flags else "C" if "C" in flags else None
    result = asarray(a, dtype, order, like=like)
    return result if all(result.flags[flag] for flag in flags) else array(result, order=order)


@public
def isfortran(a: Any) -> bool:
    """Whether an Array or an ndarray is contiguous in Fortran order, and not in C order too."""
    return a.flags.fnc

"""The dtypes, what is known about them, and conversion between them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT32, as_dtype, keeps_double, promoted_dtype
from numetal._arrays.orders import as_order
from numetal._expressions.copies import converted, copy_of
from numetal._expressions.nodes import Expression, cast
from numetal._expressions.operands import as_arrays, lazy
from numetal._expressions.outputs import laid_out
from numetal._registry import public, public_values
from numetal._runtime import memory
from numetal._runtime.plans import planned_elementwise

public_values(bool=np.bool, bool_=np.bool, intp=np.int64)
public_values(int8=np.int8, int16=np.int16, int32=np.int32, int64=np.int64)
public_values(uint8=np.uint8, uint16=np.uint16, uint32=np.uint32, uint64=np.uint64)
public_values(float16=np.float16, float32=np.float32, float64=np.float64)
public_values(complex64=np.complex64, complex128=np.complex128)
public_values(half=np.half, single=np.single, double=np.double)
public_values(csingle=np.csingle, cdouble=np.cdouble)
public_values(byte=np.byte, short=np.short, intc=np.intc, int_=np.int_, long=np.long)
public_values(ubyte=np.ubyte, ushort=np.ushort, uintc=np.uintc, uint=np.uint, ulong=np.ulong)
public_values(longlong=np.longlong, ulonglong=np.ulonglong, uintp=np.uintp, void=np.void)
public_values(generic=np.generic, flexible=np.flexible, number=np.number, integer=np.integer)
public_values(signedinteger=np.signedinteger, unsignedinteger=np.unsignedinteger)
public_values(inexact=np.inexact, floating=np.floating, complexfloating=np.complexfloating)
public_values(ScalarType=np.ScalarType, typecodes=np.typecodes, sctypeDict=np.sctypeDict)
public_values(dtype=np.dtype, isdtype=np.isdtype, issubdtype=np.issubdtype)

_OTHER_LIMITS = {
    *("epsneg", "smallest_subnormal", "precision"),
    *("iexp", "nexp", "nmant", "machep", "negep", "maxexp", "minexp"),
}


@public(module="numetal.types")
@dataclass(frozen=True)
class FloatInfo:
    """The limits of a floating-point dtype, as `finfo` returns them.

    `eps` is the gap between 1 and the next number. `min` and `max` are the finite extremes.
    `smallest_normal`, or `tiny`, is the least positive number that is not subnormal. `resolution`
    is the power of ten to which the dtype is precise. It has the other attributes of
    `numpy.finfo` too, such as `nmant` and `smallest_subnormal`.
    """

    bits: int
    eps: float
    max: float
    min: float
    resolution: float
    smallest_normal: float
    tiny: float
    dtype: np.dtype

    def __getattr__(self, name: str) -> float:
        if name not in _OTHER_LIMITS:
            raise AttributeError(f"'FloatInfo' object has no attribute {name!r}")
        limit = getattr(np.finfo(self.dtype), name)
        return float(limit) if isinstance(limit, np.floating) else limit


def _dtype_of(value: Any) -> np.dtype:
    if isinstance(value, np.ndarray) and not value.dtype.isnative:
        return as_dtype(value.dtype.newbyteorder("="))  # As `asarray` would convert it.
    return as_dtype(value.dtype if isinstance(value, Array | np.ndarray) else value)


def _dtype_of_number_or_array(value: Any) -> np.dtype:
    is_python = isinstance(value, int | float | complex) and not isinstance(value, np.generic)
    return result_type(value) if is_python else _dtype_of(value)


@public
def finfo(type: Any, /) -> FloatInfo:
    """The limits of a floating-point dtype, or of an array's, as Python floats.

    A complex dtype gives those of its parts.

    >>> nm.finfo(nm.float16).max
    65504.0
    """
    info = np.finfo(_dtype_of_number_or_array(type))
    names = ("eps", "max", "min", "resolution", "smallest_normal", "tiny")
    limits = {name: float(getattr(info, name)) for name in names}
    return FloatInfo(bits=info.bits, dtype=info.dtype, **limits)


@public
def iinfo(type: Any, /) -> np.iinfo:
    """The limits of an integer dtype, or of an array's: `min`, `max` and `bits`."""
    return np.iinfo(_dtype_of_number_or_array(type))


@public
def result_type(*arrays_and_dtypes: Any) -> np.dtype:
    """The dtype that arrays, dtypes and Python numbers promote to.

    The rules are NumPy's. But under the float32 default, the answer has double precision only if
    one of the arrays or dtypes has.

    >>> print(nm.result_type(nm.int8, nm.uint8), nm.result_type(nm.int64, 0.5))
    int16 float32
    """

    def described(value: Any) -> Any:
        number = value[()] if isinstance(value, np.ndarray) and not value.ndim else value
        if isinstance(number, np.float64 | np.complex128) and not keeps_double():
            return number.item()
        return value if isinstance(value, int | float | complex | np.generic) else _dtype_of(value)

    return promoted_dtype(*map(described, arrays_and_dtypes))


@public
def promote_types(type1: Any, type2: Any, /) -> np.dtype:
    """The dtype that two dtypes promote to, as for `result_type`."""
    return result_type(as_dtype(type1), as_dtype(type2))


@public
def can_cast(from_: Any, to: Any, /, casting: Any = "safe") -> bool:
    """Whether one dtype, or an array's, converts to another under a casting rule.

    `casting` is "no", "equiv", "safe", "same_kind" or "unsafe", with NumPy's meanings. So int64 to
    float32 is not safe, although the float32 default promotes that way.

    >>> nm.can_cast(nm.int64, nm.float32), nm.can_cast(nm.int64, nm.float32, "same_kind")
    (False, True)
    """
    return np.can_cast(_dtype_of(from_), as_dtype(to), casting)


@public
def iscomplexobj(x: Any) -> bool:
    """Whether `x` has a complex dtype, whatever its values."""
    return x.dtype.kind == "c" if isinstance(x, Array) else np.iscomplexobj(x)


@public
def isrealobj(x: Any) -> bool:
    """Whether `x` has a dtype that is not complex, whatever its values."""
    return not iscomplexobj(x)


@public
@planned_elementwise
def astype(
    x: Any,
    /,
    dtype: Any,
    order: str | None = "K",
    casting: Any = "unsafe",
    subok: bool = True,
    copy: bool = True,
    *,
    device: Any = None,
) -> Array:
    """A copy of the array, converted to `dtype`.

    With `copy=False`, it is the array itself if nothing needs to change. `device` also moves the
    result, which waits for it. Floats become integers by truncation; what NaN or a value out of
    range becomes depends on the device. `float` means the default float.

    A copy is in C order unless `order` is "F". `casting` is a rule of `can_cast`, or "same_value",
    which waits for the device and raises ValueError if any element would change.

    >>> nm.asarray([1.9, -1.9]).astype(nm.int64).tolist()
    [1, -1]
    """
    spec, dtype, fortran = dtype, as_dtype(dtype), as_order(order) == "F"
    if isinstance(x, Expression):
        return cast(x, dtype)  # type: ignore[return-value]
    source = x if isinstance(x, Array) else as_arrays(x, unrounded=dtype != FLOAT32)[0]
    if casting == "same_value":
        _require_same_values(source, dtype)
    # Whatever converts to NumPy's default float converts to ours.
    elif not any(np.can_cast(source.dtype, each, casting) for each in (dtype, spec)):
        raise TypeError(f"cannot cast {source.dtype} to {dtype} under the rule {casting!r}")
    result = converted(source, dtype)
    if device is not None:
        result = result.to_device(device)
    if result is x and not copy:
        if not _is_in_order(x, order or "K"):
            result = laid_out(x, x.device, fortran=fortran)
    elif fortran and result.ndim > 1:
        # Even for a column, which has both orders: its plan would then serve other shapes.
        result = laid_out(result, result.device, fortran=True)
    elif result is x:
        result = copy_of(x)
    return memory.scalar_like(source, result)


def _is_in_order(x: Array, order: str) -> bool:
    views = {"C": [x], "F": [x.T], "A": [x, x.T]}.get(order.upper())
    return views is None or any(map(memory.is_contiguous, views))


def _require_same_values(x: Array, dtype: np.dtype) -> None:
    before = lazy(x)
    after = cast(before, dtype)
    # Neither test is enough: the first misses a wrapped sign, and the second may round.
    same = (cast(after, x.dtype) == before) & (after == before)
    for integers, floats in ((before, after), (after, before)):
        if integers.dtype.kind in "iu" and floats.dtype.kind in "fc":
            # A GPU's conversion saturates, which would bring the greatest integer back unchanged.
            same = same & (floats.real < float(np.iinfo(integers.dtype).max + 1))
    if x.dtype.kind in "fc" and dtype.kind in "fc":
        same = same | ((before != before) & (after != after))
    if not same.all():
        raise ValueError(
            f"converting {x.dtype} to {dtype} would change a value, which casting='same_value' "
            "forbids; choose a wider dtype, or another rule"
        )


def reinterpret(x: Array, dtype: Any) -> Array:
    if not np.dtype(dtype).isnative:
        raise TypeError(
            f"an Array cannot be viewed as {np.dtype(dtype)}, which is big-endian; to read such "
            "bytes, convert them on the host with nm.asarray(a.to_numpy().view(dtype))"
        )
    dtype = as_dtype(dtype)
    if dtype.itemsize == x.itemsize:
        return memory.view(x, x.shape, x.strides, dtype=dtype)
    if not x.ndim:
        raise ValueError(f"a 0-d array of {x.dtype} can only be viewed as a dtype of its own size")
    if x.size and x.shape[-1] != 1 and x.strides[-1] != x.itemsize:
        raise ValueError("to view a dtype of another size, the last axis must be contiguous")
    extent, spare = divmod(x.shape[-1] * x.itemsize, dtype.itemsize)
    if spare:
        raise ValueError(
            f"the last axis holds {x.shape[-1] * x.itemsize} bytes, "
            f"which is no multiple of the {dtype.itemsize} of {dtype}"
        )
    return memory.view(x, (*x.shape[:-1], extent), (*x.strides[:-1], dtype.itemsize), dtype=dtype)

"""The dtypes, what is known about them, and conversion between them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import as_dtype, narrowed
from numetal._core import planned
from numetal._expressions.copies import converted, copy_of
from numetal._expressions.nodes import Expression, as_result, cast
from numetal._expressions.operands import as_array
from numetal._registry import public, public_values
from numetal._runtime import memory

public_values(bool=np.bool, bool_=np.bool, intp=np.int64)
public_values(int8=np.int8, int16=np.int16, int32=np.int32, int64=np.int64)
public_values(uint8=np.uint8, uint16=np.uint16, uint32=np.uint32, uint64=np.uint64)
public_values(float16=np.float16, float32=np.float32, complex64=np.complex64)
public_values(number=np.number, integer=np.integer, floating=np.floating)
public_values(complexfloating=np.complexfloating)
public_values(dtype=np.dtype, isdtype=np.isdtype, issubdtype=np.issubdtype)


@public(module="numetal.types")
@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    resolution: float
    smallest_normal: float
    tiny: float
    dtype: np.dtype


def _dtype_of(value: Any) -> np.dtype:
    if isinstance(value, np.ndarray) and not value.dtype.isnative:
        return as_dtype(value.dtype.newbyteorder("="))  # As `asarray` would convert it.
    return as_dtype(value.dtype if isinstance(value, Array | Expression | np.ndarray) else value)


@public
def finfo(type: Any, /) -> FloatInfo:
    """The limits of a floating-point dtype, as Python floats."""
    info = np.finfo(_dtype_of(type))
    names = ("eps", "max", "min", "resolution", "smallest_normal", "tiny")
    limits = {name: float(getattr(info, name)) for name in names}
    return FloatInfo(bits=info.bits, dtype=info.dtype, **limits)


@public
def iinfo(type: Any, /) -> np.iinfo:
    """The limits of an integer dtype."""
    return np.iinfo(_dtype_of(type))


@public
def result_type(*arrays_and_dtypes: Any) -> np.dtype:
    """The dtype that the operands promote to: NumPy's, with float32 for float64."""

    def described(value: Any) -> Any:
        if isinstance(value, np.float64 | np.complex128):
            return value.item()
        return value if isinstance(value, int | float | complex | np.generic) else _dtype_of(value)

    return narrowed(np.result_type(*map(described, arrays_and_dtypes)))


@public
def promote_types(type1: Any, type2: Any, /) -> np.dtype:
    """The dtype that two dtypes promote to."""
    return result_type(as_dtype(type1), as_dtype(type2))


@public
def can_cast(from_: Any, to: Any, /, casting: Any = "safe") -> bool:
    """Whether NumPy's casting rule allows the conversion."""
    return np.can_cast(_dtype_of(from_), as_dtype(to), casting)


@public
def iscomplexobj(x: Any) -> bool:
    """Whether the dtype is complex."""
    return x.dtype.kind == "c" if isinstance(x, Array | Expression) else np.iscomplexobj(x)


@public
def isrealobj(x: Any) -> bool:
    """Whether the dtype is not complex."""
    return not iscomplexobj(x)


@public
@planned
def astype(x: Any, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Array:
    """x converted to `dtype`. With `copy=False`, x itself if nothing needs to change."""
    dtype = as_dtype(dtype)
    if isinstance(x, Expression):
        return as_result(cast(x, dtype))
    source = as_array(x)
    result = converted(source, dtype)
    if device is not None:
        result = result.to_device(device)
    return memory.scalar_like(source, copy_of(result) if copy and result is x else result)


def reinterpret(x: Array, dtype: Any) -> Array:
    if not np.dtype(dtype).isnative:
        raise TypeError(
            f"an Array cannot be viewed as {np.dtype(dtype)}, which is big-endian; to read such "
            "bytes, convert them on the host with nm.asarray(np.array(a).view(dtype))"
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

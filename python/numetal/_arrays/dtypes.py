"""Which dtypes exist, their MSL names, and the rules that keep float64 out."""

from typing import Any

import numpy as np

BOOL = np.dtype(np.bool_)
INT32, INT64 = np.dtype(np.int32), np.dtype(np.int64)
UINT32, UINT64 = np.dtype(np.uint32), np.dtype(np.uint64)
FLOAT16, FLOAT32 = np.dtype(np.float16), np.dtype(np.float32)
COMPLEX64 = np.dtype(np.complex64)

# complex64 and bfloat16_bits are defined in types.metal.
_MSL_TYPES: dict[np.dtype, str] = {
    BOOL: "bool",
    np.dtype(np.int8): "char",
    np.dtype(np.int16): "short",
    INT32: "int",
    INT64: "long",
    np.dtype(np.uint8): "uchar",
    np.dtype(np.uint16): "ushort",
    UINT32: "uint",
    UINT64: "ulong",
    FLOAT16: "half",
    FLOAT32: "float",
    COMPLEX64: "complex64",
}
NUMERIC = tuple(_MSL_TYPES)

_NARROWED: dict[np.dtype, np.dtype] = {
    np.dtype(np.float64): FLOAT32,
    np.dtype(np.complex128): COMPLEX64,
}


def is_bfloat16(dtype: np.dtype) -> bool:
    # By name, so that only those who use ml_dtypes pay for importing it.
    return dtype.type.__name__ == "bfloat16"


def msl_type(dtype: np.dtype) -> str:
    """The MSL name of a dtype that `convert` takes."""
    name = _MSL_TYPES.get(dtype)
    if name is None and not is_bfloat16(dtype):
        require_numeric(dtype)
    return name or "bfloat16_bits"


def stored_type(dtype: np.dtype) -> str:
    """The MSL name of a dtype in memory. types.metal says why a bool's is not `bool`."""
    return "bool_byte" if dtype == BOOL else msl_type(dtype)


def require_numeric(*dtypes: np.dtype) -> None:
    for dtype in dtypes:
        if dtype not in _MSL_TYPES:
            remedy = "select a field, as in a['name']" if dtype.names else "use astype(nm.float32)"
            raise TypeError(f"dtype {dtype} is for storage and raw kernels; to compute, {remedy}")


def require_storable(result: np.dtype, destination: np.dtype) -> None:
    """NumPy's rule for `out=` and the in-place operators."""
    if not np.can_cast(result, destination, "same_kind"):
        raise TypeError(
            f"cannot store a result of dtype {result} in an array of {destination}; "
            "convert one of them with astype"
        )


def narrowed(dtype: np.dtype) -> np.dtype:
    """Our answer's dtype, where NumPy's would be `dtype`."""
    return _NARROWED.get(dtype, dtype)


def is_double(dtype: np.dtype) -> bool:
    return dtype.kind in "fc" and dtype.itemsize > (4 if dtype.kind == "f" else 8)


def as_dtype(spec: Any) -> np.dtype:
    """The dtype that a `dtype=` argument asks for, if an Array can have it."""
    if spec is float or spec is complex:
        return narrowed(np.dtype(spec))
    dtype = np.dtype(spec)
    if dtype in _MSL_TYPES or is_bfloat16(dtype):
        return dtype
    if is_double(dtype):
        remedy = "float32" if dtype.kind == "f" else "complex64"
        raise TypeError(
            f"Metal has no {dtype}, and numetal never narrows it silently; "
            f"pass dtype=nm.{remedy}, as in nm.asarray(x, dtype=nm.{remedy})"
        )
    if not dtype.isnative and (dtype.names or dtype.kind in "iufc") and not dtype.hasobject:
        native = dtype.newbyteorder("=")
        spelling = native if native.names else repr(str(native))
        raise TypeError(
            f"dtype {dtype} has a foreign byte order, which no device has; pass "
            f"dtype={spelling}, to which host data is converted"
        )
    if not dtype.names or dtype.hasobject or not dtype.itemsize:
        raise TypeError(
            f"an Array cannot hold dtype {dtype}; it holds bool, integers, float16, float32, "
            "complex64, bfloat16 and structured dtypes"
        )
    return dtype

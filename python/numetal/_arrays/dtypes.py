"""The table of the dtypes that numetal computes in, and the rules that choose among them."""

from typing import Any, NamedTuple

import numpy as np

from numetal import _core

BOOL = np.dtype(np.bool_)
INT32, INT64 = np.dtype(np.int32), np.dtype(np.int64)
UINT32, UINT64 = np.dtype(np.uint32), np.dtype(np.uint64)
FLOAT16, FLOAT32, FLOAT64 = np.dtype(np.float16), np.dtype(np.float32), np.dtype(np.float64)
COMPLEX64, COMPLEX128 = np.dtype(np.complex64), np.dtype(np.complex128)

_SINGLE = {FLOAT64: FLOAT32, COMPLEX128: COMPLEX64}


class DtypeInfo(NamedTuple):
    msl: str  # Its type in a kernel.
    register: np.dtype  # The dtype of at least 32 bits that holds each of its values.
    accumulator: np.dtype  # What it is summed in. Integers are unsigned there, so that they wrap.
    real: np.dtype  # The dtype of its real part.
    sort_key: str  # How sort/order.metal turns its bits into a key.
    header: str  # The file in metal/kernels that defines its functions in the `nm` namespace.
    capability: str | None = (
        None  # What a GPU needs to compute in it. See _expressions/dialects.py.
    )


INTEGER_MATH = "elementwise/integer_math.metal"
_REAL_MATH, _COMPLEX_MATH = "elementwise/real_math.metal", "elementwise/complex_math.metal"
_INT8, _INT16 = np.dtype(np.int8), np.dtype(np.int16)
_UINT8, _UINT16 = np.dtype(np.uint8), np.dtype(np.uint16)

# complex64 is defined in common/types.metal, and the doubles in common/float64.metal.
TABLE: dict[np.dtype, DtypeInfo] = {
    BOOL: DtypeInfo("bool", UINT32, UINT32, BOOL, "BOOLEAN", INTEGER_MATH),
    _INT8: DtypeInfo("char", INT32, UINT32, _INT8, "SIGNED", INTEGER_MATH),
    _INT16: DtypeInfo("short", INT32, UINT32, _INT16, "SIGNED", INTEGER_MATH),
    INT32: DtypeInfo("int", INT32, UINT32, INT32, "SIGNED", INTEGER_MATH),
    INT64: DtypeInfo("long", INT64, UINT64, INT64, "SIGNED", INTEGER_MATH, "int64"),
    _UINT8: DtypeInfo("uchar", UINT32, UINT32, _UINT8, "UNSIGNED", INTEGER_MATH),
    _UINT16: DtypeInfo("ushort", UINT32, UINT32, _UINT16, "UNSIGNED", INTEGER_MATH),
    UINT32: DtypeInfo("uint", UINT32, UINT32, UINT32, "UNSIGNED", INTEGER_MATH),
    UINT64: DtypeInfo("ulong", UINT64, UINT64, UINT64, "UNSIGNED", INTEGER_MATH, "int64"),
    FLOAT16: DtypeInfo("half", FLOAT32, FLOAT32, FLOAT16, "FLOATING", _REAL_MATH),
    FLOAT32: DtypeInfo("float", FLOAT32, FLOAT32, FLOAT32, "FLOATING", _REAL_MATH),
    FLOAT64: DtypeInfo("float64", FLOAT64, FLOAT64, FLOAT64, "FLOATING", _REAL_MATH, "float64"),
    COMPLEX64: DtypeInfo("complex64", COMPLEX64, COMPLEX64, FLOAT32, "COMPLEX", _COMPLEX_MATH),
    COMPLEX128: DtypeInfo(
        "complex128", COMPLEX128, COMPLEX128, FLOAT64, "COMPLEX", _COMPLEX_MATH, "float64"
    ),
}
NUMERIC = tuple(TABLE)


def info_of(dtype: np.dtype) -> DtypeInfo:
    """Its row of the table. bfloat16 and structured dtypes are only stored, and have none."""
    if (info := TABLE.get(dtype)) is None:
        remedy = "select a field, as in a['name']" if dtype.names else "use astype(nm.float32)"
        raise TypeError(f"dtype {dtype} is for storage and raw kernels; to compute, {remedy}")
    return info


def require_numeric(*dtypes: np.dtype) -> None:
    for dtype in dtypes:
        info_of(dtype)


def msl_type(dtype: np.dtype) -> str:
    """The MSL name of a dtype that `convert` takes, as it does bfloat16."""
    return "bfloat16_bits" if is_bfloat16(dtype) else info_of(dtype).msl


def stored_type(dtype: np.dtype) -> str:
    """The MSL name of a dtype in memory. common/types.metal says why a bool's is not `bool`."""
    return "bool_byte" if dtype == BOOL else msl_type(dtype)


def default_float() -> np.dtype:
    """What Python's floats become, and integers where NumPy would make them float64."""
    return FLOAT64 if _core.default_is_double() else FLOAT32


def inexact(dtype: np.dtype) -> np.dtype:
    """The dtype of a mean or a quotient of `dtype`."""
    return dtype if dtype.kind in "fc" else default_float()


def is_bfloat16(dtype: np.dtype) -> bool:
    # By name, so that only those who use ml_dtypes pay for importing it.
    return dtype.type.__name__ == "bfloat16"


def require_storable(result: np.dtype, destination: np.dtype) -> None:
    """NumPy's rule for `out=` and the in-place operators."""
    if not np.can_cast(result, destination, "same_kind"):
        raise TypeError(
            f"cannot store a result of dtype {result} in an array of {destination}; "
            "convert one of them with astype"
        )


def is_double(dtype: np.dtype) -> bool:
    return dtype.kind in "fc" and dtype.itemsize > (4 if dtype.kind == "f" else 8)


def single(dtype: np.dtype) -> np.dtype:
    """float32 for float64, complex64 for complex128, and any other dtype itself."""
    return _SINGLE.get(dtype, dtype)


def keeps_double(*sources: np.dtype) -> bool:
    """Whether an answer may have double precision, when its operands have these dtypes."""
    return _core.default_is_double() or any(map(is_double, sources))


def narrowed(dtype: np.dtype, *sources: np.dtype) -> np.dtype:
    """Our answer's dtype, where NumPy's would be `dtype` for operands of the dtypes `sources`."""
    return dtype if keeps_double(*sources) else single(dtype)


def means_default_float(spec: Any) -> bool:
    """Whether a `dtype=` argument is NumPy's double only because that is NumPy's default."""
    return spec is None or spec is float or spec is complex


def as_dtype(spec: Any) -> np.dtype:
    """The dtype that a `dtype=` argument asks for, if an Array can have it."""
    if means_default_float(spec):
        return narrowed(np.dtype(spec))
    dtype = np.dtype(spec)
    if dtype in TABLE or is_bfloat16(dtype):
        return dtype
    if is_double(dtype) and dtype.newbyteorder("=") not in TABLE:
        remedy = "float64" if dtype.kind == "f" else "complex128"
        raise TypeError(
            f"numetal has no long double ({dtype}), and never narrows it silently; "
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
            f"an Array cannot hold dtype {dtype}; it holds bool, integers, floats and complex "
            "numbers up to double precision, bfloat16 and structured dtypes"
        )
    return dtype


def promoted_dtype(*operands: Any) -> np.dtype:
    """NumPy's promotion of arrays, expressions, dtypes and Python numbers, `narrowed`."""
    kinds = [getattr(operand, "dtype", operand) for operand in operands]
    return narrowed(np.result_type(*kinds), *[k for k in kinds if isinstance(k, np.dtype)])

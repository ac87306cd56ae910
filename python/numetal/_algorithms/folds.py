"""The host's side of folds.metal."""

from dataclasses import dataclass

import numpy as np

from numetal._arrays.dtypes import (
    BOOL,
    FLOAT16,
    FLOAT32,
    INT32,
    INT64,
    UINT32,
    UINT64,
    as_dtype,
    msl_type,
    require_numeric,
    stored_type,
)


@dataclass(frozen=True)
class Fold:
    """Elements become `value`s, are combined as `total`s, and end as a `result`."""

    template: str
    value: np.dtype
    total: np.dtype
    result: np.dtype
    divisor: float = 1.0
    uses_positions: bool = False

    @property
    def msl(self) -> str:
        return self.template.format(total=msl_type(self.total), result=stored_type(self.result))


def register_dtype(dtype: np.dtype) -> np.dtype:
    """The dtype of at least 32 bits that holds every value of `dtype`."""
    require_numeric(dtype)
    if dtype.itemsize >= 4:
        return dtype
    return FLOAT32 if dtype == FLOAT16 else INT32 if dtype.kind == "i" else UINT32


def total_dtype(dtype: np.dtype) -> np.dtype:
    """What `dtype` is added and multiplied in. Integers are unsigned, so that they wrap."""
    if dtype.kind in "biu":
        return UINT64 if dtype.itemsize == 8 else UINT32
    return register_dtype(dtype)


def extreme(dtype: np.dtype, *, largest: bool) -> Fold:
    template = f"Extreme<{{total}}, {{result}}, {str(largest).lower()}>"
    return Fold(template, dtype, register_dtype(dtype), dtype)


def extreme_position(dtype: np.dtype, *, largest: bool) -> Fold:
    template = f"ExtremePosition<{{total}}, {str(largest).lower()}>"
    return Fold(template, dtype, register_dtype(dtype), INT64, uses_positions=True)


def arithmetic(name: str, source: np.dtype, requested: object) -> Fold:
    """The Sum or Product of elements of dtype `source`, given a `dtype=` argument."""
    if requested is None:
        dtype = {"b": INT64, "i": INT64, "u": UINT64}.get(source.kind, source)
    else:
        dtype = as_dtype(requested)
    require_numeric(source, dtype)
    if dtype == BOOL:
        return extreme(BOOL, largest=name == "Sum")
    return Fold(name + "<{total}, {result}>", dtype, total_dtype(dtype), dtype)

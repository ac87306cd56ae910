"""Constants, and what the array API standard asks a namespace to say about itself."""

import math
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    FLOAT16,
    INT64,
    NUMERIC,
    as_dtype,
    default_float,
    is_double,
)
from numetal._expressions.precision import computes_float64
from numetal._registry import public, public_values
from numetal._runtime import memory
from numetal._runtime.device import Device, devices, resolve_device

public_values(e=math.e, inf=math.inf, nan=math.nan, pi=math.pi, newaxis=None)
public_values(euler_gamma=np.euler_gamma, True_=np.True_, False_=np.False_)
public_values(ndarray=Array, little_endian=np.little_endian, iterable=np.iterable)
# These govern NumPy's own arithmetic. Kernels give no floating-point warnings.
public_values(errstate=np.errstate, seterr=np.seterr, geterr=np.geterr)
public_values(seterrcall=np.seterrcall, geterrcall=np.geterrcall)
public_values(setbufsize=np.setbufsize, getbufsize=np.getbufsize)
public_values(__array_api_version__="2025.12")


@public
def isscalar(element: Any) -> bool:
    """Whether it is a number, a string, or an Array that stands for a scalar, as `a.sum()` does.

    As in NumPy, any other 0-d array is not one.
    """
    return memory.is_scalar(element) if isinstance(element, Array) else np.isscalar(element)


@public
class __array_namespace_info__:
    """The array API standard's questions about devices, dtypes and capabilities."""

    def capabilities(self) -> dict[str, Any]:
        """Which of the standard's optional features there are."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 32}

    def default_device(self) -> Device:
        """The current device, on which new arrays are made."""
        return resolve_device(None)

    def devices(self) -> tuple[Device, ...]:
        """Every device of this machine."""
        return tuple(devices())

    def default_dtypes(self, *, device: Device | str | None = None) -> dict[str, np.dtype]:
        """The default dtype of each kind, which is the same on every device."""
        resolve_device(device)
        return {
            "real floating": default_float(),
            "complex floating": as_dtype(complex),
            "integral": INT64,
            "indexing": INT64,
        }

    def dtypes(
        self, *, device: Device | str | None = None, kind: Any = None
    ) -> dict[str, np.dtype]:
        """The standard's dtypes that `device` computes in. The standard has no float16."""
        has_doubles = computes_float64(resolve_device(device))
        return {
            dtype.name: dtype
            for dtype in NUMERIC
            if dtype != FLOAT16
            and (has_doubles or not is_double(dtype))
            and (kind is None or np.isdtype(dtype, kind))
        }

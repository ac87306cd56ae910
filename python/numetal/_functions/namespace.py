"""Constants, and what the array API standard asks a namespace to say about itself."""

from math import e, inf, nan, pi
from typing import Any

import numpy as np

import numetal
from numetal._arrays.array import Array
from numetal._arrays.dtypes import COMPLEX64, FLOAT16, FLOAT32, INT64, NUMERIC
from numetal._runtime.device import Device, resolve_device

__all__ = [
    "__array_api_version__",
    "__array_namespace_info__",
    "e",
    "errstate",
    "inf",
    "isscalar",
    "nan",
    "ndarray",
    "newaxis",
    "pi",
]

__array_api_version__ = "2025.12"
ndarray = Array
newaxis = None
errstate, isscalar = np.errstate, np.isscalar


class __array_namespace_info__:
    """The array API standard's inspection functions."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 32}

    def default_device(self) -> Device:
        return resolve_device(None)

    def devices(self) -> tuple[Device, ...]:
        return tuple(numetal.devices())

    def default_dtypes(self, *, device: Device | str | None = None) -> dict[str, np.dtype]:
        resolve_device(device)
        return {
            "real floating": FLOAT32,
            "complex floating": COMPLEX64,
            "integral": INT64,
            "indexing": INT64,
        }

    def dtypes(
        self, *, device: Device | str | None = None, kind: Any = None
    ) -> dict[str, np.dtype]:
        """The standard's dtypes that `device` computes in. The standard has no float16."""
        resolve_device(device)
        return {
            dtype.name: dtype
            for dtype in NUMERIC
            if dtype != FLOAT16 and (kind is None or np.isdtype(dtype, kind))
        }

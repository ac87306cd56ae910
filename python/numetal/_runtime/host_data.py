"""Host data as plain ndarrays, refusing the containers whose meaning `np.asarray` would drop."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from numetal import _core
from numetal._errors import ArgumentError

_WITHOUT_MASKS = {bool, int, float, complex, str, bytes, bytearray, memoryview, range, np.ndarray}
_WITHOUT_MASKS |= set(np.sctypeDict.values())


def _any_set(mask: np.ndarray) -> bool:
    """Whether anything is masked. The mask of a record array has a field for each of its own."""
    names = mask.dtype.names
    return any(_any_set(mask[name]) for name in names) if names else bool(mask.any())


def is_masked(value: Any) -> bool:
    """Whether it has masked elements. Duck typing needs no import, and finds Astropy's too."""
    has_mask = isinstance(value, np.ndarray) and hasattr(value, "filled") and hasattr(value, "mask")
    return has_mask and _any_set(np.asarray(value.mask))


def refuse_masked(*values: Any) -> None:
    """Raise if anything is masked in these values, or in sequences of them at any depth."""
    if "numpy.ma" in sys.modules:  # Until then, no masked array exists.
        _refuse_masked_among(values)


def _refuse_masked_among(values: Sequence[Any]) -> None:
    for value in values:
        kind = type(value)
        if kind in _WITHOUT_MASKS:
            continue
        if (
            kind is tuple
            or kind is list
            or (isinstance(value, Sequence) and not isinstance(value, str))
        ):
            if not _WITHOUT_MASKS.issuperset(map(type, value)):
                _refuse_masked_among(value)
        elif is_masked(value):
            raise ArgumentError(
                "got an array with masked elements, but numetal has no masks; pass its "
                "filled(value), or its .data to use the values under the mask"
            )


def any_array(value: Any, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
    """`np.asanyarray`, but an `__array__` method may give an Array, as one that was written for
    NumPy does once its import is changed."""
    try:
        return np.asanyarray(value, dtype, copy=copy)
    except ValueError:
        inner = value.__array__() if hasattr(value, "__array__") else None
        if not isinstance(inner, _core.ArrayBase):
            raise
    return np.asanyarray(inner, dtype, copy=copy)


def plain_array(value: Any, dtype: Any = None, *, copy: bool | None = None) -> np.ndarray:
    """`np.asarray`, for what a caller passes."""
    if type(value) is np.ndarray:
        return np.asarray(value, dtype, copy=copy)
    refuse_masked(value)
    if hasattr(value, "toarray") and not hasattr(value, "__array__"):
        raise ArgumentError(
            f"numetal has no sparse arrays; pass this {type(value).__name__}'s toarray()"
        )
    data = any_array(value, dtype, copy)
    if data is not value:
        refuse_masked(data)  # An `__array__` method may return one, as netCDF's variables do.
    return np.asarray(data)

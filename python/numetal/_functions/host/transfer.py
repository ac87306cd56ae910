"""Arguments on their way to a function of NumPy's, and its results on their way back."""

from collections.abc import Callable
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import TABLE, is_bfloat16, single
from numetal._runtime import memory
from numetal._runtime.device import Device

IN_NUMPY = "All of it, in NumPy's function of that name"
_PYTHON_NUMBERS = {bool, int, float, complex}


def map_nested(convert: Callable[[Any], Any], value: Any) -> Any:
    """Converts what is inside nested lists, tuples and dicts. A container is copied only if that
    changes something in it, since the callee may want to fill it."""
    if type(value) is dict:
        items = map_nested(convert, old := list(value.values()))
        return value if items is old else dict(zip(value, items, strict=True))
    is_named = isinstance(value, tuple) and hasattr(value, "_make")
    if not (is_named or type(value) in (list, tuple)):
        return convert(value)
    if _PYTHON_NUMBERS.issuperset(map(type, value)):
        return value
    items = [map_nested(convert, item) for item in value]
    if all(new is old for new, old in zip(items, value, strict=True)):
        return value
    return value._make(items) if is_named else type(value)(items)


def to_host(value: Any) -> Any:
    """`value`, with a copy on the host for each Array in it. A scalar result becomes NumPy's."""
    return map_nested(_snapshot, value)


def _snapshot(value: Any) -> Any:
    if not isinstance(value, Array):
        return value
    data = memory.snapshot(value)
    return data[()] if memory.is_scalar(value) else data


def is_numeric(dtype: np.dtype) -> bool:
    """Whether an Array can compute with it, or with each of its fields, in either byte order."""
    if dtype.names:
        return bool(dtype.itemsize) and all(is_numeric(dtype[name].base) for name in dtype.names)
    return dtype.kind in "biufcV" and (dtype.newbyteorder("=") in TABLE or is_bfloat16(dtype))


def fits_device(value: Any) -> bool:
    """Whether an Array can stand for it. Subclasses, such as masked arrays, mean more than that."""
    is_plain = type(value) is np.ndarray or isinstance(value, np.generic)
    return is_plain and is_numeric(value.dtype)


def _rounded(dtype: np.dtype) -> np.dtype:
    if not dtype.names:
        return single(dtype)
    fields = [(name, _rounded(dtype[name].base), dtype[name].shape) for name in dtype.names]
    return dtype if all(dtype[name].base == new for name, new, _ in fields) else np.dtype(fields)


def from_host(value: Any, device: Device, *, doubles: bool = True) -> Any:
    """`value`, with an Array for each ndarray and NumPy scalar in it that a device can hold.
    Double precision is rounded to single unless `doubles`."""

    def uploaded(data: Any) -> Any:
        if not fits_device(data):
            return data
        dtype = data.dtype if data.dtype.isnative else data.dtype.newbyteorder("=")
        array = memory.upload(device, np.asarray(data, dtype if doubles else _rounded(dtype)))
        return memory.as_scalar_if_0d(array) if isinstance(data, np.generic) else array

    return map_nested(uploaded, value)

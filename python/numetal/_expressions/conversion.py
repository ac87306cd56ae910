"""Arrays from whatever `asarray` takes: Arrays, host data, and nested lists of either."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import as_dtype, is_double, narrowed
from numetal._errors import ArgumentError
from numetal._expressions.assignment import assign
from numetal._expressions.copies import converted, copy_of, stacked
from numetal._expressions.nodes import Expression, shared_device
from numetal._runtime import memory
from numetal._runtime.device import DeviceLike, resolve_device
from numetal._runtime.host_data import any_array, plain_array


def leaves(value: Any) -> list[Any]:
    """The arrays, of any library, in nested lists and tuples."""
    if not isinstance(value, list | tuple):
        return [value] if getattr(value, "ndim", 0) or isinstance(value, Array) else []
    if set(map(type, value)) <= {bool, int, float, complex}:
        return []
    return [leaf for item in value for leaf in leaves(item)]


def dtypes_in(value: Any) -> set[np.dtype]:
    """Those of the arrays and numbers in nested lists and tuples."""
    if isinstance(value, list | tuple):
        is_uniform = set(map(type, value)) in ({bool}, {int}, {float})
        return set().union(*map(dtypes_in, (min(value), max(value)) if is_uniform else value))
    return {(value if isinstance(value, Array | Expression) else plain_array(value)).dtype}


def refuse_huge_integers(data: np.ndarray, value: Any) -> None:
    """Raise OverflowError if NumPy made `data`, from `value`, an array of objects because an
    integer has more than 64 bits."""
    is_python = isinstance(value, int | list | tuple)
    if data.dtype == object and is_python and all(isinstance(item, int) for item in data.flat):
        for item in data.flat:
            if not -(2**63) <= item < 2**64:
                raise OverflowError(f"Python integer {item} is out of bounds for int64")


def has_double(value: Any) -> bool:
    """Whether it has double precision of its own, as Python's and NumPy's scalars do not."""
    if isinstance(value, Array | Expression):
        return is_double(value.dtype)
    if isinstance(value, list | tuple):
        return any(map(has_double, leaves(value)))
    if value is None or isinstance(value, int | float | complex):
        return False
    data = any_array(value)
    return data.ndim > 0 and is_double(data.dtype)


def host_array(value: Any, dtype: np.dtype | None = None, *, unrounded: bool = False) -> np.ndarray:
    """Host data as an ndarray of a dtype that an Array can have. Python's floats get the default
    one, or float64 if `unrounded`."""
    if dtype is not None:
        return plain_array(value, dtype)
    data = plain_array(value)
    refuse_huge_integers(data, value)
    dtype = as_dtype(data.dtype.newbyteorder("="))
    if is_double(dtype) and not (unrounded or has_double(value)):
        dtype = narrowed(dtype)
    return data.astype(dtype, copy=False)


def to_array(
    obj: Any,
    dtype: Any = None,
    device: DeviceLike = None,
    copy: bool | None = None,
    storage: Any = None,
    unrounded: bool = False,
) -> Array:
    """The work of `asarray`. `unrounded` is as for `host_array`."""
    dtype = None if dtype is None else as_dtype(dtype)
    storage = memory.as_storage(storage)
    if isinstance(obj, Array):
        return _from_array(obj, obj.dtype if dtype is None else dtype, device, copy, storage)
    if copy is False:
        return _adopt(obj, dtype, device, storage)
    if isinstance(obj, list | tuple) and (home := shared_device(*leaves(obj))):
        unrounded = unrounded or has_double(obj)
        items = [
            item
            if isinstance(item, Array) and dtype is None
            else to_array(item, dtype, home, unrounded=unrounded)
            for item in obj
        ]
        return to_array(stacked(items, unrounded), device=device, storage=storage)
    data = host_array(obj, dtype, unrounded=unrounded)
    return memory.upload(resolve_device(device), data, storage)


def _from_array(
    x: Array, dtype: np.dtype, device: DeviceLike, copy: bool | None, storage: str | None
) -> Array:
    moves = device is not None and resolve_device(device) != x.device
    if not (copy or moves) and dtype == x.dtype and storage in (None, x.storage):
        # A scalar becomes a 0-d array of its own, so that updating that leaves the scalar alone.
        # As in NumPy, a scalar record gives a view instead.
        return x[...] if memory.is_scalar(x) and copy is None else x
    if copy is False:
        raise ValueError(
            "changing an Array's dtype, device or storage needs a copy; drop copy=False"
        )
    if moves:
        return memory.upload(resolve_device(device), memory.snapshot(converted(x, dtype)), storage)
    if storage is None:
        return copy_of(x) if dtype == x.dtype else converted(x, dtype)
    result = memory.empty(x.device, x.shape, dtype, storage)
    assign(result, x)
    return result


def _adopt(obj: Any, dtype: np.dtype | None, device: DeviceLike, storage: str | None) -> Array:
    data = plain_array(obj, dtype, copy=False)
    if not data.dtype.isnative:
        raise ArgumentError(
            f"memory of dtype {data.dtype} is big-endian, so no device can use it in place; "
            "drop copy=False, and it is converted"
        )
    as_dtype(data.dtype)
    if storage not in (None, "shared"):
        raise ValueError(f"adopted memory has shared storage, not {storage!r}; drop copy=False")
    return memory.adopt(resolve_device(device), data)

"""The members of Array that deal in bytes: its constructor, fields at an offset, and byte order."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import as_dtype, keeps_double, means_default_float
from numetal._arrays.orders import as_order
from numetal._arrays.strides import as_integer, as_integers, as_shape
from numetal._expressions.assignment import require_writable
from numetal._functions.creation.arrays import empty
from numetal._runtime import memory
from numetal._runtime.caller import warn_caller
from numetal._runtime.device import resolve_device, traits_of

_BYTE = np.dtype(np.uint8)


def dtype_of_bytes(reader: str, dtype: Any) -> np.dtype:
    """Raw bytes do not say their dtype, and the program may have written them as our default."""
    if means_default_float(dtype) and not keeps_double():
        warn_caller(
            f"{reader} reads these bytes as {np.dtype(dtype)}, as NumPy does, but numetal's "
            "default float is float32; pass the dtype that they were written with"
        )
    return np.dtype(dtype)


def _over_host_memory(data: np.ndarray) -> Array:
    device = resolve_device(None)
    if traits_of(device).wraps_host_memory:
        return memory.adopt(device, data)
    if (shared := memory.viewed_by(device, data)) is None:
        raise ValueError(f"{device.id} cannot use a host buffer in place; copy it with frombuffer")
    return shared


def construct(shape: Any, dtype: Any, buffer: Any, offset: int, strides: Any, order: Any) -> Array:
    shape = as_shape(shape)
    dtype = as_dtype(dtype if buffer is None else dtype_of_bytes("ndarray", dtype))
    is_fortran = as_order(order) == "F"
    if buffer is None and strides is None:
        return empty(shape[::-1], dtype).T if is_fortran else empty(shape, dtype)
    if buffer is None:
        buffer, offset = empty(shape, dtype), 0
    if not isinstance(buffer, Array):
        return _over_host_memory(np.ndarray(shape, dtype, buffer, offset, strides, order))
    if not buffer.flags.forc:
        raise ValueError("the buffer must be contiguous; pass nm.ascontiguousarray() of it")
    start = memory.offset(buffer)
    first = start + as_integer(offset)
    if strides is None and is_fortran:
        made = memory.view(buffer, shape[::-1], None, first, dtype).T
    else:
        steps = None if strides is None else as_integers(strides)
        made = memory.view(buffer, shape, steps, first, dtype)
    begin, end = memory.byte_range(made)
    if made.size and not start <= begin <= end <= start + buffer.nbytes:
        error = TypeError if strides is None else ValueError  # As in NumPy.
        raise error(f"the array reaches outside the buffer's {buffer.nbytes} bytes")
    return made


def field(x: Array, dtype: Any, offset: int) -> Array:
    dtype, offset = as_dtype(dtype), as_integer(offset)
    if not 0 <= offset <= x.itemsize - dtype.itemsize:
        raise ValueError(
            f"a field of {dtype} at offset {offset} does not lie within an item of {x.dtype}"
        )
    return memory.view(x, x.shape, x.strides, memory.offset(x) + offset, dtype)


def swap_bytes(x: Array) -> None:
    require_writable(x)
    if x.dtype.names or x.dtype.kind == "c":
        for part in [x[name] for name in x.dtype.names] if x.dtype.names else (x.real, x.imag):
            swap_bytes(part)
        return
    raw = memory.view(x, (*x.shape, x.itemsize), (*x.strides, 1), dtype=_BYTE)
    raw[...] = raw[..., ::-1]

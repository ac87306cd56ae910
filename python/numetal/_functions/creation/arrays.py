"""Making arrays from data, and arrays of one value."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import DEFAULT_FLOAT, as_dtype
from numetal._arrays.strides import as_integer, as_shape
from numetal._core import planned
from numetal._expressions.conversion import host_array, to_array
from numetal._expressions.copies import copy_of
from numetal._expressions.nodes import (
    Constant,
    Expression,
    as_result,
    filled_like,
)
from numetal._expressions.operands import as_array
from numetal._functions.dtypes import result_type
from numetal._registry import public
from numetal._runtime import memory
from numetal._runtime.device import DeviceLike, resolve_device, traits_of
from numetal._runtime.host_data import refuse_masked

_MOST_AXES = 64


@public(aliases=("asanyarray",))
def asarray(
    obj: Any,
    /,
    dtype: Any = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
    storage: str | None = None,
) -> Array:
    """`obj` as an Array.

    Host data is copied, and an Array is returned as it is if it has the dtype, device and storage
    asked for. `copy=True` always copies. `copy=False` never does: it adopts an ndarray's memory as
    shared storage, or raises ValueError. `storage` is "shared", "managed" or "private".
    """
    return to_array(obj, dtype, device, copy, storage)


@public
def array(
    obj: Any,
    /,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    ndmin: int = 0,
    device: DeviceLike = None,
    storage: str | None = None,
) -> Array:
    """As `asarray`, but copying by default, and with at least `ndmin` axes."""
    if as_integer(ndmin) > _MOST_AXES:
        raise ValueError(f"ndmin is {ndmin}, but an array has at most {_MOST_AXES} axes")
    result = asarray(obj, dtype, device=device, copy=copy, storage=storage)
    return result[(None,) * (ndmin - result.ndim)] if ndmin > result.ndim else result


@public
def ascontiguousarray(a: Any, dtype: Any = None) -> Array:
    """`a` in C order, as a raw kernel takes it, with at least one axis."""
    # A view, so that a kernel can write a scalar through it.
    result = array(a[None] if isinstance(a, Array) and not a.ndim else a, dtype, copy=None, ndmin=1)
    return result if memory.is_contiguous(result) else copy(result)


@public
@planned
def copy(a: Any, order: str = "C") -> Array:
    """A copy, in C order unless `order` is "F"."""
    if order == "F":
        return copy(as_array(a).T).T
    if order not in ("C", "K", "A"):
        raise ValueError(f"order must be one of 'C', 'F', 'A' or 'K', not {order!r}")
    if isinstance(a, Expression):
        return as_result(a)
    return copy_of(a) if isinstance(a, Array) else asarray(a)


@public
def copyto(dst: Array | np.ndarray, src: Any, casting: Any = "same_kind") -> None:
    """Broadcast `src` into `dst`, which may be an ndarray."""
    if isinstance(dst, np.ndarray):
        refuse_masked(dst, src)
        np.copyto(dst, memory.snapshot(src) if isinstance(src, Array) else src, casting)
        return
    source = result_type(src, dst) if np.isscalar(src) else as_array(src, dst.device).dtype
    if not np.can_cast(source, dst.dtype, casting):
        raise TypeError(f"cannot cast {source} to {dst.dtype} under the rule {casting!r}")
    dst[...] = src


@public
def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> Array:
    """An Array over another library's host memory, shared where the device can and `x` is
    writable, and otherwise copied."""
    if isinstance(x, Array):
        return asarray(x, device=device, copy=copy)
    refuse_masked(x)
    data = np.from_dlpack(x)
    if copy is None:
        copy = not (data.flags.writeable and traits_of(resolve_device(device)).wraps_host_memory)
    return asarray(data, device=device, copy=copy)


def _allocate(
    allocator: Any, shape: Any, dtype: Any, device: DeviceLike, storage: str | None
) -> Array:
    dtype = DEFAULT_FLOAT if dtype is None else as_dtype(dtype)
    return allocator(resolve_device(device), as_shape(shape), dtype, memory.as_storage(storage))


@public
def empty(
    shape: Any, dtype: Any = None, *, device: DeviceLike = None, storage: str | None = None
) -> Array:
    """An array whose elements are not set. The default dtype is float32."""
    return _allocate(memory.empty, shape, dtype, device, storage)


@public
def zeros(
    shape: Any, dtype: Any = None, *, device: DeviceLike = None, storage: str | None = None
) -> Array:
    """An array of zeros. The default dtype is float32."""
    return _allocate(memory.zeros, shape, dtype, device, storage)


@public
def ones(
    shape: Any, dtype: Any = None, *, device: DeviceLike = None, storage: str | None = None
) -> Array:
    """An array of ones. The default dtype is float32."""
    return full(shape, 1, DEFAULT_FLOAT if dtype is None else dtype, device=device, storage=storage)


@public
def full(
    shape: Any,
    fill_value: Any,
    dtype: Any = None,
    *,
    device: DeviceLike = None,
    storage: str | None = None,
) -> Array:
    """An array of `fill_value`, broadcast, and by default of its dtype."""
    if isinstance(fill_value, Array):
        device = fill_value.device if device is None else device
        dtype = fill_value.dtype if dtype is None else dtype
    elif dtype is None:
        dtype = host_array(fill_value).dtype
    result = empty(shape, dtype, device=device, storage=storage)
    result[...] = fill_value
    return result


def _like(x: Any, dtype: Any, shape: Any, device: DeviceLike) -> dict[str, Any]:
    if isinstance(x, Array | Expression):
        device = x.device if device is None else device
    else:
        x = np.asarray(x) if isinstance(x, np.ndarray) else x  # A mask does not matter here.
        x = host_array(x, None if dtype is None else as_dtype(dtype))
    return {
        "shape": x.shape if shape is None else shape,
        "dtype": x.dtype if dtype is None else dtype,
        "device": device,
    }


@public
def empty_like(
    x: Any, /, dtype: Any = None, *, shape: Any = None, device: DeviceLike = None
) -> Array:
    """`empty`, with x's shape, dtype and device."""
    return empty(**_like(x, dtype, shape, device))


@public
def zeros_like(
    x: Any, /, dtype: Any = None, *, shape: Any = None, device: DeviceLike = None
) -> Array:
    """`zeros`, with x's shape, dtype and device."""
    if isinstance(x, Expression):
        return full_like(x, 0, dtype, shape=shape, device=device)
    return zeros(**_like(x, dtype, shape, device))


@public
def ones_like(
    x: Any, /, dtype: Any = None, *, shape: Any = None, device: DeviceLike = None
) -> Array:
    """`ones`, with x's shape, dtype and device."""
    return full_like(x, 1, dtype, shape=shape, device=device)


@public
def full_like(
    x: Any, /, fill_value: Any, dtype: Any = None, *, shape: Any = None, device: DeviceLike = None
) -> Array:
    """`full`, with x's shape, dtype and device."""
    model = _like(x, dtype, shape, device)
    if isinstance(x, Expression) and shape is None and np.isscalar(fill_value):
        value = Constant(np.array(fill_value, as_dtype(model["dtype"])))
        return as_result(filled_like(x, value))
    return full(fill_value=fill_value, **model)

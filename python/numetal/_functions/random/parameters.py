"""The arguments of a draw: its shape, its device, and a distribution's checked parameters.

Host data is checked on the host, in float64. Arrays are checked on their device, which waits. The
conditions are written with operators, so that one serves both.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT32, FLOAT64, INT64, as_dtype, default_float, is_double
from numetal._arrays.strides import Shape, as_shape, common_shape, require_int64
from numetal._expressions.conversion import has_double, leaves
from numetal._expressions.copies import converted
from numetal._expressions.precision import working_float
from numetal._functions.creation.arrays import asarray
from numetal._runtime import memory
from numetal._runtime.device import Device, DeviceLike, resolve_device
from numetal._runtime.host_data import plain_array


class DrawParameter(NamedTuple):
    values: Any  # An Array, an ndarray with axes, or a Python number.
    has_double: bool = False  # Whether the caller gave double precision, which the result keeps.
    is_count: bool = False

    @property
    def shape(self) -> Shape:
        return getattr(self.values, "shape", ())


def shape_of(size: Any) -> Shape:
    return () if size is None else as_shape(size)


def drawn_shape(size: Any, *shapes: Shape) -> Shape:
    """The shape to draw, for parameters of these shapes."""
    wanted = shape_of(size)
    shape = common_shape(wanted, *shapes)
    if size is not None and shape != wanted:
        raise ValueError(f"parameters of shape {shape} do not broadcast to size {size}")
    return shape


def scalar_unless_sized(draws: Array, size: Any) -> Array:
    """As in NumPy, no size gives a scalar and `size=()` an array."""
    return memory.as_scalar_if_0d(draws) if size is None else asarray(draws)


def size_and_dtype(size: Any, dtype: Any, out: Any) -> tuple[Any, np.dtype]:
    """What to draw, for a method that takes these three."""
    if out is not None:
        if not isinstance(out, Array | np.ndarray):
            raise TypeError(f"out must be an Array or an ndarray, not {type(out).__name__}")
        size = out.shape if size is None else size
    if dtype is None and out is not None and not is_double(out.dtype):
        return size, FLOAT32
    if dtype is None:
        return size, FLOAT64 if isinstance(out, Array) else default_float()
    if (chosen := as_dtype(dtype)) not in (FLOAT32, FLOAT64):
        raise TypeError(
            f"random floats are float32 or float64, not {chosen}; use astype afterwards"
        )
    return size, chosen


def dtype_for(*values: Any) -> np.dtype:
    return FLOAT64 if any(map(has_double, values)) else default_float()


def device_of(device: DeviceLike, *operands: Any) -> Device:
    if device is None:
        found = (x for operand in operands for x in leaves(operand) if isinstance(x, Array))
        device = next((x.device for x in found), None)
    return resolve_device(device)


def is_on_device(value: Any) -> bool:
    """Whether it is an Array, or a list that holds one."""
    return any(isinstance(leaf, Array) for leaf in leaves(value))


def anywhere(condition: Any) -> bool:
    return bool(condition.any() if getattr(condition, "ndim", 0) else condition)


def everywhere(condition: Any) -> bool:
    return bool(condition.all() if getattr(condition, "ndim", 0) else condition)


def truncated(name: str, data: Array) -> Array:
    """As int64. A conversion alone would make a number of NaN."""
    if data.dtype.kind not in "biu" and not everywhere(abs(data) < 2.0**63):
        raise ValueError(f"{name} must be within the bounds of int64, and not NaN")
    return converted(data, INT64)


def _numbers(name: str, value: Any) -> Array | np.ndarray:
    data = asarray(value) if is_on_device(value) else plain_array(value)
    if data.dtype.kind in "cSUMm" or data.dtype.names or value is None:
        raise TypeError(f"{name} must hold real numbers, not {data.dtype}")
    return data


def reals(name: str, value: Any) -> DrawParameter:
    if type(value) in (float, int):
        return DrawParameter(float(value))
    data = _numbers(name, value)
    if isinstance(data, Array):
        return DrawParameter(converted(data, working_float(data)), is_double(data.dtype))
    data = data.astype(FLOAT64, copy=False)
    return DrawParameter(data if data.ndim else float(data), has_double(value))


def positive(name: str, value: Any) -> DrawParameter:
    """As in NumPy, NaN passes, and gives NaN."""
    parameter = reals(name, value)
    if anywhere(parameter.values <= 0):
        raise ValueError(f"{name} must be positive")
    return parameter


def non_negative(name: str, value: Any) -> DrawParameter:
    """As in NumPy, NaN passes, and -0.0 does not."""
    parameter = reals(name, value)
    x = parameter.values
    if anywhere(np.signbit(x) & (x <= 0)):
        raise ValueError(f"{name} must not be negative")
    return parameter


def probabilities(name: str, value: Any, interval: str = "[0, 1]") -> DrawParameter:
    parameter = reals(name, value)
    p = parameter.values
    above = p >= 0 if interval.startswith("[") else p > 0
    if not everywhere(above & (p <= 1 if interval.endswith("]") else p < 1)):
        raise ValueError(f"{name} must be in {interval}, and not NaN")
    return parameter


def counts(name: str, value: Any) -> DrawParameter:
    """Integers that are not negative. As in NumPy, floats are truncated unless in an array."""
    data = _numbers(name, value)
    if data.ndim and data.dtype.kind not in "biu" and not isinstance(value, list | tuple):
        raise TypeError(f"{name} must hold integers, not {data.dtype}; convert it with astype")
    if isinstance(data, Array):
        values: Any = truncated(name, data)
    elif data.ndim:
        values = np.asarray(value, INT64)
    else:
        require_int64(values := int(data.item()), name)
    if anywhere(values < 0):
        raise ValueError(f"{name} must be from 0 to 2**63 - 1")
    return DrawParameter(values, is_count=True)


def side_by_side(*parameters: DrawParameter) -> list[Any]:
    """Their values, in a form that operators can combine: with an Array, as Arrays of its kind."""
    values = [parameter.values for parameter in parameters]
    arrays = [each for each in values if isinstance(each, Array)]
    if not arrays:
        return values
    dtype = FLOAT64 if any(each.has_double for each in parameters) else arrays[0].dtype
    dtype = np.result_type(dtype, *(each.dtype for each in arrays))
    return [asarray(each, dtype, device=arrays[0].device) for each in values]


def strains_float32(parameter: DrawParameter) -> bool:
    """Whether it has numbers from the host that are near or past the ends of float32's range."""
    if isinstance(parameter.values, Array):
        return False
    size = abs(parameter.values)
    return anywhere(((size > 0) & (size < 1e-30)) | ((size > 1e30) & (size < math.inf)))

"""Turns what callers pass (Arrays, ndarrays, sequences, scalars) into operands on one device."""

from typing import Any

import numpy as np

import numetal
from numetal._arrays.array import Array
from numetal._arrays.dtypes import as_dtype, is_double, narrowed
from numetal._arrays.strides import is_aligned
from numetal._expressions.nodes import Constant, Expression, Load, cast, shared_device, untraceable
from numetal._runtime import memory
from numetal._runtime.device import Device, resolve_device
from numetal._runtime.host_data import plain_array

# A Python number has no dtype of its own: it takes that of the arrays it meets.
Operand = Expression | int | float | complex


def leaves(value: Any) -> list[Any]:
    """The arrays, of any library, in nested lists and tuples."""
    if not isinstance(value, list | tuple):
        return [value] if getattr(value, "ndim", 0) or isinstance(value, Array) else []
    if set(map(type, value)) <= {bool, int, float, complex}:
        return []
    return [leaf for item in value for leaf in leaves(item)]


def refuse_huge_integers(data: np.ndarray, value: Any) -> None:
    """NumPy makes objects of those past 64 bits. `data` is what it made of `value`."""
    is_python = isinstance(value, int | list | tuple)
    if data.dtype == object and is_python and all(isinstance(item, int) for item in data.flat):
        for item in data.flat:
            if not -(2**63) <= item < 2**64:
                raise OverflowError(f"Python integer {item} is out of bounds for int64")


def host_array(value: Any, dtype: np.dtype | None = None) -> np.ndarray:
    """Host data as an ndarray of a dtype that an Array can have."""
    if dtype is not None:
        return plain_array(value, dtype)
    data = plain_array(value)
    if is_double(data.dtype):
        # Python's floats and NumPy's scalars default to float32. Only whole arrays are refused.
        is_python = isinstance(value, list | tuple | float | complex)
        if is_python and not any(is_double(np.asarray(leaf).dtype) for leaf in leaves(value)):
            return data.astype(narrowed(data.dtype))
    else:
        refuse_huge_integers(data, value)
    return data.astype(as_dtype(data.dtype.newbyteorder("=")), copy=False)


def upload(data: np.ndarray, device: Device | str | None, storage: str | None = None) -> Array:
    return memory.upload(resolve_device(device), np.asarray(data, order="C"), storage)


def as_array(value: Any, device: Device | None = None) -> Array:
    """An Array itself, or a copy of host data on `device`."""
    if isinstance(value, Array):
        return value
    if isinstance(value, Expression):
        untraceable("a function that is neither elementwise nor a reduction")
    return numetal.asarray(value, device=device)


def as_arrays(*values: Any) -> list[Array]:
    """Arrays on one device, which a kernel can index by element."""
    device = shared_device(*values)
    arrays = [as_array(value, device) for value in values]
    return [array if is_aligned(array) else array.copy() for array in arrays]


def lazy(value: Any) -> Expression:
    return value if isinstance(value, Expression) else Load(as_array(value))


def as_scalar(value: Any) -> Constant | int | float | complex | None:
    """A scalar as an operand, or None for anything else."""
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]  # NumPy wraps a scalar so before it hands us a comparison.
    if isinstance(value, bool):
        return Constant(np.bool_(value))
    for weak in (int, float, complex):
        if isinstance(value, weak):
            return weak(value)  # type: ignore[arg-type]
    if isinstance(value, np.generic):
        as_dtype(value.dtype)
        return Constant(value)
    return None


def as_operands(*values: Any, device: Device | None = None) -> list[Operand]:
    operands: list[Operand] = []
    for value in values:
        if isinstance(value, Array | Expression):
            operands.append(lazy(value))
        elif (scalar := as_scalar(value)) is not None:
            operands.append(scalar)
        else:
            operands.append(Load(as_array(value, shared_device(*values) or device)))
    return operands


def typed(operand: Operand, dtype: np.dtype) -> Expression:
    """An operand in `dtype`. A Python integer that does not fit raises OverflowError."""
    if isinstance(operand, Expression):
        return cast(operand, dtype)
    return Constant(np.array(operand, dtype))


def promoted_dtype(*operands: Any) -> np.dtype:
    """NumPy's promotion of arrays, expressions and Python numbers, without float64."""
    return narrowed(np.result_type(*[getattr(operand, "dtype", operand) for operand in operands]))

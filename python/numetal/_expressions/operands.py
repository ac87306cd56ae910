"""Turns what callers pass (Arrays, ndarrays, sequences, scalars) into operands on one device."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import as_dtype
from numetal._arrays.strides import is_aligned
from numetal._expressions.conversion import to_array
from numetal._expressions.nodes import Constant, Expression, Load, cast, shared_device, untraceable
from numetal._runtime.device import Device

# A Python number has no dtype of its own: it takes that of the arrays it meets.
Operand = Expression | int | float | complex


def as_array(value: Any, device: Device | None = None) -> Array:
    """An Array itself, or a copy of host data on `device`."""
    if isinstance(value, Array):
        return value
    if isinstance(value, Expression):
        untraceable("a function that is neither elementwise nor a reduction")
    return to_array(value, device=device)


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
        value = value[()]  # NumPy passes the scalar of a comparison to us as a 0-d array.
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

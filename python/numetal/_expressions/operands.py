"""Turns what callers pass (Arrays, ndarrays, sequences, scalars) into operands on one device."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from numetal import _core
from numetal._arrays.array import Array
from numetal._arrays.dtypes import as_dtype, is_double, keeps_double, single
from numetal._arrays.strides import is_aligned
from numetal._expressions.conversion import has_double, host_array, leaves, to_array
from numetal._expressions.copies import converted
from numetal._expressions.nodes import (
    Constant,
    Expression,
    Load,
    RoundedLoad,
    cast,
    shared_device,
    uploaded,
)
from numetal._expressions.precision import computes_float64
from numetal._runtime import memory
from numetal._runtime.device import Device, resolve_device
from numetal._runtime.reuploads import count_upload

# A Python number has no dtype of its own: it takes that of the arrays it meets.
Operand = Expression | int | float | complex

_unrounded: dict[int, tuple[np.ndarray, int]] = {}  # By an Array's id: see `remembering_digits`.


def as_array(value: Any, device: Device | None = None, *, unrounded: bool = False) -> Array:
    """An Array itself, or a copy of host data on `device`. If `unrounded`, Python's floats become
    float64 whatever the default."""
    if isinstance(value, Array):
        return value
    count_upload(value, device)
    return to_array(value, device=device, unrounded=unrounded)


def as_arrays(*values: Any, unrounded: bool = False) -> list[Array]:
    """Arrays on one device, which a kernel can index by element. Python's floats become float64
    beside an operand that has it, and if `unrounded`, on any device that can compute with it."""
    device = shared_device(*values) or _device_in_lists(values)
    unrounded = _meets_double(values) or (unrounded and can_keep_digits(values))
    arrays = [as_array(value, device, unrounded=unrounded) for value in values]
    return [array if is_aligned(array) else array.copy() for array in arrays]


def _device_in_lists(values: tuple[Any, ...]) -> Device | None:
    """Where the Arrays in lists are, if that is one place, for other operands to follow."""
    found = leaves(values) if len(values) > 1 else []
    devices = {leaf.device for leaf in found if isinstance(leaf, Array)}
    return devices.pop() if len(devices) == 1 else None


def can_keep_digits(values: Sequence[Any], device: Device | None = None) -> bool:
    """Whether float64 is computed where these values' Arrays are, or if none, on `device`."""
    devices = {leaf.device for leaf in leaves([*values]) if isinstance(leaf, Array)}
    return all(map(computes_float64, devices or [device]))


def _meets_double(values: tuple[Any, ...]) -> bool:
    """Whether host data stands beside an operand of double precision."""
    return not all(isinstance(x, Array) for x in values) and any(map(has_double, values))


def lazy(value: Any, device: Device | None = None) -> Expression:
    """`device` is where host data goes."""
    if isinstance(value, Expression):
        return value
    if (known := _unrounded.get(id(value))) and memory.write_count(value) == known[1]:
        return RoundedLoad(value, known[0].reshape(value.shape))  # Its shape can be set in place.
    return Load(as_array(value, device))


@contextlib.contextmanager
def remembering_digits(array: Array, exact: np.ndarray) -> Iterator[None]:
    """Inside the block, the array counts as the doubles that it was rounded from, until it is
    written. Plans know only its dtype, so none is used."""
    _unrounded[id(array)] = exact, memory.write_count(array)
    _core.suspend_plans(True)
    try:
        yield
    finally:
        _core.suspend_plans(False)
        del _unrounded[id(array)]


def as_scalar(value: Any) -> Constant | int | float | complex | None:
    """A scalar as an operand, or None for anything else."""
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]  # NumPy passes the scalar of a comparison to us as a 0-d array.
    if isinstance(value, bool):
        return Constant(np.bool_(value))
    # NumPy's doubles are Python's too. Under the float32 default they count as those.
    if not (isinstance(value, np.generic) and keeps_double()):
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
        elif _meets_double(values):
            operands.append(Load(as_array(value, shared_device(*values) or device, unrounded=True)))
        else:
            operands.append(loaded(value, shared_device(*values) or device))
    return operands


def as_ufunc_operands(*values: Any, device: Device | None = None) -> list[Operand]:
    """As `as_operands`, but NumPy's float64 scalars stay so. They widen no result, yet NumPy
    computes with them in double precision."""
    operands = as_operands(*values, device=device)
    for number, value in enumerate(values):
        if isinstance(operands[number], float | complex) and hasattr(value, "dtype"):
            operands[number] = value[()]
    return operands


def loaded(value: Any, device: Device | None) -> Load:
    """An Array, or a copy of host data, that remembers any digits which its dtype drops."""
    if keeps_double() or has_double(value) or isinstance(value, Array):
        return Load(as_array(value, device))
    if not any(isinstance(leaf, Array) for leaf in leaves(value)):
        count_upload(value, device)
        data = host_array(value, unrounded=True)
        array = uploaded(data, single(data.dtype), resolve_device(device))
        return RoundedLoad(array, data) if is_double(data.dtype) else Load(array)
    exact = as_array(value, device, unrounded=can_keep_digits([value]) and computes_float64(device))
    return (
        RoundedLoad(converted(exact, single(exact.dtype)), exact)
        if is_double(exact.dtype)
        else Load(exact)
    )


def typed(operand: Operand, dtype: np.dtype) -> Expression:
    """An operand in `dtype`. A Python integer that does not fit raises OverflowError."""
    if isinstance(operand, Expression):
        return cast(operand, dtype)
    return Constant(np.array(operand, dtype))

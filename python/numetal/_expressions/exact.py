"""Compares Python's numbers with an array's exactly, where promotion to float32 would round them.

Each number is split into the nearest value of the array's dtype and a remainder. No other value of
that dtype lies between the two, so the nearest one decides every comparison but a tie, which the
remainder's sign breaks. Against int32, 2.25 is 2 with a remainder of 0.25: `x < 2.25` is `x < 2`,
except that it is also true where `x == 2`.
"""

from typing import Any, NamedTuple

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT32, INT64, UINT64, is_double
from numetal._expressions.conversion import dtypes_in, leaves
from numetal._expressions.nodes import shared_device
from numetal._expressions.operands import as_array, as_arrays
from numetal._runtime import memory
from numetal._runtime.device import Device
from numetal._runtime.host_data import plain_array

_LOW_BITS = 2**11 - 1  # With these cleared, a 64-bit integer fits float64's 53 bits exactly.
_CLAMP = 2**1000  # Larger integers are clamped to this, which exceeds every dtype but float64.


class Pair(NamedTuple):
    """Two operands. Each remainder is float64, or None if its operand lost nothing."""

    left: Any
    right: Any
    left_remainder: np.ndarray | None = None
    right_remainder: np.ndarray | None = None

    @property
    def remainder(self) -> np.ndarray | None:
        """The exact difference of the operands, less `left - right` after rounding."""
        if self.right_remainder is None:
            return self.left_remainder
        return np.asarray(-self.right_remainder)

    @property
    def tie_breaker(self) -> np.ndarray | None:
        """The sign of `remainder`, as float32. The remainder itself could underflow there."""
        remainder = self.remainder
        return None if remainder is None else np.asarray(np.sign(remainder), FLOAT32)


class _Numbers(NamedTuple):
    """Real numbers, each the sum of two float64s. Only integers from 2**53 on have a fine part."""

    coarse: np.ndarray
    fine: np.ndarray
    is_integer: np.ndarray  # May be False for all if float32 holds every integer among them.
    shape: tuple[int, ...]
    device: Device | None  # That of any Arrays in the list that they came from.


def exact_pair(left: Any, right: Any) -> Pair:
    """If either side holds integers, splits Python's numbers by the other side's dtype."""
    first, second = _read(left, right), _read(right, left)
    if isinstance(first, _Numbers) and isinstance(second, _Numbers):
        if (integers := _as_integers(first)) is not None:
            first = integers
        elif (integers := _as_integers(second)) is not None:
            second = integers
    left = left if isinstance(first, _Numbers) else first
    right = right if isinstance(second, _Numbers) else second
    if isinstance(second, _Numbers) and (dtype := _dtype_for(second, first)):
        nearest, remainder = _split(second, dtype)
        return Pair(left, nearest, right_remainder=remainder)
    if isinstance(first, _Numbers) and (dtype := _dtype_for(first, second)):
        nearest, remainder = _split(first, dtype)
        return Pair(nearest, right, left_remainder=remainder)
    return Pair(left, right)


def comparable_arrays(left: Any, right: Any) -> list[Array]:
    """Python's floats are rounded to meet an array, but not to meet each other."""
    is_typed = any(hasattr(x, "dtype") and not is_double(x.dtype) for x in (left, right))
    return as_arrays(left, right, unrounded=not (is_typed or leaves([left, right])))


def _read(value: Any, other: Any) -> Any:
    """Python's real numbers, and lists that no one dtype holds exactly, become _Numbers. Any
    other value is returned as it is, or stacked into an array."""
    number = value[()] if isinstance(value, np.ndarray) and not value.ndim else value
    if not isinstance(number, int | float | list | tuple | range):
        return value
    if not (arrays := leaves(number)):
        return _numbers(number, None) or value
    if not all(isinstance(x, Array | np.ndarray) and not is_double(x.dtype) for x in arrays):
        return value
    device, dtypes = shared_device(*arrays), dtypes_in(value)
    kinds, meets_floats = {dtype.kind for dtype in dtypes}, _kind(other) == "f"
    if not kinds <= set("biufO") or (meets_floats and kinds <= set("bf")):
        return value
    stacks_exactly = len(dtypes) == 1 or np.result_type(*dtypes).kind in "iu"
    if stacks_exactly and not meets_floats:
        return as_array(value) if device else plain_array(value)
    return _numbers(_on_host(value), device) or value


def _kind(value: Any) -> str | None:
    return dtype.kind if isinstance(dtype := getattr(value, "dtype", None), np.dtype) else None


def _on_host(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_on_host(item) for item in value]
    return memory.snapshot(value) if isinstance(value, Array) else value


def _numbers(value: Any, device: Device | None) -> _Numbers | None:
    data = plain_array(value)
    flat, kind = data.ravel(), data.dtype.kind
    if kind not in "iufO":
        return None
    is_integer, fine = np.full(flat.size, kind in "iu"), np.zeros(flat.size)
    # NumPy rounds integers that stand among floats, or on both sides of 2**63, to float64.
    if kind == "O" or (kind == "f" and (abs(flat.astype(np.float64)) > 2**24).any()):
        flat = np.array(value, object).ravel()
        if not set(map(type, flat)) <= {int, float}:
            flat[:] = [n.item() if isinstance(n, np.generic | np.ndarray) else n for n in flat]
            if not all(isinstance(n, int | float | np.floating) for n in flat):
                return None
        is_integer = np.array([isinstance(n, int) for n in flat], bool)
        if kind == "O":
            flat[is_integer] = flat[is_integer].clip(-_CLAMP, _CLAMP)
    coarse = flat.astype(np.float64)
    if (is_long := is_integer & (abs(coarse) >= 2**53)).any():
        integers = flat[is_long]
        low = integers & _LOW_BITS
        coarse[is_long] = integers - low
        fine[is_long] = integers - np.frompyfunc(int, 1, 1)(coarse[is_long]) if kind == "O" else low
    return _Numbers(coarse, fine, is_integer, data.shape, device)


def _as_integers(numbers: _Numbers) -> Any:
    """An array of these integers, or None if no dtype holds them all."""
    for dtype in (INT64, UINT64) if numbers.is_integer.all() else ():
        nearest, remainder = _split(numbers, dtype)
        if remainder is None:
            return nearest
    return None


def _dtype_for(numbers: _Numbers, other: Any) -> np.dtype | None:
    kind = _kind(other)
    if kind == "f":
        return FLOAT32 if other.dtype.char in "ef" and numbers.is_integer.any() else None
    if kind == "b":
        return np.dtype(np.uint8)
    return other.dtype.newbyteorder("=") if kind in ("i", "u") else None


def _split(numbers: _Numbers, dtype: np.dtype) -> tuple[Any, np.ndarray | None]:
    with np.errstate(over="ignore", invalid="ignore"):
        nearest, remainder = (
            _to_floats(numbers) if dtype == FLOAT32 else _to_integers(numbers, dtype)
        )
    nearest = nearest.reshape(numbers.shape)
    return (
        memory.upload(numbers.device, nearest) if numbers.device else nearest,
        remainder.reshape(numbers.shape) if remainder.any() else None,
    )


def _to_floats(numbers: _Numbers) -> tuple[np.ndarray, np.ndarray]:
    """Only integers get a remainder. Against a float array, a Python float is rounded to float32,
    as in every other function."""
    nearest = (numbers.coarse + numbers.fine).astype(FLOAT32)
    return nearest, np.where(numbers.is_integer, numbers.coarse - nearest + numbers.fine, 0)


def _to_integers(numbers: _Numbers, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """NaN becomes the greatest integer, since it sorts last."""
    limits, whole = np.iinfo(dtype), np.rint(numbers.coarse)
    end = float(limits.max + 1)  # float64 holds this, though it may not hold the maximum.
    below, above = whole < limits.min, ~(whole < end)
    nearest, remainder = whole.astype(dtype) + numbers.fine.astype(dtype), numbers.coarse - whole
    nearest[below], nearest[above] = limits.min, limits.max
    np.copyto(remainder, numbers.coarse - limits.min + numbers.fine, where=below)
    np.copyto(remainder, numbers.coarse - end + 1 + numbers.fine, where=above)
    return nearest, remainder

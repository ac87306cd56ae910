"""Comparing Python's numbers with an array's, where promotion to float32 would round them.

Each number is split into the nearest value of the array's dtype and a rest. No other value of that
dtype lies between the two, so the nearest one decides every comparison, and the rest breaks a tie.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from numetal._host_data import plain_array
from numetal.ops._dtypes import FLOAT32
from numetal.ops._operands import leaves


class Pair(NamedTuple):
    """Two operands. Each rest is float64, or None if its operand lost nothing."""

    left: Any
    right: Any
    left_rest: np.ndarray | None = None
    right_rest: np.ndarray | None = None

    @property
    def rest(self) -> np.ndarray | None:
        """What `left - right` lacks."""
        return self.left_rest if self.right_rest is None else np.asarray(-self.right_rest)

    @property
    def tie_breaker(self) -> np.ndarray | None:
        """The sign of `rest`, which float32 holds however small that is."""
        return None if (rest := self.rest) is None else np.asarray(np.sign(rest), FLOAT32)


def exact_pair(left: Any, right: Any) -> Pair:
    """The operands, with Python's numbers in the dtype of what they meet if either are integers."""
    left_numbers, right_numbers = _python_numbers(left), _python_numbers(right)
    if right_numbers is not None and (dtype := _dtype_for(right_numbers, left, left_numbers)):
        nearest, rest = _split(right_numbers, dtype)
        return Pair(left if left_numbers is None else left_numbers, nearest, right_rest=rest)
    if left_numbers is not None and (dtype := _dtype_for(left_numbers, right, right_numbers)):
        nearest, rest = _split(left_numbers, dtype)
        return Pair(nearest, right if right_numbers is None else right_numbers, left_rest=rest)
    return Pair(left, right)


def _python_numbers(value: Any) -> np.ndarray | None:
    """Real numbers that have no dtype of their own, with all their digits."""
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    if not isinstance(value, int | float | list | tuple | range) or leaves(value):
        return None
    numbers = plain_array(value)
    beyond_64_bits = numbers.dtype.hasobject and all(isinstance(n, int) for n in numbers.flat)
    return numbers if numbers.dtype.kind in "iuf" or beyond_64_bits else None


def _dtype_for(numbers: np.ndarray, other: Any, others: np.ndarray | None) -> np.dtype | None:
    dtype = getattr(other if others is None else others, "dtype", None)
    if not isinstance(dtype, np.dtype):
        return None
    # Python's floats are float32 beside a float array, here as in every other function.
    integers_meet_floats = dtype.char in "ef" and numbers.dtype.kind != "f" and others is None
    return dtype.newbyteorder("=") if dtype.kind in "iu" or integers_meet_floats else None


def _split(numbers: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray | None]:
    flat = numbers.ravel()
    with np.errstate(over="ignore", invalid="ignore"):
        if dtype.kind == "f":
            nearest = flat.astype(np.float64).astype(dtype)
            rest = flat.astype(np.float64) - nearest
        else:
            nearest, rest = _split_for_integers(flat, dtype)
    return nearest.reshape(numbers.shape), rest.reshape(numbers.shape) if rest.any() else None


def _split_for_integers(numbers: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """NaN goes with the greatest integer, as it sorts after all."""
    limits = np.iinfo(dtype)
    whole = np.rint(numbers, dtype=np.float64) if numbers.dtype.kind == "f" else numbers
    inside = (whole >= limits.min) & (whole < limits.max + 1)
    nearest, rest = np.where(inside, whole, 0).astype(dtype), (numbers - whole).astype(np.float64)
    for place in np.flatnonzero(~inside):
        number = numbers.item(place)
        nearest[place] = limit = limits.min if number < 0 else limits.max
        rest[place] = math.floor(number) - limit + number % 1 if math.isfinite(number) else number
    return nearest, rest

"""Array operations that every library has, each with its right answer.

The functions take flat float32 arrays, with values from 0 to 1.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from numetal._benchmark.contenders import Contender
from numetal._benchmark.libraries import Peer

# Tolerances, relative to the largest expected value: for one float32 function, and for a sum that
# a library may add in order.
ROUNDING = 1e-6
_LONG_SUM = 1e-4

Operation = Callable[..., Any]


@dataclass(frozen=True)
class Work:
    """`operation(xp, *operands)`, and its answer. `spellings` replaces the operation for some
    libraries, by name. None there means that the library has no such function."""

    operation: Operation
    operands: tuple[np.ndarray, ...]
    expected: Any
    tolerance: float = 0
    spellings: Mapping[str, Operation | None] = field(default_factory=dict)

    def contender(self, library: Peer) -> Contender | None:
        spelling = self.spellings.get(library.name, self.operation)
        if not spelling:
            return None
        return library.contender(spelling, library.xp, *map(library.put, self.operands))


def square(data: np.ndarray, side: int | None = None) -> np.ndarray:
    side = side or math.isqrt(data.size)
    return data[: side * side].reshape(side, side)


def add(a: np.ndarray, b: np.ndarray) -> Work:
    return Work(lambda xp, a, b: a + b, (a, b), a + b)


def exp(a: np.ndarray) -> Work:
    return Work(lambda xp, a: xp.exp(a), (a,), np.exp(a), ROUNDING)


def total(a: np.ndarray) -> Work:
    return Work(lambda xp, a: xp.sum(a), (a,), a.sum(dtype=np.float64), 1e-5)


def sum_over(a: np.ndarray, axis: int) -> Work:
    expected = square(a).sum(axis, np.float64)
    return Work(lambda xp, a: xp.sum(a, axis=axis), (square(a),), expected, _LONG_SUM)


def transpose(a: np.ndarray) -> Work:
    spellings = {"PyTorch": lambda xp, a: a.T.contiguous(), "MLX": lambda xp, a: xp.contiguous(a.T)}
    expected = square(a).T.copy()
    return Work(lambda xp, a: xp.ascontiguousarray(a.T), (square(a),), expected, 0, spellings)


def cumsum(a: np.ndarray) -> Work:
    # NumPy adds one element at a time, and drifts this far.
    return Work(lambda xp, a: xp.cumsum(a, axis=0), (a,), np.cumsum(a, dtype=np.float64), 1e-3)


def histogram(a: np.ndarray) -> Work:
    return Work(
        lambda xp, a: xp.histogram(a, bins=256, range=(0, 1))[0],
        (a,),
        np.bincount((a * 256).astype(np.uint8), minlength=256),
        spellings={"PyTorch": lambda xp, a: xp.histc(a, 256, 0, 1), "MLX": None},
    )


def sort(a: np.ndarray) -> Work:
    spellings = {"PyTorch": lambda xp, a: xp.sort(a).values}
    return Work(lambda xp, a: xp.sort(a), (a,), np.sort(a), 0, spellings)


def matmul(a: np.ndarray, b: np.ndarray, side: int) -> Work:
    left, right = square(a, side) - 0.5, square(b, side) - 0.5
    # The tolerance is too tight for TF32 to pass.
    return Work(lambda xp, a, b: a @ b, (left, right), left.astype(np.float64) @ right, 2e-5)

"""Convolution and cross-correlation of vectors."""

from typing import Any

import numpy as np

from numetal._algorithms.signals.correlate import Correlation
from numetal._arrays.array import Array
from numetal._arrays.dtypes import promoted_dtype, require_numeric
from numetal._core import planned
from numetal._expressions.copies import contiguous, converted
from numetal._expressions.operands import as_arrays
from numetal._functions.digits import keeps_digits
from numetal._functions.manipulation.shapes import reshape
from numetal._functions.signals.overlap_save import by_transforms, is_worth_transforming
from numetal._registry import public

_MODES = ("valid", "same", "full")  # NumPy also takes a mode's place here.


def _mode_name(mode: Any) -> str:
    if isinstance(mode, str) and mode in _MODES:
        return mode
    # NumPy refuses a bad mode, and the size of its answer tells which a good one is.
    return _MODES[np.correlate(np.ones(2), np.ones(2), mode).size - 1]


def _vectors(a: Array, v: Array) -> list[Array]:
    """In their common dtype."""
    require_numeric(a.dtype, v.dtype)
    for name, x in (("a", a), ("v", v)):
        if x.ndim != 1:
            raise ValueError(f"{name} must have one axis, not the shape {x.shape}")
        if x.size == 0:
            raise ValueError(f"{name} cannot be empty")
    return [converted(x, promoted_dtype(a, v)) for x in (a, v)]


def _slide(signal: Array, taps: Array, mode: Any, centre: int) -> Array:
    """The taps are no longer than the signal. In mode "same", tap `centre` starts on its start."""
    overhang = taps.size - 1
    start, outputs = {
        "valid": (0, signal.size - overhang),
        "same": (-centre, signal.size),
        "full": (-overhang, signal.size + overhang),
    }[_mode_name(mode)]
    work = Correlation(contiguous(signal), contiguous(taps), start, outputs)
    return by_transforms(work) if is_worth_transforming(work) else work.compute()


@public
@planned
@keeps_digits("a", "v")
def convolve(a: Any, v: Any, mode: str = "full") -> Array:
    """The discrete linear convolution of two vectors.

    Mode "full" gives a result for each position at which they overlap, "same" the middle ones, as
    many as the longer has elements, and "valid" those at which the shorter is wholly inside.
    Integers are exact, and wrap. NaN and infinity reach only the results whose sums hold them.

    A large problem in floats, with both vectors long, goes by way of Fourier transforms and waits
    for the device. A result's error is then relative to the results near it. Stretches that are far
    smaller than their surroundings, such as tails and silences, are still summed directly. Sums of
    whole numbers stay exact, and sums with no negative term are never negative.

    >>> nm.convolve(nm.asarray([1.0, 2.0, 3.0]), nm.asarray([1.0, 1.0])).tolist()
    [1.0, 3.0, 5.0, 3.0]
    """
    first, second = _vectors(*[x if x.ndim else reshape(x, 1) for x in as_arrays(a, v)])
    longer, shorter = (second, first) if second.size > first.size else (first, second)
    return _slide(longer, shorter[::-1], mode, shorter.size // 2)


@public
@planned
@keeps_digits("a", "v")
def correlate(a: Any, v: Any, mode: str = "valid") -> Array:
    """The cross-correlation of two vectors: for each shift k, the sum of `a[n + k] * conj(v[n])`.

    The modes and the accuracy are those of `convolve`, but the default mode is "valid".
    """
    first, second = _vectors(*as_arrays(a, v))
    if second.dtype.kind == "c":
        second = second.conj()
    if second.size > first.size:
        return _slide(second[::-1], first[::-1], mode, (first.size - 1) // 2)
    return _slide(first, second, mode, second.size // 2)

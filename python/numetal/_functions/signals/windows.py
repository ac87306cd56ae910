"""Tapering windows. Each is computed in float64, so that its small ends are accurate too."""

import math
from collections.abc import Callable
from typing import Any

from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT32, FLOAT64, default_float
from numetal._expressions.copies import converted
from numetal._expressions.precision import computes_float64
from numetal._functions.creation.arrays import full, ones
from numetal._functions.creation.ranges import arange
from numetal._functions.elementwise import ufuncs
from numetal._functions.elementwise.special import i0
from numetal._registry import public


def _window(points: Any, shape: Callable[[Array], Array]) -> Array:
    """`shape` takes positions from -1 to 1. They are exactly symmetric, so the window is too."""
    count = float(points)
    if count <= 1:
        return ones(int(count == 1))
    dtype = FLOAT64 if computes_float64(None) else FLOAT32
    positions = arange(1 - count, count, 2, dtype=dtype) / (count - 1)
    return converted(shape(positions), default_float())


def _cosine(x: Array, cycles: int = 1) -> Array:
    return ufuncs.cos(cycles * math.pi * x)


@public
def bartlett(M: Any) -> Array:
    """A triangular window of `M` points, from 0 up to 1 and down again, in the default float."""
    return _window(M, lambda x: 1 - abs(x))


@public
def hanning(M: Any) -> Array:
    """The Hann window of `M` points, a raised cosine with ends of 0, in the default float."""
    return _window(M, lambda x: 0.5 + 0.5 * _cosine(x))


@public
def hamming(M: Any) -> Array:
    """The Hamming window of `M` points, a raised cosine with ends of 0.08, in the default float."""
    return _window(M, lambda x: 0.54 + 0.46 * _cosine(x))


@public
def blackman(M: Any) -> Array:
    """The Blackman window of `M` points, made of two cosines, in the default float."""
    return _window(M, lambda x: 0.42 + 0.5 * _cosine(x) + 0.08 * _cosine(x, 2))


@public
def kaiser(M: Any, beta: Any) -> Array:
    """The Kaiser window of `M` points, in the default float.

    It is flat if `beta` is 0, and narrows as that grows, which lowers its spectrum's side lobes.
    """
    steepness = float(beta)

    def shape(x: Array) -> Array:
        peak = i0(full((), steepness, dtype=x.dtype))
        return i0(steepness * ufuncs.sqrt(1 - x * x)) / peak

    return _window(M, shape)

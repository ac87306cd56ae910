"""Evenly spaced floats. In float32 they are as accurate as if computed in float64."""

import math

import numpy as np

from numetal._arrays.dtypes import FLOAT32
from numetal._expressions.nodes import Call, Expression, cast, select
from numetal._expressions.operands import typed

_LARGEST = float(np.finfo(FLOAT32).max)
_TINY = 2.0**-64  # Smaller numbers are scaled up, so that their low parts are not subnormal.


def _plain_line(index: Expression, start: float, step: float) -> Expression:
    """start + index * step. Each number is split into a high and a low float32, to keep most of
    its float64 precision."""
    high = [float(np.float32(number)) for number in (step, start)]
    low = [n - h if math.isfinite(h) else 0.0 for n, h in zip((step, start), high, strict=True)]
    inputs = [cast(index, FLOAT32), *[typed(number, FLOAT32) for number in (*high, *low)]]
    return Call("range", "fma({0}, {1}, {2}) + fma({0}, {3}, {4})", inputs, FLOAT32)


def line(index: Expression, start: float, step: float, dtype: np.dtype) -> Expression:
    """start + index * step, in float32 or float64."""
    if dtype == FLOAT32:
        return _single_line(index, start, step)
    return cast(index, dtype) * float(step) + float(start)


def _single_line(index: Expression, start: float, step: float) -> Expression:
    """`start` or `step` may be out of float32's range while some values are not."""
    size = max(abs(start), abs(step))
    if 0 < size < _TINY:
        return _plain_line(index, start / _TINY, step / _TINY) * _TINY
    if not (math.isfinite(start) and math.isfinite(step)):
        return _plain_line(index, *(0.0 if math.isfinite(n) else n for n in (start, step)))
    if size <= _LARGEST:
        return _plain_line(index, start, step)
    # `start` or `step` overflows float32. Count from the element nearest zero, at a quarter of the
    # scale, so that only results that are out of range overflow. Clipping keeps their sign.
    origin = round(min(max(-start / step, 0), max(index.size - 1, 0))) if step else 0
    nearest = start + origin * step
    quarters = np.clip(
        [nearest / 4, step / 4], [-_LARGEST / 2, -_LARGEST], [_LARGEST / 2, _LARGEST]
    )
    values = _plain_line(index - origin, *quarters.tolist()) * 4.0
    return select(index == origin, rounded_constant(nearest, FLOAT32), values)


def rounded_constant(number: complex, dtype: np.dtype) -> Expression:
    with np.errstate(over="ignore"):
        return typed(number, dtype)

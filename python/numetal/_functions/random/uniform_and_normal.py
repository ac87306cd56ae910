"""Uniform and normal floats."""

import math
from typing import Any

import numpy as np

from numetal._algorithms.random import draw_floats
from numetal._arrays.array import Array
from numetal._arrays.strides import Shape
from numetal._core import planned
from numetal._expressions.evaluation import evaluate
from numetal._expressions.operands import lazy
from numetal._expressions.outputs import deliver
from numetal._expressions.precision import exceeds_float32
from numetal._functions.creation.arrays import asarray
from numetal._functions.elementwise import ufuncs
from numetal._functions.elementwise.selection import where
from numetal._functions.random.drawing import Drawing
from numetal._functions.random.parameters import (
    device_of,
    drawn_shape,
    dtype_for,
    scalar_unless_sized,
    shape_of,
    size_and_dtype,
)
from numetal._functions.statistics import reductions
from numetal._runtime.device import Device, DeviceLike


def _parameters(
    size: Any, device: Device, dtype: np.dtype, **values: Any
) -> tuple[Shape, list[Array]]:
    """The shape to draw, and a distribution's parameters as arrays that broadcast to it."""
    for name, value in values.items():
        if value is None or (isinstance(value, Array | np.ndarray) and value.dtype.kind == "c"):
            raise TypeError(f"{name} must hold real numbers, not {getattr(value, 'dtype', None)}")
    arrays = [asarray(value, dtype, device=device) for value in values.values()]
    return drawn_shape(size, *(array.shape for array in arrays)), arrays


def _rounded_up(limit: Any, dtype: np.dtype) -> np.ndarray:
    """The least float of `dtype` that is not below each number of host data."""
    exact = np.asarray(limit, np.float64)
    nearest = exact.astype(dtype)
    with np.errstate(over="ignore"):
        return np.where(nearest < exact, np.nextafter(nearest, np.inf), nearest)


@planned
def _are_finite(start: Array, end: Array) -> Array:
    return reductions.all(ufuncs.isfinite(lazy(start)) & ufuncs.isfinite(lazy(end)))


@planned
def _scaled_to_range(units: Array, start: Array, end: Array, least: Array) -> Array:
    """Draws from [0, 1) scaled to [start, end). Where start <= end, none is below `least`."""
    # Where end - start overflows, work at half the scale and double the result.
    share = where(ufuncs.isinf(lazy(end) - start), 0.5, 1.0).astype(units.dtype)
    offsets = evaluate(lazy((end * share - start * share) * units))
    draws = start * share + offsets
    draws = where(share < 1, draws + draws, draws)
    last = ufuncs.nextafter(lazy(end), start)
    rising = ufuncs.minimum(ufuncs.maximum(draws, least), last)
    falling = ufuncs.maximum(draws, last)
    return evaluate(lazy(where(lazy(start) <= end, rising, falling)))


class UniformAndNormalDraws(Drawing):
    def _floats(self, distribution: str, size: Any, device: Device, scaling: np.ndarray) -> Array:
        draws = draw_floats(distribution, self._cursor.advance(), device, shape_of(size), scaling)
        return scalar_unless_sized(draws, size)

    def _units(self, size: Any, device: Device, dtype: np.dtype) -> Array:
        return self._uniform_between_scalars(0.0, 1.0, size, device, dtype)

    def _standard_normal(self, size: Any, device: Device, dtype: np.dtype) -> Array:
        return self._floats("normal", size, device, np.array([0, 1, 0, 0], dtype))

    def _uniform_between_scalars(
        self, low: Any, high: Any, size: Any, device: Device, dtype: np.dtype
    ) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            start, end = np.array([low, high], dtype)
            width, most = end - start, np.nextafter(end, start)
        if not (np.isfinite(start) and np.isfinite(end)):
            raise OverflowError(f"the range from {start} to {end} is not finite in {dtype}")
        if width < 0:
            raise ValueError(f"high ({end}) is less than low ({start})")
        if np.isinf(width):
            return self._uniform_between_arrays(low, high, size, device, dtype)
        least = np.minimum(_rounded_up(low, dtype), most)
        return self._floats("uniform", size, device, np.array([start, width, least, most], dtype))

    def _uniform_between_arrays(
        self, low: Any, high: Any, size: Any, device: Device, dtype: np.dtype
    ) -> Array:
        shape, (start, end) = _parameters(size, device, dtype, low=low, high=high)
        if not _are_finite(start, end):
            raise OverflowError(f"low and high must be finite in {dtype}")
        least = start
        if not isinstance(low, Array):
            least = asarray(_rounded_up(low, dtype), dtype, device=device)
        elif exceeds_float32(low.dtype):
            least = where(
                start < asarray(low, device=device), ufuncs.nextafter(start, math.inf), start
            )
        units = self._units(shape, device, dtype)
        return scalar_unless_sized(_scaled_to_range(units, start, end, least), size)

    def standard_normal(
        self,
        size: Any = None,
        dtype: Any = None,
        out: Array | None = None,
        *,
        device: DeviceLike = None,
    ) -> Array:
        """Floats from the normal distribution with mean 0 and standard deviation 1.

        `dtype` is float32 or float64. `out` receives the values, and its shape is the default
        `size`.
        """
        size, dtype = size_and_dtype(size, dtype, out)
        draws = self._standard_normal(size, device_of(device, out), dtype)
        return draws if out is None else deliver(draws, out)

    def normal(
        self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, *, device: DeviceLike = None
    ) -> Array:
        """Floats from the normal distribution with mean `loc` and deviation `scale`.

        Both may be arrays that broadcast to `size`, which by default is their shape. A negative
        `scale` raises ValueError, so an Array of them waits for the device to check.

        >>> nm.random.default_rng(0).normal(loc=10, scale=2, size=(2, 3)).shape
        (2, 3)
        """
        device = device_of(device, loc, scale)
        if reductions.any(scale < 0) if isinstance(scale, Array) else np.any(np.less(scale, 0)):
            raise ValueError("scale must not be negative")
        dtype = dtype_for(loc, scale)
        if not (np.isscalar(loc) and np.isscalar(scale)):
            shape, (loc, scale) = _parameters(size, device, dtype, loc=loc, scale=scale)
            return scalar_unless_sized(
                loc + scale * self._standard_normal(shape, device, dtype), size
            )
        return self._floats("normal", size, device, np.array([loc, scale, 0, 0], dtype))

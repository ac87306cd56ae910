"""`random.Generator`."""

import math
import threading
from typing import Any

import numpy as np

from numetal._algorithms.random import Counter, draw_floats, draw_integers
from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    FLOAT32,
    FLOAT64,
    INT64,
    as_dtype,
    default_float,
    is_bfloat16,
    is_double,
)
from numetal._arrays.strides import Shape, as_integer, as_shape, common_shape
from numetal._core import planned
from numetal._errors import ArgumentError
from numetal._expressions.conversion import has_double
from numetal._expressions.evaluation import evaluate
from numetal._expressions.operands import lazy
from numetal._expressions.outputs import deliver
from numetal._expressions.precision import exceeds_float32
from numetal._functions.axes import as_axis
from numetal._functions.creation.arrays import asarray
from numetal._functions.elementwise import ufuncs
from numetal._functions.elementwise.selection import where
from numetal._functions.manipulation.compaction import flatnonzero
from numetal._functions.manipulation.indexing import gather
from numetal._functions.manipulation.shapes import reshape
from numetal._functions.ordering.sorting import argsort, searchsorted
from numetal._functions.statistics import reductions
from numetal._functions.statistics.scans import cumulative_sum
from numetal._registry import public
from numetal._runtime import memory
from numetal._runtime.device import Device, DeviceLike, resolve_device
from numetal._runtime.host_data import refuse_masked

# How far `p` may sum from 1. NumPy's rule: the square root of the dtype's epsilon.
_PROBABILITY_TOLERANCE = math.sqrt(np.finfo(np.float32).eps)
_COUNTER_LOCK = threading.Lock()


def _shape(size: Any) -> Shape:
    return () if size is None else as_shape(size)


def _scalar_unless_sized(draws: Array, size: Any) -> Array:
    """As in NumPy, no size gives a scalar and `size=()` an array."""
    return memory.as_scalar_if_0d(draws) if size is None else asarray(draws)


def _drawn_dtype(dtype: Any, out: Any) -> np.dtype:
    if dtype is None and out is not None and not is_double(out.dtype):
        return FLOAT32
    if dtype is None:
        return FLOAT64 if isinstance(out, Array) else default_float()
    if (chosen := as_dtype(dtype)) not in (FLOAT32, FLOAT64):
        raise TypeError(
            f"random floats are float32 or float64, not {chosen}; use astype afterwards"
        )
    return chosen


def _dtype_for(*parameters: Any) -> np.dtype:
    return FLOAT64 if any(map(has_double, parameters)) else default_float()


def _device_of(device: DeviceLike, *operands: Any) -> Device:
    if device is None:
        device = next((x.device for x in operands if isinstance(x, Array)), None)
    return resolve_device(device)


def _parameters(
    size: Any, device: Device, dtype: np.dtype, *values: Any
) -> tuple[Shape, list[Array]]:
    """The shape to draw, and a distribution's parameters as arrays that broadcast to it."""
    arrays = [asarray(value, dtype, device=device) for value in values]
    shape = common_shape(_shape(size), *(array.shape for array in arrays))
    if size is not None and shape != _shape(size):
        raise ValueError(f"parameters of shape {shape} do not broadcast to size {size}")
    return shape, arrays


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


@public(module="numetal.random")
class Generator:
    """A seeded source of random Arrays, which `default_rng` makes.

    A seed gives the same stream of random bits on every device, but not NumPy's stream. Floats have
    the default float, unless `dtype` or an array of parameters has double precision.
    The methods that return an Array take `device=`, by default that of their Array
    arguments or else the current one. `size` is the shape to draw; without it, they return a 0-d
    Array that acts as a value.
    """

    def __init__(self, seed: Any = None) -> None:
        refuse_masked(seed)
        if not isinstance(seed, np.random.SeedSequence):
            seed = np.random.SeedSequence(seed)
        self._key = int(seed.generate_state(1, np.uint64)[0])
        self._calls = 0

    def _next_counter(self) -> Counter:
        with _COUNTER_LOCK:
            call, self._calls = self._calls, self._calls + 1
        return Counter(self._key, call)

    def _floats(self, distribution: str, size: Any, device: Device, scaling: np.ndarray) -> Array:
        draws = draw_floats(distribution, self._next_counter(), device, _shape(size), scaling)
        return _scalar_unless_sized(draws, size)

    def _units(self, size: Any, device: Device, dtype: np.dtype) -> Array:
        return self._uniform_between_scalars(0.0, 1.0, size, device, dtype)

    def _standard_normal(self, size: Any, device: Device, dtype: np.dtype) -> Array:
        return self._floats("normal", size, device, np.array([0, 1, 0, 0], dtype))

    def random(
        self,
        size: Any = None,
        dtype: Any = None,
        out: Array | None = None,
        *,
        device: DeviceLike = None,
    ) -> Array:
        """Floats, uniform in [0, 1).

        `dtype` is float32 or float64. `out` receives the values, and its shape is the default
        `size`.

        >>> x = nm.random.default_rng(0).random((2, 3))
        >>> print(x.shape, x.dtype)
        (2, 3) float32
        """
        dtype = _drawn_dtype(dtype, out)
        size = out.shape if size is None and out is not None else size
        draws = self._units(size, _device_of(device, out), dtype)
        if out is not None and out.dtype.kind not in "biu" and out.itemsize < dtype.itemsize:
            # Stay below 1 after rounding. bfloat16 has 8 significant bits.
            gap = 2.0**-8 if is_bfloat16(out.dtype) else float(np.finfo(out.dtype).epsneg)
            draws = ufuncs.minimum(draws, 1 - gap)
        return draws if out is None else deliver(draws, out)

    def uniform(
        self, low: Any = 0.0, high: Any = 1.0, size: Any = None, *, device: DeviceLike = None
    ) -> Array:
        """Floats, uniform in [low, high).

        The limits may be arrays that broadcast to `size`, which by default is their shape. Then the
        call waits for the device to check that they are finite, and where `high < low` it draws in
        (high, low]. Scalar limits in that order raise ValueError.

        >>> draws = nm.random.default_rng(0).uniform(-2, 2, size=5)
        >>> all(-2 <= draw < 2 for draw in draws.tolist())
        True
        """
        device, dtype = _device_of(device, low, high), _dtype_for(low, high)
        if np.isscalar(low) and np.isscalar(high):
            return self._uniform_between_scalars(low, high, size, device, dtype)
        return self._uniform_between_arrays(low, high, size, device, dtype)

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
        shape, (start, end) = _parameters(size, device, dtype, low, high)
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
        return _scalar_unless_sized(_scaled_to_range(units, start, end, least), size)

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
        dtype = _drawn_dtype(dtype, out)
        size = out.shape if size is None and out is not None else size
        draws = self._standard_normal(size, _device_of(device, out), dtype)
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
        device = _device_of(device, loc, scale)
        if reductions.any(scale < 0) if isinstance(scale, Array) else np.any(np.less(scale, 0)):
            raise ValueError("scale must not be negative")
        dtype = _dtype_for(loc, scale)
        if not (np.isscalar(loc) and np.isscalar(scale)):
            shape, (loc, scale) = _parameters(size, device, dtype, loc, scale)
            return _scalar_unless_sized(
                loc + scale * self._standard_normal(shape, device, dtype), size
            )
        return self._floats("normal", size, device, np.array([loc, scale, 0, 0], dtype))

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: Any = None,
        dtype: Any = INT64,
        endpoint: bool = False,
        *,
        device: DeviceLike = None,
    ) -> Array:
        """Integers, uniform in [low, high), or in [0, low) if there is no `high`.

        `endpoint=True` includes the upper limit. `dtype` is any integer dtype, or bool. Unlike
        NumPy's, the limits must be scalars.

        >>> dice = nm.random.default_rng(0).integers(1, 6, size=100, endpoint=True)
        >>> sorted(set(dice.tolist()))
        [1, 2, 3, 4, 5, 6]
        """
        dtype = as_dtype(dtype)
        if dtype.kind not in "biu":
            raise TypeError(f"integers needs an integer dtype, not {dtype}")
        low, high = (0, low) if high is None else (low, high)
        first, last = as_integer(low), as_integer(high) - (not endpoint)
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        result = memory.empty(resolve_device(device), _shape(size), dtype)
        if result.size and first > last:
            raise ValueError(f"there is no integer from low={low} to high={high}")
        if result.size and (first < least or last > most):
            raise ValueError(f"the range from {first} to {last} is out of bounds for {dtype}")
        draw_integers(self._next_counter(), result, first, last)
        return _scalar_unless_sized(result, size)

    def permutation(self, x: Any, axis: int = 0, *, device: DeviceLike = None) -> Array:
        """A copy of `x` shuffled along `axis`; or for an integer, `arange(x)` shuffled."""
        device = _device_of(device, x)
        if isinstance(x, int | np.integer):
            return argsort(
                self.integers(2**64, size=max(int(x), 0), dtype=np.uint64, device=device)
            )
        x = asarray(x, device=device)
        axis = as_axis(axis, x.ndim)
        return gather(x, self.permutation(x.shape[axis], device=device), axis)

    def shuffle(self, x: Array, axis: int = 0) -> None:
        """Shuffle the Array `x` in place along `axis`, moving whole slices."""
        if not isinstance(x, Array):
            raise TypeError(f"shuffle needs an Array, not {type(x).__name__}; use permutation")
        x[...] = self.permutation(x, axis)

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
        *,
        device: DeviceLike = None,
    ) -> Array:
        """A random sample of the slices of `a` along `axis`; or for an integer, of `arange(a)`.

        The shape `size` replaces that axis. With `replace=False`, nothing is chosen twice. `p`
        gives each slice's probability, and must sum to 1; checking that waits for the device. The
        sample is always in random order, so `shuffle` has no effect.

        >>> nm.random.default_rng(0).choice(nm.asarray([0.5, 1.5, 2.5]), size=(2, 4)).shape
        (2, 4)
        """
        device, shape = _device_of(device, a, p), _shape(size)
        if (a.ndim if isinstance(a, Array) else np.ndim(a)) == 0:
            return _scalar_unless_sized(
                self._choose(_population(a), shape, replace, p, device), size
            )
        a = asarray(a, device=device)
        axis = as_axis(axis, a.ndim)
        return _scalar_unless_sized(
            gather(a, self._choose(a.shape[axis], shape, replace, p, device), axis), size
        )

    def _choose(
        self, population: int, shape: Shape, replace: bool, p: Any, device: Device
    ) -> Array:
        wanted = math.prod(shape)
        if wanted and population <= 0:
            raise ValueError("cannot choose from an empty population")
        if p is not None:
            dtype = _dtype_for(p) if isinstance(p, Array) else default_float()
            p = _probabilities(asarray(p, dtype, device=device), population)
        if replace and p is None:
            return self.integers(population, size=shape, device=device)
        if replace:
            # Rounding can move a running sum even where p is 0, so those are left out.
            possible = flatnonzero(p)
            ends = cumulative_sum(gather(p, possible, 0))
            points = self._units(shape, device, p.dtype) * ends[-1]
            return gather(possible, searchsorted(ends[:-1], points, side="right"), 0)
        available = population if p is None else int(reductions.count_nonzero(p))
        if wanted > available:
            raise ValueError(f"cannot choose {wanted} of {available} without replacement")
        if p is None:
            order = self.permutation(population, device=device)
        else:
            # Sorting exponential draws divided by p gives a weighted sample without replacement.
            # Where p is 0 the key is inf or NaN, which sorts last.
            waits = -ufuncs.log1p(-self._units(population, device, p.dtype))
            order = argsort(ufuncs.log(waits) - ufuncs.log(p))
        return reshape(order[:wanted].copy(), shape)


def _population(a: Any) -> int:
    refuse_masked(a)
    try:
        return as_integer(a)
    except TypeError:
        raise ArgumentError(f"choice takes an integer, or an array with axes, not {a!r}") from None


def _probabilities(p: Array, population: int) -> Array:
    if p.shape != (population,):
        raise ValueError(f"p has shape {p.shape}, but there are {population} to choose from")
    if not float(reductions.min(p)) >= 0:
        raise ValueError("probabilities must be non-negative numbers")
    total = float(reductions.sum(p))
    if abs(total - 1) > _PROBABILITY_TOLERANCE:
        raise ValueError(f"probabilities must sum to 1, not {total}; pass p / p.sum()")
    return p


@public(module="numetal.random")
def default_rng(seed: Any = None) -> Generator:
    """A Generator of random Arrays, started from `seed`.

    The seed is a non-negative integer, a sequence of them, a `numpy.random.SeedSequence`, or None
    for fresh entropy. A Generator is returned as it is. The numbers differ from NumPy's for the
    same seed.

    >>> first, second = nm.random.default_rng(7), nm.random.default_rng(7)
    >>> first.random(3).tolist() == second.random(3).tolist()
    True
    """
    return seed if isinstance(seed, Generator) else Generator(seed)

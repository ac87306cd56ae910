"""Shuffling, and choosing from a population."""

import math
from collections.abc import MutableSequence
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import INT64, default_float
from numetal._arrays.strides import Shape, as_integer
from numetal._errors import ArgumentError
from numetal._expressions.outputs import deliver
from numetal._functions.axes import as_axis
from numetal._functions.creation.arrays import asarray
from numetal._functions.elementwise import ufuncs
from numetal._functions.manipulation.compaction import flatnonzero
from numetal._functions.manipulation.indexing import gather, take_along_axis
from numetal._functions.manipulation.joining import concat
from numetal._functions.manipulation.shapes import reshape
from numetal._functions.ordering.sets import unique
from numetal._functions.ordering.sorting import argsort, searchsorted, sort
from numetal._functions.random.integers import IntegerDraws
from numetal._functions.random.parameters import (
    device_of,
    dtype_for,
    is_on_device,
    scalar_unless_sized,
    shape_of,
)
from numetal._functions.random.uniform_and_normal import UniformAndNormalDraws
from numetal._functions.statistics import reductions
from numetal._functions.statistics.scans import cumulative_sum
from numetal._runtime import memory
from numetal._runtime.device import Device, DeviceLike
from numetal._runtime.host_data import plain_array, refuse_masked

# How far `p` may sum from 1. NumPy's rule: the square root of the dtype's epsilon.
_PROBABILITY_TOLERANCE = math.sqrt(np.finfo(np.float32).eps)
_LONGEST_SORT = 2**32  # A population this large cannot be put in order.


class SamplingDraws(IntegerDraws, UniformAndNormalDraws):
    def _orders(self, shape: Shape, axis: int, device: Device) -> Array:
        """A random order for each line along `axis`."""
        return argsort(self.integers(2**64, size=shape, dtype=np.uint64, device=device), axis=axis)

    def permutation(self, x: Any, axis: int = 0, *, device: DeviceLike = None) -> Array:
        """A copy of `x` shuffled along `axis`; or for an integer, `arange(x)` shuffled.

        Strings and objects stay on the host, and give an ndarray.
        """
        device = device_of(device, x)
        is_scalar = isinstance(x, Array) and memory.is_scalar(x) and x.dtype.kind in "iu"
        if is_scalar or isinstance(x, int | np.integer):
            return self._orders((max(int(x), 0),), 0, device)
        items = _items(x, device)
        axis = as_axis(axis, items.ndim)
        return _taken(items, self._orders((items.shape[axis],), 0, device), axis)

    def permuted(
        self,
        x: Any,
        *,
        axis: int | None = None,
        out: Array | None = None,
        device: DeviceLike = None,
    ) -> Array:
        """A copy of `x` with each line along `axis` shuffled by itself, or else all its elements.

        `out` receives the result, and may be `x`.
        """
        x = asarray(x, device=device_of(device, x, out))
        if isinstance(out, Array | np.ndarray) and not np.can_cast(x.dtype, out.dtype):
            raise TypeError(f"out has dtype {out.dtype}, which cannot hold every {x.dtype}")
        if axis is None:
            result = reshape(self.permutation(reshape(x, (x.size,))), x.shape)
        else:
            axis = as_axis(axis, x.ndim)
            result = take_along_axis(x, self._orders(x.shape, axis, x.device), axis)
        return result if out is None else deliver(result, out)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Shuffle `x` in place along `axis`, moving whole slices.

        A list or an ndarray is rearranged on the host, in an order that the device draws.
        """
        if not isinstance(x, Array | np.ndarray | MutableSequence):
            raise TypeError(f"shuffle cannot change a {type(x).__name__} in place; use permutation")
        if getattr(x, "ndim", 1) == 0:
            raise ArgumentError("shuffle needs an array with axes; use permutation for a count")
        if isinstance(x, Array):
            x[...] = self.permutation(x, axis)
        elif isinstance(x, np.ndarray):
            axis = as_axis(axis, x.ndim)
            x[...] = _taken(x, self.permutation(x.shape[axis]), axis)
        elif as_integer(axis) != 0:
            raise NotImplementedError("a list is shuffled only along axis 0; make an array of it")
        else:
            for place, item in enumerate([x[i] for i in self.permutation(len(x)).tolist()]):
                x[place] = item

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
        sample is always in random order, so `shuffle` has no effect. Strings and objects stay on
        the host, and give what NumPy does.

        `p` is used in the default float, unless it is a float64 Array. Pass one for more than
        about 10,000 slices, since float32 then makes some of them far too likely, or never drawn.

        >>> nm.random.default_rng(0).choice(nm.asarray([0.5, 1.5, 2.5]), size=(2, 4)).shape
        (2, 4)
        """
        device, shape = device_of(device, a, p), shape_of(size)
        if not isinstance(a, list | tuple) and np.ndim(a) == 0:
            return scalar_unless_sized(
                self._choose(_population(a), shape, replace, p, device), size
            )
        items = _items(a, device)
        axis = as_axis(axis, items.ndim)
        chosen = _taken(items, self._choose(items.shape[axis], shape, replace, p, device), axis)
        return scalar_unless_sized(chosen, size) if isinstance(chosen, Array) else chosen

    def _choose(
        self, population: int, shape: Shape, replace: bool, p: Any, device: Device
    ) -> Array:
        wanted = math.prod(shape)
        if wanted and population <= 0:
            raise ValueError("cannot choose from an empty population")
        if p is not None:
            dtype = dtype_for(p) if isinstance(p, Array) else default_float()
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
        if p is None and population >= _LONGEST_SORT:
            order = self._distinct_integers(population, wanted, device)
        elif p is None:
            order = self.permutation(population, device=device)
        else:
            # Sorting exponential draws divided by p gives a weighted sample without replacement.
            # Where p is 0 the key is inf or NaN, which sorts last.
            waits = -ufuncs.log1p(-self._units(population, device, p.dtype))
            order = argsort(ufuncs.log(waits) - ufuncs.log(p))
        return reshape(order[:wanted].copy(), shape)

    def _distinct_integers(self, population: int, wanted: int, device: Device) -> Array:
        """At least so many, in the order of their first appearance among independent draws."""
        found = memory.empty(device, (0,), INT64)
        while len(found) < wanted:
            draws = concat([found, self.integers(population, size=wanted, device=device)])
            found = gather(draws, sort(unique(draws, return_index=True)[1]), 0)
        return found


def _items(x: Any, device: Device) -> Array | np.ndarray:
    """An Array, or an ndarray of what no Array can hold, such as strings."""
    try:
        return asarray(x, device=device)
    except TypeError:
        if is_on_device(x) or (data := plain_array(x)).dtype.kind not in "OSUTMm":
            raise
        return data


def _taken(items: Array | np.ndarray, indices: Array, axis: int) -> Any:
    if isinstance(items, Array):
        return gather(items, indices, axis)
    return items.take(memory.snapshot(indices), axis)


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

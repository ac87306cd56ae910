"""Python loops over an array's elements, lines or axes. Each turn of one costs a launch or more."""

import functools
import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.strides import Shape, common_shape
from numetal._expressions.conversion import has_double, leaves
from numetal._expressions.copies import contiguous
from numetal._expressions.nodes import shared_device
from numetal._expressions.operands import as_array
from numetal._functions.axes import as_axes, as_axis
from numetal._functions.creation.arrays import empty
from numetal._functions.flat import flatiter
from numetal._functions.manipulation import shapes
from numetal._registry import public, public_values

public_values(ndindex=np.ndindex, s_=np.s_, index_exp=np.index_exp)


@public
class ndenumerate:
    """An iterator over each index of an array, in C order, paired with the element there.

    Each element is a scalar Array, so a loop over `numpy.ndenumerate(a.to_numpy())` is far
    quicker.
    """

    def __init__(self, arr: Any) -> None:
        self.iter = as_array(arr).flat

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[Shape, Array]:
        return self.iter.coords, next(self.iter)


@public
class broadcast:
    """The `shape`, `ndim` and `size` of arrays broadcast together, and an iterator over them.

    It gives a tuple of scalar Arrays for each place, in C order. `index` counts those given so far,
    and `iters` holds the `flat` of each broadcast array, of which there are `numiter`.
    """

    def __init__(self, *arrays: Any) -> None:
        self._operands: list[Any] = []
        for each in arrays:
            self._operands += each._operands if isinstance(each, broadcast) else [each]  # noqa: SLF001
        self.shape = common_shape(*map(shapes.shape, self._operands))
        self.ndim = self.nd = len(self.shape)
        self.size, self.numiter, self.index = math.prod(self.shape), len(self._operands), 0

    @functools.cached_property
    def iters(self) -> tuple[flatiter, ...]:
        """Made when first needed, so that asking only for the shape uploads nothing."""
        device = shared_device(*leaves(self._operands))
        unrounded = has_double(self._operands)
        arrays = [as_array(each, device, unrounded=unrounded) for each in self._operands]
        return tuple(shapes.broadcast_to(x, self.shape).flat for x in arrays)

    def reset(self) -> None:
        """Start again from the first place."""
        self.index = 0
        for each in self.iters:
            each.index = 0

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[Array, ...]:
        if self.index >= self.size:
            raise StopIteration
        self.index += 1
        return tuple([next(each) for each in self.iters])


def _result_for(x: Array, value: Any) -> Array:
    """What a caller's function made of `x`. Python's floats keep their digits if `x` has them."""
    return as_array(value, x.device, unrounded=has_double(x))


@public
def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: Any, *args: Any, **kwargs: Any
) -> Array:
    """The results of `func1d(line, *args, **kwargs)` for each line of `arr` along `axis`.

    The axes of a result replace that axis, and the first result sets the dtype. It is a Python loop
    over the lines, so a function with an `axis=` of its own is far quicker.
    """
    x = as_array(arr)
    axis = as_axis(axis, x.ndim)
    lines = shapes.moveaxis(x, axis, -1)
    if 0 in (outer := lines.shape[:-1]):
        raise ValueError(f"shape {x.shape} has no line along axis {axis} to apply a function to")
    places = np.ndindex(outer)
    first = _result_for(x, func1d(lines[(*next(places), ...)], *args, **kwargs))
    results = empty(outer + first.shape, first.dtype, device=first.device)
    results[(0,) * len(outer)] = first
    for place in places:
        results[place] = func1d(lines[(*place, ...)], *args, **kwargs)
    own = range(len(outer), results.ndim)
    return contiguous(shapes.moveaxis(results, own, range(axis, axis + first.ndim)))


@public
def apply_over_axes(func: Callable[..., Any], a: Any, axes: Any) -> Array:
    """The result of `func(a, axis)` for each of `axes` in turn, each given the one before.

    If the function removes the axis, as `sum` does, it is put back with extent 1.
    """
    x = as_array(a)
    for axis in as_axes(axes, x.ndim, allow_duplicate=True):
        result = _result_for(x, func(x, axis))
        if result.ndim not in (x.ndim, x.ndim - 1):
            raise ValueError(
                f"func may remove one axis at most, but gave {result.shape} for {x.shape}"
            )
        x = result if result.ndim == x.ndim else shapes.expand_dims(result, axis)
    return x

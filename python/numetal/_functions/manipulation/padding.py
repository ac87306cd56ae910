"""Extending an array past its edges."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._core import planned
from numetal._expressions.copies import copy_of
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Expression, index_along
from numetal._expressions.operands import as_array
from numetal._expressions.promotion import apply
from numetal._functions.creation.arrays import empty
from numetal._functions.manipulation.indexing import along, gather
from numetal._registry import public
from numetal._runtime.host_data import plain_array

_MODES = ("constant", "edge", "empty", "reflect", "symmetric", "wrap")


def _source_index(index: Expression, extent: int, mode: str) -> Expression:
    """For an index outside the array, the index of the element that is copied there."""
    if extent == 1:
        return index.clip(0, extent - 1)
    if mode == "wrap":
        return index % extent
    repeats_edge = int(mode == "symmetric")
    period = 2 * (extent - 1 + repeats_edge)
    phase = index % period
    return apply("minimum", phase, period - repeats_edge - phase)


@public
@planned
def pad(array: Any, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Array:
    """A copy with more elements before and after each axis.

    `pad_width` is one number for every side, a (before, after) pair for every axis, or a pair for
    each. `mode` says what the new elements are: "constant" takes `constant_values`, in the same
    forms; "edge" repeats the last element; "reflect" mirrors about it; "symmetric" mirrors and
    repeats it; "wrap" continues from the other end; and "empty" leaves them unset. NumPy's other
    modes raise ValueError.

    >>> x = nm.asarray([1.0, 2.0, 3.0])
    >>> nm.pad(x, (1, 2)).tolist()
    [0.0, 1.0, 2.0, 3.0, 0.0, 0.0]
    >>> nm.pad(x, (0, 2), mode="reflect").tolist()
    [1.0, 2.0, 3.0, 2.0, 1.0]
    """
    x, widths = as_array(array), plain_array(pad_width)
    if mode not in _MODES:
        raise ValueError(f"mode {mode!r} is not supported; choose from {', '.join(_MODES)}")
    if widths.size and widths.dtype.kind not in "iu":
        raise TypeError("pad_width must be of integral type")
    if (widths < 0).any():
        raise ValueError("pad_width cannot be negative")
    if not x.ndim:
        return copy_of(x)
    margins = np.broadcast_to(widths, (x.ndim, 2)).tolist()
    values = np.broadcast_to(plain_array(constant_values), (x.ndim, 2)).tolist()

    shape = [extent + sum(margin) for extent, margin in zip(x.shape, margins, strict=True)]
    result = empty(shape, x.dtype, device=x.device)
    inner = [slice(before, before + n) for n, (before, _) in zip(x.shape, margins, strict=True)]
    result[tuple(inner)] = x
    if mode == "empty":
        return result
    # Each axis extends what the earlier ones have made, which fills the corners.
    for axis, extent in enumerate(x.shape):
        region, before = result[(*[slice(None)] * (axis + 1), *inner[axis + 1 :])], margins[axis][0]
        for side, (start, stop) in enumerate([(0, before), (before + extent, shape[axis])]):
            if start == stop:
                continue
            if mode == "constant":
                filling = values[axis][side]
            elif mode == "edge" and extent:
                edge = before + side * (extent - 1)
                filling = along(region, axis, edge, edge + 1)
            elif extent:
                outside = index_along((stop - start,), 0) + (start - before)
                sources = evaluate(_source_index(outside, extent, mode) + before, x.device)
                filling = gather(region, sources, axis)
            else:
                raise ValueError(f"cannot extend empty axis {axis} in mode {mode!r}")
            along(region, axis, start, stop)[...] = filling
    return result

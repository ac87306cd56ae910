"""Views whose elements overlap."""

import sys
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.strides import as_integers, as_shape, dense_strides
from numetal._expressions.operands import as_array
from numetal._functions.axes import as_axes
from numetal._registry import public
from numetal._runtime import memory


@public(module="numetal.lib.stride_tricks")
def sliding_window_view(
    x: Any, window_shape: Any, axis: Any = None, *, subok: bool = False, writeable: bool = False
) -> Array:
    """A view of every window of `window_shape`, with the windows' own axes last.

    `axis` names the axis of each of the window's extents; by default there is one for every axis.
    The view takes no memory, and a reduction reads it in place. It is read-only unless `writeable`.

    >>> nm.lib.stride_tricks.sliding_window_view(nm.arange(4), 3).tolist()
    [[0, 1, 2], [1, 2, 3]]
    """
    x, window = as_array(x), as_shape(window_shape)
    axes = range(x.ndim) if axis is None else as_axes(axis, x.ndim, allow_duplicate=True)
    if len(window) != len(axes):
        raise ValueError(
            f"window_shape has {len(window)} extents, for {len(axes)} axes; give axis= one for each"
        )
    counts = list(x.shape)
    for each, extent in zip(axes, window, strict=True):
        if extent > counts[each]:
            raise ValueError(f"a window of shape {window} does not fit in shape {x.shape}")
        counts[each] -= extent - 1
    strides = (*x.strides, *[x.strides[each] for each in axes])
    return as_strided(x, (*counts, *window), strides, writeable=writeable)


@public(module="numetal.lib.stride_tricks")
def as_strided(
    x: Any, shape: Any = None, strides: Any = None, subok: bool = False, writeable: bool = True
) -> Array:
    """A view that starts at `x`'s first element, with any shape and any strides in bytes.

    Unlike NumPy's, it raises ValueError if the view would reach outside `x`'s buffer. Work the
    strides out from `x.strides`, since an Array's dtype and order may not be those of NumPy's. If
    one call writes an element through several places of the view, any of the values may stay.
    """
    if isinstance(x, np.ndarray) and not x.flags.c_contiguous and (shape, strides) != (None, None):
        raise ValueError(
            "this ndarray has other strides once it is copied to a device; convert it with "
            "nm.asarray first, and use the strides of that"
        )
    x = as_array(x)
    extents = x.shape if shape is None else as_shape(shape)
    if strides is not None:
        steps = as_integers(strides)
    elif memory.is_contiguous(x):
        steps = tuple(step * x.itemsize for step in dense_strides(extents))
    else:
        steps = x.strides
    if len(steps) != len(extents):
        raise ValueError(f"shape {extents} and strides {steps} must have the same length")
    # The core checks the buffer's limits, in 64 bits.
    reach = sum(max(n, 1) * abs(step) for n, step in zip(extents, steps, strict=True))
    if reach > sys.maxsize // 2:
        raise ValueError("the view reaches outside its buffer")
    view = memory.view(x, extents, steps)
    if memory.is_adopted(x) and view.size:
        # The buffer is whole pages, which may hold more than the adopted ndarray.
        low, high = memory.byte_range(x.base if isinstance(x.base, Array) else x)
        if not all(low <= end <= high for end in memory.byte_range(view)):
            raise ValueError("the view reaches outside the adopted memory")
    return view if writeable else memory.read_only(view)

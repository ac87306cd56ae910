"""Axis arguments, checked and counted from the first axis."""

import operator
from typing import Any

import numpy as np
from numpy.exceptions import AxisError

from numetal._arrays.strides import require_int64
from numetal._runtime.host_data import refuse_masked


def as_axis(axis: Any, ndim: int, name: str | None = None) -> int:
    """`name` tells an error which argument it was, in a function that takes several axes."""
    if type(axis) is not int:
        refuse_masked(axis)
        try:
            axis = operator.index(axis)
        except TypeError:
            raise TypeError(f"{name or 'axis'} must be an integer, not {axis!r}") from None
    if -ndim <= axis < ndim:
        return axis % ndim
    require_int64(axis, name or "axis")
    raise AxisError(axis, ndim, name)


def as_axes(
    axis: Any, ndim: int, name: str | None = None, *, allow_duplicate: bool = False
) -> tuple[int, ...]:
    """One axis, or several."""
    given = axis if np.iterable(axis) else (axis,)
    axes = tuple([as_axis(each, ndim, name) for each in given])
    if not allow_duplicate and len(set(axes)) < len(axes):
        raise ValueError(f"repeated axis in {name or 'axis'}={axis}; name each once")
    return axes


def none_if_0d(axis: Any, ndim: int) -> Any:
    """`axis`, but None for axis 0 or -1 of a 0-d array. NumPy allows those in `squeeze`, `take`
    and reductions such as `sum`."""
    return None if not ndim and isinstance(axis, int | np.integer) and axis in (0, -1) else axis

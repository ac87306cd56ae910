"""Where an array is not zero. The result's size depends on the data, so these calls wait."""

from typing import Any

from numetal._algorithms.compact import nonzero_positions
from numetal._arrays.array import Array
from numetal._expressions.operands import as_array
from numetal._registry import public


@public
def nonzero(x: Any, /) -> tuple[Array, ...]:
    """For each axis, the indices of the elements that are not zero, in C order."""
    x = as_array(x)
    if x.ndim == 0:
        raise ValueError("nonzero needs at least one axis; use flatnonzero for a 0-d array")
    positions = nonzero_positions(x, x.shape)
    return tuple(positions[axis] for axis in range(x.ndim))


@public
def flatnonzero(x: Any, /) -> Array:
    """The indices of the elements that are not zero, in the flattened array."""
    x = as_array(x)
    return nonzero_positions(x, (x.size,))[0]


@public
def argwhere(x: Any, /) -> Array:
    """A row of indices for each element that is not zero."""
    x = as_array(x)
    return nonzero_positions(x, x.shape or (1,))[: x.ndim].T

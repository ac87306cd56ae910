"""Where an array is not zero. The result's size depends on the data, so these calls wait."""

from typing import Any

from numetal._algorithms.compact import nonzero_positions
from numetal._arrays.array import Array
from numetal._expressions.operands import as_array
from numetal._functions.digits import keeps_digits
from numetal._registry import public


@public
@keeps_digits("a")
def nonzero(a: Any) -> tuple[Array, ...]:
    """The indices of the elements that are not zero, as an int64 array for each axis.

    They come in C order. Their number depends on the data, so the call waits for the device.

    >>> rows, columns = nm.nonzero(nm.asarray([[False, True], [True, True]]))
    >>> rows.tolist(), columns.tolist()
    ([0, 1, 1], [1, 0, 1])
    """
    a = as_array(a)
    if a.ndim == 0:
        raise ValueError("nonzero needs at least one axis; use flatnonzero for a 0-d array")
    positions = nonzero_positions(a, a.shape)
    return tuple(positions[axis] for axis in range(a.ndim))


@public
@keeps_digits("a")
def flatnonzero(a: Any) -> Array:
    """The indices in the flattened array of the elements that are not zero.

    They are int64. Their number depends on the data, so the call waits for the device.

    >>> nm.flatnonzero(nm.asarray([False, True, True])).tolist()
    [1, 2]
    """
    a = as_array(a)
    return nonzero_positions(a, (a.size,))[0]


@public
@keeps_digits("a")
def argwhere(a: Any) -> Array:
    """A matrix with a row of indices for each element that is not zero.

    It is int64. The number of rows depends on the data, so the call waits for the device.

    >>> nm.argwhere(nm.asarray([[False, True], [True, False]])).tolist()
    [[0, 1], [1, 0]]
    """
    a = as_array(a)
    return nonzero_positions(a, a.shape or (1,))[: a.ndim].T

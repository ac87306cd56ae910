"""Differences between neighbours."""

from typing import Any

from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL
from numetal._arrays.strides import as_integer
from numetal._core import planned
from numetal._expressions.operands import as_array
from numetal._functions.axes import as_axis
from numetal._functions.digits import keeps_digits
from numetal._functions.manipulation.indexing import along
from numetal._functions.manipulation.joining import concat
from numetal._functions.manipulation.shapes import broadcast_to
from numetal._registry import public


@public
@planned
@keeps_digits("a", "prepend", "append")
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Array:
    """The differences between neighbours along `axis`, `a[i + 1] - a[i]`, taken `n` times over.

    Each time shortens the axis by one. `prepend` and `append`, arrays or scalars, are joined on
    first. Bools give whether the neighbours differ. `n=0` returns `a` itself.

    >>> nm.diff(nm.asarray([1.0, 4.0, 9.0]), prepend=0.0).tolist()
    [1.0, 3.0, 5.0]
    """
    x, n = as_array(a), as_integer(n)
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    if not n:
        return x
    axis = as_axis(axis, x.ndim)
    if prepend is not None or append is not None:
        edge = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        parts = [as_array(part, x.device) for part in (prepend, x, append) if part is not None]
        x = concat([part if part.ndim else broadcast_to(part, edge) for part in parts], axis)
    for _ in range(min(n, x.shape[axis] + 1)):  # Further rounds would leave it empty.
        later, earlier = along(x, axis, 1, None), along(x, axis, None, -1)
        x = later != earlier if x.dtype == BOOL else later - earlier
    return x

"""The `order=` argument, and the order in which an array lies in memory."""

from typing import Any

from numetal._arrays.array import Array
from numetal._runtime import memory


def as_order(order: Any, default: str = "C", allowed: str = "CFAK") -> str:
    """One of the letters `allowed`. As in NumPy, it may be given in lower case, or as None."""
    if order is None:
        return default
    if not isinstance(order, str):
        raise TypeError(f"order must be a str, not {type(order).__name__}")
    if len(order) != 1 or order.upper() not in allowed:
        raise ValueError(f"order must be one of {', '.join(map(repr, allowed))}, not {order!r}")
    return order.upper()


def is_only_fortran(x: Array) -> bool:
    """Whether it is contiguous in Fortran order, and not in C order too."""
    return not memory.is_contiguous(x) and memory.is_contiguous(x.T)


def axes_by_stride(x: Array) -> list[int]:
    """The axes from the longest stride to the shortest, which is NumPy's order "K".

    An axis that repeats one element has no place in memory, so no other moves on its account.
    """
    steps = [abs(stride) * (extent > 1) for extent, stride in zip(x.shape, x.strides, strict=True)]
    axes: list[int] = []
    for axis in reversed(range(x.ndim)):
        longer = [place for place, other in enumerate(axes) if 0 < steps[axis] < steps[other]]
        axes.insert(longer[-1] + 1 if longer else 0, axis)
    return axes

"""Arrays as text, in NumPy's format."""

from typing import TYPE_CHECKING, Any

import numpy as np

from numetal import _core
from numetal._runtime import memory

if TYPE_CHECKING:
    from numetal._arrays.array import Array


def as_text(array: "Array") -> str:
    return _elements(array) if array.ndim else str(memory.download(array))


def represent(array: "Array") -> str:
    elided = array.size > np.get_printoptions()["threshold"] or (not array.size and array.ndim > 1)
    shape = f"shape={array.shape}, " if elided else ""
    elements = _elements(array, separator=", ", prefix="Array(")
    return f"Array({elements}, {shape}dtype={array.dtype}, device={array.device.id!r})"


def _elements(array: "Array", **options: Any) -> str:
    if _core.in_forked_child():
        # A forked child cannot read the device. A pool's worker calls repr() to report a result
        # that it cannot pickle, and would die if that raised too.
        return "..."
    settings = np.get_printoptions()
    if array.size <= settings["threshold"]:
        return np.array2string(memory.snapshot(array), **options)
    for axis in range(array.ndim):
        array = _edges(array, axis, settings["edgeitems"])
    return np.array2string(memory.snapshot(array), threshold=0, **options)


def _edges(array: "Array", axis: int, edge: int) -> "Array":
    """What is shown of an axis, and between its ends one element for NumPy to elide."""
    extent, before = array.shape[axis], (slice(None),) * axis
    if extent <= 2 * edge + 1:
        return array
    shape = (*array.shape[:axis], 2 * edge + 1, *array.shape[axis + 1 :])
    kept = memory.empty(array.device, shape, array.dtype)
    kept[*before, : edge + 1] = array[*before, : edge + 1]
    kept[*before, edge + 1 :] = array[*before, extent - edge :]
    return kept

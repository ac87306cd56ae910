"""The options of NumPy's generalized ufuncs, for `matmul`, `vecdot`, `matvec` and `vecmat`.

Such a function works on the *core* axes of each operand, which are the last unless `axes=` or
`axis=` says otherwise, and broadcasts the rest.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.exceptions import AxisError

from numetal._arrays.array import Array
from numetal._arrays.strides import Shape, as_integer
from numetal._expressions.copies import converted
from numetal._expressions.ufunc_calls import dtype_instance
from numetal._functions.axes import as_axes
from numetal._functions.linalg.options import finished, is_by_columns, promote
from numetal._functions.manipulation.shapes import moveaxis
from numetal._runtime import memory

# How many core axes each operand has, and then the result.
_CORES = {"matmul": (2, 2, 2), "vecdot": (1, 1, 0), "matvec": (2, 1, 1), "vecmat": (1, 2, 1)}


def call_generalized(
    name: str,
    product: Callable[[Array, Array], Array],
    operands: tuple[Any, Any],
    out: Any,
    axes: Any,
    axis: Any,
    keepdims: bool,
    casting: str,
    order: str | None,
    dtype: Any,
    signature: Any,
) -> Array:
    """`product` takes two Arrays of one dtype, with their core axes last."""
    if isinstance(out, tuple) and len(out) == 1:
        (out,) = out
    if name != "vecdot" and (keepdims or axis is not None):
        raise TypeError(
            f"{name} has several core axes, so it takes axes= but no axis= or keepdims="
        )
    dtype = _dtype_of(name, dtype, signature)
    arrays, working, result_dtype = promote(operands, dtype, casting, out)
    *cores, result_core = _CORES[name]
    if name == "matmul":  # A vector has one core axis, and the result lacks the other.
        cores = [1 if x.ndim == 1 else 2 for x in arrays]
        result_core = sum(cores) - 2
    for x, core in zip(arrays, cores, strict=True):
        if x.ndim < core:
            raise ValueError(f"{name} needs an operand of {core} or more axes, not shape {x.shape}")

    *sources, destination = _core_axes(name, axes, axis, [*cores, result_core + bool(keepdims)])
    a, b = (
        moveaxis(converted(x, working), as_axes(source, x.ndim, "axes"), _last(len(source)))
        for x, source in zip(arrays, sources, strict=True)
    )
    result = product(a, b)
    if keepdims:
        result = memory.view(result, (*result.shape, 1), (*result.strides, 0))
    if destination != _last(len(destination)):
        result = moveaxis(
            result, _last(len(destination)), as_axes(destination, result.ndim, "axes")
        )
    return finished(result, result_dtype, out, casting, is_by_columns(order, arrays))


def _last(count: int) -> Shape:
    return tuple(range(-count, 0))


def _core_axes(name: str, axes: Any, axis: Any, counts: list[int]) -> list[Shape]:
    """Where the core axes are in each operand, and in the result."""
    if axes is None:
        return [_last(count) if axis is None else (axis,) * count for count in counts]
    if axis is not None:
        raise TypeError(f"{name} takes axis= or axes=, not both")
    if not isinstance(axes, list):
        raise TypeError(f"axes must be a list, with a tuple for each operand, not {axes!r}")
    if len(axes) == 2 and name == "vecdot":
        axes = [*axes, _last(counts[2])]
    if len(axes) != 3:
        raise ValueError(f"axes needs an entry for each operand of {name} and for its result")
    entries = [entry if isinstance(entry, tuple) else (as_integer(entry),) for entry in axes]
    for entry, count in zip(entries, counts, strict=True):
        if len(entry) != count:
            raise AxisError(f"{name}: the entry {entry} of axes= must name {count} axes")
    return entries


def _dtype_of(name: str, dtype: Any, signature: Any) -> Any:
    """Each of these functions' loops has one dtype throughout, so a signature names only that."""
    if signature is None:
        return dtype_instance(dtype)
    if dtype is not None:
        raise TypeError(f"{name} takes dtype= or signature=, not both")
    entries = signature.replace("->", "") if isinstance(signature, str) else signature
    dtypes = {np.dtype(dtype_instance(entry)) for entry in entries if entry is not None}
    if len(entries) != 3 or len(dtypes) > 1:
        raise TypeError(
            f"{name} has no loop for signature={signature!r}; give one dtype three times"
        )
    return dtypes.pop() if dtypes else None

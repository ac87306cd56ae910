"""Derivatives and integrals of sampled functions."""

from typing import Any, overload

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    BOOL,
    FLOAT64,
    inexact,
    info_of,
    keeps_double,
    narrowed,
    promoted_dtype,
    require_storable,
    single,
)
from numetal._core import planned
from numetal._expressions.assignment import assign
from numetal._expressions.conversion import has_double, leaves
from numetal._expressions.copies import converted
from numetal._expressions.nodes import Expression, cast, select, shared_device
from numetal._expressions.operands import as_array, as_operands, can_keep_digits, lazy, typed
from numetal._expressions.outputs import deliver
from numetal._expressions.precision import working_float
from numetal._functions.axes import as_axis
from numetal._functions.digits import keeps_digits
from numetal._functions.manipulation.indexing import along
from numetal._functions.manipulation.shapes import ndim, reshape
from numetal._functions.statistics import reductions
from numetal._functions.statistics.differences import diff
from numetal._functions.statistics.reductions import Axes, reduced_axes
from numetal._registry import public
from numetal._runtime import memory


def _unrounded(values: Any, *others: Any) -> Array:
    """An Array beside the others. Python's floats keep their digits, which a difference needs."""
    arrays = leaves([values, *others])
    return as_array(values, shared_device(*arrays), unrounded=can_keep_digits(arrays))


def _lying_along(vector: Array, axis: int, axes: int) -> Array:
    return reshape(vector, (vector.size, *[1] * (axes - 1 - axis)))


def _gaps(coordinates: Any, f: Array, axis: int) -> Array:
    """The distances between neighbours, in a shape that broadcasts along the axis."""
    places = _unrounded(coordinates, f)
    if places.shape != (f.shape[axis],):
        raise ValueError(
            f"the spacing for axis {axis} must be a number or {f.shape[axis]} coordinates, "
            f"but has shape {places.shape}"
        )
    return _lying_along(diff(converted(places, working_float(places))), axis, f.ndim)


def _derivative(f: Array, axis: int, spacing: Any, edge_order: int, dtype: np.dtype) -> Array:
    """The slope of the parabola through each three neighbours."""
    wide = np.result_type(working_float(f), dtype)
    gaps = _gaps(spacing, f, axis) if ndim(spacing) else None

    def rise(start: int, span: int, count: int) -> Expression:
        """For each of `count` elements from `start`, the change to the one `span` further on."""
        low, high = (lazy(along(f, axis, at, at + count)) for at in (start, start + span))
        return cast(high, wide) - cast(low, wide)

    def gap(start: int) -> Any:
        return spacing if gaps is None else gaps[start : start + 1]

    def edge(outer: int, inner: int) -> Expression:
        """`outer` and `inner` number the gaps: the one at the end, and its neighbour."""
        slope = rise(outer, 1, 1) / gap(outer)
        if edge_order == 1:
            return slope
        bend = slope - rise(inner, 1, 1) / gap(inner)
        return slope + bend * (0.5 if gaps is None else gap(outer) / (gap(outer) + gap(inner)))

    length = f.shape[axis]
    if gaps is None:
        interior = rise(0, 2, length - 2) / (2.0 * spacing)
    else:
        before, after = gaps[:-1], gaps[1:]
        left, right, even = (
            cast(lazy(factor / (before + after)), np.result_type(wide, single(gaps.dtype)))
            for factor in (after / before, before / after, 1)
        )
        # As in NumPy, even coordinates leave out the middle element, which may be NaN.
        interior = select(
            lazy(reductions.all(gaps == gaps[0])),
            rise(0, 2, length - 2) * even,
            rise(0, 1, length - 2) * left + rise(1, 1, length - 2) * right,
        )
    require_storable(interior.dtype, dtype)
    result = memory.empty(f.device, f.shape, dtype)
    assign(along(result, axis, 1, -1), interior)
    assign(along(result, axis, 0, 1), edge(0, 1))
    assign(along(result, axis, -1, None), edge(length - 2, length - 3))
    return result


@overload
def gradient(f: Any, *varargs: Any, axis: int, edge_order: int = 1) -> Array: ...
@overload
def gradient(
    f: Any, *varargs: Any, axis: tuple[int, ...] | None = None, edge_order: int = 1
) -> Array | tuple[Array, ...]: ...
@public
@planned
def gradient(
    f: Any, *varargs: Any, axis: Axes = None, edge_order: int = 1
) -> Array | tuple[Array, ...]:
    """The derivative along each axis, by central differences: a tuple, unless there is one axis.

    After `f` comes its spacing, which is 1 by default: one number for all axes, or for each of them
    a number or a vector of coordinates. `axis` chooses some of the axes. The ends use one-sided
    differences of `edge_order`, 1 or 2. Integers give the default float, or float64 if the
    coordinates have that, and floats keep their dtype.

    >>> nm.gradient(nm.asarray([0.0, 1.0, 4.0, 9.0]), 0.5).tolist()
    [2.0, 4.0, 8.0, 10.0]
    """
    x = _unrounded(f, *varargs)
    axes = reduced_axes(axis, x.ndim)
    dtype = inexact(x.dtype if has_double(f) else narrowed(x.dtype))
    if x.dtype.kind in "iu" and any(map(has_double, varargs)):
        dtype = FLOAT64
    if x.dtype == BOOL:
        raise TypeError("bools have no differences to divide; use astype(nm.float32)")
    if not varargs or (len(varargs) == 1 and not ndim(varargs[0])):
        varargs = (varargs or (1.0,)) * len(axes)
    if len(varargs) != len(axes):
        raise TypeError(f"got {len(varargs)} spacings for {len(axes)} axes; give one for each")
    if edge_order not in (1, 2):
        raise ValueError(f"edge_order must be 1 or 2, not {edge_order!r}")
    if any(x.shape[each] <= edge_order for each in axes):
        raise ValueError(
            f"shape {x.shape} is too small: edge_order={edge_order} needs {edge_order + 1} "
            "elements along each axis, so name the longer ones with axis="
        )
    results = tuple(
        _derivative(x, each, spacing, edge_order, dtype)
        for each, spacing in zip(axes, varargs, strict=True)
    )
    return results[0] if len(results) == 1 else results


@public
@planned
@keeps_digits("y", "x", "dx")
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Array:
    """The integral along `axis`, by the trapezoidal rule.

    `x` has the samples' coordinates, as a vector or an array that broadcasts with `y`. Without it
    they are `dx` apart. Integers give the default float.

    >>> float(nm.trapezoid(nm.asarray([0.0, 1.0, 4.0]), dx=2))
    6.0
    """
    samples = as_array(y, shared_device(*leaves([y, x, dx])))
    index = as_axis(axis, samples.ndim)
    if x is not None:
        places = _unrounded(x, samples)
        dx = (
            _lying_along(diff(places), index, samples.ndim)
            if places.ndim == 1
            else diff(places, 1, axis)
        )
        dx = dx if keeps_double(samples.dtype) or has_double(x) else converted(dx, single(dx.dtype))
    _, widths = as_operands(samples, dx)
    dtype = inexact(promoted_dtype(samples, widths))
    wide = np.result_type(working_float(samples), info_of(dtype).register)
    left, right = (cast(lazy(along(samples, index, *ends)), wide) for ends in ((0, -1), (1, None)))
    areas = (left + right) * typed(widths, wide) / 2
    return deliver(converted(reductions.sum(areas, axis), dtype), None)

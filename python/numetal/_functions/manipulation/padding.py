"""Extending an array past its edges."""

from collections.abc import Callable
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT64
from numetal._core import planned
from numetal._expressions.copies import converted, copy_of
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Expression, Load, index_along
from numetal._expressions.operands import as_array
from numetal._expressions.precision import computes_float64
from numetal._expressions.promotion import apply
from numetal._functions.axes import as_axis
from numetal._functions.creation.arrays import empty, zeros
from numetal._functions.creation.spacing import linspace
from numetal._functions.manipulation.indexing import along, gather
from numetal._functions.manipulation.shapes import flip, moveaxis, squeeze
from numetal._functions.statistics import reductions
from numetal._functions.statistics.quantiles import median
from numetal._registry import public
from numetal._runtime.host_data import plain_array

_STATISTICS: dict[str, Callable[..., Array]] = {
    "maximum": reductions.max,
    "mean": reductions.mean,
    "median": median,
    "minimum": reductions.min,
}
# Each mode's only option, and its default.
_MODES: dict[str, tuple[str | None, Any]] = {
    "constant": ("constant_values", 0),
    "linear_ramp": ("end_values", 0),
    **dict.fromkeys(["edge", "empty", "wrap"], (None, None)),
    **dict.fromkeys(["reflect", "symmetric"], ("reflect_type", "even")),
    **dict.fromkeys(_STATISTICS, ("stat_length", None)),
}


class _OmittedNumber(int):
    """A default that can be told from the same number given by a caller."""


_NO_CONSTANT = _OmittedNumber(0)


def _for_each_side(value: Any, rank: int, name: str) -> list[list[Any]]:
    values = plain_array(value)
    try:
        return np.broadcast_to(values, (rank, 2)).tolist()
    except ValueError:
        raise ValueError(
            f"{name} of shape {values.shape} could not be broadcast to a pair for each of "
            f"{rank} axes"
        ) from None


def _margins(pad_width: Any, rank: int) -> list[list[int]]:
    if isinstance(pad_width, dict):
        by_axis = {as_axis(axis, rank): width for axis, width in pad_width.items()}
        return [_margins(by_axis.get(axis, 0), 1)[0] for axis in range(rank)]
    widths = plain_array(pad_width)
    if widths.size and widths.dtype.kind not in "iu":
        raise TypeError("pad_width must be of integral type")
    if (widths < 0).any():
        raise ValueError("pad_width cannot be negative")
    return _for_each_side(widths, rank, "pad_width") if rank else []


def _setting_of(mode: Any, options: dict[str, Any]) -> tuple[str, Any]:
    """The name and value of the mode's option."""
    if not isinstance(mode, str) or mode not in _MODES:
        raise ValueError(f"mode {mode!r} is not supported; choose from {', '.join(_MODES)}")
    name, default = _MODES[mode]
    if unused := options.keys() - {name, "constant_values"}:
        raise ValueError(f"unsupported keyword arguments for mode {mode!r}: {unused}")
    setting = options.get(name or "", default)
    if name == "reflect_type" and setting not in ("even", "odd"):
        raise ValueError(f"reflect_type must be 'even' or 'odd', not {setting!r}")
    if name == "stat_length" and setting is not None:
        setting, least = np.round(plain_array(setting)), int(mode in ("maximum", "minimum"))
        if (setting < least).any():
            raise ValueError(f"stat_length must be at least {least} in mode {mode!r}")
    return name or mode, setting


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


def _statistic(body: Array, axis: int, side: int, length: Any, mode: str) -> Array:
    extent = body.shape[axis]
    length = extent if length is None else min(int(length), extent)
    nearest = along(body, axis, side * (extent - length), extent if side else length)
    is_rounded = mode in ("mean", "median") and body.dtype.kind in "iu"
    if is_rounded and computes_float64(body.device):
        nearest = converted(nearest, FLOAT64)
    value = _STATISTICS[mode](nearest, axis, keepdims=True)
    return value.round() if is_rounded else value


def _ramp(edge: Array, axis: int, side: int, width: int, end: Any) -> Array:
    dtype = edge.dtype
    if computes_float64(edge.device):
        edge = converted(edge, np.result_type(dtype, FLOAT64))
    # The extra axis keeps a vector's edge on the device, where a scalar limit would be read.
    ramp = linspace(end, edge, width, endpoint=False, dtype=dtype, axis=axis)
    return flip(squeeze(ramp, axis + 1), axis if side else ())


def _reflect_oddly(region: Array, axis: int, before: int, extent: int, repeats_edge: bool) -> None:
    """Each step turns whole copies of the array about the outermost element so far."""
    skipped = int(not repeats_edge)
    period = extent - skipped
    after = region.shape[axis] - before - extent
    for line, start in ((region, before), (flip(region, axis), after)):
        known = period
        while start:
            count = min(start, known)
            edge = Load(along(line, axis, start, start + 1))
            mirrored = flip(along(line, axis, start + skipped, start + skipped + count), axis)
            along(line, axis, start - count, start)[...] = evaluate(2 * edge - Load(mirrored))
            start, known = start - count, known + count


def _fill_margins(
    region: Array, axis: int, margin: list[int], mode: str, settings: list[Any]
) -> None:
    """`margin` and `settings` have a value for the start of the axis, and one for its end."""
    before, extent = margin[0], region.shape[axis] - sum(margin)
    if settings[0] == "odd" and extent > 1:
        _reflect_oddly(region, axis, before, extent, mode == "symmetric")
        return
    body = along(region, axis, before, before + extent)
    filling: Any = None
    for side, (start, width) in enumerate(zip((0, before + extent), margin, strict=True)):
        if not width:
            continue
        edge = along(body, axis, side * (extent - 1), extent if side else 1)
        if mode == "constant":
            filling = settings[side]
        elif mode == "edge":
            filling = edge
        elif mode == "linear_ramp":
            filling = _ramp(edge, axis, side, width, settings[side])
        elif mode in _STATISTICS:
            if filling is None or settings != [None, None]:  # Or else both sides are alike.
                filling = _statistic(body, axis, side, settings[side], mode)
        else:
            outside = index_along((width,), 0) + (start - before)
            sources = evaluate(_source_index(outside, extent, mode) + before, region.device)
            filling = gather(region, sources, axis)
        along(region, axis, start, start + width)[...] = filling


def _surrounded(x: Array, margins: list[list[int]], start: Callable[..., Array]) -> Array:
    shape = [extent + sum(margin) for extent, margin in zip(x.shape, margins, strict=True)]
    result = start(shape, x.dtype, device=x.device)
    result[_interior(x, margins)] = x
    return result


def _interior(x: Array, margins: list[list[int]]) -> tuple[slice, ...]:
    return tuple(slice(start, start + n) for n, (start, _) in zip(x.shape, margins, strict=True))


@planned
def _pad_in_mode(array: Any, pad_width: Any, mode: str, **options: Any) -> Array:
    x = as_array(array)
    margins, (name, setting) = _margins(pad_width, x.ndim), _setting_of(mode, options)
    if not x.ndim:
        return copy_of(x)
    settings = _for_each_side(setting, x.ndim, name)
    result, inner = _surrounded(x, margins, empty), _interior(x, margins)
    # Each axis extends what the earlier ones have made, which fills the corners.
    for axis, margin in enumerate(margins if mode != "empty" else ()):
        if mode != "constant" and any(margin) and not x.shape[axis]:
            raise ValueError(f"cannot extend empty axis {axis} in mode {mode!r}")
        region = result[(*[slice(None)] * (axis + 1), *inner[axis + 1 :])]
        if region.size and any(margin):
            _fill_margins(region, axis, margin, mode, settings[axis])
    return result


@public
def pad(
    array: Any,
    pad_width: Any,
    mode: str | Callable[..., object] = "constant",
    *,
    constant_values: Any = _NO_CONSTANT,
    **kwargs: Any,
) -> Array:
    """A copy with more elements before and after each axis.

    `pad_width` is one number for every side, a (before, after) pair for every axis, a pair for
    each, or a dict of those by axis. `mode` says what the new elements are:

    - "constant": `constant_values`, which is a number or pairs, as `pad_width` is.
    - "edge": the last element. "linear_ramp": a line from it to `end_values`.
    - "maximum", "mean", "median", "minimum": that of the nearest `stat_length` elements, or of all.
    - "reflect": a mirror image about the last element, which "symmetric" repeats too. With
      `reflect_type="odd"`, the image is also upside down about that element's value.
    - "wrap": those at the other end. "empty": not set.
    - A function, called as `mode(line, (before, after), axis, kwargs)` to fill in each line of each
      axis in place. A call for every line is slow.

    >>> x = nm.asarray([1.0, 2.0, 3.0])
    >>> nm.pad(x, (1, 2)).tolist()
    [0.0, 1.0, 2.0, 3.0, 0.0, 0.0]
    >>> nm.pad(x, (0, 2), mode="reflect").tolist()
    [1.0, 2.0, 3.0, 2.0, 1.0]
    """
    if constant_values is not _NO_CONSTANT:
        kwargs["constant_values"] = constant_values
    if not callable(mode):
        return _pad_in_mode(array, pad_width, mode, **kwargs)
    x = as_array(array)
    margins = _margins(pad_width, x.ndim)
    result = _surrounded(x, margins, zeros)
    for axis, margin in enumerate(margins):
        lines = moveaxis(result, axis, -1)
        for place in np.ndindex(lines.shape[:-1]):
            mode(lines[(*place, ...)], tuple(margin), axis, kwargs)
    return result

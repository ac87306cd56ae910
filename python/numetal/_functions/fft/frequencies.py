"""The frequencies of a spectrum's terms, and their order."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT32, FLOAT64, as_dtype, narrowed
from numetal._arrays.strides import as_shape
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Expression, cast, index_along, select
from numetal._expressions.operands import as_array, lazy
from numetal._expressions.precision import computes_float64
from numetal._functions.axes import as_axes
from numetal._functions.manipulation.joining import roll
from numetal._registry import public
from numetal._runtime.device import DeviceLike, resolve_device


def _as_length(n: Any) -> int:
    if isinstance(n, Array) and n.dtype.kind in "iu" and not n.ndim:
        return int(n)
    if not isinstance(n, int | np.integer):
        raise ValueError(f"n must be an integer, not {n!r}")
    return int(n)


def _frequencies(cycles: Expression, n: int, d: Any, device: DeviceLike, dtype: Any) -> Array:
    """So many cycles in `n` samples that are `d` apart, rounded once."""
    if isinstance(d, Array):
        device = d.device if device is None else device
    device = resolve_device(device)
    wide = FLOAT64 if computes_float64(device) else FLOAT32
    if isinstance(d, Array) or np.ndim(d):
        d = as_array(d, device)
        usual = narrowed(np.promote_types(d.dtype, FLOAT64), d.dtype)
        step = 1 / (cast(lazy(d), np.promote_types(d.dtype, wide)) * n)
    else:
        with np.errstate(all="ignore"):
            step = np.asarray(1.0 / (n * d)).item()
        usual = narrowed(np.result_type(FLOAT64, step))
    dtype = usual if dtype is None else as_dtype(dtype)
    if dtype.kind not in "fc":
        raise ValueError(f"frequencies need a floating-point dtype, not {dtype}")
    return evaluate(cast(cast(cycles, wide) * step, dtype), device)


@public(module="numetal.fft")
def fftfreq(n: int, d: Any = 1.0, device: DeviceLike = None, *, dtype: Any = None) -> Array:
    """The frequency of each term of `fft`, for `n` samples that are `d` apart.

    They are in cycles for each unit of `d`: zero, the positive ones, and then the negative ones
    from the lowest. The dtype is the default float, unless `dtype` names another.
    """
    n = _as_length(n)
    index = index_along(as_shape(n), 0)
    return _frequencies(select(index < (n + 1) // 2, index, index - n), n, d, device, dtype)


@public(module="numetal.fft")
def rfftfreq(n: int, d: Any = 1.0, device: DeviceLike = None, *, dtype: Any = None) -> Array:
    """The frequency of each term of `rfft`, for `n` samples that are `d` apart.

    There are `n // 2 + 1`, from zero. The arguments are those of `fftfreq`.
    """
    n = _as_length(n)
    return _frequencies(index_along((max(n // 2 + 1, 0),), 0), n, d, device, dtype)


def _shifted(x: Any, axes: Any, direction: int) -> Array:
    x = as_array(x)
    axes = as_axes(range(x.ndim) if axes is None else axes, x.ndim, allow_duplicate=True)
    if not axes:
        return x.copy()
    return roll(x, tuple([direction * (x.shape[axis] // 2) for axis in axes]), axes)


@public(module="numetal.fft")
def fftshift(x: Any, axes: Any = None) -> Array:
    """A copy of a spectrum with frequency zero in the middle of `axes`, by default all of them."""
    return _shifted(x, axes, 1)


@public(module="numetal.fft")
def ifftshift(x: Any, axes: Any = None) -> Array:
    """The inverse of `fftshift`, from which it differs along an axis of odd length."""
    return _shifted(x, axes, -1)

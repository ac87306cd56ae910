"""Uniform integers."""

from typing import Any

import numpy as np

from numetal._algorithms.random import draw_integers, draw_integers_between
from numetal._arrays.array import Array
from numetal._arrays.dtypes import INT64, as_dtype
from numetal._functions.creation.arrays import asarray
from numetal._functions.random.drawing import Drawing
from numetal._functions.random.parameters import (
    anywhere,
    device_of,
    drawn_shape,
    is_on_device,
    scalar_unless_sized,
    truncated,
)
from numetal._runtime import memory
from numetal._runtime.device import DeviceLike
from numetal._runtime.host_data import plain_array

_python_integers = np.frompyfunc(int, 1, 1)


def _as_limit(value: Any) -> Any:
    """A Python integer, or an array of integers. As in NumPy, floats are truncated."""
    if type(value) is int:
        return value
    if is_on_device(value):
        data: Any = asarray(value)
    else:  # As objects, since a list of large integers might become floats.
        data = plain_array(value, None if hasattr(value, "dtype") else object)
    if data.dtype.kind == "c" or isinstance(value, str):
        raise TypeError(f"low and high must hold integers, not {value!r}")
    if not data.ndim:
        return int(data.item())
    if data.dtype.kind in "iu":
        return data
    return truncated("low and high", data) if isinstance(data, Array) else _python_integers(data)


def _as_words(limit: Any, less: int, dtype: np.dtype) -> Any:
    """`limit - less`, which is known to fit the 64-bit `dtype`, though `limit` may not."""
    if isinstance(limit, int) or limit.dtype == object:
        return np.asarray(limit - less, dtype)
    return limit.astype(dtype) - less


class IntegerDraws(Drawing):
    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = INT64,
        endpoint: bool = False,
        *,
        device: DeviceLike = None,
    ) -> Array:
        """Integers, uniform in [low, high), or in [0, low) if there is no `high`.

        `endpoint=True` includes the upper limit. `dtype` is any integer dtype, or bool. The
        limits may be arrays that broadcast to `size`.

        >>> dice = nm.random.default_rng(0).integers(1, 6, size=100, endpoint=True)
        >>> sorted(set(dice.tolist()))
        [1, 2, 3, 4, 5, 6]
        """
        dtype = as_dtype(dtype)
        if dtype.kind not in "biu":
            raise TypeError(f"integers needs an integer dtype, not {dtype}")
        device = device_of(device, low, high)
        low, high = map(_as_limit, (0, low) if high is None else (low, high))
        shape = drawn_shape(size, getattr(low, "shape", ()), getattr(high, "shape", ()))
        result, excluded = memory.empty(device, shape, dtype), int(not endpoint)
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if not result.size:
            self._cursor.advance()
        elif anywhere(low < least) or anywhere(high > most + excluded):
            raise ValueError(f"the range from {low} to {high} is out of bounds for {dtype}")
        elif anywhere(low > most) or anywhere(high < least + excluded):
            raise _empty_range(low, high)
        elif isinstance(low, int) and isinstance(high, int):
            if low > high - excluded:
                raise _empty_range(low, high)
            draw_integers(self._cursor.advance(), result, low, high - excluded)
        else:
            word = dtype if dtype == np.uint64 else INT64
            firsts = asarray(_as_words(low, 0, word), device=device)
            lasts = asarray(_as_words(high, excluded, word), device=device)
            if anywhere(firsts > lasts):
                raise _empty_range(low, high)
            draw_integers_between(self._cursor.advance(), result, firsts, lasts)
        return scalar_unless_sized(result, size)


def _empty_range(low: Any, high: Any) -> ValueError:
    return ValueError(f"there is no integer from low={low} to high={high}")

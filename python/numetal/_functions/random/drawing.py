"""What every family of distributions is built on: a stream, and a launch that advances it."""

from typing import Any

import numpy as np

from numetal._algorithms.random import draw_from
from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT32, FLOAT64, INT64, default_float
from numetal._expressions.precision import computes_float64
from numetal._functions.creation.arrays import asarray
from numetal._functions.random.parameters import (
    DrawParameter,
    device_of,
    drawn_shape,
    scalar_unless_sized,
    strains_float32,
)
from numetal._functions.random.streams import Seeded
from numetal._runtime.device import Device, DeviceLike


def _argument(parameter: DrawParameter, real: np.dtype, device: Device) -> Array | np.generic:
    dtype = INT64 if parameter.is_count else real
    if isinstance(parameter.values, Array | np.ndarray):
        return asarray(parameter.values, dtype, device=device)
    return dtype.type(parameter.values)


class Drawing(Seeded):
    def _draw(
        self,
        law: str,
        size: Any,
        device: DeviceLike,
        *parameters: DrawParameter,
        dtype: np.dtype | None = None,
        needs_double: bool = False,
    ) -> Array:
        """Draws from the distribution whose MSL function is `law`, by default as floats.

        `needs_double` says that float32 arithmetic would not do justice to the parameters.
        """
        device = device_of(device, *(each.values for each in parameters))
        shape = drawn_shape(size, *(each.shape for each in parameters))
        real = FLOAT64 if any(each.has_double for each in parameters) else default_float()
        dtype = real if dtype is None else dtype
        real = dtype if dtype.kind == "f" else real
        needs_double = real == FLOAT32 and (needs_double or any(map(strains_float32, parameters)))
        real = FLOAT64 if needs_double and computes_float64(device) else real
        arguments = [_argument(each, real, device) for each in parameters]
        draws = draw_from(law, self._cursor.advance(), device, shape, dtype, real, arguments)
        return scalar_unless_sized(draws, size)

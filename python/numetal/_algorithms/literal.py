"""Small constants that a kernel writes, since a launch plan cannot hold an upload."""

import numpy as np

from numetal import _core
from numetal._arrays.array import Array
from numetal._expressions.dialects import builtin_kernel
from numetal._runtime import memory
from numetal._runtime.device import Device
from numetal._runtime.grids import Grid


def literal(device: Device, values: np.ndarray) -> Array:
    array = memory.empty(device, values.shape, values.dtype)
    if values.size:
        kernel = builtin_kernel(device, '#include "common/literal.metal"\n', "write_literal")
        grid = Grid(values.nbytes, 2, divisible=False)
        kernel.launch(grid, [_core.Packed(values.tobytes())], [array], [])
    return array

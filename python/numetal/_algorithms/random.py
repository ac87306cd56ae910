"""Launches the counter-based generator of random.metal."""

import math
import struct
from typing import NamedTuple

import numpy as np

from numetal import _core
from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT32, INT32, msl_type
from numetal._arrays.strides import Shape
from numetal._compiler.source.includes import PLATFORM_MATHS
from numetal._expressions.dialects import slowdown
from numetal._runtime import memory
from numetal._runtime.device import Device
from numetal._runtime.grids import FIRST, Grid, ceil_div

_BYTES_PER_THREAD = 16  # Philox4x32 gives four words at a time.
_DRAW_COST = 32  # An estimate for Grid.cost: 16 bytes of results, and the rounds that make them.


class Counter(NamedTuple):
    """Which stream to draw from. Each thread's place in the grid completes the counter."""

    key: int
    call: int


def _launch(name: str, counter: Counter, result: Array, parameters: bytes, threads: int) -> None:
    if threads:
        real = result.dtype if result.dtype.kind == "f" else FLOAT32
        # A seed keeps its released draws, to the last bit. No kernel is fused with this one.
        is_released_normal = name == "random_normal" and real == FLOAT32
        kernel = Templates(result.device, INT32).kernel(
            "random/random.metal",
            name,
            PLATFORM_MATHS if is_released_normal else "",
            Real=real,
            FLOATS_PER_THREAD=_BYTES_PER_THREAD // real.itemsize,
        )
        constants = [_core.Packed(struct.pack("=IQQ", FIRST, *counter)), _core.Packed(parameters)]
        cost = _DRAW_COST * slowdown(msl_type(real), result.device)
        kernel.launch(Grid(threads, cost, group_size=None), [], [result], constants)


def draw_floats(
    distribution: str, counter: Counter, device: Device, shape: Shape, scaling: np.ndarray
) -> Array:
    """Floats of the dtype of `scaling`. For "uniform", that has the interval's start and width,
    then the least and the greatest result. For "normal", it has the mean, the standard deviation
    and two zeros."""
    each = _BYTES_PER_THREAD // scaling.itemsize
    threads = ceil_div(math.prod(shape), each)
    packs = memory.empty(device, (threads, each), scaling.dtype)
    _launch(f"random_{distribution}", counter, packs, scaling.tobytes(), threads)
    return memory.view(packs, shape)


def draw_integers(counter: Counter, result: Array, first: int, last: int) -> None:
    interval = struct.pack("QQI", first % 2**64, (last - first) % 2**64, result.itemsize)
    _launch("random_integers", counter, result, interval, result.size)

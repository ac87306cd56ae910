"""Launches the counter-based generators of metal/kernels/random/."""

import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from numetal import _core
from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT32, INT32, msl_type
from numetal._arrays.strides import Shape, broadcast, is_aligned
from numetal._compiler.source.includes import PLATFORM_MATHS
from numetal._expressions.copies import contiguous, copy_of
from numetal._expressions.dialects import slowdown
from numetal._runtime import memory
from numetal._runtime.device import Device, traits_of
from numetal._runtime.grids import FIRST, Grid, ceil_div

_BYTES_PER_THREAD = 16  # Philox4x32 gives four words at a time.
_DRAW_COST = 32  # An estimate for Grid.cost: 16 bytes of results, and the rounds that make them.
# Estimates too: of a pack of quantiles, and of the trials that the slowest of a SIMD group needs.
_INVERSION_COST, _TRIALS_COST = 128, 2048
# The distributions of inverses.metal. The rest are in draws.metal and its headers.
_INVERTED = {"exponential", "gumbel", "laplace", "logistic", "pareto", "power", "rayleigh"}
_INVERTED |= {"standard_cauchy", "triangular", "weibull"}
# Those whose trial has no loop inside it.
_STRAIGHT_TRIALS = {"beta", "chisquare", "f", "gamma", "standard_t", "vonmises"}
_LEAST_FOR_TWO_PASSES = 1 << 18  # An estimate of what repays a second kernel.
# Bounds a thread's time. Each method accepts over 23% of its trials, so under one draw in 10^14
# gets this far.
_MAX_TRIALS = 128
_COUNT = np.dtype(np.uint64)
# In the launcher's own text, where dialects.py looks for it.
_MATHS = '#include "elementwise/real_math.metal"'


class Counter(NamedTuple):
    """Which stream to draw from. Each thread's place in the grid completes the counter."""

    key: int
    call: int


def _packed_stream(counter: Counter) -> _core.Packed:
    return _core.Packed(struct.pack("=IQQ", FIRST, *counter))


def _grid(threads: int, cost: int, real: np.dtype, device: Device) -> Grid:
    if threads >= 2**32:
        raise ValueError("this draw needs 2**32 threads or more; draw the array in parts")
    return Grid(threads, cost * slowdown(msl_type(real), device), group_size=None)


def _one_for_each_draw(parameter: Array, shape: Shape) -> Array:
    spread = broadcast(parameter, shape)
    return contiguous(spread) if is_aligned(spread) else copy_of(spread)


def _launch(
    name: str,
    counter: Counter,
    result: Array,
    parameters: bytes,
    threads: int,
    inputs: Sequence[Array] = (),
) -> None:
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
        constants = [_packed_stream(counter), _core.Packed(parameters)]
        kernel.launch(_grid(threads, _DRAW_COST, real, result.device), inputs, [result], constants)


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


def draw_integers_between(counter: Counter, result: Array, firsts: Array, lasts: Array) -> None:
    """The limits have 64 bits, and broadcast to the result."""
    limits = [_one_for_each_draw(each, result.shape) for each in (firsts, lasts)]
    width = struct.pack("I", result.itemsize)
    _launch("random_integers_between", counter, result, width, result.size, limits)


def _parameter_macros(parameters: Sequence[Array | np.generic]) -> dict[str, str]:
    declared, passed = "", ""
    for number, parameter in enumerate(parameters):
        kind, name = "Real" if parameter.dtype.kind == "f" else "Count", f"parameter{number}"
        is_array = isinstance(parameter, Array)
        declared += f"const device {kind}* {name}, " if is_array else f"constant {kind}& {name}, "
        passed += f"{name}[i], " if is_array else f"{name}, "
    return {"PARAMETERS": declared, "ARGUMENTS(i)": passed}


def _passes(law: str, device: Device, size: int, real: np.dtype) -> list[tuple[int, bool]]:
    """For each launch, the trials that a draw gets, and whether only NaNs are drawn.

    A CPU vectorises a kernel only if it has no loop. So there every draw first gets one trial, and
    the few that it rejects start again. The results are the same.
    """
    is_quicker = law in _STRAIGHT_TRIALS and real == FLOAT32 and size >= _LEAST_FOR_TWO_PASSES
    if is_quicker and traits_of(device).serial_threads:
        return [(1, False), (_MAX_TRIALS, True)]
    return [(_MAX_TRIALS, False)]


def draw_from(
    law: str,
    counter: Counter,
    device: Device,
    shape: Shape,
    dtype: np.dtype,
    real: np.dtype,
    parameters: Sequence[Array | np.generic],
) -> Array:
    """Floats or int64 from the distribution whose MSL function is `law`, computed in `real`.

    The parameters broadcast to `shape`. Each has the dtype `real`, or is a count in int64.
    """
    size = math.prod(shape)
    if not size:
        return memory.empty(device, shape, dtype)
    templates = Templates.reaching(device, size)
    constants = [_packed_stream(counter)]
    if law in _INVERTED:
        file, name, cost = "random/inverses.metal", "random_by_inversion", _INVERSION_COST
        each = _BYTES_PER_THREAD // real.itemsize
        constants.append(templates.pack([size - 1]))
    else:
        file, name, cost, each = "random/draws.metal", "random_by_trials", _TRIALS_COST, 1
    inputs = [
        _one_for_each_draw(p, shape) if isinstance(p, Array) else _core.Packed(p.tobytes())
        for p in parameters
    ]
    grid = _grid(ceil_div(size, each), cost, real, device)
    packs = memory.empty(device, (grid.size, each), dtype)
    for trials, only_nans in _passes(law, device, size, real):
        kernel = templates.kernel(
            file,
            name,
            _MATHS,
            LAW=law,
            Real=real,
            Count=_COUNT,
            Result=dtype if dtype.kind == "f" else _COUNT,
            DRAWS_PER_THREAD=each,
            MAX_TRIALS=trials,
            ONLY_NANS=only_nans,
            **_parameter_macros(parameters),
        )
        kernel.launch(grid, inputs, [packs], constants)
    return memory.view(packs, shape)
